//! Dense layers and embeddings.

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{Clip, Dense, Embedding};

use super::activation::activate;
use crate::keras::config::wholes;
use crate::keras::store::Key;
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Binding, Call, Translator};
use crate::view::Move;

pub const KERNEL: Key = Key { part: "", names: &["kernel"], position: 0 };
pub const BIAS: Key = Key { part: "", names: &["bias"], position: 1 };

pub fn transpose() -> Move {
    Move::Permute(vec![1, 0])
}

fn kind(units: usize, bias: Option<bool>, input: &Tensor) -> Kind {
    Kind::Dense(Dense { units, bias, last_axis: (input.rank() > 2).then_some(true) })
}

pub fn dense(to: &mut Translator, call: &Call) -> Translated {
    let units = call.config.whole("units")?;
    let mut input = call.input()?.clone();
    let moves = match &input.flattened {
        Some(whole) if !call.site.is_repeated => vec![
            Move::Reshape([&whole.shape[..], &[units]].concat()),
            Move::Permute([&[whole.rank()], &whole.order[..]].concat()),
            Move::Reshape(vec![units, input.features()]),
        ],
        _ => {
            input = to.as_in_keras(&input)?;
            vec![transpose()]
        }
    };
    let bindings = [Binding::new("weight", KERNEL, moves), Binding::new("bias", BIAS, [])];
    let kind = kind(units, call.config.only_if_false("use_bias"), &input);
    let place = to.weighted(call, kind, &[input.place], &bindings)?;
    activate(to, call.config, &to.tensor(place).with_mask(input.mask))
}

/// An equation such as `abcd,cde->abe`, which maps some last axes to others and leaves the rest alone.
struct Equation<'a> {
    /// How many axes are summed over.
    summed: usize,
    /// The letters of the new axes.
    made: &'a str,
}

impl<'a> Equation<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (operands, output) = text.split_once("->").filter(|_| text.is_ascii())?;
        let (input, kernel) = operands.split_once(',')?;
        let kept = input.bytes().zip(output.bytes()).take_while(|(before, after)| before == after).count();
        let (summed, made) = (&input[kept..], &output[kept..]);
        let is_simple =
            kept > 0 && kernel == format!("{summed}{made}") && !made.contains(|letter| summed.contains(letter));
        is_simple.then_some(Self { summed: summed.len(), made })
    }
}

pub fn einsum(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let input = call.input()?;
    let equation = config.get("equation").as_str().and_then(Equation::parse);
    let equation = equation.filter(|it| it.summed <= input.rank()).ok_or_else(|| config.unusable("equation"))?;
    let has_bias = match config.get("bias_axes").as_str() {
        Some(axes) if axes != equation.made => return Err(config.unusable("bias_axes")),
        axes => axes.is_some(),
    };
    let lengths = config.get("output_shape");
    let lengths = lengths.as_array().map_or(std::slice::from_ref(lengths), Vec::as_slice);
    let made = lengths.len().checked_sub(equation.made.len()).map(|first| lengths[first..].into());
    let made = made.as_ref().and_then(wholes).ok_or_else(|| config.unusable("output_shape"))?;

    let (kept, summed) = input.shape.split_at(input.rank() - equation.summed);
    let rows = to.reshape(input, &[kept, &[count(summed)]].concat())?;
    let rows = to.as_in_keras(&rows)?;
    let units = count(&made);
    let bindings = [
        Binding::new("weight", KERNEL, [Move::Reshape(vec![count(summed), units]), transpose()]),
        Binding::new("bias", BIAS, [Move::Reshape(vec![units])]),
    ];
    let place = to.weighted(call, kind(units, (!has_bias).then_some(false), &rows), &[rows.place], &bindings)?;
    let output = to.reshape(&to.tensor(place), &[kept, &made].concat())?;
    activate(to, config, &output)
}

pub fn embedding(to: &mut Translator, call: &Call) -> Translated {
    let ids = to.as_in_keras(call.input()?)?;
    let tokens = call.config.whole("input_dim")?;
    let kind = Kind::Embedding(Embedding { tokens, width: call.config.whole("output_dim")?, padding_token: None });
    let place = to.weighted(call, kind, &[ids.place], &[Binding::new("weight", Key::new(&["embeddings"], 0), [])])?;
    let mut vectors = to.tensor(place);
    if call.config.flag("mask_zero") {
        vectors.mask = Some(to.step(Kind::Clip(Clip { min: None, max: Some(1.0) }), &[ids.place])?);
    }
    Ok(vectors)
}

/// The moves that put a variable with a value for each of a vector's features into our order of them.
pub fn feature_moves(vector: &Tensor) -> Vec<Move> {
    let Some(whole) = &vector.flattened else { return Vec::new() };
    let features = vector.features();
    vec![Move::Reshape(whole.shape.clone()), Move::Permute(whole.order.clone()), Move::Reshape(vec![features])]
}
