//! Puts variables in the order in which a model uses them.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::OrderBasis;
use super::graph::Graph;
use crate::index::{Index, Role, Variable};
use crate::text;

/// These write variables as the model defines them. The others sort them, by name or by size.
const ORDERED_FORMATS: [&str; 3] = ["pytorch", "tfjs", "onnx"];

/// Where the parts of a name usually stand among their siblings, with `*` for all that are not listed. Words that `/`
/// joins take turns by their numbers: conv1, bn1, conv2, bn2.
const USUAL_ORDER: &str = "shared cls_token wte word_embeddings embed_tokens token_embd tok_embeddings token_embedding \
    patch_embed patch_embeddings embedding embeddings embedder conv_stem stem conv/bn/batch_normalization wpe pos_embed \
    position_embeddings embed_positions token_type_embeddings features encoder \
    input_layernorm layernorm_before self_attn_layer_norm attn_norm ln_1 norm1 \
    self_attn attn attention self SelfAttention c_attn qkv q q_proj query attn_q k k_proj key attn_k v v_proj value attn_v \
    attn_output encoder_attn_layer_norm encoder_attn EncDecAttention post_attention_layernorm layernorm_after ffn_norm \
    ln_2 norm2 c_fc gate_proj ffn_gate up_proj ffn_up intermediate mlp weight kernel gamma * bias beta \
    running_mean moving_mean running_var moving_variance num_batches_tracked \
    fc/dense/linear c_proj o o_proj out_proj down_proj ffn_down downsample shortcut decoder \
    LayerNorm layer_norm layernorm final_layer_norm norm ln_f output_norm conv_head pooler \
    cls classifier score head lm_head proj_out logits out output";

/// One part of a name, between its dots or slashes.
struct Part<'a> {
    place: usize,
    number: u64,
    turn: usize,
    text: &'a str,
}

pub fn find(index: &Index, graph: Option<&Graph>) -> (Vec<usize>, OrderBasis) {
    let variables = &index.variables;
    let (mut order, mut basis) = match ORDERED_FORMATS.contains(&index.format.as_str()) {
        true => ((0..variables.len()).collect(), OrderBasis::File),
        false => (by_names(variables), OrderBasis::Names),
    };
    if let Some(graph) = graph {
        let places: Vec<Option<usize>> = variables.iter().map(|variable| graph.place_of(variable)).collect();
        let weights = || (0..variables.len()).filter(|&at| variables[at].role() == Role::Weight);
        if weights().filter(|&at| places[at].is_some()).count() * 2 > weights().count() {
            text::sort(&mut order, |&a, &b| places[a].unwrap_or(usize::MAX).cmp(&places[b].unwrap_or(usize::MAX)));
            basis = OrderBasis::Graph;
        }
    }
    let is_outside = |at: usize| !matches!(variables[at].role(), Role::Weight | Role::Buffer);
    text::sort(&mut order, |&a, &b| is_outside(a).cmp(&is_outside(b)));
    (order, basis)
}

fn by_names(variables: &[Variable]) -> Vec<usize> {
    let mut usual = HashMap::new();
    for (place, words) in USUAL_ORDER.split(' ').enumerate() {
        usual.extend(words.split('/').enumerate().map(|(turn, word)| (word, (place, turn))));
    }
    let names: Vec<Vec<Part>> = variables
        .iter()
        .map(|variable| variable.label().split(['.', '/']).map(|text| Part::new(text, &usual)).collect())
        .collect();
    text::order_by(names.len(), &|a, b| {
        let differing = names[a].iter().zip(&names[b]).find(|(a, b)| a.text != b.text);
        differing.map_or(names[a].len().cmp(&names[b].len()), |(a, b)| a.compare(b))
    })
}

impl<'a> Part<'a> {
    fn new(text: &'a str, usual: &HashMap<&str, (usize, usize)>) -> Self {
        let word = text.trim_end_matches(":0");
        let stem = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let plain = stem.trim_end_matches('_').trim_end_matches("1d").trim_end_matches("2d");
        // Only layers are numbered: `v2` is no attention's values, and `norm3` no final norm.
        let is_layer = matches!(plain, "conv" | "bn" | "batch_normalization" | "fc" | "dense" | "linear" | "embedding");
        match usual.get(if is_layer { plain } else { word }) {
            Some(&(place, turn)) => Self { place, number: word[stem.len()..].parse().unwrap_or(0), turn, text },
            None => Self { place: usual["*"].0, number: 0, turn: 0, text },
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let key = |part: &Self| (part.place, part.number, part.turn);
        key(self).cmp(&key(other)).then_with(|| text::natural(self.text, other.text))
    }
}
