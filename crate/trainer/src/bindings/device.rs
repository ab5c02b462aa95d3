//! The one backend that this build trains on.

#[cfg(not(feature = "webgpu"))]
pub use cpu::*;
#[cfg(feature = "webgpu")]
pub use webgpu::*;

#[cfg(not(feature = "webgpu"))]
mod cpu {
    pub use burn::backend::Flex as Backend;

    pub const IS_GPU: bool = false;

    pub async fn open() -> weightroom_core::Result<burn::backend::flex::FlexDevice> {
        Ok(Default::default())
    }
}

#[cfg(feature = "webgpu")]
mod webgpu {
    use burn::backend::tensor::Device;
    pub use burn_wgpu::CubeBackend as Backend;
    use burn_wgpu::graphics::WebGpu;
    use burn_wgpu::{RuntimeOptions, WgpuDevice, try_init_setup_async};
    use wasm_bindgen::prelude::*;
    use weightroom_core::{Error, Result};

    pub const IS_GPU: bool = true;

    /// burn-wgpu links static constructors. Unless an export calls them, the linker runs them all again on every call
    /// into the module, which makes a step a hundred times slower.
    #[wasm_bindgen(start)]
    fn run_constructors() {
        unsafe extern "C" {
            fn __wasm_call_ctors();
        }
        // SAFETY: this runs once, before anything else in the module.
        unsafe { __wasm_call_ctors() };
    }

    /// Works once for each instance of the module.
    pub async fn open() -> Result<Device<Backend>> {
        let device = WgpuDevice::default();
        match try_init_setup_async::<WebGpu>(&device, RuntimeOptions::default()).await {
            Ok(_) => Ok(device.into()),
            Err(error) => Err(Error::new("webgpu-unavailable", format!("WebGPU did not start: {error}."))),
        }
    }
}
