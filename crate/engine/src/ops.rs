//! What each kernel is to compute, apart from the device that computes it.

use weightroom_core::shapes::Window;

/// Both devices work on vectors of four floats.
pub const LANES: usize = 4;

/// A convolution with its bias, and the ReLU and max-pooling that follow it. A dense layer is the 1x1 case.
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

impl Linear {
    pub fn dense(features: usize, units: usize, bias: bool) -> Self {
        let window = Window { size: 1, stride: 1, before: [0, 0], input: [1, 1], output: [1, 1] };
        Self { window, channels: features, filters: units, bias, relu: false, pool: 1 }
    }

    pub fn is_dense(&self) -> bool {
        self.window.size == 1 && self.window.input == [1, 1] && self.window.output == [1, 1] && self.pool == 1
    }

    pub fn taps(&self) -> usize {
        self.window.size * self.window.size * self.channels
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

    pub fn inputs(&self) -> usize {
        self.window.input[0] * self.window.input[1] * self.channels
    }

    pub fn outputs(&self) -> usize {
        self.cells()[0] * self.cells()[1] * self.filters
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// A tie goes to the first position.
    Max,
    /// Divides by the whole window, padding included.
    Mean,
    /// Divides by the part of the window that lies on the image.
    MeanInside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pooling {
    pub window: Window,
    pub channels: usize,
    pub reduction: Reduction,
}

impl Pooling {
    pub fn inputs(&self) -> usize {
        self.window.input[0] * self.window.input[1] * self.channels
    }

    pub fn outputs(&self) -> usize {
        self.window.output[0] * self.window.output[1] * self.channels
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Relu,
    Tanh,
    Sigmoid,
    Gelu,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dropout {
    pub rate: f64,
    pub key: u32,
}

impl Dropout {
    pub fn threshold(&self) -> u32 {
        (self.rate * f64::from(u32::MAX)) as u32
    }

    pub fn scale(&self) -> f32 {
        (1.0 / (1.0 - self.rate)) as f32
    }

    /// Whether the value at `index` of the batch survives. dropout.wgsl has the same hash.
    pub fn keeps(&self, index: u32) -> bool {
        let mut bits = index.wrapping_mul(0x9e37_79b9).wrapping_add(self.key);
        bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
        bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
        bits ^ (bits >> 16) >= self.threshold()
    }
}

/// Its parameters are the scales, then the biases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatchNorm {
    pub channels: usize,
    pub epsilon: f32,
    pub momentum: f32,
}

/// The shape of one stored example, which is channels first. Flat features are channels of a 1x1 image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gather {
    pub channels: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Gather {
    pub fn values(&self) -> usize {
        self.channels * self.rows * self.columns
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pick {
    pub example: u32,
    /// Moves the image down and right, filling with zeros.
    pub shift: [i8; 2],
}

pub const PIXEL_SCALE: f32 = 1.0 / 255.0;

/// Smaller loss gradients become zero. Left alone they turn into denormal numbers, which x86 is very slow at.
pub const SMALLEST_GRADIENT: f32 = 1e-12;

/// SGD, with or without momentum, or Adam: the number of moments says which.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Update {
    /// Where the biases begin. They have a rate of their own, since their step count can differ from the weights'.
    pub split: usize,
    /// The learning rate over Adam's first bias correction.
    pub rates: [f32; 2],
    /// One over the root of Adam's second bias correction.
    pub corrections: [f32; 2],
    /// SGD's momentum, or one minus Adam's first beta.
    pub first: f32,
    /// One minus Adam's second beta.
    pub second: f32,
    pub epsilon: f32,
    /// Weight decay that is added to the gradient.
    pub decay: f32,
    /// AdamW's factor on the weight; otherwise 1.
    pub shrink: f32,
}
