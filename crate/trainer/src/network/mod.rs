//! A model on a device: its forward pass and one training step.

mod layout;
mod parameters;
pub mod plan;

use std::collections::BTreeMap;

use burn::backend::tensor::FloatTensor;
use weightroom_core::Result;
use weightroom_core::dataset::Inputs;
use weightroom_core::model::Model;
use weightroom_core::random::Random;
use weightroom_core::settings::Optimizer;
use weightroom_core::shapes::{self, count};
use weightroom_core::state::State;
use weightroom_engine::autodiff::{self, Stateless, Tracked};
use weightroom_engine::ops::{Dropout, Gather, Pick};
use weightroom_engine::{BatchNormTrace, Kernels};

use layout::Layout;
use parameters::Parameters;
use plan::Stage;

/// Losses stay on the device for up to this many steps, since each read stalls a GPU.
pub const LOSS_SLOTS: usize = 256;
/// Inference uses batches whose largest activation has about this many values.
const INFERENCE_VALUES: usize = 1 << 20;
const BATCHES_PER_READ: usize = 16;

/// Examples that a device can gather batches from.
pub type Source<'a, B> = (&'a Inputs, &'a <B as Kernels>::Stored);

pub struct Step<'a> {
    pub picks: &'a [Pick],
    pub labels: &'a [u32],
    pub optimizer: &'a Optimizer,
    pub rate: f64,
    /// Decides what dropout drops.
    pub key: u64,
    /// Where [`Network::losses`] will have this step's loss.
    pub slot: usize,
}

pub struct Network<B: Kernels> {
    stages: Vec<Stage>,
    layers: BTreeMap<String, Parameters<B>>,
    gather: Gather,
    affine: FloatTensor<B>,
    losses: FloatTensor<B>,
    inference_batch: usize,
    device: B::Device,
}

