//! Which examples each step trains on, and how they are augmented, as a function of the seed and the position alone.

use weightroom_core::random::Random;
use weightroom_core::settings::Settings;
use weightroom_engine::{Crop, Pick};
use weightroom_run::Position;
use weightroom_run::validate::batch_size;

/// Remembers the order of the current epoch.
#[derive(Default)]
pub struct Batches {
    epoch: Option<u64>,
    order: Vec<u32>,
}

impl Batches {
    /// An epoch drops its last partial batch. `settings` and `examples` must be the same in every call.
    pub fn next(&mut self, position: &mut Position, step: u64, settings: &Settings, examples: usize) -> Vec<Pick> {
        let size = batch_size(settings, examples);
        if position.offset > examples - size {
            *position = Position { epoch: position.epoch + 1, offset: 0 };
        }
        if self.epoch.replace(position.epoch) != Some(position.epoch) {
            self.order = match settings.shuffle {
                true => Random::new(settings.seed, "shuffle", position.epoch).permutation(examples as u32),
                false => (0..examples as u32).collect(),
            };
        }
        let mut picks: Vec<Pick> = self.order[position.offset..][..size].iter().copied().map(Pick::plain).collect();
        position.offset += size;
        if settings.augments() {
            augment(&mut picks, step, settings);
        }
        picks
    }
}

fn augment(picks: &mut [Pick], step: u64, settings: &Settings) {
    let [mut shifts, mut flips, mut crops] =
        ["shift", "flip", "crop"].map(|purpose| Random::new(settings.seed, purpose, step));
    let most = settings.shift as u32;
    let mut shift = || shifts.below(2 * most + 1) as i8 - most as i8;
    let mut share = || (crops.signed_unit() + 1.0) / 2.0;
    for pick in picks {
        pick.shift = [shift(), shift()];
        pick.flip = settings.flip && flips.below(2) == 1;
        let lost = share() * settings.crop as f32;
        pick.crop = Crop { start: [share() * lost, share() * lost], lost };
    }
}
