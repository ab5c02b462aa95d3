//! What the worker calls. Errors are thrown as `{ code, message }`.

mod data;
mod device;
mod fatal;
mod kept;
mod pace;
mod session;
mod start;

use weightroom_bridge::{Outcome, bytes_field, field, from_js, items, to_js};
