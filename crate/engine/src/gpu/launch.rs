//! Launches a WGSL shader through burn-wgpu.

use std::fmt::Write;

use burn::backend::{DType, Shape};
use burn_wgpu::{CubeDim, CubeTensor, KernelSource, SourceKernel, SourceTemplate};
use cubecl::CubeCount;
use cubecl::prelude::KernelId;
use cubecl::server::{KernelArguments, MetadataBindingInfo};

/// Threads in a workgroup: `GROUP` in the shaders.
pub const GROUP: usize = 64;
const MAX_GROUPS_PER_AXIS: usize = 65_535;

#[derive(Clone, Copy, Debug)]
pub struct Shader {
    pub name: &'static str,
    pub source: &'static str,
}

/// The shader in `wgsl/<name>.wgsl`.
macro_rules! shader {
    ($name:literal) => {
        $crate::gpu::launch::Shader { name: $name, source: include_str!(concat!("wgsl/", $name, ".wgsl")) }
    };
}
pub(super) use shader;

/// A layer's sizes are compiled into its shaders. What changes from step to step, the batch size included, goes in
/// `info`, the last binding, so that training and evaluation share their pipelines.
pub struct Launch {
    shader: Shader,
    constants: Vec<(&'static str, usize)>,
}

impl KernelSource for Launch {
    fn source(&self) -> SourceTemplate {
        let mut source = format!("const GROUP = {GROUP}u;\n");
        for (name, value) in &self.constants {
            writeln!(source, "const {name} = {value}u;").expect("writing to a string");
        }
        SourceTemplate::new(source + include_str!("wgsl/prelude.wgsl") + self.shader.source)
    }

    fn id(&self) -> KernelId {
        let values: Vec<usize> = self.constants.iter().map(|&(_, value)| value).collect();
        KernelId::new::<Self>().info((self.shader.name, values))
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}

impl Launch {
    pub fn new(shader: Shader, constants: &[(&'static str, usize)]) -> Self {
        Self { shader, constants: constants.to_vec() }
    }

    pub fn with(mut self, name: &'static str, value: usize) -> Self {
        self.constants.push((name, value));
        self
    }

    /// Starts at least `threads` threads, with `tensors` and then `info` as the bindings.
    pub fn run(self, threads: usize, tensors: &[&CubeTensor], info: &[u32]) {
        let groups = threads.div_ceil(GROUP);
        let rows = groups.div_ceil(MAX_GROUPS_PER_AXIS);
        let words = info.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[pair.len() - 1]) << 32).collect();
        let arguments = KernelArguments::new()
            .with_buffers(tensors.iter().map(|tensor| tensor.handle.clone().binding()).collect())
            .with_info(MetadataBindingInfo::custom(words));
        tensors[0].client.launch(
            Box::new(SourceKernel::new(self, CubeDim::new_1d(GROUP as u32))),
            CubeCount::Static(groups.div_ceil(rows) as u32, rows as u32, 1),
            arguments,
        );
    }
}

/// An uninitialised matrix on the device of `like`.
pub fn empty(like: &CubeTensor, rows: usize, columns: usize) -> CubeTensor {
    let handle = like.client.empty(rows * columns * size_of::<f32>());
    CubeTensor::new_contiguous(
        like.client.clone(),
        like.device.clone(),
        Shape::new([rows, columns]),
        handle,
        DType::F32,
    )
}
