//! The order in which a value's axes lie in memory.
//!
//! The graph says what a value means, such as [channels, rows, columns]. Kernels want their own order, such as channels
//! last. So a permutation or a reshape moves nothing: only the layout changes, until some kernel needs another.

use weightroom_core::shapes::count;

/// In its simplest form, so that equal layouts compare equal: no axis has length 1, and no two could be joined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// In the graph's order. A reshape may have joined or split them since.
    pub axes: Vec<usize>,
    /// Those axes as they lie in memory, outermost first.
    pub order: Vec<usize>,
}

impl Layout {
    /// `order` lists the axes of `shape` as they lie in memory.
    pub fn new(shape: &[usize], order: &[usize]) -> Self {
        let long: Vec<usize> = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
        let in_memory: Vec<usize> =
            order.iter().filter_map(|axis| long.iter().position(|other| other == axis)).collect();
        let runs: Vec<&[usize]> = in_memory.chunk_by(|outer, inner| outer + 1 == *inner).collect();
        let mut sorted = runs.clone();
        sorted.sort();
        Self {
            axes: sorted.iter().map(|run| run.iter().map(|&axis| shape[long[axis]]).product()).collect(),
            order: runs.iter().filter_map(|run| sorted.iter().position(|other| other == run)).collect(),
        }
    }

    pub fn natural(shape: &[usize]) -> Self {
        Self::new(&[count(shape)], &[0])
    }

    pub fn count(&self) -> usize {
        count(&self.axes)
    }

    /// The axes of `shape` as they lie in memory. `None` if a reshape has joined axes that do not lie together.
    pub fn order_of(&self, shape: &[usize]) -> Option<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.axes.len().max(1)];
        let mut group = 0;
        let mut filled = 1;
        for (axis, &length) in shape.iter().enumerate() {
            if length > 1 && filled == self.axes[group] {
                group += 1;
                filled = 1;
            }
            filled *= length;
            if self.axes.get(group).is_some_and(|whole| whole % filled != 0) {
                return None;
            }
            groups[group].push(axis);
        }
        if self.axes.is_empty() {
            return groups.pop();
        }
        Some(self.order.iter().flat_map(|&group| groups[group].clone()).collect())
    }

    /// If it is an image with its channels last, how many pixels that has.
    pub fn pixels_before_channels(&self) -> Option<usize> {
        (self.order == [1, 0]).then(|| self.axes[1])
    }
}
