//! The functions that apply value by value.

/// Of one value. The engine's `operators/map.rs` computes each, with its slope.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Relu,
    Tanh,
    Sigmoid,
    Gelu,
    /// GELU's tanh approximation.
    GeluTanh,
    Silu,
    Softplus,
    LeakyRelu {
        slope: f32,
    },
    /// `scale * x` above zero, and `scale * alpha * (exp(x) - 1)` below.
    Elu {
        alpha: f32,
        scale: f32,
    },
    /// `slope * x + offset`, kept from 0 to 1.
    HardSigmoid {
        slope: f32,
        offset: f32,
    },
    Clip {
        min: f32,
        max: f32,
    },
    Affine {
        factor: f32,
        offset: f32,
    },
    Power {
        exponent: f32,
    },
    Exp,
    Log,
    Abs,
    Erf,
    Sin,
    Cos,
    Floor,
    /// The value itself, with a slope of zero.
    Detach,
}

/// Of two values. Comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    Equal,
    Greater,
    /// The first value where the second is not zero, and zero elsewhere, even if the first is infinite.
    Mask,
    /// The first value, times the second where it is negative.
    Prelu,
}
