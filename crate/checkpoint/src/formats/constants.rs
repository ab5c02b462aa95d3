//! Graphs keep weights and the settings of their operators alike as constants.

use weightroom_core::Result;
use weightroom_values::decode;

use crate::bytes::Files;
use crate::index::{Index, Variable};
use crate::{limits, text};

pub const SPARSE_NOTE: &str = "The file stores this as a sparse tensor. The zeros are filled in here.";

/// Whether a constant is worth listing. A scalar is a setting, and so is a short list of integers: a shape or axes.
pub fn holds_weights(constant: &Variable) -> bool {
    if constant.dtype.is_float() || constant.dtype.is_complex() {
        return !constant.shape.is_empty() && constant.count() > 0;
    }
    let is_quantised = constant.dtype.width() == 1 && constant.shape.len() > 1;
    is_quantised || constant.count() > limits::RANK
}

/// Lists a constant that holds weights as a variable, and any other as a plain value.
pub fn add(files: &Files, index: &mut Index, constant: Variable) -> Result<()> {
    if holds_weights(&constant) {
        return index.push(constant);
    }
    let width = constant.dtype.width();
    let shown = match files.head(&constant.data, 8 * width as u64) {
        Ok(bytes) if width > 0 => {
            let items: Vec<String> = bytes.chunks(width).map(|item| decode::text(constant.dtype, item)).collect();
            if constant.shape.is_empty() { items.concat() } else { text::abridged_list(&items, constant.count()) }
        }
        _ => format!("<{}>", constant.signature()),
    };
    index.push_value(&constant.name, &shown);
    Ok(())
}
