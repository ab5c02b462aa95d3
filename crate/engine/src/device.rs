//! What the engine needs of a backend, and what a backend needs of a kernel.

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, TensorMetadata};
use weightroom_core::Result;
use weightroom_core::dataset::Inputs;

use crate::gather::{Gather, Pick};
use crate::launch::Launch;
use crate::operators::linear::{Linear, LinearGradients, LinearTrace, Wanted};

pub type Tensor<B> = FloatTensor<B>;

pub fn length(tensor: &impl TensorMetadata) -> usize {
    tensor.shape().num_elements()
}

/// One computation, written for both devices.
pub trait Kernel {
    /// A new output starts as zeros.
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]);
    /// A new output starts with any values. `lengths` are those of the inputs and then of the outputs.
    fn on_gpu(&self, lengths: &[usize]) -> Launch;
}

pub trait Device: Backend {
    /// A copy of a set of examples on the device, if the device needs one.
    type Stored;
    /// Whatever else a linear layer's forward pass leaves for its backward pass, such as where each maximum was.
    type Notes: Clone + Send + std::fmt::Debug + 'static;

    fn upload(values: Vec<f32>, device: &Self::Device) -> Tensor<Self>;
    /// A browser can read a GPU only asynchronously, so this is the only way back.
    fn download(tensors: Vec<Tensor<Self>>) -> impl Future<Output = Result<Vec<Vec<f32>>>>;
    /// Memory held outside the wasm heap.
    fn device_bytes(device: &Self::Device) -> u64;
    /// The most values that one tensor may have.
    fn largest_tensor(device: &Self::Device) -> usize;

    /// A new output, on the device of `like`.
    fn allocate(length: usize, like: &Tensor<Self>) -> Tensor<Self>;
    fn launch(kernel: &impl Kernel, inputs: &[&Tensor<Self>], outputs: &mut [&mut Tensor<Self>]);

    /// Launches a kernel that has one new output.
    fn compute(kernel: &impl Kernel, inputs: &[&Tensor<Self>], length: usize) -> Tensor<Self> {
        let mut output = Self::allocate(length, inputs[0]);
        Self::launch(kernel, inputs, &mut [&mut output]);
        output
    }

    // These take other steps on each device, so they are not a `Kernel`.

    fn store(inputs: &Inputs, device: &Self::Device) -> Self::Stored;
    fn gather(op: &Gather, from: (&Inputs, &Self::Stored), picks: &[Pick], device: &Self::Device) -> Tensor<Self>;
    fn linear_forward(op: &Linear, input: Tensor<Self>, parameters: Tensor<Self>) -> LinearTrace<Self>;
    fn linear_backward(
        op: &Linear,
        trace: LinearTrace<Self>,
        gradient: Tensor<Self>,
        wanted: Wanted,
    ) -> LinearGradients<Tensor<Self>>;
}
