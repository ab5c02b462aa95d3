//! Layers that scale and shift values. At the start of a model, they become its `normalize`.

use weightroom_core::model::Normalize;
use weightroom_core::shapes::count;
use weightroom_graph::layers::{Clip, Pad, Power, Scale, Table};
use weightroom_graph::{Fault, Kind};

use super::activation::map_all;
use crate::draft::Place;
use crate::keras::config::{integers, numbers};
use crate::keras::store::Key;
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Binding, Call, Translator};
use crate::view::Move;

/// Keras divides by no less than this.
const LEAST_DEVIATION: f64 = 1e-7;
const MEAN: Key = Key { part: "", names: &["mean", "adapt_mean"], position: 0 };
const VARIANCE: Key = Key { part: "", names: &["variance", "adapt_variance"], position: 1 };

/// A list holds one value for all positions, or one for each.
fn at(values: &[f64], index: usize) -> f64 {
    values[index % values.len()]
}

/// Makes `scaling` part of the model's `normalize`, if nothing but that has happened to `input`. Its values lie along
/// `axis`.
fn move_to_input(to: &mut Translator, input: &Tensor, scaling: &Normalize, axis: Option<usize>) -> bool {
    let lengths = [scaling.mean.len(), scaling.std.len()];
    let is_uniform = lengths == [1, 1];
    let scaled_axis = if input.rank() == 3 { 0 } else { input.rank().saturating_sub(1) };
    let fits = is_uniform
        || axis.is_some_and(|axis| {
            input.our_axis(axis) == scaled_axis
                && lengths.iter().all(|&length| length == 1 || length == input.shape[axis])
        });
    let mut place = input.place;
    while let Some((kind, source)) = to.draft.step(place) {
        let commutes = match kind {
            Kind::Flatten | Kind::Reshape(_) | Kind::Permute(_) => is_uniform,
            Kind::Resize(_) => true,
            Kind::Pad(Pad { amounts, .. }) => amounts.as_flattened().iter().all(|&amount| amount <= 0),
            _ => false,
        };
        if !commutes {
            return false;
        }
        place = source;
    }
    let is_usable = scaling.std.iter().all(|std| std.is_finite() && *std > 0.0);
    if place != Place::Input || to.has_branched || input.mask.is_some() || !fits || !is_usable {
        return false;
    }
    let first = to.normalize.take().unwrap_or(Normalize { mean: vec![0.0], std: vec![1.0] });
    let both = |index: usize| {
        let std = at(&first.std, index);
        (at(&first.mean, index) + at(&scaling.mean, index) * std, std * at(&scaling.std, index))
    };
    let (mean, std) = (0..first.mean.len().max(lengths[0]).max(lengths[1])).map(both).unzip();
    to.normalize = Some(Normalize { mean, std });
    true
}

/// `factors * input + offsets`, with one value for all or one for each position along `axis`.
pub fn affine(
    to: &mut Translator,
    input: &Tensor,
    factors: &[f64],
    offsets: &[f64],
    axis: Option<usize>,
) -> Translated {
    let std: Vec<f64> = factors.iter().map(|factor| factor.recip()).collect();
    let mean = (0..factors.len().max(offsets.len())).map(|index| 0.0 - at(offsets, index) * at(&std, index)).collect();
    if move_to_input(to, input, &Normalize { mean, std }, axis) {
        return Ok(input.clone());
    }
    if let (&[factor], &[offset]) = (factors, offsets) {
        let scale = Scale { factor: (factor != 1.0).then_some(factor), offset: (offset != 0.0).then_some(offset) };
        return to.map(Kind::Scale(scale), input);
    }
    let axis = axis.ok_or("has several values for an input without axes")?;
    let mut value = input.clone();
    for (kind, values, neutral) in [(Kind::Multiply, factors, 1.0), (Kind::Add, offsets, 0.0)] {
        if values != [neutral] {
            let mut shape = vec![1; input.rank() - axis];
            shape[0] = values.len();
            let constant = to.constant(&shape, values)?;
            value = to.zip(kind, &[value, constant])?;
        }
    }
    Ok(value.with_mask(input.mask))
}

