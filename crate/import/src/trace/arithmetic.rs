//! Operators that work value by value. Each is named by the layer that it becomes.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{Clip, Power, Prelu, Scale};

use super::flow::axis_of;
use super::moves::broadcast;
use super::{Constant, Element, Flow, Learning, StepId, Trace, Traced, Value, misfit, tidy, unless};

/// What a layer makes of single numbers. `None` for the layers that are never folded.
pub(super) fn evaluate(kind: &Kind, operands: &[f64]) -> Option<f64> {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
    Some(match (kind, operands) {
        (Kind::Relu, &[x]) => x.max(0.0),
        (Kind::Relu6, &[x]) => x.clamp(0.0, 6.0),
        (Kind::Gelu, &[x]) => x * (1.0 + libm::erf(x / SQRT_2)) / 2.0,
        (Kind::GeluTanh, &[x]) => x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x)).tanh()) / 2.0,
        (Kind::Silu, &[x]) => x * sigmoid(x),
        (Kind::Mish, &[x]) => x * softplus(x).tanh(),
        (Kind::Tanh, &[x]) => x.tanh(),
        (Kind::Sigmoid, &[x]) => sigmoid(x),
        (Kind::HardSigmoid(line), &[x]) => {
            (line.slope.unwrap_or(1.0 / 6.0) * x + line.offset.unwrap_or(0.5)).clamp(0.0, 1.0)
        }
        (Kind::HardSwish, &[x]) => x * (x / 6.0 + 0.5).clamp(0.0, 1.0),
        (Kind::Softplus, &[x]) => softplus(x),
        (Kind::Scale(line), &[x]) => line.factor.unwrap_or(1.0) * x + line.offset.unwrap_or(0.0),
        (Kind::Clip(bounds), &[x]) => x.max(bounds.min.unwrap_or(x)).min(bounds.max.unwrap_or(f64::INFINITY)),
        (Kind::Power(power), &[x]) => x.powf(power.exponent),
        (Kind::Exp, &[x]) => x.exp(),
        (Kind::Log, &[x]) => x.ln(),
        (Kind::Abs, &[x]) => x.abs(),
        (Kind::Erf, &[x]) => libm::erf(x),
        (Kind::Sin, &[x]) => x.sin(),
        (Kind::Cos, &[x]) => x.cos(),
        (Kind::Floor, &[x]) => x.floor(),
        (Kind::Detach, &[x]) => x,
        (Kind::Add, &[x, y]) => x + y,
        (Kind::Subtract, &[x, y]) => x - y,
        (Kind::Multiply, &[x, y]) => x * y,
        (Kind::Divide, &[x, y]) => x / y,
        (Kind::Maximum, &[x, y]) => x.max(y),
        (Kind::Minimum, &[x, y]) => x.min(y),
        (Kind::Equal, &[x, y]) => f64::from(x == y),
        (Kind::Greater, &[x, y]) => f64::from(x > y),
        (Kind::Where, &[condition, x, y]) => [y, x][usize::from(condition != 0.0)],
        _ => return None,
    })
}

fn scale(factor: f64, offset: f64) -> Kind {
    Kind::Scale(Scale { factor: unless(1.0, tidy(factor)), offset: unless(0.0, tidy(offset)) })
}

