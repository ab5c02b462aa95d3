//! One answer to everything that shapes leave open, and the plan that it makes.

use std::rc::Rc;

use weightroom_graph::layers::{Batchnorm, Conv, Dense, Elu, LeakyRelu, Pool};
use weightroom_graph::{Kind, Layer, Model, Part, expand};

use super::geometry::{self, Stage};
use super::search::Space;
use super::unit::{self, Unit, UnitKind};
use super::wording;
use crate::plan::Plan;

pub struct Activation {
    pub kind: Option<Kind>,
    pub title: &'static str,
    pub rarity: f64,
    /// What a Keras file of weights lists it as.
    pub listed_as: &'static str,
}

const fn activation(kind: Kind, title: &'static str, rarity: f64, listed_as: &'static str) -> Activation {
    Activation { kind: Some(kind), title, rarity, listed_as }
}

const fn leaky(slope: f64, title: &'static str, rarity: f64) -> Activation {
    activation(Kind::LeakyRelu(LeakyRelu { slope: Some(slope) }), title, rarity, "leaky_re_lu")
}

pub static ACTIVATIONS: [Activation; 11] = [
    activation(Kind::Relu, "ReLU", 0.0, "re_lu"),
    activation(Kind::Tanh, "tanh", 2.0, "tanh"),
    activation(Kind::Sigmoid, "sigmoid", 2.0, "sigmoid"),
    // It often lowers the loss of a ReLU model by a few percent.
    activation(Kind::Gelu, "GELU", 7.0, "gelu"),
    leaky(0.2, "leaky ReLU (0.2)", 5.0),
    leaky(0.1, "leaky ReLU (0.1)", 5.0),
    leaky(0.3, "leaky ReLU (0.3)", 5.0),
    activation(Kind::Elu(Elu { alpha: None }), "ELU", 5.0, "elu"),
    activation(Kind::Selu, "SELU", 6.0, "selu"),
    activation(Kind::Silu, "SiLU", 7.0, "silu"),
    Activation { kind: None, title: "none", rarity: 5.0, listed_as: "linear" },
];

/// What may follow the last layer of a model that gives numbers.
pub const SQUASHES: [Option<Kind>; 3] = [None, Some(Kind::Sigmoid), Some(Kind::Tanh)];

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Norm,
    Activate,
    Pool,
}

/// What follows a layer with a kernel, in order, with its rarity.
pub const ORDERS: [([Step; 3], f64); 5] = {
    use Step::{Activate, Norm, Pool};
    [
        ([Norm, Activate, Pool], 0.0),
        ([Activate, Norm, Pool], 1.0),
        ([Activate, Pool, Norm], 1.5),
        ([Norm, Pool, Activate], 3.0),
        ([Pool, Norm, Activate], 3.0),
    ]
};

/// Of Keras's batch norm, and that of tf.layers. The momentum is the share replaced.
const KERAS_EPSILON: f64 = 1e-3;
const KERAS_MOMENTUM: f64 = 0.01;
/// The rarity of a block that differs from the one before.
const CHANGE: f64 = 5.0;
const AVERAGE: f64 = 1.5;
/// The rarity of an average over windows that overlap.
const BLUR: f64 = 10.0;
/// Added for GELU or SiLU after a batch norm, where they make up for running statistics that lag behind the weights.
const SMOOTH_AFTER_NORM: f64 = 12.0;
const GLOBAL_MAX: f64 = 3.0;
const OTHER_FLATTEN: f64 = 3.0;
const LAST_ACTIVATION: f64 = 1.0;

/// Of a layer with a kernel and what follows it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    /// Positions in [`ACTIVATIONS`] and [`ORDERS`].
    pub activation: usize,
    pub order: usize,
    pub average: bool,
}

