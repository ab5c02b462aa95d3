//! How large a model may be.

pub const MAX_LAYERS: usize = 4096;
pub const MAX_NODES: usize = 50_000;
/// Of one example. The GPU's kernels index this many axes, the batch and one spare.
pub const MAX_AXES: usize = 6;
/// Values that learn. Each also needs a gradient, up to two slots, and a place in every snapshot.
pub const MAX_LEARNING_VALUES: usize = 30_000_000;
/// All values, frozen ones included. A model this large is held three times while it loads, within wasm's 4 GiB.
pub const MAX_VALUES: usize = 150_000_000;
/// Values that one layer gives for one example.
pub const MAX_ACTIVATION: usize = 30_000_000;
