//! A symbolic walk through another framework's graph, which leaves a list of layers.
//!
//! A front end calls one method here for each of its operators, with the source's own shapes and axes. Sizes fold into
//! constants. Reshapes and transposes only change how a [`Flow`] reads the output of a layer, and become layers when
//! something needs the values in another order. A fusion adds a new step and leaves the old one, and steps that the
//! output does not need are dropped at the end, so a fusion is right even if the old step has other readers.

mod arithmetic;
mod arrange;
mod composites;
mod constant;
mod emit;
mod flow;
mod fusion;
mod input;
mod moves;
mod names;
mod norms;
mod products;
mod table;
mod windows;
mod wire;

use std::collections::BTreeMap;

use weightroom_core::shapes::{count, spell};
use weightroom_core::state::Source;
use weightroom_graph::layers::Unknown;
use weightroom_graph::limits::MAX_NODES;
use weightroom_graph::op::Op;
use weightroom_graph::{Expansion, Kind, Layer};

pub use composites::{Blocks, Summary};
pub use constant::{Constant, Element};
pub use flow::Flow;
pub use input::{Input, chosen_output, describe};
pub use moves::Span;
pub use names::guess_learning;
pub use norms::{Affine, Statistics};
pub use table::Learning;
pub use windows::{Ends, Window};
pub use wire::{damaged, decode, numbers};

use crate::described::Obstacle;
use table::Table;

/// Values that one walk may compute or copy. It bounds both time and memory.
const WORK: usize = 1 << 26;
const MAX_RANK: usize = 12;
/// Of a tensor with its batch. It keeps every product of lengths within a 32-bit `usize`.
const MAX_COUNT: usize = i32::MAX as usize;
const MAX_OBSTACLES: usize = 100;

/// Why an operator cannot be followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    MixesExamples,
    /// Follows the node's name, as in "is a 3D convolution".
    Other(String),
}

impl<T: Into<String>> From<T> for Fault {
    fn from(text: T) -> Self {
        Self::Other(text.into())
    }
}

pub type Traced<T = Value> = Result<T, Fault>;

/// A tensor of the source graph.
#[derive(Clone, Debug)]
pub enum Value {
    Constant(Constant),
    Flow(Flow),
}

