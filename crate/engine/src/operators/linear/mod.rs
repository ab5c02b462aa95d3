//! Dense layers and convolutions without groups. They take most of the time, so each device has its own way.

mod convolution;
mod convolution_backward;
pub mod cpu;
mod dense;
#[cfg(feature = "webgpu")]
pub mod gpu;
mod image;
mod winograd;

use weightroom_graph::window::Window;

use super::{Forward, Operator, Pass};
use crate::LANES;
use crate::device::{Device, Tensor};

/// A convolution of channels-last images, with its bias and the ReLU and max-pooling that follow it. A dense layer is
/// the case of one pixel.
///
/// Its parameters are one matrix of [`width`](Self::width) columns: a row for each tap (kernel row, kernel column,
/// channel), then a row of biases. The spare columns, and the biases of a layer without any, stay zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    pub window: Window,
    pub channels: usize,
    pub filters: usize,
    pub bias: bool,
    pub relu: bool,
    /// The side of a max-pooling cell; 1 for none.
    pub pool: usize,
}

/// What the backward pass needs from the forward pass.
#[derive(Clone, Debug)]
pub struct LinearTrace<B: Device> {
    pub input: Tensor<B>,
    pub parameters: Tensor<B>,
    pub output: Tensor<B>,
    pub notes: B::Notes,
}

#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub input: bool,
    pub parameters: bool,
}

/// Each is present if it was wanted.
pub struct LinearGradients<T> {
    pub input: Option<T>,
    pub parameters: Option<T>,
}

impl Linear {
    pub fn dense(features: usize, units: usize, bias: bool) -> Self {
        Self { window: Window::POINT, channels: features, filters: units, bias, relu: false, pool: 1 }
    }

    pub fn is_dense(&self) -> bool {
        self.window == Window::POINT && self.pool == 1
    }

    pub fn taps(&self) -> usize {
        self.window.taps() * self.channels
    }

    pub fn width(&self) -> usize {
        self.filters.next_multiple_of(LANES)
    }

    pub fn parameters(&self) -> usize {
        (self.taps() + 1) * self.width()
    }

    /// Rows and columns of the output, after pooling.
    pub fn cells(&self) -> [usize; 2] {
        self.window.output.map(|length| length / self.pool)
    }

    /// Without the windows that pooling leaves over.
    pub fn used_windows(&self) -> Window {
        Window { output: self.cells().map(|cells| cells * self.pool), ..self.window }
    }

    pub fn inputs(&self) -> usize {
        self.window.input_pixels() * self.channels
    }

    pub fn outputs(&self) -> usize {
        self.cells()[0] * self.cells()[1] * self.filters
    }
}

impl<B: Device> Operator<B> for Linear {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let op = *self;
        let trace = B::linear_forward(&op, inputs[0].clone(), inputs[1].clone());
        Forward::new(trace.output.clone(), move |gradient, wanted| {
            let wanted = Wanted { input: wanted[0], parameters: wanted[1] };
            let gradients = B::linear_backward(&op, trace, gradient, wanted);
            vec![gradients.input, gradients.parameters]
        })
    }

    fn work(&self) -> usize {
        self.taps() * self.pool * self.pool
    }

    fn room(&self, outputs: usize) -> usize {
        (outputs / self.filters).saturating_mul(self.width() * self.pool * self.pool)
    }
}
