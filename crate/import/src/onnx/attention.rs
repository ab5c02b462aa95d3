//! The Attention operator, without a cache of earlier keys and values.

use weightroom_graph::Kind;
use weightroom_graph::op::Reduction;

use super::call::Call;
use crate::trace::{Element, Traced, Value};

/// [batch, heads, steps, width], from that or from [batch, steps, heads * width].
fn by_head(call: &mut Call, index: usize, heads: &'static str) -> Traced {
    let (value, heads) = (call.input(index)?, call.int(heads, 1));
    match value.shape()[..] {
        [_, _, _, _] => Ok(value),
        [batch, steps, _] => {
            let split = call.trace.reshape_to_fit(&value, &[batch as i64, steps as i64, heads, -1])?;
            call.trace.transpose(&split, &[0, 2, 1, 3])
        }
        _ => Err("needs queries, keys and values of three or four axes".into()),
    }
}

/// Repeats each head of the keys or values for the heads of the queries that share it.
fn for_heads(call: &mut Call, value: &Value, heads: usize) -> Traced {
    let mut shape = value.shape();
    let single = call.trace.unsqueeze(value, &[2])?;
    let repeated = call.trace.expand(&single, &[heads / shape[1].max(1), 1, 1])?;
    shape[1] = heads;
    call.trace.reshape(&repeated, &shape)
}

pub fn attention(call: &mut Call) -> Traced {
    if call.inputs.iter().skip(4).any(Option::is_some) {
        return Err("is an Attention with a cache of earlier keys, which cannot be trained here".into());
    }
    call.attribute("qk_matmul_output_mode");
    let queries = by_head(call, 0, "q_num_heads")?;
    let [batch, heads, steps, width] = queries.shape()[..] else { unreachable!("split by head") };
    let keys = by_head(call, 1, "kv_num_heads")?;
    let keys = for_heads(call, &keys, heads)?;
    let values = by_head(call, 2, "kv_num_heads")?;
    let values = for_heads(call, &values, heads)?;

    let queries = call.trace.scale(&queries, call.float("scale", 1.0 / (width as f64).sqrt()), 0.0)?;
    let keys = call.trace.move_axis(&keys, -1, -2)?;
    let mut scores = call.trace.matmul(&queries, &keys)?;
    let cap = call.float("softcap", 0.0);
    if cap > 0.0 {
        scores = call.trace.scale(&scores, 1.0 / cap, 0.0)?;
        scores = call.trace.map(Kind::Tanh, &scores)?;
        scores = call.trace.scale(&scores, cap, 0.0)?;
    }
    let mut penalties = call.optional(3).unwrap_or(0.0.into());
    let hidden = f64::NEG_INFINITY.into();
    if penalties.element() == Element::Truth {
        penalties = call.trace.choose(&penalties, &0.0.into(), &hidden)?;
    }
    if call.flag("is_causal") {
        let all = call.trace.expand(&1.0.into(), &scores.shape()[2..])?;
        let earlier = call.trace.band(&all, f64::NEG_INFINITY..=0.0)?;
        penalties = call.trace.choose(&earlier, &penalties, &hidden)?;
    }
    scores = call.trace.zip(Kind::Add, &scores, &penalties)?;
    let weights = call.trace.softmax(&scores, scores.axis(-1)?, false)?;
    let mut mixed = call.trace.matmul(&weights, &values)?;
    if call.optional(3).is_some() {
        // A query that may see no key gives zeros.
        let mildest = call.trace.reduce(&penalties, &[penalties.axis(-1)?], Reduction::Max, true)?;
        let sees_any = call.trace.zip(Kind::Greater, &mildest, &f64::from(f32::MIN).into())?;
        mixed = call.trace.zip(Kind::Multiply, &mixed, &sees_any)?;
    }
    if call.input(0)?.rank() == 4 {
        return Ok(mixed);
    }
    let by_step = call.trace.transpose(&mixed, &[0, 2, 1, 3])?;
    call.trace.reshape_to_fit(&by_step, &[batch as i64, steps as i64, -1])
}
