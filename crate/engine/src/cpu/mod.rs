//! The engine on burn's CPU backend. This file moves between tensors and slices; the others hold shared arithmetic.

pub mod helpers;
pub mod simd;
pub mod sparse;
pub mod tiled;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

pub use burn::backend::Flex as Cpu;
use burn::backend::TensorData;
use burn::backend::flex::FlexTensor;
use weightroom_core::Result;
use weightroom_core::dataset::Inputs;
use weightroom_core::state::State;
use weightroom_graph::Model;

use crate::device::{Device, Kernel};
use crate::gather::{Gather, Pick};
use crate::network::{Learning, Network};
use crate::operators::linear::{self, Linear, LinearGradients, LinearTrace, Wanted};

/// Runs work that awaits only the CPU backend, which never waits.
pub fn on_cpu<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => unreachable!("the CPU backend answers at once"),
    }
}

/// The last layer's outputs for whole examples. Importing tries many models briefly, and a GPU would compile shaders
/// for each.
pub fn predict_on_cpu(model: &Model, state: &State, inputs: &[f32]) -> Result<Vec<f32>> {
    let network = Network::<Cpu>::new(model, state, Learning::NOTHING, &Default::default())?;
    on_cpu(network.predict(inputs.to_vec()))
}

fn values(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("kernels make only contiguous f32 tensors")
}

fn tensor(values: Vec<f32>) -> FlexTensor {
    let length = values.len();
    FlexTensor::from_data(TensorData::new(values, [length]))
}

impl Device for Cpu {
    type Stored = ();
    type Notes = linear::cpu::Notes;

    fn upload(values: Vec<f32>, _: &Self::Device) -> FlexTensor {
        tensor(values)
    }

    async fn download(tensors: Vec<FlexTensor>) -> Result<Vec<Vec<f32>>> {
        Ok(tensors.iter().map(|tensor| values(tensor).to_vec()).collect())
    }

    fn device_bytes(_: &Self::Device) -> u64 {
        0
    }

    fn largest_tensor(_: &Self::Device) -> usize {
        usize::MAX
    }

    fn allocate(length: usize, _: &FlexTensor) -> FlexTensor {
        tensor(vec![0.0; length])
    }

    fn launch(kernel: &impl Kernel, inputs: &[&FlexTensor], outputs: &mut [&mut FlexTensor]) {
        let inputs: Vec<&[f32]> = inputs.iter().map(|input| values(input)).collect();
        let mut outputs: Vec<&mut [f32]> = outputs.iter_mut().map(|output| output.storage_mut()).collect();
        kernel.on_cpu(&inputs, &mut outputs);
    }

    fn store(_: &Inputs, _: &Self::Device) {}

    fn gather(op: &Gather, (inputs, ()): (&Inputs, &()), picks: &[Pick], _: &Self::Device) -> FlexTensor {
        tensor(op.on_cpu(inputs, picks))
    }

    fn linear_forward(op: &Linear, input: FlexTensor, parameters: FlexTensor) -> LinearTrace<Self> {
        let (output, notes) = linear::cpu::forward(op, values(&input), values(&parameters));
        LinearTrace { output: tensor(output), notes, input, parameters }
    }

    fn linear_backward(
        op: &Linear,
        trace: LinearTrace<Self>,
        mut gradient: FlexTensor,
        wanted: Wanted,
    ) -> LinearGradients<FlexTensor> {
        if op.relu {
            simd::keep_where_positive(gradient.storage_mut(), values(&trace.output));
        }
        let operands = [&trace.parameters, &trace.input, &gradient].map(values);
        let found = linear::cpu::backward(op, operands, trace.notes, wanted);
        LinearGradients { input: found.input.map(tensor), parameters: found.parameters.map(tensor) }
    }
}