impl<B: Kernels> Network<B> {
    /// `state` must have each of the model's variables, in its shape. Slots that it lacks start at zero.
    pub fn new(model: &Model, state: &State, slots: &'static [&'static str], device: &B::Device) -> Result<Self> {
        let shapes = shapes::infer(model)?;
        let stages = plan::stages(model, &shapes);
        let layouts = stages.iter().filter_map(|stage| match stage {
            Stage::Linear { layer, layout, .. } => Some((layer, *layout)),
            Stage::BatchNorm { layer, op } => Some((layer, Layout::two_vectors(op.channels))),
            _ => None,
        });
        let layers = layouts
            .zip(shapes.iter().filter(|shape| !shape.variables.is_empty()))
            .map(|((name, layout), shape)| {
                (name.clone(), Parameters::upload(&shape.variables, layout, state, slots, device))
            })
            .collect();
        let (gather, affine) = plan::input(model, &shapes[0].input);
        let widest = shapes.iter().map(|shape| count(&shape.output)).fold(gather.values(), usize::max);
        Ok(Self {
            stages,
            layers,
            gather,
            affine: B::upload(affine, device),
            losses: B::upload(vec![0.0; LOSS_SLOTS], device),
            inference_batch: (INFERENCE_VALUES / widest).clamp(1, 256),
            device: device.clone(),
        })
    }

    pub fn device(&self) -> &B::Device {
        &self.device
    }

    pub async fn state(&self) -> Result<State> {
        let tensors = self.layers.values().flat_map(Parameters::tensors).cloned().collect();
        let mut downloaded = B::download(tensors).await?.into_iter();
        let mut state = State::new();
        self.layers.values().for_each(|layer| layer.unpack(&mut downloaded, &mut state));
        Ok(state)
    }

    pub async fn losses(&self) -> Result<Vec<f32>> {
        Ok(B::download(vec![self.losses.clone()]).await?.concat())
    }

    /// The outputs for the first `examples` of `source`, without dropout and with running statistics.
    pub async fn infer(&self, source: Source<'_, B>, examples: usize) -> Result<Vec<f32>> {
        let picks: Vec<Pick> = (0..examples as u32).map(|example| Pick { example, shift: [0, 0] }).collect();
        let mut outputs = Vec::new();
        for part in picks.chunks(self.inference_batch * BATCHES_PER_READ) {
            let batches = part.chunks(self.inference_batch).map(|picks| {
                let input = B::gather(&self.gather, source, &self.affine, picks);
                self.stages.iter().fold(input, |input, stage| self.apply(stage, input, None))
            });
            outputs.extend(B::download(batches.collect()).await?.concat());
        }
        Ok(outputs)
    }

    /// As [`infer`](Self::infer), for whole examples that are not on the device yet.
    pub async fn predict(&self, values: Vec<f32>) -> Result<Vec<f32>> {
        let examples = values.len() / self.gather.values();
        if examples == 0 {
            return Ok(Vec::new());
        }
        let inputs = Inputs::Floats(values);
        self.infer((&inputs, &B::store(&inputs, &self.device)?), examples).await
    }

    /// One stage, outside burn's graph. Dropout applies only with a `key`.
    fn apply(&self, stage: &Stage, input: FloatTensor<B>, key: Option<u64>) -> FloatTensor<B> {
        match stage {
            Stage::Linear { layer, op, .. } => B::linear_forward(op, input, self.layers[layer].values.clone()).output,
            Stage::BatchNorm { layer, op } => {
                let Parameters { values, running, .. } = &self.layers[layer];
                let (statistics, _) = running.clone().expect("batch normalisation has statistics");
                B::normalize(op, &BatchNormTrace { input, parameters: values.clone(), statistics, from_batch: false })
            }
            _ => match stateless(stage, key) {
                Some(op) => op.forward::<B>(input),
                None => input,
            },
        }
    }

    /// Trains the layers for which `learns` holds on one batch. At least one must.
    pub fn step(&mut self, source: Source<'_, B>, step: &Step, learns: impl Fn(&str) -> bool) {
        let learning = |stage: &Stage| matches!(stage, Stage::Linear { layer, .. } | Stage::BatchNorm { layer, .. } if learns(layer));
        // What comes before the first layer that learns needs no backward pass, so it stays out of the graph.
        let (frozen, rest) = self.stages.split_at(self.stages.iter().position(learning).expect("a layer that learns"));
        let input = B::gather(&self.gather, source, &self.affine, step.picks);
        let mut value =
            Tracked::<B>::new(frozen.iter().fold(input, |input, stage| self.apply(stage, input, Some(step.key))));

        let mut leaves = Vec::new();
        for stage in rest {
            let (Stage::Linear { layer, .. } | Stage::BatchNorm { layer, .. }) = stage else {
                value = autodiff::stateless::<B>(stateless(stage, Some(step.key)).expect("a stateless stage"), &value);
                continue;
            };
            let parameters = self.layers.get_mut(layer).expect("every named layer has parameters");
            let mut leaf = Tracked::<B>::new(parameters.values.clone());
            if learns(layer) {
                leaf = leaf.require_grad();
            }
            value = match (stage, &mut parameters.running) {
                (Stage::BatchNorm { op, .. }, Some((running, batches))) => {
                    *batches += u64::from(learns(layer));
                    autodiff::batch_norm::<B>(*op, &value, &leaf, running, learns(layer))
                }
                (Stage::Linear { op, .. }, _) => autodiff::linear::<B>(*op, &value, &leaf),
                _ => unreachable!("batch normalisation has statistics"),
            };
            leaves.push((layer, leaf));
        }

        let mut graph = autodiff::backpropagate::<B>(&value, step.labels, &mut self.losses, step.slot);
        for (layer, leaf) in leaves {
            let gradient = leaf.grad_remove(&mut graph);
            // While the leaf shares the parameters' buffer, an update would copy it.
            drop(leaf);
            if let Some((gradient, parameters)) = gradient.zip(self.layers.get_mut(layer)) {
                parameters.update(gradient, step.optimizer, step.rate);
            }
        }
    }
}

/// `None` for a stage with parameters, and for dropout without a `key`.
fn stateless(stage: &Stage, key: Option<u64>) -> Option<Stateless> {
    Some(match *stage {
        Stage::Pool(op) => Stateless::Pool(op),
        Stage::Activate(op) => Stateless::Activate(op),
        Stage::Transpose { rows } => Stateless::Transpose { rows },
        Stage::Dropout { rate, position } => {
            Stateless::Dropout(Dropout { rate, key: Random::new(key?, "layer", position as u64).next_u32() })
        }
        Stage::Linear { .. } | Stage::BatchNorm { .. } => return None,
    })
}
