//! Dropout.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::builder::{Builder, Built};
use crate::graph::NodeId;
use crate::op::Op;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Dropout {
    pub rate: f64,
    /// Axes that are dropped as a whole. [1, 2] drops whole channels of an image.
    pub shared: Option<Vec<i32>>,
}

impl Dropout {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let rate = self.rate;
        if !(0.0..1.0).contains(&rate) {
            return Err(format!("has a rate of {rate}. Use a rate from 0 up to, but not including, 1."));
        }
        let shared = self.shared.iter().flatten().map(|&axis| to.axis(input, axis)).collect::<Result<_, _>>()?;
        if rate == 0.0 {
            return Ok(input);
        }
        to.keeping_shape(Op::Dropout { rate, position: to.position(), shared }, &[input])
    }
}
