//! The training loop and its WebAssembly bindings.
