//! Fused kernels for training small sequential models, as a burn backend extension.
//!
//! [`Kernels`] extends burn's CPU backend with SIMD code and its wgpu backend with WGSL, and [`autodiff`] gives burn
//! their backward functions. Every tensor is `[examples, values]`, and images are channels last. No kernel uses
//! atomics or depends on timing, so a run repeats bit for bit.

pub mod autodiff;
mod cpu;
#[cfg(feature = "webgpu")]
mod gpu;
pub mod ops;

use burn::backend::Backend;
use burn::backend::tensor::FloatTensor;
use weightroom_core::Result;
use weightroom_core::dataset::Inputs;

use ops::{Activation, BatchNorm, Dropout, Gather, Linear, Pick, Pooling, Update};

/// What a [`Linear`] layer's backward pass needs from its forward pass.
#[derive(Clone, Debug)]
pub struct LinearTrace<B: Kernels> {
    pub input: Tensor<B>,
    pub parameters: Tensor<B>,
    pub output: Tensor<B>,
    pub notes: B::Notes,
}

#[derive(Clone, Debug)]
pub struct BatchNormTrace<T> {
    pub input: T,
    pub parameters: T,
    /// The means, then the variances, that the input was normalised with.
    pub statistics: T,
    /// Whether `statistics` came from the batch, and so depend on the input.
    pub from_batch: bool,
}

/// A layer's gradients, each present if it was asked for.
pub struct Gradients<T> {
    pub input: Option<T>,
    pub parameters: Option<T>,
}

#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub input: bool,
    pub parameters: bool,
}

type Tensor<B> = FloatTensor<B>;

pub trait Kernels: Backend {
    /// A copy of a set of examples on the device, if the device needs one.
    type Stored;
    /// Whatever else a linear layer's forward pass leaves for its backward pass, such as where each maximum was.
    type Notes: Clone + Send + std::fmt::Debug + 'static;

    fn upload(values: Vec<f32>, device: &Self::Device) -> Tensor<Self>;
    fn download(tensors: Vec<Tensor<Self>>) -> impl Future<Output = Result<Vec<Vec<f32>>>>;
    fn store(inputs: &Inputs, device: &Self::Device) -> Result<Self::Stored>;
    /// Memory held outside the wasm heap.
    fn device_bytes(device: &Self::Device) -> u64;

    /// Makes a batch. `affine` holds a scale for each channel, then an offset for each, which is added first.
    fn gather(op: &Gather, from: (&Inputs, &Self::Stored), affine: &Tensor<Self>, picks: &[Pick]) -> Tensor<Self>;

    fn linear_forward(op: &Linear, input: Tensor<Self>, parameters: Tensor<Self>) -> LinearTrace<Self>;
    fn linear_backward(
        op: &Linear,
        trace: LinearTrace<Self>,
        gradient: Tensor<Self>,
        wanted: Wanted,
    ) -> Gradients<Tensor<Self>>;

    fn pool(op: &Pooling, input: &Tensor<Self>) -> Tensor<Self>;
    fn pool_backward(op: &Pooling, input: Tensor<Self>, gradient: Tensor<Self>) -> Tensor<Self>;

    fn activate(op: Activation, input: Tensor<Self>) -> Tensor<Self>;
    fn activate_backward(op: Activation, input: Tensor<Self>, gradient: Tensor<Self>) -> Tensor<Self>;

    /// Also its own backward pass.
    fn drop_out(op: Dropout, input: Tensor<Self>) -> Tensor<Self>;

    /// Transposes each example, a matrix with `rows` rows.
    fn transpose_examples(rows: usize, input: Tensor<Self>) -> Tensor<Self>;

    /// The batch's means, then its biased variances. Moves `running` towards them.
    fn batch_statistics(op: &BatchNorm, input: &Tensor<Self>, running: &mut Tensor<Self>) -> Tensor<Self>;
    fn normalize(op: &BatchNorm, trace: &BatchNormTrace<Tensor<Self>>) -> Tensor<Self>;
    fn normalize_backward(
        op: &BatchNorm,
        trace: BatchNormTrace<Tensor<Self>>,
        gradient: Tensor<Self>,
        wanted: Wanted,
    ) -> Gradients<Tensor<Self>>;

    /// Writes the mean softmax cross-entropy to `losses[slot]`, and returns its gradient.
    fn cross_entropy(logits: &Tensor<Self>, labels: &[u32], losses: &mut Tensor<Self>, slot: usize) -> Tensor<Self>;

    /// One optimizer step in place. `moments` has none, SGD's one or Adam's two.
    fn update(op: &Update, parameters: &mut Tensor<Self>, gradient: Tensor<Self>, moments: &mut [Tensor<Self>]);
}