impl Style {
    /// The first of [`ORDERS`] that computes the same. An activation and a maximum can change places.
    fn plainest_order(self, has_norm: bool, has_pool: bool) -> usize {
        let pools_first = has_pool && self.average && self.order >= 3;
        match self.order {
            1 | 2 if has_norm && !has_pool => 1,
            order @ (1 | 2 | 4) if has_norm && has_pool => order,
            _ if pools_first => 3,
            _ => 0,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    /// Positions in the space's lists.
    pub skeleton: usize,
    pub scaling: usize,
    pub stages: Vec<Stage>,
    pub styles: Vec<Style>,
    pub global_max: bool,
    /// Of a model that ends with a convolution and a global pool.
    pub activates_last: bool,
    /// Flattens in the order that does not go with the kernels' layout.
    pub other_flatten: bool,
    /// A position in [`SQUASHES`].
    pub squash: usize,
}

/// The layers of a choice, and what was chosen in each block.
struct Chain<'a> {
    space: &'a Space<'a>,
    choice: &'a Choice,
    layers: Vec<Layer>,
    activations: Vec<usize>,
    orders: Vec<usize>,
    averages: Vec<usize>,
    blurs: bool,
    smooths_after_norm: bool,
}

impl Choice {
    /// `None` if the source's variables do not fill it.
    pub fn plan(&self, space: &Space) -> Option<Plan> {
        let skeleton = &space.skeletons[self.skeleton];
        let source = space.inventory.source;
        let chain = Chain::new(self, space)?;
        let rarity = skeleton.rarity + chain.rarity();
        let channels_last = (skeleton.convention.conv_out_last && space.shape.len() == 3).then_some(true);
        let model = Model { layers: chain.layers, input: Some(space.shape.clone()), channels_last, ..Model::default() };
        let graph = expand(&model).ok()?;

        let mut plan =
            Plan { convention: skeleton.convention, prefix: space.inventory.prefix.clone(), rarity, ..Plan::default() };
        let mixes_channels = model.layers.iter().zip(&graph.layers).any(|(layer, nodes)| {
            layer.kind == Kind::Flatten
                && matches!(nodes.input[..], [channels, _, _] if channels > 1 && nodes.output[0] > channels)
        });
        if self.other_flatten && mixes_channels {
            plan.convention = plan.convention.with_other_flatten();
            plan.rarity += OTHER_FLATTEN;
        }
        let mut fills = unit::fills(&model, &graph, &skeleton.units, plan.convention, source);
        fills.extend(skeleton.stem.fills.clone());
        let fits =
            graph.variables.iter().all(|spec| fills.get(&spec.name).is_none_or(|fill| fill.fits(source, &spec.shape)));
        plan.fills = Rc::new(fills);
        plan.model = model;
        space.scalings[self.scaling].apply(&mut plan);
        wording::add_assumptions(&mut plan, &skeleton.stem, mixes_channels);
        (fits && plan.fills_all_of(&graph)).then_some(plan)
    }

    /// With either kind of pooling and of ending, since the wrong kind can hide the right shape.
    pub fn reshaped(&self, stages: &[Stage]) -> Vec<Self> {
        let endings = if stages.len() == self.styles.len() { &[false, true][..] } else { &[false] };
        let mut choices = Vec::new();
        for &activates_last in endings {
            for average in [false, true] {
                choices.push(Self {
                    stages: stages.to_vec(),
                    activates_last,
                    ..self.restyled(|style| style.average = average)
                });
            }
        }
        choices
    }

    pub fn restyled(&self, change: impl Fn(&mut Style)) -> Self {
        let mut choice = self.clone();
        choice.styles.iter_mut().for_each(change);
        choice
    }
}

impl<'a> Chain<'a> {
    fn new(choice: &'a Choice, space: &'a Space<'a>) -> Option<Self> {
        let skeleton = &space.skeletons[choice.skeleton];
        let mut chain = Self {
            space,
            choice,
            layers: skeleton.stem.layers.clone(),
            activations: Vec::new(),
            orders: Vec::new(),
            averages: Vec::new(),
            blurs: false,
            smooths_after_norm: false,
        };
        let final_side = space.problems[choice.skeleton].follow(&choice.stages)?[0];
        let mut is_flat = space.shape.len() == 1 || !chain.layers.is_empty();
        let mut units = skeleton.units.iter().peekable();
        let mut block = 0;
        while let Some(unit) = units.next() {
            let next_kernel = [unit].into_iter().chain(units.clone()).find(|unit| unit.kind != UnitKind::Norm);
            let is_image_norm = unit.kind == UnitKind::Norm && block == 0 && chain.size(unit).inputs == space.shape[0];
            if !is_flat && !is_image_norm && next_kernel.is_none_or(|unit| unit.kind == UnitKind::Dense) {
                chain.layers.push(Kind::Flatten.into());
                is_flat = true;
            }
            if unit.kind == UnitKind::Norm {
                chain.layers.push(chain.norm(unit));
                continue;
            }
            let outputs = chain.size(unit).outputs;
            let norm = units.next_if(|next| next.kind == UnitKind::Norm && chain.size(next).inputs == outputs);
            chain.add_block(block, unit, norm, final_side);
            block += 1;
        }
        if !is_flat {
            chain.layers.push(Kind::Flatten.into());
        }
        chain.layers.extend(SQUASHES[choice.squash].clone().map(Layer::from));
        Some(chain)
    }

    fn size(&self, unit: &Unit) -> unit::Size {
        unit.size(self.space.inventory.source, self.space.skeletons[self.choice.skeleton].convention)
    }

