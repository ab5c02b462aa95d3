//! Multi-head attention, and the plain dot-product attention of older sequence models.

use weightroom_graph::layers::{Along, Attention, Dropout, Table};
use weightroom_graph::{Fault, Kind};

use super::dense::{BIAS, KERNEL, transpose};
use super::masking::{clear_masked, named_mask, spread};
use super::merge::transposed;
use crate::keras::config::{Dialect, integers, whole, wholes};
use crate::keras::network::Argument;
use crate::keras::store::Key;
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Binding, Call, Translator};
use crate::view::Move;

/// Stands in for the score of a step that may not be seen.
const HIDDEN: f64 = -1e9;

/// The queries, values and keys, each as [steps, features] and with the mask that applies to it.
fn sequences(to: &mut Translator, call: &Call) -> Result<[Tensor; 3], Fault> {
    let mut positional = call.inputs().into_iter();
    let mut next = |keyword: &str| positional.next().or_else(|| call.keyword(keyword).cloned());
    let queries = next("query").ok_or("has no queries")?;
    let values = next("value").ok_or("has no values")?;
    let keys = next("key").unwrap_or_else(|| values.clone());
    let mut prepare = |sequence: Tensor, keyword: &str| -> Translated {
        let mask = named_mask(to, call, keyword, &sequence)?;
        Ok(to.arrange(&sequence, &[0, 1])?.with_mask(mask))
    };
    Ok([prepare(queries, "query_mask")?, prepare(values, "value_mask")?, prepare(keys, "key_mask")?])
}

pub fn multi_head(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    if !matches!(integers(config.get("attention_axes")).as_deref(), None | Some([1 | -2])) {
        return Err(config.unusable("attention_axes"));
    }
    let [queries, values, keys] = sequences(to, call)?;
    let heads = config.whole("num_heads")?;
    let key_width = config.whole("key_dim")?;
    let value_width = whole(config.get("value_dim")).unwrap_or(key_width);
    let units = match wholes(config.get("output_shape")).as_deref() {
        None => queries.features(),
        Some(&[units]) => units,
        Some(_) => return Err(config.unusable("output_shape")),
    };

    let mut inputs = vec![queries.place, values.place, keys.place];
    while matches!(inputs[..], [.., before, last] if before == last) {
        inputs.pop();
    }
    let mask = visible(to, call, [&queries, &values, &keys])?;
    inputs.extend(mask.as_ref().map(|mask| mask.place));

    let [key_features, value_features] = [key_width, value_width].map(|width| width.saturating_mul(heads));
    let projections = [
        ("query", queries.features(), key_features),
        ("key", keys.features(), key_features),
        ("value", values.features(), value_features),
        ("output", value_features, units),
    ];
    let mut bindings = Vec::new();
    for (part, features, width) in projections {
        let moves = [Move::Reshape(vec![features, width]), transpose()];
        bindings.push(Binding::new(&format!("{part}.weight"), KERNEL.of(part), moves));
        bindings.push(Binding::new(&format!("{part}.bias"), BIAS.of(part), [Move::Reshape(vec![width])]));
    }
    let kind = Kind::Attention(Attention {
        heads,
        key_width: Some(key_width),
        value_width: (value_width != key_width).then_some(value_width),
        units: (units != queries.features()).then_some(units),
        causal: call.is_set("use_causal_mask").then_some(true),
        dropout: config.number("dropout").filter(|&rate| rate > 0.0 && !call.site.is_inference),
        bias: config.only_if_false("use_bias"),
        masked: mask.map(|_| true),
    });
    let place = to.weighted(call, kind, &inputs, &bindings)?;
    if to.dialect == Dialect::Keras3 {
        // There this layer takes the masks off its inputs, for every later layer that reads them too.
        to.unmasked.extend([queries.place, values.place, keys.place]);
    }
    Ok(to.tensor(place).with_mask(queries.mask))
}

/// Which keys each query may see, by all the masks together.
fn visible(to: &mut Translator, call: &Call, [queries, values, keys]: [&Tensor; 3]) -> Result<Option<Tensor>, Fault> {
    let mut masks = Vec::new();
    if queries.mask.is_some() {
        masks.push(spread(to, queries)?);
    }
    masks.extend(values.mask.map(|mask| to.tensor(mask)));
    masks.extend(keys.mask.filter(|_| keys.mask != values.mask).map(|mask| to.tensor(mask)));
    if let Some(given) = call.arguments.keywords.get("attention_mask") {
        match (given.tensor(), given.plain()) {
            (Some(mask), _) => masks.push(mask.clone()),
            (_, Some(values)) if !values.is_null() => masks.push(to.literal(values, 2)?),
            _ => {}
        }
    }
    let mask = if masks.len() > 1 { Some(to.zip(Kind::Multiply, &masks)?) } else { masks.pop() };
    mask.map(|mask| to.as_in_keras(&mask)).transpose()
}

/// Gives the result and the attention weights.
pub fn dot_product(to: &mut Translator, call: &Call) -> Result<Vec<Tensor>, Fault> {
    let config = call.config;
    if !matches!(config.get("score_mode").as_str(), None | Some("dot")) {
        return Err(config.unusable("score_mode"));
    }
    let [mut queries, mut values, keys] = sequences(to, call)?;
    if let Some(Argument::List(masks)) = call.arguments.keywords.get("mask") {
        for (sequence, mask) in [&mut queries, &mut values].into_iter().zip(masks) {
            sequence.mask = mask.tensor().map(|mask| to.as_in_keras(mask)).transpose()?.map(|mask| mask.place);
        }
    }
    let mut scores = to.apply(Kind::Matmul, &[&queries, &transposed(&keys)])?;
    if config.flag("use_scale") {
        let binding = Binding::new("weight", Key::new(&["scale"], 0), [Move::Reshape(vec![1])]);
        let scale = to.weighted(call, Kind::Variable(Table { shape: vec![1], fixed: None }), &[], &[binding])?;
        scores = to.apply(Kind::Multiply, &[&scores, &to.tensor(scale)])?;
    }

    let mut masks: Vec<Tensor> = values.mask.iter().map(|&mask| to.tensor(mask)).collect();
    if config.flag("causal") || call.is_set("use_causal_mask") {
        let positions = |steps: usize| (0..steps).map(|step| step as f64).collect::<Vec<_>>();
        let [query_steps, key_steps] = [queries.shape[0], keys.shape[0]];
        let next_steps = to.constant(&[query_steps, 1], &positions(query_steps + 1)[1..])?;
        let key_steps = to.constant(&[key_steps], &positions(key_steps))?;
        masks.push(to.apply(Kind::Greater, &[&next_steps, &key_steps])?);
    }
    for mask in masks {
        let hidden = to.constant(&[], &[HIDDEN])?;
        scores = to.apply(Kind::Where, &[&mask, &scores, &hidden])?;
    }
    let mut weights = to.map(Kind::Softmax(Along::default()), &scores)?;
    if let Some(rate) = config.number("dropout").filter(|&rate| rate > 0.0 && !call.site.is_inference) {
        weights = to.map(Kind::Dropout(Dropout { rate, shared: None }), &weights)?;
    }
    let mixed = to.apply(Kind::Matmul, &[&weights, &values])?.with_mask(queries.mask);
    Ok(vec![clear_masked(to, mixed)?, weights])
}
