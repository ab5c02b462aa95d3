//! A table of vectors, looked up by token id.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::positive;
use crate::builder::{Builder, Built};
use crate::graph::NodeId;
use crate::op::Op;
use crate::variable::{Initial, Part};

/// Its weight is [tokens, width].
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Embedding {
    /// The size of the vocabulary. Ids run from 0 to one less than this.
    pub tokens: usize,
    pub width: usize,
    /// A token whose vector never learns.
    pub padding_token: Option<usize>,
}

/// Ids travel as f32, which holds whole numbers up to this.
const MAX_TOKENS: usize = 1 << 24;

impl Embedding {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let (tokens, width) = (positive("tokens", self.tokens)?, positive("width", self.width)?);
        if tokens > MAX_TOKENS {
            return Err(format!("has more than {MAX_TOKENS} tokens. Use a smaller vocabulary."));
        }
        if self.padding_token.is_some_and(|token| token >= tokens) {
            return Err(format!("has a paddingToken outside its {tokens} tokens. Use a smaller id."));
        }
        let table = to.part(Part::Weight, &[tokens, width], Initial::Normal(1.0))?;
        let shape = [to.shape(input), vec![width]].concat();
        to.add(Op::Embedding { padding: self.padding_token }, &[input, table], shape)
    }
}
