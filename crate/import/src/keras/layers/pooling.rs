//! Pooling over windows, and over whole images and series.

use weightroom_graph::Kind;
use weightroom_graph::layers::{GlobalPool, Pool, Reduce};
use weightroom_graph::window::Axes;

use super::convolution::{Spatial, padding};
use super::masking::{mask_of, spread};
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Call, Translator};

fn kind(call: &Call, axes: Axes, pool: Pool) -> Kind {
    match (call.config.class.contains("Max"), axes) {
        (true, Axes::One) => Kind::Maxpool1d(pool),
        (true, Axes::Two) => Kind::Maxpool2d(pool),
        (false, Axes::One) => Kind::Avgpool1d(pool),
        (false, Axes::Two) => Kind::Avgpool2d(pool),
    }
}

pub fn window(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let size = call.config.required_extent("pool_size")?;
    let pool = Pool {
        size,
        stride: call.config.extent("strides")?.filter(|&stride| stride != size),
        padding: padding(call.config)?,
        channels_last: spatial.channels_last,
        ..Pool::default()
    };
    let place = to.step(kind(call, spatial.axes, pool), &[spatial.input.place])?;
    Ok(spatial.output(to, place))
}

pub fn global(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let input = &spatial.input;
    let keep_axes = call.config.flag("keepdims").then_some(true);
    if call.config.class == "GlobalAveragePooling1D"
        && let Some(mask) = mask_of(to, call, input)?
    {
        return mean_of_unmasked(to, &input.clone().with_mask(Some(mask)), keep_axes);
    }
    // A saved run of such a chain has these two layers, and must read the same as a new import.
    if let [_, rows, columns] = *to.draft.shape(input.place)
        && to.is_fixed_chain
        && rows == columns
        && keep_axes.is_none()
    {
        let pool = Pool { size: rows.into(), ..Pool::default() };
        let pooled = to.step(kind(call, Axes::Two, pool), &[input.place])?;
        return to.flatten(&spatial.output(to, pooled));
    }
    let pool = GlobalPool { keep_axes, channels_last: spatial.channels_last };
    let kind = if call.config.class.contains("Max") { Kind::GlobalMaxpool(pool) } else { Kind::GlobalAvgpool(pool) };
    let place = to.step(kind, &[input.place])?;
    Ok(if keep_axes.is_some() { spatial.output(to, place) } else { to.tensor(place) })
}

fn mean_of_unmasked(to: &mut Translator, sequence: &Tensor, keep_axes: Option<bool>) -> Translated {
    let over_steps = Kind::ReduceSum(Reduce { axes: vec![0], keep_axes });
    let weights = spread(to, sequence)?;
    let kept = to.zip(Kind::Multiply, &[sequence.clone(), weights.clone()])?;
    let sum = to.apply(over_steps.clone(), &[&kept])?;
    let steps = to.apply(over_steps, &[&weights])?;
    to.zip(Kind::Divide, &[sum, steps])
}
