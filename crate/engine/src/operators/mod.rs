//! The operators. Each file has one operator's forward and backward rule, and its kernels for both devices.

pub mod batch_norm;
pub mod concat;
pub mod dropout;
pub mod embedding;
pub mod grouped;
pub mod linear;
pub mod map;
pub mod matmul;
pub mod pool;
mod product;
pub mod recurrence;
pub mod reduce;
pub mod resample;
pub mod softmax;
pub mod standardize;
pub mod strided;
pub mod zip;

use crate::device::{Device, Tensor};

/// What an operator may need to know of the pass that it is part of.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub examples: usize,
    /// Decides what dropout drops. `None` outside training.
    pub key: Option<u64>,
    /// For a batch norm that learns, how many batches it has seen before this one.
    pub batches_seen: Option<u64>,
}

/// From the output's gradient, gives that of each input. One that is not wanted may be `None`.
pub type Backward<B> = Box<dyn FnOnce(Tensor<B>, &[bool]) -> Vec<Option<Tensor<B>>> + Send>;

pub struct Forward<B: Device> {
    pub output: Tensor<B>,
    /// It holds only the tensors that it needs.
    pub backward: Backward<B>,
    /// A batch norm's new running statistics.
    pub statistics: Option<Tensor<B>>,
}

impl<B: Device> Forward<B> {
    pub fn new(
        output: Tensor<B>,
        backward: impl FnOnce(Tensor<B>, &[bool]) -> Vec<Option<Tensor<B>>> + Send + 'static,
    ) -> Self {
        Self { output, backward: Box::new(backward), statistics: None }
    }

    /// For an operator of one input.
    pub fn unary(output: Tensor<B>, backward: impl FnOnce(Tensor<B>) -> Tensor<B> + Send + 'static) -> Self {
        Self::new(output, |gradient, _| vec![Some(backward(gradient))])
    }
}

pub trait Operator<B: Device> {
    fn forward(&self, inputs: &[Tensor<B>], pass: &Pass) -> Forward<B>;

    /// About how many multiply-adds each value of the output takes.
    fn work(&self) -> usize {
        1
    }

    /// The most values for one example in any tensor that it makes on the way, forward or back, given its output's.
    fn room(&self, outputs: usize) -> usize {
        outputs
    }
}

/// WGSL for the backward pass of an operator that slides a window.
const WINDOW_OVER: &str = "
const NO_WINDOW = 0xffffffffu;

// The output pixel whose window reads the input `pixel` with `tap`.
fn window_over(pixel: u32, tap: u32) -> u32 {
    let position = vec2u(pixel / COLUMNS + TOP, pixel % COLUMNS + LEFT);
    let offset = vec2u(tap / SIZE_X * DILATION_Y, tap % SIZE_X * DILATION_X);
    let stride = vec2u(STRIDE_Y, STRIDE_X);
    let window = (position - offset) / stride;
    let exists = all(position >= offset) && all(window * stride + offset == position) && all(vec2u(OUT_ROWS, OUT_COLUMNS) > window);
    return select(NO_WINDOW, window.x * OUT_COLUMNS + window.y, exists);
}";
