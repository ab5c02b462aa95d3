//! The kernels for burn's CPU backend. This file moves between tensors and slices; the others do the arithmetic.

mod activation;
mod batch_norm;
mod convolution;
mod convolution_backward;
mod dense;
mod gather;
mod image;
mod loss;
mod pool;
mod simd;
mod sparse;
mod tiled;
mod update;

use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorData, TensorMetadata};
use weightroom_core::Result;
use weightroom_core::dataset::Inputs;

use crate::ops::{Activation, BatchNorm, Dropout, Gather, Linear, Pick, Pooling, Update};
use crate::{BatchNormTrace, Gradients, Kernels, LinearTrace, Wanted};

fn values(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("kernels make only contiguous f32 tensors")
}

fn examples(tensor: &FlexTensor) -> usize {
    tensor.shape()[0]
}

fn matrix(rows: usize, values: Vec<f32>) -> FlexTensor {
    let columns = values.len() / rows;
    FlexTensor::from_data(TensorData::new(values, [rows, columns]))
}

fn gradients(examples: usize, Gradients { input, parameters }: Gradients<Vec<f32>>) -> Gradients<FlexTensor> {
    Gradients { input: input.map(|values| matrix(examples, values)), parameters: parameters.map(|all| matrix(1, all)) }
}

#[derive(Clone, Debug)]
pub enum Notes {
    /// The inputs that are not zero, if they are few.
    Dense(Option<sparse::Lists>),
    /// With fused pooling, the bits of a `u32` for each output: the position of its maximum within its cell.
    Convolution(Option<Vec<f32>>),
}

impl Kernels for Flex {
    type Stored = ();
    type Notes = Notes;

    fn upload(values: Vec<f32>, _: &Self::Device) -> FlexTensor {
        matrix(1, values)
    }

    async fn download(tensors: Vec<FlexTensor>) -> Result<Vec<Vec<f32>>> {
        Ok(tensors.iter().map(|tensor| values(tensor).to_vec()).collect())
    }

    fn store(_: &Inputs, _: &Self::Device) -> Result<()> {
        Ok(())
    }

    fn device_bytes(_: &Self::Device) -> u64 {
        0
    }

    fn gather(op: &Gather, (inputs, ()): (&Inputs, &()), affine: &FlexTensor, picks: &[Pick]) -> FlexTensor {
        matrix(picks.len(), gather::batch(op, inputs, values(affine), picks))
    }

    fn linear_forward(op: &Linear, input: FlexTensor, parameters: FlexTensor) -> LinearTrace<Self> {
        let (output, notes) = if op.is_dense() {
            let (output, inputs) = dense::forward(op, values(&input), values(&parameters));
            (output, Notes::Dense(inputs))
        } else {
            let (output, winners) = convolution::forward(op, values(&input), values(&parameters));
            (output, Notes::Convolution(winners))
        };
        LinearTrace { output: matrix(examples(&input), output), notes, input, parameters }
    }

    fn linear_backward(
        op: &Linear,
        trace: LinearTrace<Self>,
        mut gradient: FlexTensor,
        wanted: Wanted,
    ) -> Gradients<FlexTensor> {
        if op.relu {
            simd::keep_where_positive(gradient.storage_mut(), values(&trace.output));
        }
        let (input, parameters, gradient) = (values(&trace.input), values(&trace.parameters), values(&gradient));
        let found = match &trace.notes {
            Notes::Dense(inputs) => dense::backward(op, (input, inputs.as_ref()), parameters, gradient, wanted),
            Notes::Convolution(winners) => {
                convolution_backward::backward(op, input, parameters, gradient, winners.as_deref(), wanted)
            }
        };
        gradients(examples(&trace.input), found)
    }

    fn pool(op: &Pooling, input: &FlexTensor) -> FlexTensor {
        matrix(examples(input), pool::forward(op, values(input)))
    }

    fn pool_backward(op: &Pooling, input: FlexTensor, gradient: FlexTensor) -> FlexTensor {
        matrix(examples(&input), pool::backward(op, values(&input), values(&gradient)))
    }

    fn activate(op: Activation, mut input: FlexTensor) -> FlexTensor {
        activation::forward(op, input.storage_mut());
        input
    }

    fn activate_backward(op: Activation, input: FlexTensor, mut gradient: FlexTensor) -> FlexTensor {
        activation::backward(op, values(&input), gradient.storage_mut());
        gradient
    }

    fn drop_out(op: Dropout, mut input: FlexTensor) -> FlexTensor {
        let scale = op.scale();
        for (index, value) in input.storage_mut::<f32>().iter_mut().enumerate() {
            *value *= if op.keeps(index as u32) { scale } else { 0.0 };
        }
        input
    }

    fn transpose_examples(rows: usize, input: FlexTensor) -> FlexTensor {
        let length = input.shape()[1];
        let mut output = vec![0.0; values(&input).len()];
        for (to, from) in output.chunks_exact_mut(length).zip(values(&input).chunks_exact(length)) {
            simd::transpose([rows, length / rows], (from, length / rows), (to, rows));
        }
        matrix(examples(&input), output)
    }

    fn batch_statistics(op: &BatchNorm, input: &FlexTensor, running: &mut FlexTensor) -> FlexTensor {
        matrix(1, batch_norm::statistics(op, values(input), running.storage_mut()))
    }

    fn normalize(op: &BatchNorm, trace: &BatchNormTrace<FlexTensor>) -> FlexTensor {
        matrix(examples(&trace.input), batch_norm::forward(op, &slices(trace)))
    }

    fn normalize_backward(
        op: &BatchNorm,
        trace: BatchNormTrace<FlexTensor>,
        gradient: FlexTensor,
        wanted: Wanted,
    ) -> Gradients<FlexTensor> {
        gradients(examples(&gradient), batch_norm::backward(op, &slices(&trace), values(&gradient), wanted))
    }

    fn cross_entropy(logits: &FlexTensor, labels: &[u32], losses: &mut FlexTensor, slot: usize) -> FlexTensor {
        let (loss, gradient) = loss::cross_entropy(values(logits), labels);
        losses.storage_mut()[slot] = loss;
        matrix(labels.len(), gradient)
    }

    fn update(op: &Update, parameters: &mut FlexTensor, gradient: FlexTensor, moments: &mut [FlexTensor]) {
        let mut moments: Vec<&mut [f32]> = moments.iter_mut().map(FlexTensor::storage_mut).collect();
        update::apply(op, parameters.storage_mut(), values(&gradient), &mut moments);
    }
}

fn slices(trace: &BatchNormTrace<FlexTensor>) -> BatchNormTrace<&[f32]> {
    BatchNormTrace {
        input: values(&trace.input),
        parameters: values(&trace.parameters),
        statistics: values(&trace.statistics),
        from_batch: trace.from_batch,
    }
}
