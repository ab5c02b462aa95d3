//! One layer's variables and optimizer slots on the device.

use burn::backend::tensor::FloatTensor;
use weightroom_core::settings::{Optimizer, OptimizerName};
use weightroom_core::shapes::{Part, VariableSpec};
use weightroom_core::state::{State, Variable};
use weightroom_engine::Kernels;
use weightroom_engine::ops::Update;

use super::layout::Layout;

const TRAINED: [Part; 2] = [Part::Weight, Part::Bias];
const RUNNING: [Part; 2] = [Part::RunningMean, Part::RunningVar];

pub struct Parameters<B: Kernels> {
    pub values: FloatTensor<B>,
    /// Batch normalisation's running statistics, and the number of batches that they have seen.
    pub running: Option<(FloatTensor<B>, u64)>,
    moments: Vec<FloatTensor<B>>,
    slots: &'static [&'static str],
    /// Adam's count for the weight and for the bias.
    steps: [u64; 2],
    layout: Layout,
    specs: Vec<VariableSpec>,
}

impl<B: Kernels> Parameters<B> {
    pub fn upload(
        specs: &[VariableSpec],
        layout: Layout,
        state: &State,
        slots: &'static [&'static str],
        device: &B::Device,
    ) -> Self {
        let find = |part| specs.iter().find(|spec| spec.part == part).and_then(|spec| state.get(&spec.name));
        let values = |parts: [Part; 2]| parts.map(|part| Some(find(part)?.value.values.as_slice()));
        let moment = |slot: &str| TRAINED.map(|part| Some(find(part)?.moments.get(slot)?.as_slice()));
        let steps = |part| find(part).map_or(0, |variable| variable.steps);
        let upload = |pair| B::upload(layout.pack(pair), device);
        Self {
            values: upload(values(TRAINED)),
            running: find(Part::RunningMean).map(|_| (upload(values(RUNNING)), steps(Part::NumBatchesTracked))),
            moments: slots.iter().map(|slot| upload(moment(slot))).collect(),
            slots,
            steps: TRAINED.map(steps),
            layout,
            specs: specs.to_vec(),
        }
    }

    pub fn tensors(&self) -> impl Iterator<Item = &FloatTensor<B>> {
        [&self.values].into_iter().chain(&self.moments).chain(self.running.as_ref().map(|(tensor, _)| tensor))
    }

    /// Takes the contents of [`tensors`](Self::tensors) from `downloaded`.
    pub fn unpack(&self, downloaded: &mut impl Iterator<Item = Vec<f32>>, state: &mut State) {
        let mut pairs: Vec<_> = downloaded.take(self.tensors().count()).map(|all| self.layout.unpack(&all)).collect();
        let mut take = |tensor: usize, half: usize| std::mem::take(&mut pairs[tensor][half]);
        for spec in &self.specs {
            let mut variable = Variable::new(spec.shape.clone(), Vec::new());
            let half = usize::from(matches!(spec.part, Part::Bias | Part::RunningVar));
            match spec.part {
                Part::Weight | Part::Bias => {
                    variable.value.values = take(0, half);
                    variable.moments =
                        self.slots.iter().zip(1..).map(|(&slot, i)| (slot.into(), take(i, half))).collect();
                    variable.steps = self.steps[half];
                }
                Part::RunningMean | Part::RunningVar => variable.value.values = take(1 + self.slots.len(), half),
                Part::NumBatchesTracked => {
                    variable.steps = self.running.as_ref().map_or(0, |&(_, batches)| batches);
                    variable.value.values = vec![variable.steps as f32];
                }
            }
            state.insert(spec.name.clone(), variable);
        }
    }

    pub fn update(&mut self, gradient: FloatTensor<B>, optimizer: &Optimizer, rate: f64) {
        let decay = optimizer.weight_decay();
        let decoupled = optimizer.name == OptimizerName::Adamw;
        let mut op = Update {
            split: self.layout.split(),
            rates: [rate as f32; 2],
            corrections: [1.0; 2],
            first: optimizer.momentum() as f32,
            second: 0.0,
            // A zero would turn the spare columns into 0 / 0.
            epsilon: optimizer.epsilon().max(1e-30) as f32,
            decay: if decoupled { 0.0 } else { decay as f32 },
            shrink: if decoupled { (1.0 - rate * decay) as f32 } else { 1.0 },
        };
        if optimizer.name != OptimizerName::Sgd {
            let [first, second] = optimizer.betas();
            self.steps = self.steps.map(|steps| steps + 1);
            op.rates = self.steps.map(|steps| (rate / (1.0 - first.powf(steps as f64))) as f32);
            op.corrections = self.steps.map(|steps| (1.0 / (1.0 - second.powf(steps as f64)).sqrt()) as f32);
            [op.first, op.second] = [(1.0 - first) as f32, (1.0 - second) as f32];
        }
        B::update(&op, &mut self.values, gradient, &mut self.moments);
    }
}
