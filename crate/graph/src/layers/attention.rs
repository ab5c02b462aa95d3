//! Multi-head attention.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::spell;

use super::dense::project;
use super::dropout::Dropout;
use super::positive;
use crate::builder::{Builder, Built};
use crate::function::Arithmetic;
use crate::graph::NodeId;
use crate::op::Op;

/// Stands in for the score of a step that may not be seen.
const HIDDEN: f32 = -1e9;

/// Takes sequences of [steps, features]: the queries, then the values and the keys if those differ. Its variables are
/// four dense maps, `query`, `key`, `value` and `output`, whose rows go head by head.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    pub heads: usize,
    /// Of each head's queries and keys. Default: the input's features over `heads`.
    pub key_width: Option<usize>,
    /// Of each head's values. Default: `keyWidth`.
    pub value_width: Option<usize>,
    /// The width of the result. Default: that of the queries.
    pub units: Option<usize>,
    /// No step sees a later one.
    pub causal: Option<bool>,
    /// The rate at which attention weights are dropped. Default: 0.
    pub dropout: Option<f64>,
    /// Default: true.
    pub bias: Option<bool>,
    /// Takes one more input, the last: [key steps] or [query steps, key steps], whose zeros hide a key.
    pub masked: Option<bool>,
}

impl Attention {
    pub(super) fn expand(&self, to: &mut Builder, inputs: &[NodeId]) -> Built {
        let (mask, sequences) = match inputs.split_last() {
            Some((&mask, sequences)) if self.masked == Some(true) => (Some(mask), sequences),
            _ => (None, inputs),
        };
        let [queries, values, keys] = match *sequences {
            [all] => [all; 3],
            [queries, others] => [queries, others, others],
            [queries, values, keys] => [queries, values, keys],
            _ => return Err(format!("takes 1 to 3 sequences, but has {}. Change its inputs.", sequences.len())),
        };
        if let Some(shape) = sequences.iter().map(|&input| to.shape(input)).find(|shape| shape.len() != 2) {
            return Err(format!(
                "needs sequences of [steps, features], but gets {} values. Reshape them.",
                spell(&shape)
            ));
        }
        let [steps, features] = to.shape(queries)[..] else { unreachable!("checked above") };
        let heads = positive("heads", self.heads)?;
        if self.key_width.is_none() && !features.is_multiple_of(heads) {
            return Err(format!(
                "cannot share {features} features among {heads} heads. Change heads, or set keyWidth."
            ));
        }
        let key_width = positive("keyWidth", self.key_width.unwrap_or(features / heads))?;
        let value_width = positive("valueWidth", self.value_width.unwrap_or(key_width))?;

        let queries = self.by_head(to, queries, "query.", key_width)?;
        let keys = self.by_head(to, keys, "key.", key_width)?;
        let values = self.by_head(to, values, "value.", value_width)?;
        let queries = to.scale(queries, 1.0 / (key_width as f32).sqrt())?;
        let keys = to.permute(keys, &[0, 2, 1])?;
        let scores = to.matmul(queries, keys)?;
        let scores = self.hide(to, scores, mask)?;
        let weights = to.keeping_shape(Op::Softmax { log: false }, &[scores])?;
        let weights = Dropout { rate: self.dropout.unwrap_or(0.0), shared: None }.expand(to, weights)?;

        let mixed = to.matmul(weights, values)?;
        let mixed = to.permute(mixed, &[1, 0, 2])?;
        let mixed = to.reshape(mixed, &[steps, heads * value_width])?;
        project(to, mixed, "output.", positive("units", self.units.unwrap_or(features))?, self.bias != Some(false))
    }

    /// Projects a sequence to [heads, steps, width].
    fn by_head(&self, to: &mut Builder, sequence: NodeId, prefix: &str, width: usize) -> Built {
        let projected = project(to, sequence, prefix, self.heads.saturating_mul(width), self.bias != Some(false))?;
        let split = to.reshape(projected, &[to.shape(sequence)[0], self.heads, width])?;
        to.permute(split, &[1, 0, 2])
    }

    fn hide(&self, to: &mut Builder, mut scores: NodeId, mask: Option<NodeId>) -> Built {
        if self.causal == Some(true) {
            let [_, queries, keys] = to.shape(scores)[..] else { unreachable!("scores have three axes") };
            let penalty = |at: usize| if at % keys > at / keys { HIDDEN } else { 0.0 };
            let penalties = to.constant(&[queries, keys], (0..queries * keys).map(penalty).collect())?;
            scores = to.zip(Arithmetic::Add, scores, penalties)?;
        }
        let Some(mask) = mask else { return Ok(scores) };
        let hidden = to.filled(&[], HIDDEN)?;
        to.choose(mask, scores, hidden)
    }
}
