//! One answer to everything that shapes leave open, and the plan that it makes.

use weightroom_core::model::{Layer, Model, Pool};
use weightroom_core::shapes::{Part, infer};

use super::Space;
use super::geometry::{self, Stage};
use crate::names::Framework;
use crate::plan::{Kind, Plan, Probe, Unit};

/// Each with its rarity.
pub const ACTIVATIONS: [(Option<Layer>, f64); 5] = [
    (Some(Layer::Relu), 0.0),
    (Some(Layer::Tanh), 2.0),
    (Some(Layer::Sigmoid), 2.0),
    // It often lowers the loss of a ReLU model by a few percent.
    (Some(Layer::Gelu), 7.0),
    (None, 5.0),
];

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

/// Keras's batch norm, and that of tf.layers. The momentum is the share replaced.
const KERAS_NORM: (f64, f64) = (1e-3, 0.01);
/// The rarity of a block that differs from the one before.
const CHANGE: f64 = 5.0;
/// The rarity of an average over windows that overlap.
const BLUR: f64 = 10.0;
/// Added for GELU after a batch norm, where it makes up for running statistics that lag behind the weights.
const GELU_AFTER_NORM: f64 = 12.0;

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

#[derive(Clone, Debug, PartialEq)]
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
}

/// The rarity of the first, and of each change after it.
fn sequence_rarity(choices: &[usize], rarity: impl Fn(usize) -> f64) -> f64 {
    let changes = choices.windows(2).filter(|pair| pair[0] != pair[1]).count();
    choices.iter().map(|&choice| rarity(choice)).fold(0.0, f64::max) + CHANGE * changes as f64
}

impl Choice {
    pub fn plan(&self, space: &Space) -> Option<Plan> {
        let (skeleton, problem) = (&space.skeletons[self.skeleton], &space.problems[self.skeleton]);
        let (source, scaling) = (space.inventory.source, &space.scalings[self.scaling]);
        let (epsilon, momentum) = (space.inventory.framework != Framework::Pytorch).then_some(KERAS_NORM).unzip();
        let norm = |unit: &Unit| Layer::Batchnorm { name: unit.name.clone(), epsilon, momentum };
        let size = |unit: &Unit| unit.size(source, skeleton.convention);

        let mut layers = Vec::new();
        let (mut activations, mut orders, mut averages) = (Vec::new(), Vec::new(), Vec::new());
        let mut is_flat = space.shape.len() == 1;
        let mut units = skeleton.units.iter().peekable();
        let (mut block, mut blurs, mut flatters) = (0, false, false);
        while let Some(unit) = units.next() {
            let next_kernel = [unit].into_iter().chain(units.clone()).find(|unit| unit.kind != Kind::Norm);
            let is_image_norm = unit.kind == Kind::Norm && block == 0 && size(unit).inputs == space.shape[0];
            if !is_flat && !is_image_norm && next_kernel.is_none_or(|unit| unit.kind == Kind::Dense) {
                layers.push(Layer::Flatten);
                is_flat = true;
            }
            if unit.kind == Kind::Norm {
                layers.push(norm(unit));
                continue;
            }
            let (style, stage) = (self.styles[block], self.stages.get(block));
            block += 1;
            let is_last = block == self.styles.len();
            let (name, outputs) = (unit.name.clone(), size(unit).outputs);
            let bias = unit.part(Part::Bias).is_none().then_some(false);
            layers.push(match stage {
                Some(&Stage { stride, padding, .. }) => {
                    let (kernel, stride) = (size(unit).kernel[0], (stride > 1).then_some(stride));
                    Layer::Conv2d { name, filters: outputs, kernel, stride, bias, padding }
                }
                None => Layer::Dense { name, units: if is_last { outputs.max(2) } else { outputs }, bias },
            });

            let own_norm = units.next_if(|next| next.kind == Kind::Norm && size(next).inputs == outputs);
            let pool = stage.and_then(|stage| stage.pool);
            let side = problem.follow(&self.stages)?[0];
            let global = (block == self.stages.len() && problem.area == 1 && side > 1).then_some(side);
            let order = if is_last { 0 } else { style.plainest_order(own_norm.is_some(), pool.is_some()) };
            let is_activated = !is_last || (self.activates_last && global.is_some());
            let activation = ACTIVATIONS[style.activation].0.clone().filter(|_| is_activated);
            flatters |= own_norm.is_some() && activation == Some(Layer::Gelu);
            let pooling = |average, pool| if average { Layer::Avgpool2d(pool) } else { Layer::Maxpool2d(pool) };
            for step in ORDERS[order].0 {
                layers.extend(match step {
                    Step::Norm => own_norm.map(norm),
                    Step::Activate => activation.clone(),
                    Step::Pool => pool.map(|pool| pooling(style.average, pool)),
                });
            }
            layers.extend(global.map(|size| pooling(!self.global_max, Pool { size, stride: None, padding: None })));
            activations.extend(is_activated.then_some(style.activation));
            orders.extend((order > 0 || (own_norm.is_some() && !is_last)).then_some(style.order));
            // It would often beat a true stride, since blurring before taking every other value helps a model.
            blurs |= style.average && pool.is_some_and(|pool| pool.stride.is_some());
            averages.extend(pool.map(|_| usize::from(style.average)));
        }
        layers.extend((!is_flat).then_some(Layer::Flatten));

        let model = Model { layers, input: Some(space.shape.clone()), normalize: scaling.normalize.clone() };
        let shapes = infer(&model).ok()?;
        let flattens_channels =
            model.layers.iter().zip(&shapes).any(|(layer, shape)| {
                *layer == Layer::Flatten && shape.input[0] > 1 && shape.output[0] > shape.input[0]
            });
        let mut convention = skeleton.convention;
        convention.channels_last ^= self.other_flatten && flattens_channels;
        let rarity = skeleton.rarity
            + scaling.rarity
            + geometry::rarity(&self.stages)
            + sequence_rarity(&activations, |activation| ACTIVATIONS[activation].1)
            + sequence_rarity(&orders, |order| ORDERS[order].1)
            + sequence_rarity(&averages, |average| 1.5 * average as f64)
            + if blurs { BLUR } else { 0.0 }
            + if flatters { GELU_AFTER_NORM } else { 0.0 }
            + f64::from(u8::from(self.activates_last))
            + 3.0 * f64::from(u8::from(self.global_max) + u8::from(convention != skeleton.convention));
        let units = skeleton.units.clone();
        let plan = Plan { model, units, convention, scaling: scaling.title, probe: Probe::None, rarity };
        plan.is_filled_by(&plan.bind(source).ok()?).then_some(plan)
    }

    /// With either kind of pooling and of ending, since the wrong kind can hide the right shape.
    pub fn reshaped(&self, stages: &[Stage]) -> Vec<Self> {
        let kinds = if stages.len() == self.styles.len() { 4 } else { 2 };
        let reshaped = |kind: usize| Self {
            stages: stages.to_vec(),
            activates_last: kind >= 2,
            ..self.restyled(|style| style.average = kind % 2 == 1)
        };
        (0..kinds).map(reshaped).collect()
    }

    pub fn restyled(&self, change: impl Fn(&mut Style)) -> Self {
        let mut choice = self.clone();
        choice.styles.iter_mut().for_each(change);
        choice
    }
}
