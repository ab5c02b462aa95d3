//! The operators. [`Builder`](crate::builder::Builder) has their shape rules, and the engine one file for each.

use crate::function::{Arithmetic, Function};
use crate::resampling::Resampling;
use crate::window::Window;

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Input,
    /// A position in the graph's variables.
    Variable(usize),
    Constant(Vec<f32>),
    /// Takes values [.., inputs], a weight [outputs, inputs], and perhaps a bias.
    Dense,
    /// Takes an image [channels, rows, columns], a weight [filters, channels / groups, rows, columns], and perhaps a
    /// bias.
    Convolution {
        window: Window,
        groups: usize,
    },
    Pool {
        window: Window,
        pooling: Pooling,
    },
    /// Takes values, a scale, a bias, and the variables of the running mean, the running variance and the count.
    BatchNorm(BatchNorm),
    /// Gives the last axis a mean square of 1, after taking its mean off if `centred`.
    Standardize {
        epsilon: f32,
        centred: bool,
    },
    /// Along the last axis.
    Softmax {
        log: bool,
    },
    Map(Function),
    /// Takes two values with equally many axes. An axis of length 1 is repeated to match the other's.
    Zip(Arithmetic),
    /// Takes [.., rows, inner] and [.., inner, columns], whose leading axes are the same.
    MatMul,
    /// The axes stay, with a length of 1.
    Reduce {
        axes: Vec<usize>,
        reduction: Reduction,
    },
    Reshape,
    /// Axis `i` of the result is axis `order[i]` of the input.
    Permute(Vec<usize>),
    Resample {
        axis: usize,
        resampling: Resampling,
    },
    /// Takes two values.
    Concat {
        axis: usize,
    },
    /// Takes token ids and a table [tokens, width]. The row of `padding` gets no gradient.
    Embedding {
        padding: Option<usize>,
    },
    /// `position` is the layer's, so that two dropouts differ. One decision serves the whole of each `shared` axis.
    Dropout {
        rate: f64,
        position: usize,
        shared: Vec<usize>,
    },
    /// Takes each step's projected input [steps, gates * units], the recurrent weight [gates * units, units], its
    /// bias, the initial state [states * units], and a mask [steps], where a zero leaves the state as it was. Gives
    /// the state after each step, [steps, states * units].
    Recurrence(Cell),
    /// An operator of another framework that has no counterpart here. A graph that needs it can be drawn but not run.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// A tie goes to the first position.
    Max,
    /// Counts the padding as zeros.
    Mean,
    /// Divides by the part of the window that lies on the image.
    MeanInside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    /// Ties share the gradient.
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatchNorm {
    /// The axis of the channels.
    pub axis: usize,
    pub epsilon: f32,
    pub momentum: Momentum,
    /// The running variance follows the batch's own, as in Keras, and not the unbiased estimate, as in PyTorch.
    pub biased: bool,
}

/// How the running statistics follow the batches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Momentum {
    /// Each batch replaces this share.
    Share(f32),
    /// They are the mean of all batches so far.
    Cumulative,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub kind: CellKind,
    pub units: usize,
    pub activation: Function,
    pub gate_activation: Function,
}

/// Gates are in PyTorch's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    Simple,
    /// Input, forget, candidate and output. Its state is the output, then the cell.
    Lstm,
    /// Reset, update and candidate. The reset gate scales the recurrent product.
    Gru,
}

impl CellKind {
    pub fn gates(self) -> usize {
        match self {
            Self::Simple => 1,
            Self::Gru => 3,
            Self::Lstm => 4,
        }
    }

    pub fn states(self) -> usize {
        if self == Self::Lstm { 2 } else { 1 }
    }
}