    fn norm(&self, unit: &Unit) -> Layer {
        let lacks = |part: Part| unit.part(part).is_none().then_some(false);
        let mut options = Batchnorm { scale: lacks(Part::Weight), bias: lacks(Part::Bias), ..Batchnorm::default() };
        if !self.space.inventory.framework.is_like_pytorch() {
            options = Batchnorm {
                epsilon: Some(KERAS_EPSILON),
                momentum: Some(KERAS_MOMENTUM),
                biased: Some(true),
                ..options
            };
        }
        Layer::named(&unit.name, Kind::Batchnorm(options))
    }

    fn kernel(&self, unit: &Unit, stage: Option<&Stage>) -> Layer {
        let size = self.size(unit);
        let bias = unit.part(Part::Bias).is_none().then_some(false);
        let kind = match stage {
            Some(&Stage { stride, padding, .. }) => {
                let stride = (stride > 1).then_some(stride.into());
                Kind::Conv2d(Conv {
                    filters: size.outputs,
                    kernel: size.kernel.into(),
                    stride,
                    bias,
                    padding,
                    ..Conv::default()
                })
            }
            None => Kind::Dense(Dense { units: size.outputs, bias, last_axis: None }),
        };
        Layer::named(&unit.name, kind)
    }

    /// `final_side` is that of the image after the last convolution.
    fn add_block(&mut self, block: usize, unit: &Unit, norm: Option<&Unit>, final_side: usize) {
        let choice = self.choice;
        let style = choice.styles[block];
        let stage = choice.stages.get(block);
        let pool = stage.and_then(|stage| stage.pool);
        let is_last = block + 1 == choice.styles.len();
        let pools_globally =
            block + 1 == choice.stages.len() && self.space.problems[choice.skeleton].area == 1 && final_side > 1;
        let is_activated = !is_last || (choice.activates_last && pools_globally);
        let activation = ACTIVATIONS[style.activation].kind.clone().filter(|_| is_activated);
        let order = if is_last { 0 } else { style.plainest_order(norm.is_some(), pool.is_some()) };

        self.layers.push(self.kernel(unit, stage));
        for step in ORDERS[order].0 {
            let layer = match step {
                Step::Norm => norm.map(|norm| self.norm(norm)),
                Step::Activate => activation.clone().map(Layer::from),
                Step::Pool => pool.map(|pool| pooling(pool, style.average)),
            };
            self.layers.extend(layer);
        }
        if pools_globally {
            self.layers
                .push(pooling(geometry::Pool { size: final_side, stride: None, padding: None }, !choice.global_max));
        }

        if is_activated {
            self.activations.push(style.activation);
        }
        if order > 0 || (norm.is_some() && !is_last) {
            self.orders.push(style.order);
        }
        if let Some(pool) = pool {
            self.averages.push(usize::from(style.average));
            // It would often beat a true stride, since blurring before taking every other value helps a model.
            self.blurs |= style.average && pool.stride.is_some();
        }
        self.smooths_after_norm |= norm.is_some() && matches!(activation, Some(Kind::Gelu | Kind::Silu));
    }

    fn rarity(&self) -> f64 {
        let choice = self.choice;
        let oddities = [
            (self.blurs, BLUR),
            (self.smooths_after_norm, SMOOTH_AFTER_NORM),
            (choice.activates_last, LAST_ACTIVATION),
            (choice.squash > 0, LAST_ACTIVATION),
            (choice.global_max, GLOBAL_MAX),
        ];
        geometry::rarity(&choice.stages)
            + sequence_rarity(&self.activations, |activation| self.space.activation_rarities[activation])
            + sequence_rarity(&self.orders, |order| ORDERS[order].1)
            + sequence_rarity(&self.averages, |average| AVERAGE * average as f64)
            + oddities.into_iter().filter(|(holds, _)| *holds).map(|(_, rarity)| rarity).sum::<f64>()
    }
}

fn pooling(pool: geometry::Pool, is_average: bool) -> Layer {
    let options =
        Pool { size: pool.size.into(), stride: pool.stride.map(Into::into), padding: pool.padding, ..Pool::default() };
    if is_average { Kind::Avgpool2d(options).into() } else { Kind::Maxpool2d(options).into() }
}

/// The rarity of the rarest, and of each change from one to the next.
fn sequence_rarity(choices: &[usize], rarity: impl Fn(usize) -> f64) -> f64 {
    let changes = choices.windows(2).filter(|pair| pair[0] != pair[1]).count();
    choices.iter().map(|&choice| rarity(choice)).fold(0.0, f64::max) + CHANGE * changes as f64
}
