//! How many steps to take before the worker reads its messages again.

use wasm_bindgen::JsCast;

use super::device::IS_GPU;

/// A GPU works on one slice while the losses of the last are read, so a slice must last longer than a read.
const SLICE_MILLISECONDS: f64 = if IS_GPU { 200.0 } else { 15.0 };

pub fn now() -> f64 {
    let scope = js_sys::global().unchecked_into::<web_sys::WorkerGlobalScope>();
    scope.performance().map_or_else(js_sys::Date::now, |performance| performance.now())
}

pub struct Pace {
    pub steps: u64,
    /// The steps and the milliseconds of the slice before.
    last: (u64, f64),
}

impl Pace {
    pub const SLOWEST: Self = Self { steps: 1, last: (0, 0.0) };

    /// A slice that was cut short says little: its fixed costs, or a dev evaluation, outweigh its steps.
    pub fn record(&mut self, steps: u64, milliseconds: f64) {
        if steps < self.steps {
            return;
        }
        // A GPU's call waits for the slice before it, so the time of two calls is shared out over the smaller slice.
        let (last_steps, last_milliseconds) = std::mem::replace(&mut self.last, (steps, milliseconds));
        let per_step = match IS_GPU && last_steps > 0 {
            true => (milliseconds + last_milliseconds) / (2 * steps.min(last_steps)) as f64,
            false => milliseconds / steps as f64,
        };
        let most = (4 * steps).min(weightroom_engine::LOSS_SLOTS as u64);
        self.steps = ((SLICE_MILLISECONDS / per_step) as u64).clamp(1, most);
    }
}
