//! What the worker calls. Errors are thrown as `{ code, message }`.

mod crew;
mod data;
mod device;
mod fatal;
mod kept;
#[cfg(feature = "webgpu")]
mod measure;
mod pace;
mod session;
mod start;

use weightroom_bridge::{Outcome, bytes_field, field, from_js, items, to_js};
