//! Batch, layer, group and unit normalisation.

use weightroom_graph::layers::{Batchnorm, Clip, Groupnorm, Layernorm, Power, Reduce};
use weightroom_graph::{Fault, Kind};

use super::dense::feature_moves;
use super::masking::note_unused_mask;
use crate::keras::config::{Config, Dialect};
use crate::keras::store::Key;
use crate::keras::tensor::{Tensor, Translated, permuted};
use crate::keras::translator::{Binding, Call, Translator};
use crate::view::Move;

const KERAS_EPSILON: f64 = 1e-3;
const KERAS_MOMENTUM: f64 = 0.99;

/// Sorted, and of one example.
fn axes(config: &Config, input: &Tensor) -> Result<Vec<usize>, Fault> {
    let given = if config.get("axis").is_null() { vec![-1] } else { config.integers("axis")? };
    let mut axes: Vec<usize> = given.into_iter().map(|axis| input.axis(axis)).collect::<Result<_, _>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

fn channel_axis(config: &Config, input: &Tensor) -> Result<usize, Fault> {
    let [axis] = axes(config, input)?[..] else { return Err(config.unusable("axis")) };
    Ok(axis)
}

fn other_axes(input: &Tensor, axes: &[usize]) -> Vec<usize> {
    (0..input.rank()).filter(|axis| !axes.contains(axis)).collect()
}

fn epsilon(config: &Config) -> Option<f64> {
    Some(config.number("epsilon").unwrap_or(KERAS_EPSILON))
}

/// A variable that is left out moves the later ones up.
fn bindings(config: &Config, moves: &[Move]) -> Vec<Binding> {
    let variables: [(&str, &'static [&'static str], bool); 4] = [
        ("weight", &["gamma", "scale"], config.get("scale") != false),
        ("bias", &["beta"], config.get("center") != false),
        ("running_mean", &["moving_mean"], true),
        ("running_var", &["moving_variance"], true),
    ];
    let present = variables.into_iter().filter(|&(_, _, is_present)| is_present).enumerate();
    present
        .map(|(position, (suffix, names, _))| Binding::new(suffix, Key::new(names, position), moves.to_vec()))
        .collect()
}

pub fn batch(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let mut input = call.input()?.clone();
    if call.site.is_repeated && input.flattened.is_some() {
        input = to.as_in_keras(&input)?;
    }
    let channels = channel_axis(config, &input)?;
    let axis = input.our_axis(channels);
    // Keras 2 hands images to TensorFlow's fused kernel, whose running variance is the unbiased estimate.
    let is_fused = to.dialect == Dialect::Keras2 && input.rank() == 3 && channels != 1;
    let kept = config.number("momentum").unwrap_or(KERAS_MOMENTUM);
    let kind = Kind::Batchnorm(Batchnorm {
        epsilon: epsilon(config),
        momentum: Some(((1.0 - kept) * 1e9).round() / 1e9),
        cumulative: None,
        biased: (!is_fused).then_some(true),
        scale: config.only_if_false("scale"),
        bias: config.only_if_false("center"),
        axis: (axis != 0).then_some(axis as i32),
    });
    if call.site.is_inference && call.is_trainable() {
        let note = "is called with training=False. Here it uses each batch's statistics unless you freeze it";
        to.notes.add(config.name, note);
    }
    note_unused_mask(to, call);
    let place = to.weighted(call, kind, &[input.place], &bindings(config, &feature_moves(&input)))?;
    Ok(Tensor { place, ..input })
}

pub fn layer(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let input = call.input()?;
    let axes = axes(config, input)?;
    let input = to.arrange(input, &[other_axes(input, &axes), axes.clone()].concat())?;
    let options = Layernorm {
        axes: (axes.len() != 1).then_some(axes.len()),
        epsilon: epsilon(config),
        scale: config.only_if_false("scale"),
        bias: config.only_if_false("center"),
    };
    let kind = if config.class == "RMSNormalization" { Kind::Rmsnorm(options) } else { Kind::Layernorm(options) };
    let moves = [Move::Reshape(permuted(&input.shape, &axes))];
    let place =
        to.weighted(call, kind, &[input.place], &bindings(config, if axes.len() > 1 { &moves } else { &[] }))?;
    Ok(Tensor { place, ..input })
}

pub fn group(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let input = call.input()?;
    let axis = channel_axis(config, input)?;
    let input = to.arrange(input, &[vec![axis], other_axes(input, &[axis])].concat())?;
    let kind = Kind::Groupnorm(Groupnorm {
        groups: if config.get("groups") == -1 { input.shape[axis] } else { config.whole("groups")? },
        epsilon: epsilon(config),
        scale: config.only_if_false("scale"),
        bias: config.only_if_false("center"),
    });
    note_unused_mask(to, call);
    let place = to.weighted(call, kind, &[input.place], &bindings(config, &[]))?;
    Ok(Tensor { place, ..input })
}

pub fn unit(to: &mut Translator, call: &Call) -> Translated {
    let input = call.input()?;
    Ok(unit_length(to, input, &axes(call.config, input)?)?.with_mask(input.mask))
}

/// Divides by the Euclidean norm along `axes`.
pub fn unit_length(to: &mut Translator, input: &Tensor, axes: &[usize]) -> Translated {
    let input = to.as_in_keras(input)?;
    let squares = to.map(Kind::Power(Power { exponent: 2.0 }), &input)?;
    let axes = axes.iter().map(|&axis| axis as i32).collect();
    let sum = to.apply(Kind::ReduceSum(Reduce { axes, keep_axes: Some(true) }), &[&squares])?;
    let sum = to.map(Kind::Clip(Clip { min: Some(1e-12), max: None }), &sum)?;
    let factor = to.map(Kind::Power(Power { exponent: -0.5 }), &sum)?;
    to.zip(Kind::Multiply, &[input, factor])
}