impl Value {
    /// As the source has it, with the batch.
    pub fn shape(&self) -> Vec<usize> {
        match self {
            Self::Constant(constant) => constant.shape.clone(),
            Self::Flow(flow) => flow.shape(),
        }
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    pub fn element(&self) -> Element {
        match self {
            Self::Constant(constant) => constant.element,
            Self::Flow(flow) => flow.element,
        }
    }

    /// An axis as the source writes it, where -1 is the last.
    pub fn axis(&self, axis: i64) -> Traced<usize> {
        position(axis, self.rank())
    }

    fn with_element(self, element: Element) -> Self {
        match self {
            Self::Constant(constant) => Constant { element, ..constant }.into(),
            Self::Flow(flow) => Flow { element, ..flow }.into(),
        }
    }
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

impl From<Flow> for Value {
    fn from(flow: Flow) -> Self {
        Self::Flow(flow)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Constant::new(Vec::new(), vec![number], Element::Real).into()
    }
}

/// One of `length` places, where -1 is the last.
pub fn position(index: i64, length: usize) -> Traced<usize> {
    let length = length as i64;
    if !(-length..length).contains(&index) {
        return Err(format!("asks for axis or position {index}, where there are only {length}").into());
    }
    Ok(index.rem_euclid(length) as usize)
}

pub fn lengths(numbers: &[i64]) -> Traced<Vec<usize>> {
    let length = |&number: &i64| usize::try_from(number).ok().filter(|&length| length <= MAX_COUNT);
    let lengths: Option<Vec<usize>> = numbers.iter().map(length).collect();
    lengths.ok_or_else(|| "has a negative or an enormous length".into())
}

/// Refuses a shape whose arithmetic could overflow.
pub fn check_shape(shape: &[usize]) -> Traced<()> {
    let filled: Vec<usize> = shape.iter().map(|&length| length.max(1)).collect();
    if shape.len() > MAX_RANK || count(&filled) > MAX_COUNT {
        return Err("gives a tensor too large for a tab".into());
    }
    Ok(())
}

fn misfit(left: &[usize], right: &[usize]) -> Fault {
    format!("gets shapes that do not fit, {} and {}", spell(left), spell(right)).into()
}

/// The shortest decimal that is the same f32, so that a layer shows 0.2 and not 0.20000000298. Infinities become the
/// largest finite numbers.
pub fn tidy(number: f64) -> f64 {
    (number as f32).clamp(f32::MIN, f32::MAX).to_string().parse().unwrap_or(number)
}

/// A position in [`Trace::steps`]. The first is the model's input.
type StepId = usize;

/// A layer's variable: its suffix, such as `weight`, and the step that gives it.
type Slot = (String, StepId);

/// A layer to be.
#[derive(Clone, Debug)]
struct Step {
    kind: Kind,
    inputs: Vec<StepId>,
    slots: Vec<Slot>,
    /// Of one example.
    shape: Vec<usize>,
    per_example: bool,
    /// The part of the source that it came from, to name it by.
    scope: String,
    /// Set if it only stands for values.
    table: Option<Table>,
    /// It is this step, cast to whole numbers.
    truncates: Option<StepId>,
    /// The reshapes, permutes and repeats that read it, so that each is made once.
    rearrangements: Vec<StepId>,
}

impl Step {
    fn new(kind: Kind, shape: Vec<usize>) -> Self {
        Self {
            kind,
            inputs: Vec::new(),
            slots: Vec::new(),
            shape,
            per_example: false,
            scope: String::new(),
            table: None,
            truncates: None,
            rearrangements: Vec::new(),
        }
    }
}

pub struct Trace<'a> {
    pub source: &'a Source,
    /// How many examples the source's tensors hold.
    pub batch_size: usize,
    /// Where in the source the walk is, such as `layer1.conv`. It names layers whose variables do not.
    pub scope: String,
    /// Better names for some of the source's variables.
    pub aliases: BTreeMap<usize, String>,
    steps: Vec<Step>,
    work_left: usize,
    /// Whether a weight that is copied as many times as there are examples is taken to be copied for each of them.
    copies_are_examples: bool,
    obstacles: Vec<Obstacle>,
    mixes_examples: bool,
    warnings: Vec<String>,
}

impl<'a> Trace<'a> {
    fn new(source: &'a Source, input: Vec<usize>, batch_size: usize) -> Self {
        Self {
            source,
            batch_size,
            scope: String::new(),
            aliases: BTreeMap::new(),
            steps: vec![Step { per_example: true, ..Step::new(Kind::Identity, input) }],
            work_left: WORK,
            copies_are_examples: false,
            obstacles: Vec::new(),
            mixes_examples: false,
            warnings: Vec::new(),
        }
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) && self.warnings.len() < MAX_OBSTACLES {
            self.warnings.push(warning);
        }
    }

    pub fn obstruct(&mut self, name: &str, fault: Fault) {
        self.mixes_examples |= fault == Fault::MixesExamples;
        let fault = match fault {
            Fault::MixesExamples => "works across the examples of a batch, which must be the input's first axis".into(),
            Fault::Other(text) => text.trim_end_matches('.').into(),
        };
        let obstacle = Obstacle { name: name.into(), fault };
        if !self.obstacles.contains(&obstacle) && self.obstacles.len() < MAX_OBSTACLES {
            self.obstacles.push(obstacle);
        }
    }

    /// Call it before making `values` values.
    pub fn spend(&mut self, values: usize) -> Traced<()> {
        self.work_left = self.work_left.checked_sub(values).ok_or("takes more work to follow than a tab allows")?;
        Ok(())
    }

    /// Or is copied for each example.
    pub fn depends_on_input(&self, value: &Value) -> bool {
        matches!(value, Value::Flow(flow) if flow.batch.is_some() || self.steps[flow.step].per_example)
    }

