//! Graphs keep weights and the settings of their operators alike as constants.

use crate::index::Variable;
use crate::limits;

/// Whether a constant is worth listing. A scalar is a setting, and so is a short list of integers: a shape or axes.
pub fn holds_weights(constant: &Variable) -> bool {
    if constant.dtype.is_float() || constant.dtype.is_complex() {
        return !constant.shape.is_empty() && constant.count() > 0;
    }
    let is_quantised = constant.dtype.width() == 1 && constant.shape.len() > 1;
    is_quantised || constant.count() > limits::RANK
}
