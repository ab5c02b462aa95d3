//! The kernels for burn's wgpu backend: one WGSL shader each, in `wgsl/`.

mod launch;
mod linear;

use burn::backend::{DType, Shape, TensorMetadata};
use burn_wgpu::{CubeBackend, CubeTensor};
use cubecl::MemoryScope;
use weightroom_core::dataset::Inputs;
use weightroom_core::shapes::Window;
use weightroom_core::{Error, Result};

use crate::ops::{Activation, BatchNorm, Dropout, Gather, Linear, Pick, Pooling, SMALLEST_GRADIENT, Update};
use crate::{BatchNormTrace, Gradients, Kernels, LinearTrace, Wanted};
use launch::{GROUP, Launch, Shader, empty, shader};

fn examples(tensor: &CubeTensor) -> usize {
    tensor.shape()[0]
}

fn count(tensor: &CubeTensor) -> usize {
    tensor.shape().num_elements()
}

fn empty_like(tensor: &CubeTensor) -> CubeTensor {
    empty(tensor, examples(tensor), tensor.shape()[1])
}

fn from_bytes(bytes: &[u8], device: &cubecl::Device) -> CubeTensor {
    let client = device.client();
    let handle = client.create_from_slice(bytes);
    CubeTensor::new_contiguous(client, device.clone(), Shape::new([1, bytes.len() / 4]), handle, DType::F32)
}

fn windowed(shader: Shader, window: &Window, channels: usize) -> Launch {
    let constants = [
        ("CHANNELS", channels),
        ("SIZE", window.size),
        ("STRIDE", window.stride),
        ("TOP", window.before[0]),
        ("LEFT", window.before[1]),
        ("ROWS", window.input[0]),
        ("COLUMNS", window.input[1]),
        ("OUT_ROWS", window.output[0]),
        ("OUT_COLUMNS", window.output[1]),
    ];
    Launch::new(shader, &constants)
}

/// One thread for each value of `output`, whose count leads the info.
fn elementwise(launch: Launch, inputs: &[&CubeTensor], output: CubeTensor, info: &[u32]) -> CubeTensor {
    launch.run(count(&output), &[inputs, &[&output]].concat(), &[&[count(&output) as u32], info].concat());
    output
}

fn pooling(op: &Pooling, backward: bool) -> Launch {
    windowed(shader!("pool"), &op.window, op.channels)
        .with("REDUCTION", op.reduction as usize)
        .with("BACKWARD", backward.into())
}

fn activation(op: Activation, backward: bool) -> Launch {
    Launch::new(shader!("activation"), &[("KIND", op as usize), ("BACKWARD", backward.into())])
}

impl Kernels for CubeBackend {
    type Stored = CubeTensor;
    /// With fused pooling, the position of each maximum within its cell.
    type Notes = Option<CubeTensor>;

    fn upload(values: Vec<f32>, device: &Self::Device) -> CubeTensor {
        from_bytes(bytemuck::cast_slice(&values), device)
    }

