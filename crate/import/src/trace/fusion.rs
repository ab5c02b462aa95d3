//! Puts back together the layers that exporters take apart.

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{BATCHNORM_EPSILON, GlobalPool, HardSigmoid, Layernorm, Power, Reduce, Scale};

use super::arithmetic::evaluate;
use super::table::Table;
use super::{Flow, Learning, StepId, Trace, Traced, unless};

/// Every exporter spells these its own way, so they are known by their values.
const ACTIVATIONS: [Kind; 6] = [
    Kind::Gelu,
    Kind::GeluTanh,
    Kind::Silu,
    Kind::Mish,
    Kind::HardSwish,
    Kind::HardSigmoid(HardSigmoid { slope: None, offset: None }),
];
/// Each is tried with both signs. The large ones show a clip.
const PROBES: [f64; 11] = [0.03, 0.4, 0.9, 1.7, 2.6, 3.1, 4.5, 7.0, 20.0, 1e3, 1e9];
/// Allows for constants rounded to f32. The two GELUs differ by 200 times as much.
const TOLERANCE: f64 = 1e-6;
/// The most steps that an activation is spelled with, counting each use.
const LONGEST_SPELLING: usize = 24;

impl Trace<'_> {
    /// A layer that joins `inputs`, or one that does the same in fewer steps.
    pub(super) fn merge(&mut self, kind: Kind, inputs: &[StepId]) -> Traced<StepId> {
        if let &[left, right] = inputs {
            if kind == Kind::Multiply && left == right {
                return self.layer(Kind::Power(Power { exponent: 2.0 }), &[left]);
            }
            let orders = [[left, right], [right, left]];
            for &[first, second] in &orders[..if matches!(kind, Kind::Add | Kind::Multiply) { 2 } else { 1 }] {
                if let Some(step) = self.absorbed(&kind, first, second)? {
                    return Ok(step);
                }
                if let Some((norm, input)) = self.as_norm(&kind, first, second) {
                    return self.layer(norm, &[input]);
                }
            }
        }
        let step = self.layer(kind, inputs)?;
        self.as_activation(step)
    }

    /// The layer at `step` with `table` as the bias or the scale that it lacked.
    fn absorbed(&mut self, merge: &Kind, step: StepId, table: StepId) -> Traced<Option<StepId>> {
        let Some(Table::Variable { learning, .. }) = self.steps[table].table else { return Ok(None) };
        let mut layer = self.steps[step].clone();
        let rank = layer.shape.len();
        let channels = |is_last: Option<bool>| if is_last == Some(true) { rank - 1..rank } else { 0..1 };
        let last = |axes: Option<usize>| rank - axes.unwrap_or(1)..rank;
        let (option, axes, suffix) = match (merge, &mut layer.kind) {
            (Kind::Add, Kind::Dense(dense)) => (&mut dense.bias, last(None), "bias"),
            (
                Kind::Add,
                Kind::Conv1d(conv) | Kind::Conv2d(conv) | Kind::ConvTranspose1d(conv) | Kind::ConvTranspose2d(conv),
            ) => (&mut conv.bias, channels(conv.channels_last), "bias"),
            (Kind::Add, Kind::Layernorm(norm)) => (&mut norm.bias, last(norm.axes), "bias"),
            (Kind::Add, Kind::Groupnorm(norm)) => (&mut norm.bias, channels(None), "bias"),
            (Kind::Multiply, Kind::Layernorm(norm @ Layernorm { bias: Some(false), .. }) | Kind::Rmsnorm(norm)) => {
                (&mut norm.scale, last(norm.axes), "weight")
            }
            (Kind::Multiply, Kind::Groupnorm(norm)) if norm.bias == Some(false) => {
                (&mut norm.scale, channels(None), "weight")
            }
            _ => return Ok(None),
        };
        let own = &self.steps[table].shape;
        let wanted: Vec<usize> =
            (0..rank).map(|axis| if axes.contains(&axis) { layer.shape[axis] } else { 1 }).collect();
        let fits = wanted.ends_with(own) && count(&wanted) == count(own);
        if *option != Some(false) || learning == Learning::Fixed || !fits {
            return Ok(None);
        }
        *option = None;
        layer.slots.push((suffix.into(), table));
        let fused = self.layer_with(layer.kind, &layer.inputs, layer.slots)?;
        self.steps[fused].scope = layer.scope;
        Ok(Some(fused))
    }

    /// A layer norm or RMS norm and its input, if `merge` divides `value` by the root of its mean square.
    fn as_norm(&self, merge: &Kind, value: StepId, divisor: StepId) -> Option<(Kind, StepId)> {
        let input_if = |step: StepId, kind: Kind| (self.steps[step].kind == kind).then(|| self.steps[step].inputs[0]);
        let exponent = match merge {
            Kind::Divide => 0.5,
            Kind::Multiply => -0.5,
            _ => return None,
        };
        let steadied = &self.steps[input_if(divisor, Kind::Power(Power { exponent }))?];
        let Kind::Scale(Scale { factor: None, offset: Some(epsilon) }) = steadied.kind else { return None };
        let mean_square = &self.steps[steadied.inputs[0]];
        let axes = match &mean_square.kind {
            Kind::ReduceMean(Reduce { axes, keep_axes: Some(true) }) => &axes[..],
            Kind::GlobalAvgpool(GlobalPool { keep_axes: Some(true), channels_last: None }) => &[1, 2],
            _ => return None,
        };
        let rank = mean_square.shape.len() as i32;
        let is_last_axes = axes.iter().copied().eq(rank - axes.len() as i32..rank);
        let squared = input_if(mean_square.inputs[0], Kind::Power(Power { exponent: 2.0 }))?;
        if squared != value || !is_last_axes || epsilon <= 0.0 {
            return None;
        }

        let epsilon = unless(BATCHNORM_EPSILON, epsilon);
        let options = Layernorm { axes: unless(1, axes.len()), epsilon, scale: Some(false), bias: None };
        match (&self.steps[value].kind, &self.steps[value].inputs[..]) {
            (Kind::Subtract, &[input, mean]) if input_if(mean, mean_square.kind.clone()) == Some(input) => {
                Some((Kind::Layernorm(Layernorm { bias: Some(false), ..options }), input))
            }
            _ => Some((Kind::Rmsnorm(options), value)),
        }
    }

    /// One activation in place of `step`, if that ends a spelling of it.
    pub(super) fn as_activation(&mut self, step: StepId) -> Traced<StepId> {
        let probes = || PROBES.iter().flat_map(|&probe| [probe, -probe]);
        let mut root = step;
        for depth in 0..LONGEST_SPELLING / 2 {
            if !self.is_smooth(root) {
                break;
            }
            root = self.steps[root].inputs[0];
            let values: Option<Vec<f64>> =
                probes().map(|x| self.value_at(step, root, x, &mut { LONGEST_SPELLING })).collect();
            let Some(values) = values.filter(|_| depth > 0) else { continue };
            let agrees = |kind: &&Kind| {
                let is_close = |(x, value): (f64, &f64)| {
                    evaluate(kind, &[x]).is_some_and(|right| (value - right).abs() <= TOLERANCE * (1.0 + right.abs()))
                };
                probes().zip(&values).all(is_close)
            };
            if let Some(kind) = ACTIVATIONS.iter().find(agrees) {
                return self.layer(kind.clone(), &[root]);
            }
        }
        Ok(step)
    }

    /// Whether it works value by value, without jumps that the probes could miss or a gradient of its own.
    fn is_smooth(&self, step: StepId) -> bool {
        let step = &self.steps[step];
        let is_odd = matches!(step.kind, Kind::Floor | Kind::Equal | Kind::Greater | Kind::Where | Kind::Detach);
        !is_odd && evaluate(&step.kind, &vec![1.0; step.inputs.len()]).is_some()
    }

    /// What `step` gives where `root` gives `x`. `None` if it depends on anything else.
    fn value_at(&self, step: StepId, root: StepId, x: f64, visits_left: &mut usize) -> Option<f64> {
        if step == root {
            return Some(x);
        }
        *visits_left = visits_left.checked_sub(1).filter(|_| step > root && self.is_smooth(step))?;
        let inputs = self.steps[step].inputs.iter().map(|&input| self.value_at(input, root, x, visits_left));
        evaluate(&self.steps[step].kind, &inputs.collect::<Option<Vec<f64>>>()?)
    }

    /// A final softmax or sigmoid, and the flow before it. It is put back last, where a loss can include it.
    pub(super) fn without_ending(&self, output: &Flow) -> Option<(Kind, Flow)> {
        let step = &self.steps[output.step];
        let before = Flow { step: *step.inputs.first()?, ..output.clone() };
        let mut kind = step.kind.clone();
        match &mut kind {
            Kind::Sigmoid => {}
            Kind::Softmax(along) | Kind::LogSoftmax(along) => {
                let axis = along.axis.take().map_or(step.shape.len() - 1, |axis| axis as usize);
                if Flow::whole(output.step, &step.shape).axes.get(axis) != output.axes.last() {
                    return None;
                }
            }
            _ => return None,
        }
        Some((kind, before))
    }
}
