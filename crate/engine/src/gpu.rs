//! The engine on burn's wgpu backend.

use std::cell::Cell;

use burn::backend::{DType, Shape};
use burn_wgpu::{CubeBackend, CubeDim, CubeTensor, KernelSource, SourceKernel, SourceTemplate};
use cubecl::prelude::KernelId;
use cubecl::server::{KernelArguments, MetadataBindingInfo};
use cubecl::{CubeCount, MemoryScope};
use weightroom_core::dataset::Inputs;
use weightroom_core::{Error, Result};

use crate::device::{Device, Kernel, length};
use crate::gather::{Gather, Pick};
use crate::launch::{GROUP, Launch};
use crate::operators::linear::{self, Linear, LinearGradients, LinearTrace, Wanted};

const MAX_GROUPS: u64 = 65_535;
/// The multiply-adds in one submission. A driver resets a GPU that is busy with one for about two seconds, and a slow
/// integrated GPU does this many in a tenth of that.
const MAX_SUBMITTED_WORK: u64 = 1 << 31;

thread_local!(static UNSUBMITTED_WORK: Cell<u64> = const { Cell::new(0) });

impl KernelSource for Launch {
    fn source(&self) -> SourceTemplate {
        SourceTemplate::new(Launch::source(self))
    }

    fn id(&self) -> KernelId {
        let values: Vec<usize> = self.constants.iter().map(|&(_, value)| value).collect();
        KernelId::new::<Self>().info((self.shader.name, values, self.matrices.clone()))
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}

/// `tensors` are the shader's bindings, in order.
pub fn run(launch: Launch, tensors: &[&CubeTensor]) {
    let most = (MAX_SUBMITTED_WORK / launch.group_work).clamp(1, MAX_GROUPS) as usize;
    if launch.groups <= most {
        return dispatch(launch, tensors);
    }
    for first in (0..launch.groups).step_by(most) {
        dispatch(launch.part(first, most.min(launch.groups - first)), tensors);
    }
}

fn dispatch(launch: Launch, tensors: &[&CubeTensor]) {
    let client = &tensors[0].client;
    let work = launch.groups as u64 * launch.group_work;
    if UNSUBMITTED_WORK.get() + work > MAX_SUBMITTED_WORK {
        // The next read reports a lost device.
        let _ = client.flush();
        UNSUBMITTED_WORK.set(0);
    }
    UNSUBMITTED_WORK.set(UNSUBMITTED_WORK.get() + work);

    let grid = CubeCount::Static(launch.groups as u32, 1, 1);
    let pairs = launch.words.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[pair.len() - 1]) << 32);
    let arguments = KernelArguments::new()
        .with_buffers(tensors.iter().map(|tensor| tensor.handle.clone().binding()).collect())
        .with_info(MetadataBindingInfo::custom(pairs.collect()));
    client.launch(Box::new(SourceKernel::new(launch, CubeDim::new_1d(GROUP as u32))), grid, arguments);
}

fn from_bytes(bytes: &[u8], device: &cubecl::Device) -> CubeTensor {
    let client = device.client();
    let handle = client.create_from_slice(bytes);
    CubeTensor::new_contiguous(client, device.clone(), Shape::new([bytes.len() / 4]), handle, DType::F32)
}

impl Device for CubeBackend {
    /// `None` for a set that is larger than one buffer. Its batches are made on the CPU.
    type Stored = Option<CubeTensor>;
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

    fn device_bytes(device: &Self::Device) -> u64 {
        device.client().memory_report(MemoryScope::Device).usage().bytes_reserved
    }

    fn largest_tensor(device: &Self::Device) -> usize {
        let bytes = device.client().properties().memory.max_page_size;
        (bytes / 4).try_into().unwrap_or(usize::MAX)
    }

    fn allocate(length: usize, like: &CubeTensor) -> CubeTensor {
        let handle = like.client.empty(length * size_of::<f32>());
        CubeTensor::new_contiguous(like.client.clone(), like.device.clone(), Shape::new([length]), handle, DType::F32)
    }

    fn launch(kernel: &impl Kernel, inputs: &[&CubeTensor], outputs: &mut [&mut CubeTensor]) {
        let tensors: Vec<&CubeTensor> = inputs.iter().copied().chain(outputs.iter().map(|output| &**output)).collect();
        let lengths: Vec<usize> = tensors.iter().map(|tensor| length(*tensor)).collect();
        run(kernel.on_gpu(&lengths), &tensors);
    }

    fn store(inputs: &Inputs, device: &Self::Device) -> Option<CubeTensor> {
        let bytes: &[u8] = match inputs {
            Inputs::Pixels(bytes) => bytes,
            Inputs::Floats(values) => bytemuck::cast_slice(values),
        };
        if bytes.is_empty() || bytes.len().div_ceil(4) > Self::largest_tensor(device) {
            return None;
        }
        Some(match bytes.len() % 4 {
            0 => from_bytes(bytes, device),
            odd => from_bytes(&[bytes, &[0; 4][odd..]].concat(), device),
        })
    }

    fn gather(
        op: &Gather,
        (inputs, stored): (&Inputs, &Self::Stored),
        picks: &[Pick],
        device: &Self::Device,
    ) -> CubeTensor {
        let Some(stored) = stored else { return Self::upload(op.on_cpu(inputs, picks), device) };
        let batch = Self::allocate(picks.len() * op.values(), stored);
        run(op.on_gpu(inputs, picks), &[stored, &batch]);
        batch
    }

    fn linear_forward(op: &Linear, input: CubeTensor, parameters: CubeTensor) -> LinearTrace<Self> {
        linear::gpu::forward(op, input, parameters)
    }

    fn linear_backward(
        op: &Linear,
        trace: LinearTrace<Self>,
        gradient: CubeTensor,
        wanted: Wanted,
    ) -> LinearGradients<CubeTensor> {
        linear::gpu::backward(op, trace, gradient, wanted)
    }
}
