//! WebAssembly bindings over the checkpoint crate.