impl Trace<'_> {
    /// Computes it now. `None` unless every operand is a constant.
    pub fn fold(
        &mut self,
        operands: &[Value],
        element: Element,
        function: &dyn Fn(&[f64]) -> f64,
    ) -> Traced<Option<Value>> {
        let Some(constants) = self.constants(operands) else { return Ok(None) };
        let shape = constants.iter().try_fold(Vec::new(), |shape, constant| broadcast(&shape, &constant.shape))?;
        self.spend(count(&shape))?;
        let constants: Vec<Constant> = constants.iter().map(|constant| constant.expanded(&shape)).collect();
        let mut row = Vec::new();
        let value_at = |index: usize| {
            row.clear();
            row.extend(constants.iter().map(|constant| constant.values[index]));
            element.cast(function(&row))
        };
        let values = (0..count(&shape)).map(value_at).collect();
        Ok(Some(Constant::new(shape, values, element).into()))
    }

    fn fold_layer(&mut self, kind: &Kind, operands: &[Value], element: Element) -> Traced<Option<Value>> {
        if evaluate(kind, &vec![1.0; operands.len()]).is_none() {
            return Ok(None);
        }
        self.fold(operands, element, &|row| evaluate(kind, row).unwrap_or(f64::NAN))
    }

    /// A function of one value.
    pub fn map(&mut self, kind: Kind, value: &Value) -> Traced {
        let element = value.element().max(Element::Whole);
        if let Some(folded) = self.fold_layer(&kind, std::slice::from_ref(value), element)? {
            return Ok(folded);
        }
        let flow = self.flow(value)?;
        let step = self.mapped(kind, flow.step)?;
        Ok(Flow { step, element, ..flow }.into())
    }

    fn mapped(&mut self, kind: Kind, input: StepId) -> Traced<StepId> {
        let before = &self.steps[input];
        let joined = match (&before.kind, &kind) {
            (Kind::Scale(first), Kind::Scale(second)) => {
                let factor = first.factor.unwrap_or(1.0) * second.factor.unwrap_or(1.0);
                let offset = evaluate(&kind, &[first.offset.unwrap_or(0.0)]).unwrap_or(0.0);
                (factor.abs().max(offset.abs()) < 1e30).then(|| scale(factor, offset))
            }
            (Kind::Power(Power { exponent: 0.5 }), Kind::Power(Power { exponent: -1.0 })) => {
                Some(Kind::Power(Power { exponent: -0.5 }))
            }
            (Kind::Relu, Kind::Clip(Clip { min: None, max: Some(6.0) })) => Some(Kind::Relu6),
            (Kind::Clip(Clip { min: None, max: Some(6.0) }), Kind::Relu) => Some(Kind::Relu6),
            _ => None,
        };
        let (kind, input) = match joined {
            Some(joined) => (joined, before.inputs[0]),
            None => (kind, input),
        };
        if kind == scale(1.0, 0.0) || kind == Kind::Power(Power { exponent: 1.0 }) {
            return Ok(input);
        }
        let step = self.layer(kind, &[input])?;
        self.as_activation(step)
    }

    /// `factor * value + offset`.
    pub fn scale(&mut self, value: &Value, factor: f64, offset: f64) -> Traced {
        self.map(scale(factor, offset), value)
    }

    pub fn power(&mut self, value: &Value, exponent: f64) -> Traced {
        self.map(Kind::Power(Power { exponent: tidy(exponent) }), value)
    }

    pub fn raise(&mut self, base: &Value, exponent: &Value) -> Traced {
        if let Some(folded) =
            self.fold(&[base.clone(), exponent.clone()], base.element(), &|row| row[0].powf(row[1]))?
        {
            return Ok(folded);
        }
        if let Some(number) = self.uniform(base).filter(|&number| number > 0.0 && base.element() == Element::Real) {
            let logarithm = self.scale(exponent, number.ln(), 0.0)?;
            let raised = self.map(Kind::Exp, &logarithm)?;
            return self.expand(&raised.with_element(Element::Real), &base.shape());
        }
        let number = self.uniform(exponent).ok_or("raises to a power that is not one constant")?;
        let raised = self.power(base, number)?;
        self.expand(&raised, &exponent.shape())
    }

    pub fn clip(&mut self, value: &Value, min: f64, max: f64) -> Traced {
        let [min, max] = [min, max].map(|bound| Some(tidy(bound)).filter(|bound| (*bound as f32).abs() < f32::MAX));
        match (min, max) {
            (None, None) => Ok(value.clone()),
            (Some(0.0), None) => self.map(Kind::Relu, value),
            (Some(0.0), Some(6.0)) => self.map(Kind::Relu6, value),
            _ => self.map(Kind::Clip(Clip { min: min.map(|min| min.min(max.unwrap_or(min))), max }), value),
        }
    }

    pub fn not(&mut self, value: &Value) -> Traced {
        Ok(self.scale(value, -1.0, 1.0)?.with_element(Element::Truth))
    }

    pub fn ceil(&mut self, value: &Value) -> Traced {
        let negated = self.scale(value, -1.0, 0.0)?;
        let floor = self.map(Kind::Floor, &negated)?;
        self.scale(&floor, -1.0, 0.0)
    }

    pub fn sign(&mut self, value: &Value) -> Traced {
        let above = self.zip(Kind::Greater, value, &0.0.into())?;
        let below = self.zip(Kind::Greater, &0.0.into(), value)?;
        Ok(self.zip(Kind::Subtract, &above, &below)?.with_element(value.element()))
    }

    pub fn cast(&mut self, value: &Value, element: Element) -> Traced {
        if element >= value.element() {
            return Ok(value.clone().with_element(element));
        }
        if let Some(folded) = self.fold(std::slice::from_ref(value), element, &|row| row[0])? {
            return Ok(folded);
        }
        if element == Element::Truth {
            let is_zero = self.zip(Kind::Equal, value, &0.0.into())?;
            return self.not(&is_zero);
        }
        // Towards zero. It is done on the step's own output, so that an embedding can skip it.
        let flow = self.flow(value)?;
        let stored = Flow::whole(flow.step, &self.steps[flow.step].shape).into();
        let size = self.map(Kind::Abs, &stored)?;
        let size = self.map(Kind::Floor, &size)?;
        let sign = self.sign(&stored)?;
        let truncated = self.zip(Kind::Multiply, &size, &sign)?;
        let step = self.flow(&truncated)?.step;
        self.steps[step].truncates = Some(flow.step);
        Ok(Flow { step, element, ..flow }.into())
    }

    /// A function of two values, which are broadcast.
    pub fn zip(&mut self, kind: Kind, left: &Value, right: &Value) -> Traced {
        let widest = left.element().max(right.element());
        let element = match kind {
            Kind::Equal | Kind::Greater => Element::Truth,
            Kind::Add | Kind::Subtract | Kind::Divide => widest.max(Element::Whole),
            _ => widest,
        };
        let operands = [left.clone(), right.clone()];
        if let Some(folded) = self.fold_layer(&kind, &operands, element)? {
            return Ok(folded);
        }
        let shape = broadcast(&left.shape(), &right.shape())?;
        let result = match self.with_number(&kind, left, right)? {
            Some(result) => self.expand(&result, &shape)?,
            None => self.combine(kind.clone(), &operands)?,
        };
        if kind == Kind::Divide && element == Element::Whole {
            return self.cast(&result.with_element(Element::Real), element);
        }
        Ok(result.with_element(element))
    }

    /// Adds what the source calls a bias, which is then not mistaken for a constant even if it is one number.
    pub fn add_bias(&mut self, value: &Value, bias: &Value) -> Traced {
        if self.learning(bias) != Some(Learning::AsWeight) || self.uniform(bias) == Some(0.0) {
            return self.zip(Kind::Add, value, bias);
        }
        broadcast(&value.shape(), &bias.shape())?;
        self.combine(Kind::Add, &[value.clone(), bias.clone()])
    }

    /// As a function of one value, if the other is a single number.
    fn with_number(&mut self, kind: &Kind, left: &Value, right: &Value) -> Traced<Option<Value>> {
        let (value, number, is_first) = match (self.uniform(left), self.uniform(right)) {
            (_, Some(number)) => (left, number, true),
            (Some(number), _) => (right, number, false),
            _ => return Ok(None),
        };
        let result = match kind {
            Kind::Add => self.scale(value, 1.0, number),
            Kind::Subtract if is_first => self.scale(value, 1.0, -number),
            Kind::Subtract => self.scale(value, -1.0, number),
            Kind::Multiply => self.scale(value, number, 0.0),
            // A whole quotient must be exact, which a product with the reciprocal is not.
            Kind::Divide if value.element() != Element::Real => return Ok(None),
            Kind::Divide if is_first => self.scale(value, 1.0 / number, 0.0),
            Kind::Divide => self.power(value, -1.0).and_then(|inverse| self.scale(&inverse, number, 0.0)),
            Kind::Maximum => self.clip(value, number, f64::INFINITY),
            Kind::Minimum => self.clip(value, f64::NEG_INFINITY, number),
            _ => return Ok(None),
        };
        result.map(Some)
    }

    pub fn choose(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Traced {
        let element = then.element().max(otherwise.element());
        let operands = [condition.clone(), then.clone(), otherwise.clone()];
        if let Some(folded) = self.fold_layer(&Kind::Where, &operands, element)? {
            return Ok(folded);
        }
        let shape = operands.iter().try_fold(Vec::new(), |shape, operand| broadcast(&shape, &operand.shape()))?;
        match self.uniform(condition) {
            Some(0.0) => self.expand(otherwise, &shape),
            Some(_) => self.expand(then, &shape),
            None => Ok(self.combine(Kind::Where, &operands)?.with_element(element)),
        }
    }

    pub fn prelu(&mut self, value: &Value, slopes: &Value) -> Traced {
        if broadcast(&value.shape(), &slopes.shape())? != value.shape() {
            return Err(misfit(&value.shape(), &slopes.shape()));
        }
        let (mut flows, batch) = self.align(&[value.clone(), slopes.clone()])?;
        let frame = self.common_frame(&flows, &[]);
        let input = self.arrange(&flows[0], &frame)?;
        let slopes = self.arrange(&without_repeats(flows.remove(1)), &frame)?;
        let spread = self.steps[slopes].shape.clone();
        let is_for_channels = spread[0] == self.steps[input].shape[0] && count(&spread) == spread[0];
        let kind = Kind::Prelu(Prelu { shape: (!is_for_channels).then_some(spread) });
        let step = self.layer_with(kind, &[input], vec![("weight".into(), slopes)])?;
        Ok(self.framed(step, &frame, &flows[0]).with_batch(batch).into())
    }

    /// A layer that broadcasts its inputs.
    fn combine(&mut self, kind: Kind, operands: &[Value]) -> Traced {
        let (flows, batch) = self.align(operands)?;
        let lengths = flows.iter().try_fold(Vec::new(), |shape, flow| broadcast(&shape, &flow.lengths()))?;
        let stored = |flow: &Flow| &self.steps[flow.step].shape;
        if flows.iter().all(|flow| flow.axes == flows[0].axes && stored(flow) == stored(&flows[0])) {
            let step = self.merge(kind, &Vec::from_iter(flows.iter().map(|flow| flow.step)))?;
            return Ok(Flow { step, ..flows[0].clone() }.with_batch(batch).into());
        }

        let like = Flow { axes: lengths.iter().map(|&length| axis_of(length, 0)).collect(), ..flows[0].clone() };
        let flows: Vec<Flow> = flows.into_iter().map(without_repeats).collect();
        let mut frame = self.common_frame(&flows, &[]);
        // An axis along which all operands only repeat is left to the result's view.
        frame.retain(|&axis| lengths[axis] == 1 || flows.iter().any(|flow| flow.varies_along(axis)));
        let longest = flows.iter().position(|flow| self.steps[flow.step].per_example).unwrap_or(0);
        let mut inputs = Vec::new();
        for (index, flow) in flows.iter().enumerate() {
            // Broadcasting supplies leading axes of length 1, as long as one operand has them all.
            let spare = frame.iter().take_while(|&&axis| flow.axes[axis].is_empty()).count();
            let step = &self.steps[flow.step];
            let unwanted =
                if step.table.is_some() { spare } else { frame.len().saturating_sub(step.shape.len()).min(spare) };
            inputs.push(self.arrange(flow, &frame[if index == longest { 0 } else { unwanted }..])?);
        }
        let step = self.merge(kind, &inputs)?;
        Ok(self.framed(step, &frame, &like).with_batch(batch).into())
    }
}

/// Gives a length of 1 to the axes along which it only repeats.
fn without_repeats(mut flow: Flow) -> Flow {
    for axis in 0..flow.axes.len() {
        if !flow.varies_along(axis) {
            flow.axes[axis].clear();
        }
    }
    flow
}
