//! Shapes, outermost axis first.

/// The number of values in `shape`, saturating.
pub fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |total, &length| total.saturating_mul(length))
}

/// `1x28x28`.
pub fn spell(shape: &[usize]) -> String {
    match shape {
        [] => "scalar".into(),
        _ => shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x"),
    }
}

/// The distance between neighbours along each axis, in C order.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| count(&shape[axis + 1..])).collect()
}
