//! How many steps to take before the worker reads its messages again.

use wasm_bindgen::JsCast;

use super::device::IS_GPU;

/// A GPU sits idle while its losses are read at the end of each slice, so its slices are longer.
const SLICE_MILLISECONDS: f64 = if IS_GPU { 100.0 } else { 15.0 };

pub fn now() -> f64 {
    let scope = js_sys::global().unchecked_into::<web_sys::WorkerGlobalScope>();
    scope.performance().map_or_else(js_sys::Date::now, |performance| performance.now())
}

pub struct Pace {
    pub steps: u64,
}

impl Pace {
    /// A slice that was cut short says little: its fixed costs, or a dev evaluation, outweigh its steps.
    pub fn record(&mut self, steps: u64, milliseconds: f64) {
        if steps >= self.steps {
            self.steps = ((steps as f64 * SLICE_MILLISECONDS / milliseconds) as u64).clamp(1, 4 * steps);
            self.steps = self.steps.min(weightroom_engine::LOSS_SLOTS as u64);
        }
    }
}