    /// Stands for an operator that we lack, so that what follows it can be checked and drawn. `shape` has the batch
    /// first.
    pub fn unknown(&mut self, name: &str, operator: &str, inputs: &[Value], shape: &[usize]) -> Traced {
        check_shape(shape)?;
        let flows = inputs.iter().filter_map(|input| match input {
            Value::Flow(flow) if self.depends_on_input(input) => Some(flow.step),
            _ => None,
        });
        let steps: Vec<StepId> = flows.collect();
        if steps.is_empty() || shape.first() != Some(&self.batch_size) {
            return Err("has no batch".into());
        }
        self.scope = name.into();
        let step =
            self.layer(Kind::Unknown(Unknown { operator: operator.into(), shape: shape[1..].to_vec() }), &steps)?;
        Ok(Flow::whole(step, &shape[1..]).with_batch_first(self.batch_size).into())
    }

    fn push(&mut self, step: Step) -> Traced<StepId> {
        if self.steps.len() >= 4 * MAX_NODES {
            return Err("takes the model past the number of layers that a tab allows".into());
        }
        self.steps.push(Step { scope: self.scope.clone(), ..step });
        Ok(self.steps.len() - 1)
    }

    fn layer(&mut self, kind: Kind, inputs: &[StepId]) -> Traced<StepId> {
        self.layer_with(kind, inputs, Vec::new())
    }

    /// Adds a layer. Its own rules check it and give its shape, and each slot is reshaped to what it expects.
    fn layer_with(&mut self, kind: Kind, inputs: &[StepId], mut slots: Vec<Slot>) -> Traced<StepId> {
        let mut expansion = Expansion::new(&[1]).map_err(|error| error.message)?;
        let names: Vec<String> = (0..inputs.len()).map(|index| index.to_string()).collect();
        for (name, &input) in names.iter().zip(inputs) {
            let stand_in = Unknown { operator: String::new(), shape: self.steps[input].shape.clone() };
            expansion.push(&Layer::named(name, Kind::Unknown(stand_in)))?;
        }
        let layer = Layer { inputs: Some(names), ..Layer::named("layer", kind) };
        let shape = expansion.push(&layer)?.output.clone();
        let graph = expansion.graph();
        for node in &graph.nodes {
            self.spend(match &node.op {
                Op::Constant(values) => values.len() / 8,
                Op::Resample { resampling, .. } => 4 * resampling.0.len(),
                Op::Pool { window, .. } => window.output[0].saturating_add(window.output[1]),
                _ => 16,
            })?;
        }

        for (suffix, step) in &mut slots {
            if self.steps[*step].per_example {
                return Err(format!("computes its {suffix} from the input").into());
            }
            let spec = graph.variables.iter().find(|spec| spec.name.strip_prefix("layer.") == Some(suffix));
            let wanted = &spec.ok_or_else(|| format!("has no place for its {suffix}"))?.shape;
            if count(wanted) != count(&self.steps[*step].shape) {
                let [found, wanted] = [&self.steps[*step].shape[..], wanted].map(spell);
                return Err(format!("has a {suffix} of {found}, but its input calls for {wanted}").into());
            }
            *step = self.reshaped(*step, wanted)?;
        }
        let per_example = inputs.iter().any(|&input| self.steps[input].per_example);
        self.push(Step { inputs: inputs.to_vec(), slots, per_example, ..Step::new(layer.kind, shape) })
    }

    fn slot(&mut self, suffix: &str, value: &Value) -> Traced<Slot> {
        let step = match value {
            Value::Constant(constant) => self.table(Table::Constant(constant.clone()), constant.shape.clone())?,
            Value::Flow(flow) => self.arrange(flow, &Vec::from_iter(0..flow.axes.len()))?,
        };
        Ok((suffix.into(), step))
    }
}

/// `Some(value)` unless it is the layer's default, which a layer does not spell out.
pub fn unless<T: PartialEq>(default: T, value: T) -> Option<T> {
    Some(value).filter(|value| *value != default)
}
