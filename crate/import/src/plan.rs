//! A candidate model, and how the source's variables fill it.

use std::collections::BTreeMap;
use std::rc::Rc;

use weightroom_core::Result;
use weightroom_core::model::{Layer, Model};
use weightroom_core::shapes::{Part, count, infer};
use weightroom_core::state::{Source, State, Variable};

use crate::layout::{Convention, Layout, layouts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Dense,
    Conv,
    Norm,
}

impl Kind {
    pub fn of(layer: &Layer) -> Option<Self> {
        match layer {
            Layer::Dense { .. } => Some(Self::Dense),
            Layer::Conv2d { .. } => Some(Self::Conv),
            Layer::Batchnorm { .. } => Some(Self::Norm),
            _ => None,
        }
    }
}

/// The source's variables for one layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// The layer's name here.
    pub name: String,
    /// Its name in the source.
    pub scope: String,
    pub kind: Kind,
    /// Positions in the source's variables. A kernel comes first.
    pub parts: Vec<(Part, usize)>,
    /// Its place in the order that the file suggests.
    pub rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub inputs: usize,
    pub outputs: usize,
    /// Rows and columns; 1 for all but convolutions.
    pub kernel: [usize; 2],
}

impl Unit {
    pub fn part(&self, wanted: Part) -> Option<usize> {
        self.parts.iter().find(|(part, _)| *part == wanted).map(|&(_, variable)| variable)
    }

    pub fn size(&self, source: &Source, convention: Convention) -> Size {
        let shape = &source.variables[self.part(Part::RunningMean).unwrap_or(self.parts[0].1)].shape;
        let (inputs, outputs, kernel) = match (self.kind, &shape[..]) {
            (Kind::Dense, &[inputs, outputs]) if convention.dense_out_last => (inputs, outputs, [1, 1]),
            (Kind::Dense, &[outputs, inputs]) => (inputs, outputs, [1, 1]),
            (Kind::Conv, &[rows, columns, inputs, outputs]) if convention.conv_out_last => {
                (inputs, outputs, [rows, columns])
            }
            (Kind::Conv, &[outputs, inputs, rows, columns]) => (inputs, outputs, [rows, columns]),
            _ => (count(shape), count(shape), [1, 1]),
        };
        Size { inputs, outputs, kernel }
    }
}

/// Something that cannot be trained here, which is tried only to find out whether the source has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Probe {
    #[default]
    None,
    /// For each pair of layer positions, the input of the first is added to the input of the second.
    Skips(Vec<(usize, usize)>),
    /// A position in [`OTHER_ACTIVATIONS`], which stands in for every activation.
    Activation(usize),
}

pub type Activation = (&'static str, fn(f32) -> f32);

pub const OTHER_ACTIVATIONS: [Activation; 4] = [
    ("leaky ReLU", |x| x.max(0.2 * x)),
    ("ELU", |x| if x > 0.0 { x } else { x.exp_m1() }),
    ("SELU", |x| 1.0507 * if x > 0.0 { x } else { 1.67326 * x.exp_m1() }),
    ("SiLU (swish)", |x| x / (1.0 + (-x).exp())),
];

pub fn is_activation(layer: &Layer) -> bool {
    matches!(layer, Layer::Relu | Layer::Tanh | Layer::Sigmoid | Layer::Gelu)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub model: Model,
    /// Matched to the model's layers by name.
    pub units: Rc<[Unit]>,
    pub convention: Convention,
    /// What `model.normalize` stands for, in words.
    pub scaling: &'static str,
    pub probe: Probe,
    /// How unusual it is. One point is a choice that is common, but not the commonest.
    pub rarity: f64,
}

/// One of the model's variables, and where its values come from.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub name: String,
    pub layer: String,
    pub part: Part,
    pub shape: Vec<usize>,
    /// `None` for a part that the source's layer does without, such as a batch norm's scale.
    pub variable: Option<usize>,
    pub layout: Layout,
    /// The source has one output, the logit of a sigmoid. Softmax over zero and that logit is the same function.
    pub single_logit: bool,
}

impl Plan {
    pub fn outputs(&self) -> usize {
        infer(&self.model).ok().and_then(|shapes| shapes.last().map(|last| count(&last.output))).unwrap_or_default()
    }

    /// Leaves out the layers that have no unit of their name and size.
    pub fn bind(&self, source: &Source) -> Result<Vec<Binding>> {
        let shapes = infer(&self.model)?;
        let layouts = layouts(&self.model, &shapes, self.convention, &BTreeMap::new());
        let head = self.model.layers.iter().rposition(|layer| layer.name().is_some());
        let mut bindings = Vec::new();
        for (index, (layer, shape)) in self.model.layers.iter().zip(&shapes).enumerate() {
            let is_its = |unit: &&Unit| Some(unit.name.as_str()) == layer.name() && Some(unit.kind) == Kind::of(layer);
            let Some(unit) = self.units.iter().find(is_its) else { continue };
            let size = unit.size(source, self.convention);
            let single_logit =
                Some(index) == head && unit.kind == Kind::Dense && (size.outputs, shape.output[0]) == (1, 2);
            let kernel = shape.window.map_or(1, |window| window.size);
            let outputs = if single_logit { 1 } else { shape.output[0] };
            let is_whole = |&(part, at): &(Part, usize)| {
                part == Part::NumBatchesTracked
                    || (part == Part::Weight && unit.kind != Kind::Norm)
                    || source.variables[at].values.len() == outputs
            };
            if size == (Size { inputs: shape.input[0], outputs, kernel: [kernel; 2] })
                && unit.parts.iter().all(is_whole)
            {
                bindings.extend(shape.variables.iter().map(|spec| Binding {
                    name: spec.name.clone(),
                    layer: unit.name.clone(),
                    part: spec.part,
                    shape: spec.shape.clone(),
                    variable: unit.part(spec.part),
                    layout: layouts[index],
                    single_logit,
                }));
            }
        }
        Ok(bindings)
    }

    /// Whether `bindings` fill every layer.
    pub fn is_filled_by(&self, bindings: &[Binding]) -> bool {
        self.model
            .layers
            .iter()
            .filter_map(Layer::name)
            .all(|name| bindings.iter().any(|binding| binding.layer == name))
    }
}

impl Binding {
    /// `values` of the source's variable, or of one of its slots, in our layout.
    pub fn convert(&self, values: &[f32]) -> Vec<f32> {
        let mut shape = self.shape.clone();
        let mut converted = Vec::with_capacity(count(&shape));
        if self.single_logit {
            shape[0] = 1;
            converted.resize(count(&shape), 0.0);
        }
        self.layout.positions(&shape).for_each(|position| converted.push(values[position]));
        converted
    }
}

/// The value of a part that changes nothing.
pub fn neutral(part: Part) -> f32 {
    f32::from(matches!(part, Part::Weight | Part::RunningVar))
}

pub fn state(source: &Source, bindings: &[Binding]) -> State {
    let variable = |binding: &Binding| {
        let shape = binding.shape.clone();
        match binding.variable.map(|at| &source.variables[at]) {
            Some(from) if binding.part == Part::NumBatchesTracked => {
                let steps = from.scalar.unwrap_or_default();
                Variable { steps: steps as u64, ..Variable::new(shape, vec![steps as f32]) }
            }
            Some(from) => Variable::new(shape, binding.convert(&from.values)),
            None => Variable::new(shape, vec![neutral(binding.part); count(&binding.shape)]),
        }
    };
    bindings.iter().map(|binding| (binding.name.clone(), variable(binding))).collect()
}
