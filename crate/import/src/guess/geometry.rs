//! The strides, paddings and pools that take an image through the convolutions to the size that the dense layers need.

use std::collections::{BTreeMap, HashSet};

use weightroom_graph::window::{Padding, Sliding, Window};

/// For each size of image on the way, only this many of the likeliest ways to reach it are followed.
const BEAM: usize = 48;
/// With more convolutions than this, the ways are too many to search well, and the regular ones come first.
const DEEP: usize = 6;
const DEEP_BEAM: usize = 6;
/// Only this many sizes of image are followed from each convolution: those that are likeliest to be reached.
const MAX_SIZES: usize = 256;

/// A square pool. Its stride is its size unless it is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pool {
    pub size: usize,
    pub stride: Option<usize>,
    pub padding: Option<Padding>,
}

/// Stages so far, with their rarity.
type Way = (f64, Vec<Stage>);

/// A way with one more stage, before it is copied.
struct Extension<'a> {
    rarity: f64,
    before: &'a [Stage],
    stage: Stage,
}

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
    /// For each convolution but the first, whether it gives more channels than it takes.
    pub widens: Vec<bool>,
    /// Rows times columns at the end. If it is 1, a global pool can take any square there.
    pub area: usize,
    /// TensorFlow pads with "same", and PyTorch with numbers.
    pub pads_same: bool,
}

impl Problem {
    /// The likeliest first.
    pub fn solutions(&self) -> Vec<Vec<Stage>> {
        let mut beams = vec![(self.image, vec![(0.0, Vec::new())])];
        for &kernel in &self.kernels {
            beams = self.extend(&beams, kernel);
        }
        let ends = beams.into_iter().filter(|(image, _)| self.can_end(*image));
        let mut ends: Vec<_> = ends.flat_map(|(_, ways)| ways).collect();
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Before a global pool nearly anything fits, and mixtures would crowd out the ways that repeat one stage.
        let repeats = |stages: &[Stage]| self.area == 1 && stages.len() > 1 && stages.iter().all(|it| *it == stages[0]);
        let ends = ends.into_iter().map(|(_, stages)| stages).enumerate();
        let searched = ends.filter(|(place, stages)| *place < BEAM || repeats(stages)).map(|(_, stages)| stages);
        self.regular().into_iter().chain(searched).collect()
    }

    /// For each size of image that one more stage can give, the likeliest ways to it.
    fn extend(&self, beams: &[([usize; 2], Vec<Way>)], kernel: usize) -> Vec<([usize; 2], Vec<Way>)> {
        let width = if self.kernels.len() > DEEP { DEEP_BEAM } else { BEAM };
        let mut next: BTreeMap<[usize; 2], Vec<Extension>> = BTreeMap::new();
        for (image, ways) in beams {
            for (stage, output) in self.stages(*image, kernel) {
                let kept = next.entry(output).or_default();
                for (rarity, before) in ways {
                    let rarity = rarity + added_rarity(before.last(), &stage);
                    let place = kept.partition_point(|other| other.rarity <= rarity);
                    if place < width {
                        kept.truncate(width - 1);
                        kept.insert(place, Extension { rarity, before, stage });
                    }
                }
            }
        }
        let mut next = Vec::from_iter(next);
        if next.len() > MAX_SIZES {
            next.sort_by(|a, b| a.1[0].rarity.total_cmp(&b.1[0].rarity));
            next.truncate(MAX_SIZES);
        }
        let way = |extension: &Extension| (extension.rarity, [extension.before, &[extension.stage]].concat());
        next.into_iter().map(|(image, kept)| (image, kept.iter().map(way).collect())).collect()
    }

    /// How deep models are built: padding keeps the size, and a stride or a pool halves it where the channels grow.
    pub fn regular(&self) -> Vec<Vec<Stage>> {
        if self.kernels.len() <= DEEP {
            return Vec::new();
        }
        let widens = |at: usize| at > 0 && self.widens.get(at - 1) == Some(&true);
        let stage = |at: usize, is_strided: bool, is_pooled: bool| Stage {
            stride: if is_strided { 2 } else { 1 },
            padding: Some(if self.pads_same { Padding::Same } else { Padding::Each((self.kernels[at] / 2).into()) }),
            pool: is_pooled.then_some(Pool { size: 2, stride: None, padding: None }),
            rarity: 0.0,
        };
        let all = || 0..self.kernels.len();
        let ways = [
            all().map(|at| stage(at, widens(at), false)).collect::<Vec<_>>(),
            all().map(|at| stage(at, false, widens(at + 1))).collect(),
            all().map(|at| stage(at, false, widens(at + 1) || at + 1 == self.kernels.len())).collect(),
        ];
        ways.into_iter().filter(|stages| self.follow(stages).is_some_and(|image| self.can_end(image))).collect()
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
            let image = window(image, kernel, stage.stride, stage.padding)?.output;
            stage.pool.map_or(Some(image), |pool| Some(pool_window(image, pool)?.output))
        })
    }

    fn can_end(&self, [rows, columns]: [usize; 2]) -> bool {
        rows * columns == self.area || (self.area == 1 && rows == columns)
    }

    /// Each with its output. Of those that do the same, only the likeliest is listed.
    fn stages(&self, image: [usize; 2], kernel: usize) -> Vec<(Stage, [usize; 2])> {
        let (same, numbered) = if self.pads_same { (0.0, 2.0) } else { (2.0, 0.0) };
        let each = |padding: usize| Some(Padding::Each(padding.into()));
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
        let mut seen = HashSet::new();
        let mut stages = Vec::new();
        for (stride, rare_stride) in [(1, 0.0), (2, 0.5), (3, 3.5), (4, 3.5)] {
            for (padding, rare_padding) in paddings {
                let window = window(image, kernel, stride, padding);
                let Some(window) = window.filter(|it| it.before[0] < kernel && stride <= kernel.max(2)) else {
                    continue;
                };
                for (pool, rare_pool) in pools {
                    let Some(pooled) = pool.map_or(Some(None), |pool| pool_window(window.output, pool).map(Some))
                    else {
                        continue;
                    };
                    if seen.insert((window, pooled)) {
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

/// Without the padding at the end, so that two windows are equal if they read the same values.
fn window(image: [usize; 2], size: usize, stride: usize, padding: Option<Padding>) -> Option<Window> {
    let window = Sliding::square(size, stride, padding).over(image).ok()?;
    Some(Window { after: [0, 0], ..window })
}

fn pool_window(image: [usize; 2], pool: Pool) -> Option<Window> {
    window(image, pool.size, pool.stride.unwrap_or(pool.size), pool.padding)
}

pub fn rarity(stages: &[Stage]) -> f64 {
    stages.iter().enumerate().map(|(at, stage)| added_rarity(stages[..at].last(), stage)).sum()
}

/// People do the same in every stage, so a rare choice counts less when it comes again, and a change counts.
fn added_rarity(before: Option<&Stage>, stage: &Stage) -> f64 {
    match (before, stage.padding) {
        (Some(before), _) if before == stage => stage.rarity / 3.0,
        // LeNet pads only its first convolution, and few models pad only a later one.
        (Some(Stage { padding: Some(_), .. }), None) => stage.rarity + 0.8,
        (Some(Stage { padding: None, .. }), Some(_)) => stage.rarity + 1.3,
        _ => stage.rarity,
    }
}