pub fn rescaling(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let input = call.input()?;
    let factors = numbers(config.get("scale")).ok_or_else(|| config.unusable("scale"))?;
    let offsets = numbers(config.get("offset")).unwrap_or(vec![0.0]);
    affine(to, input, &factors, &offsets, input.rank().checked_sub(1))
}

/// What the user says that a layer of code does.
pub fn stand_in(to: &mut Translator, call: &Call) -> Translated {
    let [factor, offset] = to.choices.stand_ins[call.config.name];
    call.config.read_all();
    to.notes.add(call.config.name, format!("is taken to multiply by {factor} and add {offset}, as you said"));
    affine(to, call.input()?, &[factor], &[offset], None)
}

/// Multiplies each feature by a weight of its own.
pub fn learned(to: &mut Translator, call: &Call) -> Translated {
    call.config.read_all();
    let input = call.input()?;
    let table = Kind::Variable(Table { shape: vec![input.features()], fixed: None });
    let weight = to.weighted(call, table, &[], &[Binding::new("weight", Key::new(&["gamma", "variable"], 0), [])])?;
    to.zip(Kind::Multiply, &[input.clone(), to.tensor(weight)])
}

pub fn normalization(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let input = call.input()?;
    let axes = integers(config.get("axis")).unwrap_or_default();
    let axes: Vec<usize> = axes.into_iter().map(|axis| input.axis(axis)).collect::<Result<_, _>>()?;
    let invert = config.flag("invert");
    let stored = |key: Key| {
        let variable = &to.store.source.variables[to.store.find(&call.site.address, key)?];
        Some(variable.values.iter().map(|&value| f64::from(value)).collect())
            .filter(|values: &Vec<f64>| !values.is_empty())
    };
    let mean = numbers(config.get("mean")).or_else(|| stored(MEAN));
    let variance = numbers(config.get("variance")).or_else(|| stored(VARIANCE));
    if let (Some(mean), Some(variance), false) = (mean, variance, invert) {
        let std = variance.iter().map(|variance| variance.sqrt().max(LEAST_DEVIATION)).collect();
        if axes.len() <= 1 && move_to_input(to, input, &Normalize { mean, std }, axes.first().copied()) {
            return Ok(input.clone());
        }
    }

    let lengths = input.shape.iter().enumerate().map(|(axis, &length)| if axes.contains(&axis) { length } else { 1 });
    let shape: Vec<usize> = lengths.collect();
    let mean = statistic(to, call, MEAN, &shape)?;
    let variance = statistic(to, call, VARIANCE, &shape)?;
    let root = Kind::Power(Power { exponent: 0.5 });
    let deviation = map_all(to, vec![root, Kind::Clip(Clip { min: Some(LEAST_DEVIATION), max: None })], &variance)?;
    let steps = if invert {
        [(Kind::Multiply, deviation), (Kind::Add, mean)]
    } else {
        [(Kind::Subtract, mean), (Kind::Divide, deviation)]
    };
    let output = steps.into_iter().try_fold(input.clone(), |value, (kind, operand)| to.zip(kind, &[value, operand]))?;
    Ok(output.with_mask(input.mask))
}

/// From the config, or from the variables of a layer that was adapted to data.
fn statistic(to: &mut Translator, call: &Call, key: Key, shape: &[usize]) -> Result<Tensor, Fault> {
    if let Some(values) = numbers(call.config.get(key.names[0])) {
        return to.constant(if values.len() == count(shape) { shape } else { &[] }, &values);
    }
    let table = Kind::Variable(Table { shape: shape.to_vec(), fixed: Some(true) });
    let place = to.weighted(call, table, &[], &[Binding::new("values", key, [Move::Reshape(shape.to_vec())])])?;
    Ok(to.tensor(place))
}
