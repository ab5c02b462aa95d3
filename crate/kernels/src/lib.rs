//! Fused SIMD and WGSL kernels, as a burn backend extension.