    async fn download(tensors: Vec<CubeTensor>) -> Result<Vec<Vec<f32>>> {
        let Some(first) = tensors.first() else { return Ok(Vec::new()) };
        let read = first.client.read_async(tensors.iter().map(|tensor| tensor.handle.clone()).collect());
        let all = read.await.map_err(|error| Error::new("gpu-lost", format!("The GPU stopped answering: {error}")))?;
        Ok(all.iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes)).collect())
    }

    fn store(inputs: &Inputs, device: &Self::Device) -> Result<CubeTensor> {
        let bytes: &[u8] = match inputs {
            Inputs::Pixels(bytes) => bytes,
            Inputs::Floats(values) => bytemuck::cast_slice(values),
        };
        let limit = device.client().properties().memory.max_page_size;
        if bytes.len() as u64 > limit {
            let message = format!("The data is larger than this GPU's limit of {} MB. Train on the CPU.", limit >> 20);
            return Err(Error::new("webgpu-unavailable", message));
        }
        Ok(match bytes.len() % 4 {
            0 => from_bytes(bytes, device),
            odd => from_bytes(&[bytes, &[0; 4][odd..]].concat(), device),
        })
    }

    fn device_bytes(device: &Self::Device) -> u64 {
        device.client().memory_report(MemoryScope::Device).usage().bytes_reserved
    }

    fn gather(
        op: &Gather,
        (inputs, stored): (&Inputs, &CubeTensor),
        affine: &CubeTensor,
        picks: &[Pick],
    ) -> CubeTensor {
        let bytes = matches!(inputs, Inputs::Pixels(_)).into();
        let constants = [("CHANNELS", op.channels), ("ROWS", op.rows), ("COLUMNS", op.columns), ("BYTES", bytes)];
        let words = |pick: &Pick| [pick.example, pick.shift[0] as u32, pick.shift[1] as u32];
        let info: Vec<u32> = picks.iter().flat_map(words).collect();
        let batch = empty(stored, picks.len(), op.values());
        elementwise(Launch::new(shader!("gather"), &constants), &[stored, affine], batch, &info)
    }

    fn linear_forward(op: &Linear, input: CubeTensor, parameters: CubeTensor) -> LinearTrace<Self> {
        linear::forward(op, input, parameters)
    }

    fn linear_backward(
        op: &Linear,
        trace: LinearTrace<Self>,
        gradient: CubeTensor,
        wanted: Wanted,
    ) -> Gradients<CubeTensor> {
        linear::backward(op, trace, gradient, wanted)
    }

    fn pool(op: &Pooling, input: &CubeTensor) -> CubeTensor {
        elementwise(pooling(op, false), &[input, input], empty(input, examples(input), op.outputs()), &[])
    }

    fn pool_backward(op: &Pooling, input: CubeTensor, gradient: CubeTensor) -> CubeTensor {
        elementwise(pooling(op, true), &[&input, &gradient], empty_like(&input), &[])
    }

    fn activate(op: Activation, input: CubeTensor) -> CubeTensor {
        elementwise(activation(op, false), &[&input, &input], empty_like(&input), &[])
    }

    fn activate_backward(op: Activation, input: CubeTensor, gradient: CubeTensor) -> CubeTensor {
        elementwise(activation(op, true), &[&input, &gradient], empty_like(&input), &[])
    }

    fn drop_out(op: Dropout, input: CubeTensor) -> CubeTensor {
        let info = [op.key, op.threshold(), op.scale().to_bits()];
        elementwise(Launch::new(shader!("dropout"), &[]), &[&input], empty_like(&input), &info)
    }

    fn transpose_examples(rows: usize, input: CubeTensor) -> CubeTensor {
        let launch = Launch::new(shader!("transpose"), &[("ROWS", rows), ("COLUMNS", input.shape()[1] / rows)]);
        elementwise(launch, &[&input], empty_like(&input), &[])
    }

    fn batch_statistics(op: &BatchNorm, input: &CubeTensor, running: &mut CubeTensor) -> CubeTensor {
        let statistics = empty(input, 1, 2 * op.channels);
        let info = [(count(input) / op.channels) as u32, op.momentum.to_bits()];
        let launch = Launch::new(shader!("batch_statistics"), &[("CHANNELS", op.channels)]);
        launch.run(op.channels * GROUP, &[input, &statistics, running], &info);
        statistics
    }

    fn normalize(op: &BatchNorm, trace: &BatchNormTrace<CubeTensor>) -> CubeTensor {
        let launch = Launch::new(shader!("normalize"), &[("CHANNELS", op.channels)]);
        let inputs = [&trace.input, &trace.parameters, &trace.statistics];
        elementwise(launch, &inputs, empty_like(&trace.input), &[op.epsilon.to_bits()])
    }

    fn normalize_backward(
        op: &BatchNorm,
        trace: BatchNormTrace<CubeTensor>,
        gradient: CubeTensor,
        wanted: Wanted,
    ) -> Gradients<CubeTensor> {
        let (constants, pixels) = ([("CHANNELS", op.channels)], count(&gradient) / op.channels);
        let sums = empty(&gradient, 1, 2 * op.channels);
        Launch::new(shader!("normalize_parameter_gradient"), &constants).run(
            op.channels * GROUP,
            &[&trace.input, &trace.statistics, &gradient, &sums],
            &[pixels as u32, op.epsilon.to_bits()],
        );
        let input = wanted.input.then(|| {
            let share = if trace.from_batch { 1.0 / pixels as f32 } else { 0.0 };
            elementwise(
                Launch::new(shader!("normalize_input_gradient"), &constants),
                &[&trace.input, &trace.parameters, &trace.statistics, &gradient, &sums],
                empty_like(&gradient),
                &[op.epsilon.to_bits(), share.to_bits()],
            )
        });
        Gradients { input, parameters: wanted.parameters.then_some(sums) }
    }

    fn cross_entropy(logits: &CubeTensor, labels: &[u32], losses: &mut CubeTensor, slot: usize) -> CubeTensor {
        let gradient = empty_like(logits);
        let info = [&[labels.len() as u32, slot as u32, SMALLEST_GRADIENT.to_bits()], labels].concat();
        let launch = Launch::new(shader!("cross_entropy"), &[("CLASSES", logits.shape()[1])]);
        launch.run(GROUP, &[logits, &gradient, losses], &info);
        gradient
    }

    fn update(op: &Update, parameters: &mut CubeTensor, gradient: CubeTensor, moments: &mut [CubeTensor]) {
        // Every binding needs a buffer of its own, even one that this rule leaves alone.
        let [first, second] = [0, 1].map(|i| moments.get(i).cloned().unwrap_or_else(|| empty(parameters, 1, 1)));
        let factors = [&op.rates, &op.corrections, &[op.first, op.second], &[op.epsilon, op.decay], &[op.shrink][..]];
        let info: Vec<u32> =
            [op.split as u32].into_iter().chain(factors.concat().into_iter().map(f32::to_bits)).collect();
        let launch = Launch::new(shader!("update"), &[("MOMENTS", moments.len())]);
        elementwise(launch, &[&gradient, &first, &second], parameters.clone(), &info);
    }
}
