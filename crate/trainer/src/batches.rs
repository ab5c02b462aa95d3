//! Which examples each step trains on, as a function of the seed and the position alone.

use serde::{Deserialize, Serialize};
use weightroom_core::random::Random;
use weightroom_core::settings::Settings;
use weightroom_engine::ops::Pick;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u64,
    /// Examples of this epoch that have been used.
    pub offset: usize,
}

/// A set smaller than a batch is one batch.
pub fn batch_size(settings: &Settings, examples: usize) -> usize {
    settings.batch_size.min(examples)
}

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
        let (mut random, most) = (Random::new(settings.seed, "shift", step), settings.shift as u32);
        let mut shift = || random.below(2 * most + 1) as i8 - most as i8;
        let chosen = &self.order[position.offset..][..size];
        position.offset += size;
        chosen.iter().map(|&example| Pick { example, shift: [shift(), shift()] }).collect()
    }
}
