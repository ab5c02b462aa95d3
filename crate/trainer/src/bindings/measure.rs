//! "Measure this device", which only the WebGPU engine has.

use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, to_js};

use super::device::{self, Backend};
use super::pace;
use crate::measure::cases;

/// `progress` is called with the fraction that is done.
#[wasm_bindgen(js_name = measureKernels)]
pub async fn measure_kernels(progress: js_sys::Function) -> Outcome<JsValue> {
    let device = device::open().await?;
    let cases = cases();
    let total = cases.len() as f64;
    let mut measurements = Vec::new();
    for case in cases {
        drop(progress.call1(&JsValue::NULL, &(measurements.len() as f64 / total).into()));
        measurements.push(case.measure::<Backend>(&device, pace::now).await?);
    }
    Ok(to_js(&measurements))
}
