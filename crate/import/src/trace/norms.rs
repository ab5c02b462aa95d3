//! Operators that work along whole axes: reductions, softmax and the norms. Dropout is here too.

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{
    Along, BATCHNORM_EPSILON, BATCHNORM_MOMENTUM, Batchnorm, Dropout, GlobalPool, Groupnorm, Layernorm, Reduce,
};
use weightroom_graph::op::Reduction;

use super::arrange::place;
use super::flow::merged;
use super::{Constant, Element, Flow, Slot, Trace, Traced, Value, tidy, unless};

/// What follows a normalisation.
#[derive(Clone, Copy)]
pub struct Affine<'a> {
    pub scale: Option<&'a Value>,
    pub bias: Option<&'a Value>,
}

/// A batch norm's running statistics.
pub struct Statistics<'a> {
    pub mean: &'a Value,
    pub variance: &'a Value,
    /// The share of them that each batch leaves, such as 0.99.
    pub decay: f64,
    /// The variance follows the batch's own, and not the unbiased estimate.
    pub biased: bool,
}

fn epsilon_option(epsilon: f64) -> Option<f64> {
    unless(BATCHNORM_EPSILON, tidy(epsilon))
}

impl Trace<'_> {
    pub fn reduce(&mut self, value: &Value, axes: &[usize], reduction: Reduction, keep_axes: bool) -> Traced {
        let axes: Vec<usize> = (0..value.rank()).filter(|axis| axes.contains(axis)).collect();
        let reduced = match self.constant(value) {
            _ if axes.is_empty() => value.clone(),
            Some(constant) => self.reduce_constant(&constant, &axes, &|values| match reduction {
                Reduction::Sum => values.iter().sum(),
                Reduction::Mean => values.iter().sum::<f64>() / values.len() as f64,
                Reduction::Max if constant.element == Element::Truth => values.iter().copied().fold(0.0, f64::max),
                Reduction::Max => values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            })?,
            None => self.reduce_flow(value, &axes, reduction, keep_axes)?,
        };
        if keep_axes { Ok(reduced) } else { self.without_axes(&reduced, &axes) }
    }

    /// Only sizes are multiplied together.
    pub fn product(&mut self, value: &Value, axes: &[usize], keep_axes: bool) -> Traced {
        let constant = self.constant(value).ok_or("multiplies along an axis, which is supported only for constants")?;
        let axes: Vec<usize> = (0..value.rank()).filter(|axis| axes.contains(axis)).collect();
        let reduced = self.reduce_constant(&constant, &axes, &|values| values.iter().product())?;
        if keep_axes { Ok(reduced) } else { self.without_axes(&reduced, &axes) }
    }

    fn reduce_constant(&mut self, constant: &Constant, axes: &[usize], function: &dyn Fn(&[f64]) -> f64) -> Traced {
        let mut shape = constant.shape.clone();
        let length = count(&Vec::from_iter(axes.iter().map(|&axis| std::mem::replace(&mut shape[axis], 1))));
        self.spend(constant.values.len() + count(&shape))?;
        let order: Vec<usize> =
            (0..shape.len()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
        let rows = constant.permuted(&order).values;
        let values = (0..count(&shape)).map(|row| constant.element.cast(function(&rows[row * length..][..length])));
        Ok(Constant::new(shape.clone(), values.collect(), constant.element).into())
    }

    /// The result keeps its axes. The layer's output keeps them if `keep_axes` says so.
    fn reduce_flow(&mut self, value: &Value, axes: &[usize], reduction: Reduction, keep_axes: bool) -> Traced {
        let mut flow = self.flow(value)?.combined_along(axes)?;
        let mut frame = self.frame(&flow, axes);
        let input = self.arrange(&flow, &frame)?;
        let places: Vec<i32> =
            (0..frame.len()).filter(|&place| axes.contains(&frame[place])).map(|place| place as i32).collect();
        let keep_axes = unless(false, keep_axes || places.len() == frame.len());
        let global = match (frame.len(), &places[..], keep_axes) {
            (3, [1, 2], _) | (2, [1], None) => Some(GlobalPool { keep_axes, channels_last: None }),
            (2, [0], None) => Some(GlobalPool { keep_axes, channels_last: Some(true) }),
            _ => None,
        };
        let options = Reduce { axes: places, keep_axes };
        let kind = match (reduction, global) {
            (Reduction::Mean, Some(global)) => Kind::GlobalAvgpool(global),
            (Reduction::Max, Some(global)) => Kind::GlobalMaxpool(global),
            (Reduction::Mean, None) => Kind::ReduceMean(options),
            (Reduction::Max, None) => Kind::ReduceMax(options),
            (Reduction::Sum, _) => Kind::ReduceSum(options),
        };
        let step = self.layer(kind, &[input])?;
        if keep_axes.is_none() {
            frame.retain(|axis| !axes.contains(axis));
            axes.iter().for_each(|&axis| flow.axes[axis].clear());
        }
        let reduced = Value::from(self.framed(step, &frame, &flow));
        if reduction == Reduction::Mean {
            self.cast(&reduced.with_element(Element::Real), flow.element)
        } else {
            Ok(reduced)
        }
    }

    pub fn softmax(&mut self, value: &Value, axis: usize, log: bool) -> Traced {
        let flow = self.flow(value)?.combined_along(&[axis])?;
        let frame = self.frame(&flow, &[axis]);
        let input = self.arrange(&flow, &frame)?;
        let along = Along { axis: unless(frame.len() as i32 - 1, place(&frame, axis)) };
        let step = self.layer(if log { Kind::LogSoftmax(along) } else { Kind::Softmax(along) }, &[input])?;
        Ok(self.framed(step, &frame, &flow).into())
    }

    pub fn dropout(&mut self, value: &Value, rate: f64) -> Traced {
        if rate == 0.0 {
            return Ok(value.clone());
        }
        self.map(Kind::Dropout(Dropout { rate: rounded(rate), shared: None }), value)
    }

    /// The slots of what is not neutral, and the layer's options `scale` and `bias`.
    fn affine(&mut self, affine: Affine) -> Traced<(Vec<Slot>, [Option<bool>; 2])> {
        let scale = self.unless_neutral(affine.scale, 1.0);
        let bias = self.unless_neutral(affine.bias, 0.0);
        let present =
            [("weight", scale), ("bias", bias)].into_iter().filter_map(|(suffix, value)| Some((suffix, value?)));
        let slots = present.map(|(suffix, value)| self.slot(suffix, value)).collect::<Traced<_>>()?;
        Ok((slots, [scale, bias].map(|value| unless(true, value.is_some()))))
    }

    /// `axis` has the channels.
    pub fn batch_norm(
        &mut self,
        value: &Value,
        axis: usize,
        affine: Affine,
        running: &Statistics,
        epsilon: f64,
    ) -> Traced {
        if self.learning(running.mean).and(self.learning(running.variance)).is_none() || !self.depends_on_input(value) {
            return self.norm_by(value, axis, affine, [running.mean, running.variance], epsilon);
        }
        let flow = self.flow(value)?.moved_along(&[axis])?;
        let frame = self.frame(&flow, &[axis]);
        let input = self.arrange(&flow, &frame)?;
        let (mut slots, [scale, bias]) = self.affine(affine)?;
        for (suffix, value) in [("running_mean", running.mean), ("running_var", running.variance)] {
            let slot = self.slot(suffix, value)?;
            if self.steps[slot.1].table.is_none() {
                return Err("computes its running statistics, which must be stored".into());
            }
            slots.push(slot);
        }
        let options = Batchnorm {
            epsilon: epsilon_option(epsilon),
            momentum: unless(BATCHNORM_MOMENTUM, rounded(1.0 - running.decay)),
            cumulative: None,
            biased: unless(false, running.biased),
            scale,
            bias,
            axis: unless(0, place(&frame, axis)),
        };
        let step = self.layer_with(Kind::Batchnorm(options), &[input], slots)?;
        Ok(self.framed(step, &frame, &flow).into())
    }

    /// A batch norm's arithmetic, with a mean and a variance that it does not move.
    pub fn norm_by(
        &mut self,
        value: &Value,
        axis: usize,
        affine: Affine,
        [mean, variance]: [&Value; 2],
        epsilon: f64,
    ) -> Traced {
        let steadied = self.scale(variance, 1.0, epsilon)?;
        let inverse = self.power(&steadied, -0.5)?;
        let rows = self.move_axis(value, axis as i64, -1)?;
        let rows = self.zip(Kind::Subtract, &rows, mean)?;
        let rows = self.zip(Kind::Multiply, &rows, &inverse)?;
        let rows = self.with_affine(rows, affine)?;
        self.move_axis(&rows, -1, axis as i64)
    }

    /// A batch norm without running statistics. Keras writes a layer norm this way, with the examples among the
    /// channels, and timm standardises weights with it.
    pub fn norm_by_own(&mut self, value: &Value, axis: usize, affine: Affine, epsilon: f64) -> Traced {
        let channels_first = self.move_axis(value, axis as i64, 0)?;
        let shape = channels_first.shape();
        let rows = self.reshape(&channels_first, &[shape[0], count(&shape[1..])])?;
        let rows = self.layer_norm(&rows, 1, Affine { scale: None, bias: None }, epsilon, true)?;
        let columns = self.transpose(&rows, &[1, 0])?;
        let columns = self.with_affine(columns, affine)?;
        let rows = self.transpose(&columns, &[1, 0])?;
        let channels_first = self.reshape(&rows, &shape)?;
        self.move_axis(&channels_first, 0, axis as i64)
    }

    /// Normalises the axes from `first` on. It is an RMS norm unless `centred`.
    pub fn layer_norm(&mut self, value: &Value, first: usize, affine: Affine, epsilon: f64, centred: bool) -> Traced {
        let axes: Vec<usize> = (first..value.rank()).collect();
        let flow = self.flow(value)?.combined_along(&axes)?;
        let mut frame = self.frame(&flow, &axes);
        frame.retain(|&axis| axis < first && !flow.axes[axis].is_empty());
        frame.extend(&axes);
        let input = self.arrange(&flow, &frame)?;
        let options = Layernorm {
            axes: unless(1, axes.len()),
            epsilon: epsilon_option(epsilon),
            scale: Some(false),
            bias: centred.then_some(false),
        };
        let step = self.layer(if centred { Kind::Layernorm(options) } else { Kind::Rmsnorm(options) }, &[input])?;
        self.with_affine(self.framed(step, &frame, &flow).into(), affine)
    }

    /// The norm before takes in a scale and a bias that have its usual shape.
    fn with_affine(&mut self, mut value: Value, affine: Affine) -> Traced {
        for (kind, operand) in [(Kind::Multiply, affine.scale), (Kind::Add, affine.bias)] {
            if let Some(operand) = operand {
                value = self.zip(kind, &value, operand)?;
            }
        }
        Ok(value)
    }

    /// Takes [batch, channels, ...], with a scale and a bias for each channel.
    pub fn group_norm(&mut self, value: &Value, groups: usize, affine: Affine, epsilon: f64) -> Traced {
        if value.rank() < 2 {
            return Err("needs a batch and channels".into());
        }
        self.for_each_row(std::slice::from_ref(value), 0, &|trace, rows| {
            let flow = &rows[0];
            let (slots, [scale, bias]) = trace.affine(affine)?;
            let kind = Kind::Groupnorm(Groupnorm { groups, epsilon: epsilon_option(epsilon), scale, bias });

            // PyTorch writes a group norm as a plain instance norm between two reshapes.
            let stored = &trace.steps[flow.step].shape;
            let is_in_order = matches!(merged(&flow.axes.concat())[..], [only] if only.stride == 1);
            if slots.is_empty() && is_in_order && flow.lengths()[1] == groups && stored[0].is_multiple_of(groups) {
                return Ok(Flow { step: trace.layer(kind, &[flow.step])?, ..flow.clone() });
            }
            let frame: Vec<usize> = (1..flow.axes.len()).collect();
            let input = trace.arrange(flow, &frame)?;
            let step = trace.layer_with(kind, &[input], slots)?;
            Ok(trace.framed(step, &frame, flow))
        })
    }
}

/// A rate that was stored as an f32, or as one minus it.
fn rounded(rate: f64) -> f64 {
    (rate * 1e6).round() / 1e6
}
