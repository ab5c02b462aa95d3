//! Reports what the module cannot survive: a panic, or an error that wgpu only logs, such as a lost device or a shader
//! that failed validation and left stale data behind.

use std::cell::OnceCell;

use wasm_bindgen::prelude::*;

thread_local!(static REPORT: OnceCell<js_sys::Function> = const { OnceCell::new() });

struct FatalLog;

impl log::Log for FatalLog {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() == log::Level::Error
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            report(&record.args().to_string());
        }
    }

    fn flush(&self) {}
}

fn report(message: &str) {
    web_sys::console::warn_1(&message.into());
    REPORT.with(|report| report.get().map(|report| report.call1(&JsValue::NULL, &message.into())));
}

/// `listener` gets a message, and must see to it that the module is not used again.
#[wasm_bindgen(js_name = onFatal)]
pub fn on_fatal(listener: js_sys::Function) {
    REPORT.with(|report| report.get_or_init(|| listener).clone());
    std::panic::set_hook(Box::new(|panic| report(&panic.to_string())));
    if log::set_logger(&FatalLog).is_ok() {
        log::set_max_level(log::LevelFilter::Error);
    }
}
