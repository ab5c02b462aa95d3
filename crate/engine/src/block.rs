//! One or two variables and their optimizer slots on the device.

use weightroom_core::Result;
use weightroom_core::state::{State, Variable};
use weightroom_graph::VariableSpec;

use crate::device::{Device, Tensor};
use crate::network::Learning;
use crate::packing::Packing;
use crate::program::BlockPlan;

pub struct Block<B: Device> {
    pub values: Tensor<B>,
    /// One for each of the optimizer's slots, or none while they are all zeros.
    pub moments: Vec<Tensor<B>>,
    /// The updates that each variable has had.
    pub steps: [u64; 2],
    /// The batches that running statistics have seen.
    pub batches: u64,
    /// Whether training changes it, by gradients or as running statistics.
    pub learns: bool,
    pub packing: Packing,
    /// One or two.
    pub variables: Vec<VariableSpec>,
    counter: Option<VariableSpec>,
    slots: &'static [&'static str],
}

impl<B: Device> Block<B> {
    pub fn upload(
        plan: &BlockPlan,
        specs: &[VariableSpec],
        state: &State,
        learning: Learning,
        device: &B::Device,
    ) -> Self {
        let variables: Vec<VariableSpec> =
            [plan.first].into_iter().chain(plan.second).map(|at| specs[at].clone()).collect();
        let counter = plan.counter.map(|at| specs[at].clone());
        let found = [0, 1].map(|part| variables.get(part).map(|spec| &state[&spec.name]));
        let is_trained = variables[0].part.is_trained();
        let learns = (is_trained || counter.is_some()) && (learning.learns)(&variables[0].layer);
        let slots = if learns && is_trained { learning.slots } else { &[] };

        let upload = |pair| B::upload(plan.packing.pack(pair), device);
        let moment = |slot: &&str| upload(found.map(|variable| Some(variable?.moments.get(*slot)?.as_slice())));
        let has_moments = found.iter().flatten().any(|variable| !variable.moments.is_empty());
        Self {
            values: upload(found.map(|variable| Some(variable?.value.values.as_slice()))),
            moments: if has_moments { slots.iter().map(moment).collect() } else { Vec::new() },
            steps: found.map(|variable| variable.map_or(0, |variable| variable.steps)),
            batches: counter.as_ref().map_or(0, |spec| state[&spec.name].steps),
            learns,
            packing: plan.packing,
            variables,
            counter,
            slots,
        }
    }

    /// Only a block that is updated needs the memory for its slots. Many are frozen before that.
    pub fn start_moments(&mut self, device: &B::Device) {
        self.moments.resize_with(self.slots.len(), || B::upload(vec![0.0; self.packing.length()], device));
    }

    pub fn has_gradient(&self) -> bool {
        self.learns && self.counter.is_none()
    }

    pub fn tensors(&self) -> impl Iterator<Item = &Tensor<B>> {
        [&self.values].into_iter().chain(&self.moments)
    }

    /// Takes the unpacked contents of [`tensors`](Self::tensors) from `unpacked`.
    fn insert_into(&self, state: &mut State, unpacked: &mut impl Iterator<Item = [Vec<f32>; 2]>) {
        let mut next = || unpacked.next().expect("one for each tensor");
        for ((spec, values), steps) in self.variables.iter().zip(next()).zip(self.steps) {
            state.insert(spec.name.clone(), Variable { steps, ..Variable::new(spec.shape.clone(), values) });
        }
        for &slot in &self.slots[..self.moments.len()] {
            for (spec, values) in self.variables.iter().zip(next()) {
                state.entry(spec.name.clone()).or_default().moments.insert(slot.into(), values);
            }
        }
        if let Some(spec) = &self.counter {
            let counter = Variable { steps: self.batches, ..Variable::new(Vec::new(), vec![self.batches as f32]) };
            state.insert(spec.name.clone(), counter);
        }
    }
}

/// Tensors are read from the device in lots of about this many values. Each read stalls a GPU, and takes memory.
pub const VALUES_PER_READ: usize = 1 << 22;

pub async fn download<B: Device>(blocks: &[&Block<B>]) -> Result<State> {
    let tensors: Vec<(Packing, &Tensor<B>)> =
        blocks.iter().flat_map(|block| block.tensors().map(|tensor| (block.packing, tensor))).collect();
    let is_small = |(packing, _): &(Packing, _)| packing.length() < VALUES_PER_READ;
    let mut unpacked = Vec::new();
    for lot in tensors.chunk_by(|first, second| is_small(first) && is_small(second)) {
        let downloaded = B::download(lot.iter().map(|&(_, tensor)| tensor.clone()).collect()).await?;
        unpacked.extend(lot.iter().zip(downloaded).map(|((packing, _), packed)| packing.unpack(packed)));
    }
    let mut state = State::new();
    let mut unpacked = unpacked.into_iter();
    blocks.iter().for_each(|block| block.insert_into(&mut state, &mut unpacked));
    Ok(state)
}
