//! The strides, paddings and pools that take an image through the convolutions to the size that the dense layers need.

use std::collections::BTreeMap;

use weightroom_core::model::{Padding, Pool};
use weightroom_core::shapes::Window;

/// For each size of image on the way, only this many of the likeliest ways to reach it are followed.
const BEAM: usize = 48;

/// One convolution and the pool after it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub stride: usize,
    pub padding: Option<Padding>,
    pub pool: Option<Pool>,
    rarity: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub image: [usize; 2],
    pub kernels: Vec<usize>,
    /// Rows times columns at the end. If it is 1, a global pool can take any square there.
    pub area: usize,
    /// TensorFlow pads with "same", and PyTorch with numbers.
    pub pads_same: bool,
}

impl Problem {
    /// The likeliest first.
    pub fn solutions(&self) -> Vec<Vec<Stage>> {
        let mut beams = BTreeMap::from([(self.image, vec![(0.0, Vec::new())])]);
        for &kernel in &self.kernels {
            let mut next: BTreeMap<[usize; 2], Vec<(f64, Vec<Stage>)>> = BTreeMap::new();
            for (&image, ways) in &beams {
                for (stage, output) in self.stages(image, kernel) {
                    let longer = ways.iter().map(|(_, stages)| [stages.as_slice(), &[stage]].concat());
                    next.entry(output).or_default().extend(longer.map(|stages| (rarity(&stages), stages)));
                }
            }
            next.values_mut().for_each(keep_likeliest);
            beams = next;
        }
        let ends = beams.into_iter().filter(|(image, _)| self.can_end(*image));
        let mut ends: Vec<_> = ends.flat_map(|(_, ways)| ways).collect();
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Before a global pool nearly anything fits, and mixtures would crowd out the ways that repeat one stage.
        let repeats = |stages: &[Stage]| self.area == 1 && stages.len() > 1 && stages.iter().all(|it| *it == stages[0]);
        let ends = ends.into_iter().map(|(_, stages)| stages).enumerate();
        ends.filter(|(place, stages)| *place < BEAM || repeats(stages)).map(|(_, stages)| stages).collect()
    }

    /// The solutions that differ from `stages` in one stage, and in one respect.
    pub fn neighbours(&self, stages: &[Stage]) -> Vec<Vec<Stage>> {
        let mut found = Vec::new();
        for (at, old) in stages.iter().enumerate() {
            let Some(image) = self.follow(&stages[..at]) else { break };
            for (stage, _) in self.stages(image, self.kernels[at]) {
                let changes = [stage.stride != old.stride, stage.padding != old.padding, stage.pool != old.pool];
                let mut changed = stages.to_vec();
                changed[at] = stage;
                let is_near = changes.into_iter().filter(|&changed| changed).count() == 1
                    || (stage.padding == old.padding && stage.rarity < 2.0);
                if is_near && self.follow(&changed).is_some_and(|image| self.can_end(image)) {
                    found.push(changed);
                }
            }
        }
        found
    }

    /// The image after `stages`.
    pub fn follow(&self, stages: &[Stage]) -> Option<[usize; 2]> {
        stages.iter().zip(&self.kernels).try_fold(self.image, |image, (stage, &kernel)| {
            let image = Window::new(image, kernel, stage.stride, stage.padding)?.output;
            stage.pool.map_or(Some(image), |pool| Some(pool_window(image, pool)?.output))
        })
    }

    fn can_end(&self, [rows, columns]: [usize; 2]) -> bool {
        rows * columns == self.area || (self.area == 1 && rows == columns)
    }

    /// Each with its output. Of those that do the same, only the likeliest is listed.
    fn stages(&self, image: [usize; 2], kernel: usize) -> Vec<(Stage, [usize; 2])> {
        let (same, numbered) = if self.pads_same { (0.0, 2.0) } else { (2.0, 0.0) };
        let each = |padding| Some(Padding::Each(padding));
        let mut paddings = [
            (None, 0.0),
            (Some(Padding::Same), same),
            (each(kernel / 2), numbered + if kernel.is_multiple_of(2) { 1.0 } else { 0.0 }),
            (each(1), numbered + if kernel.is_multiple_of(2) { 0.5 } else { 2.0 }),
            (each(2), numbered + 4.0),
        ];
        paddings.sort_by(|a, b| f64::total_cmp(&a.1, &b.1));
        let pool = |size, stride, padding| Some(Pool { size, stride, padding });
        let pools = [
            (pool(2, None, None), 0.0),
            (None, 0.7),
            (pool(2, None, Some(Padding::Same)), same + 0.5),
            (pool(3, None, None), 2.0),
            (pool(3, Some(2), None), 2.5),
            (pool(4, None, None), 2.5),
            (pool(3, Some(2), Some(Padding::Same)), same + 2.5),
            (pool(3, Some(2), each(1)), numbered + 2.5),
            (pool(3, None, Some(Padding::Same)), same + 3.5),
            (pool(2, None, each(1)), numbered + 5.0),
            (pool(2, Some(1), None), 7.0),
        ];
        let mut seen = Vec::new();
        let mut stages = Vec::new();
        for (stride, rare_stride) in [(1, 0.0), (2, 0.5), (3, 3.5), (4, 3.5)] {
            for (padding, rare_padding) in paddings {
                let window = Window::new(image, kernel, stride, padding);
                let Some(window) = window.filter(|it| it.before[0] < kernel && stride <= kernel.max(2)) else {
                    continue;
                };
                for (pool, rare_pool) in pools {
                    let Some(pooled) = pool.map_or(Some(None), |pool| pool_window(window.output, pool).map(Some))
                    else {
                        continue;
                    };
                    if !seen.contains(&(window, pooled)) {
                        seen.push((window, pooled));
                        let rarity = rare_stride
                            + rare_padding
                            + rare_pool
                            + if stride > 1 && pool.is_some() { 1.5 } else { 0.0 };
                        stages.push((Stage { stride, padding, pool, rarity }, pooled.unwrap_or(window).output));
                    }
                }
            }
        }
        stages
    }
}

fn pool_window(image: [usize; 2], pool: Pool) -> Option<Window> {
    Window::new(image, pool.size, pool.stride.unwrap_or(pool.size), pool.padding)
}

fn keep_likeliest(ways: &mut Vec<(f64, Vec<Stage>)>) {
    ways.sort_by(|a, b| a.0.total_cmp(&b.0));
    ways.truncate(BEAM);
}

/// People do the same in every stage, so a rare choice counts less when it comes again, and a change counts.
pub fn rarity(stages: &[Stage]) -> f64 {
    let later = stages.windows(2).map(|pair| match pair {
        [before, stage] if before == stage => stage.rarity / 3.0,
        // LeNet pads only its first convolution, and few models pad only a later one.
        [Stage { padding: Some(_), .. }, stage @ Stage { padding: None, .. }] => stage.rarity + 0.8,
        [Stage { padding: None, .. }, stage @ Stage { padding: Some(_), .. }] => stage.rarity + 1.3,
        _ => pair[1].rarity,
    });
    stages.first().map_or(0.0, |first| first.rarity) + later.sum::<f64>()
}
