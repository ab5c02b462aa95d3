//! A model on a device. A training step is three calls: [`forward`](Network::forward),
//! [`gradients`](Network::gradients) and [`apply`](Network::apply).

use std::collections::BTreeMap;

use weightroom_core::dataset::{Inputs, Targets};
use weightroom_core::optimizer::Clipping;
use weightroom_core::settings::Settings;
use weightroom_core::state::State;
use weightroom_core::{Error, Result};
use weightroom_graph::objective::{Objective, output_scaling};
use weightroom_graph::{Graph, Model, expand};

use crate::block::{self, Block, VALUES_PER_READ};
use crate::device::{Device, Tensor};
use crate::gather::{Gather, Pick};
use crate::loss::{LOSS_SLOTS, LossKernel, PARTS};
use crate::lower::lower;
use crate::norms;
use crate::operators::strided::Transpose;
use crate::operators::{Operator, Pass, reduce};
use crate::program::{BlockId, INPUT, Origin, Program, Route, Step, Value, ValueId};
use crate::tape::{self, Tracked};
use crate::update::{Rates, Update};

/// Inference uses batches whose largest activation has about this many values.
const INFERENCE_VALUES: usize = 1 << 20;
/// Fewer examples than this waste the time that a convolution takes to lay its weights out.
const SMALLEST_INFERENCE_BATCH: usize = 4;
const BATCHES_PER_READ: usize = 16;

/// What changes in training.
#[derive(Clone, Copy)]
pub struct Learning<'a> {
    /// Whether the layer of that name does.
    pub learns: &'a dyn Fn(&str) -> bool,
    /// The optimizer's slots. One that a variable lacks starts as zeros.
    pub slots: &'static [&'static str],
}

impl Learning<'static> {
    pub const NOTHING: Self = Self { learns: &|_| false, slots: &[] };
}

pub enum Batch<'a, B: Device> {
    Examples {
        inputs: &'a Inputs,
        stored: &'a B::Stored,
        picks: &'a [Pick],
    },
    /// Some examples at [`Stage::Features`].
    Features(Vec<f32>),
}

/// How far through a model examples are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Through the layers that never change. [`Network::feature_length`] must not be `None`.
    Features,
    Outputs,
}

/// A training batch's outputs, on the tape.
pub struct Prediction<B: Device> {
    output: Tracked<B>,
    leaves: Vec<(BlockId, Tracked<B>)>,
    pass: Pass,
}

pub struct Gradients<B: Device>(Vec<(BlockId, Tensor<B>)>);

pub struct Network<B: Device> {
    program: Program<B>,
    blocks: Vec<Block<B>>,
    constants: BTreeMap<ValueId, Tensor<B>>,
    /// For each value, whether it has a gradient.
    tracked: Vec<bool>,
    whole: Route,
    /// From the input to the features that never change, and from there to the output.
    halves: Option<[Route; 2]>,
    gather: Gather,
    losses: Tensor<B>,
    /// What one of each output is in its target's own units.
    units: Tensor<B>,
    /// Stand-ins for what a kernel is bound to but does not use.
    spares: [Tensor<B>; 3],
    device: B::Device,
}

fn units(model: &Model, graph: &Graph) -> Vec<f32> {
    let scaling = output_scaling(model, graph);
    if scaling.is_empty() { vec![1.0] } else { scaling.iter().map(|&(_, std)| std as f32).collect() }
}

impl<B: Device> Network<B> {
    /// `state` must have each of the model's variables, in its shape.
    pub fn new(model: &Model, state: &State, learning: Learning, device: &B::Device) -> Result<Self> {
        let graph = expand(model)?;
        let program = lower::<B>(&graph)?;
        let limit = B::largest_tensor(device);
        if let Some(plan) = program.blocks.iter().find(|plan| plan.packing.length() > limit) {
            let name = &graph.variables[plan.first].name;
            let message = format!("{name} is larger than this GPU's limit of {} MB. Train on the CPU.", limit >> 18);
            return Err(Error::new("webgpu-unavailable", message));
        }
        let blocks: Vec<Block<B>> =
            program.blocks.iter().map(|plan| Block::upload(plan, &graph.variables, state, learning, device)).collect();
        let constants = program.values.iter().enumerate().filter_map(|(id, value)| match &value.origin {
            Origin::Constant(values) => Some((id, B::upload(values.clone(), device))),
            _ => None,
        });
        let features = program.features(|block| blocks[block].learns);
        let network = Self {
            constants: constants.collect(),
            tracked: program
                .downstream(|value| matches!(value.origin, Origin::Block(block) if blocks[block].has_gradient())),
            whole: program.route(INPUT, program.output),
            halves: features.map(|features| [program.route(INPUT, features), program.route(features, program.output)]),
            gather: Gather::new(graph.input_shape(), model.normalize.as_ref()),
            losses: B::upload(vec![0.0; LOSS_SLOTS * PARTS], device),
            units: B::upload(units(model, &graph), device),
            spares: std::array::from_fn(|_| B::upload(vec![0.0], device)),
            device: device.clone(),
            blocks,
            program,
        };
        if network.largest_batch() == 0 {
            let message = format!(
                "One example needs a tensor larger than this GPU's limit of {} MB. Use smaller inputs, or the CPU.",
                limit >> 18
            );
            return Err(Error::new("webgpu-unavailable", message));
        }
        Ok(network)
    }

    pub fn device(&self) -> &B::Device {
        &self.device
    }

    /// Whether the output depends on any variable that learns.
    pub fn can_learn(&self) -> bool {
        self.tracked[self.program.output]
    }

    /// The most values that any operator gives for one example.
    pub fn widest(&self) -> usize {
        self.program.values.iter().filter(|value| value.per_example).map(|value| value.length).max().unwrap_or(1)
    }

    /// The most examples whose tensors are all within the device's limit.
    pub fn largest_batch(&self) -> usize {
        let room = |value: &Value<B>| match &value.origin {
            Origin::Computed(step) => step.operator.room(value.length),
            _ => value.length,
        };
        let values = self.program.values.iter().filter(|value| value.per_example);
        B::largest_tensor(&self.device) / values.map(room).max().unwrap_or(1)
    }

    /// About how many multiply-adds it takes to bring one example to `stage`.
    pub fn work(&self, stage: Stage) -> u64 {
        let work = |&id: &ValueId| match &self.program.values[id] {
            Value { origin: Origin::Computed(step), length, per_example: true } => {
                *length as u64 * step.operator.work() as u64
            }
            _ => 0,
        };
        self.route_to(stage).values.iter().map(work).sum()
    }

    /// The values for one example that a training step keeps for its backward pass, at most.
    pub fn kept_for_backward(&self) -> usize {
        let values = self.program.values.iter().zip(&self.tracked);
        values
            .filter(|(value, tracked)| value.per_example && **tracked)
            .map(|(value, _)| value.length)
            .fold(0, usize::saturating_add)
    }

    /// The length of an example's features, if the model begins with layers that never change.
    pub fn feature_length(&self) -> Option<usize> {
        self.halves.as_ref().map(|[first, _]| self.program.values[first.end].length)
    }

    /// How many examples [`outputs`](Self::outputs) should be given at a time.
    pub fn examples_per_read(&self) -> usize {
        self.inference_batch() * BATCHES_PER_READ
    }

    fn inference_batch(&self) -> usize {
        (INFERENCE_VALUES / self.widest()).clamp(SMALLEST_INFERENCE_BATCH, 256).min(self.largest_batch())
    }

    /// Hands `visit` the variables that learn, with their slots, a few at a time.
    pub async fn read_learning(&self, mut visit: impl FnMut(State)) -> Result<()> {
        let mut lot = Vec::new();
        let mut values = 0;
        for block in self.blocks.iter().filter(|block| block.learns) {
            lot.push(block);
            values += block.packing.length();
            if values >= VALUES_PER_READ {
                visit(block::download(&std::mem::take(&mut lot)).await?);
                values = 0;
            }
        }
        visit(block::download(&lot).await?);
        Ok(())
    }

    /// The loss in each of the first `slots`, as they are when the result is first polled.
    pub fn losses(&self, slots: usize) -> impl Future<Output = Result<Vec<f32>>> + use<B> {
        let reading = B::download(vec![self.losses.clone()]);
        async move { Ok(reading.await?[0].chunks_exact(PARTS).take(slots).map(|parts| parts.iter().sum()).collect()) }
    }

    /// Without dropout, and with running statistics.
    pub async fn outputs(&self, batch: Batch<'_, B>) -> Result<Vec<f32>> {
        self.infer(self.route_from(&batch), batch).await
    }

    /// As [`outputs`](Self::outputs), or only as far as the features.
    pub async fn reach(&self, stage: Stage, inputs: &Inputs, stored: &B::Stored, picks: &[Pick]) -> Result<Vec<f32>> {
        let mut results = Vec::new();
        for picks in picks.chunks(self.examples_per_read()) {
            results.extend(self.infer(self.route_to(stage), Batch::Examples { inputs, stored, picks }).await?);
        }
        Ok(results)
    }

    fn route_to(&self, stage: Stage) -> &Route {
        match stage {
            Stage::Features => &self.halves.as_ref().expect("the model has features")[0],
            Stage::Outputs => &self.whole,
        }
    }

    /// As [`outputs`](Self::outputs), for whole examples that are not on the device yet.
    pub async fn predict(&self, values: Vec<f32>) -> Result<Vec<f32>> {
        let picks = Pick::all(0..values.len() / self.gather.values());
        let inputs = Inputs::Floats(values);
        self.reach(Stage::Outputs, &inputs, &B::store(&inputs, &self.device), &picks).await
    }

    async fn infer(&self, route: &Route, batch: Batch<'_, B>) -> Result<Vec<f32>> {
        let length = self.program.values[route.start].length;
        let size = self.inference_batch();
        let parts: Vec<Batch<B>> = match batch {
            Batch::Examples { inputs, stored, picks } => {
                picks.chunks(size).map(|picks| Batch::Examples { inputs, stored, picks }).collect()
            }
            Batch::Features(values) => {
                values.chunks(size * length).map(|part| Batch::Features(part.to_vec())).collect()
            }
        };
        let results = parts.into_iter().map(|part| {
            let (input, examples) = self.load(part);
            let pass = Pass { examples, key: None, batches_seen: None };
            self.walk(route, input, |id, inputs| match &self.program.values[id].origin {
                Origin::Computed(step) => step.operator.forward(&inputs, &pass).output,
                _ => self.stored(id),
            })
        });
        Ok(B::download(results.collect()).await?.concat())
    }

    fn route_from(&self, batch: &Batch<B>) -> &Route {
        match (batch, &self.halves) {
            (Batch::Features(_), Some([_, second])) => second,
            _ => &self.whole,
        }
    }

    /// The batch on the device, and how many examples it has.
    fn load(&self, batch: Batch<B>) -> (Tensor<B>, usize) {
        match batch {
            Batch::Examples { inputs, stored, picks } => {
                (B::gather(&self.gather, (inputs, stored), picks, &self.device), picks.len())
            }
            Batch::Features(values) => {
                let examples = values.len() / self.feature_length().expect("the model has features");
                (B::upload(values, &self.device), examples)
            }
        }
    }

    fn stored(&self, id: ValueId) -> Tensor<B> {
        match self.program.values[id].origin {
            Origin::Block(block) => self.blocks[block].values.clone(),
            _ => self.constants[&id].clone(),
        }
    }

    /// Computes each value of `route` from its inputs, and lets go of each once its last reader has had it.
    fn walk<T: Clone>(&self, route: &Route, start: T, mut compute: impl FnMut(ValueId, Vec<T>) -> T) -> T {
        let mut values: Vec<Option<T>> = vec![None; self.program.values.len()];
        values[route.start] = Some(start);
        for &id in &route.values {
            let inputs = self.program.values[id].inputs();
            let operands = inputs.iter().map(|&input| values[input].clone().expect("computed before")).collect();
            for &input in inputs.iter().filter(|&&input| route.last_reader[input] == id) {
                values[input] = None;
            }
            values[id] = Some(compute(id, operands));
        }
        values[route.end].take().expect("the end of the route")
    }

    /// Runs a training batch, which moves the running statistics. `key` decides what dropout drops.
    pub fn forward(&mut self, batch: Batch<B>, key: u64) -> Prediction<B> {
        let route = self.route_from(&batch);
        let (input, examples) = self.load(batch);
        let pass = Pass { examples, key: Some(key), batches_seen: None };
        let mut leaves = Vec::new();
        // By block: the running statistics and their count. A layer that is called twice moves them twice.
        let mut moved: BTreeMap<BlockId, (Tensor<B>, u64)> = BTreeMap::new();
        let output = self.walk(route, Tracked::<B>::new(input), |id, inputs| match &self.program.values[id].origin {
            Origin::Computed(step) => self.run_step(step, self.tracked[id], &inputs, pass, &mut moved),
            &Origin::Block(block) if self.tracked[id] => {
                let leaf = Tracked::<B>::new(self.stored(id)).require_grad();
                leaves.push((block, leaf.clone()));
                leaf
            }
            _ => Tracked::<B>::new(self.stored(id)),
        });
        for (block, (statistics, batches)) in moved {
            self.blocks[block].values = statistics;
            self.blocks[block].batches = batches;
        }
        Prediction { output, leaves, pass }
    }

    fn run_step(
        &self,
        step: &Step<B>,
        is_tracked: bool,
        inputs: &[Tracked<B>],
        mut pass: Pass,
        moved: &mut BTreeMap<BlockId, (Tensor<B>, u64)>,
    ) -> Tracked<B> {
        let mut tensors: Vec<Tensor<B>> = inputs.iter().map(|input| input.primitive().clone()).collect();
        let learning_statistics = step.statistics.filter(|&block| self.blocks[block].learns);
        if let Some(block) = learning_statistics {
            let (statistics, batches) =
                moved.remove(&block).unwrap_or((tensors[2].clone(), self.blocks[block].batches));
            tensors[2] = statistics;
            pass.batches_seen = Some(batches);
        }
        let forward = step.operator.forward(&tensors, &pass);
        if let (Some(block), Some(statistics), Some(batches)) =
            (learning_statistics, forward.statistics, pass.batches_seen)
        {
            moved.insert(block, (statistics, batches + 1));
        }
        if !is_tracked {
            return Tracked::<B>::new(forward.output);
        }
        tape::record::<B>(&Vec::from_iter(inputs), forward.output, forward.backward)
    }

    /// Writes the batch's loss to `slot` of the [`losses`](Self::losses). [`can_learn`](Self::can_learn) must hold.
    pub fn gradients(
        &mut self,
        prediction: Prediction<B>,
        objective: &Objective,
        targets: &Targets,
        slot: usize,
    ) -> Gradients<B> {
        let Prediction { mut output, leaves, pass } = prediction;
        if objective.classes_first {
            let transpose = Transpose { shape: vec![objective.width, objective.positions], order: vec![1, 0] };
            let moved = Operator::<B>::forward(&transpose, &[output.primitive().clone()], &pass);
            output = tape::record::<B>(&[&output], moved.output, moved.backward);
        }
        let mut gradient = B::allocate(pass.examples * objective.values(), output.primitive());
        let loss = LossKernel { loss: objective.loss, width: objective.width, targets, slot };
        B::launch(&loss, &[output.primitive(), &self.units], &mut [&mut gradient, &mut self.losses]);
        let mut found = tape::backpropagate::<B>(&output, gradient, self.spares[0].clone());
        Gradients(leaves.into_iter().filter_map(|(block, leaf)| Some((block, leaf.grad_remove(&mut found)?))).collect())
    }

    /// One step of the optimizer. `schedule` is the schedule's factor on every learning rate.
    pub fn apply(&mut self, Gradients(gradients): Gradients<B>, settings: &Settings, schedule: f64) {
        let norms = self.squared_norms(&gradients, settings.clipping);
        for (index, (block, gradient)) in gradients.into_iter().enumerate() {
            let block = &mut self.blocks[block];
            block.start_moments(&self.device);
            if settings.optimizer.counts_steps() {
                block.steps = block.steps.map(|steps| steps + 1);
            }
            let rates = [0, 1].map(|part| {
                let spec = block.variables.get(part).unwrap_or(&block.variables[0]);
                let (rate, weight_decay) = settings.rate_and_decay(&spec.layer, &spec.name);
                Rates { learning_rate: rate * schedule, weight_decay, steps: block.steps[part] }
            });
            let update = Update {
                optimizer: &settings.optimizer,
                clipping: settings.clipping,
                split: block.packing.split(),
                rates,
                norms: if matches!(settings.clipping, Clipping::Norm { .. }) {
                    [2 * index, 2 * index + 1]
                } else {
                    [0, 0]
                },
            };
            let moments = block.moments.iter_mut().chain(&mut self.spares[1..]).take(2);
            let mut outputs: Vec<&mut Tensor<B>> = [&mut block.values].into_iter().chain(moments).collect();
            B::launch(&update, &[&gradient, &norms], &mut outputs);
        }
    }

    /// Those of each variable's gradient, or their sum, as `clipping` needs.
    fn squared_norms(&self, gradients: &[(BlockId, Tensor<B>)], clipping: Clipping) -> Tensor<B> {
        if !matches!(clipping, Clipping::Norm { .. } | Clipping::GlobalNorm { .. }) {
            return self.spares[0].clone();
        }
        let mut norms = B::allocate(2 * gradients.len(), &self.losses);
        for (index, (block, gradient)) in gradients.iter().enumerate() {
            norms::write_squared::<B>(gradient, self.blocks[*block].packing.split(), &mut norms, 2 * index);
        }
        if matches!(clipping, Clipping::Norm { .. }) { norms } else { reduce::sum::<B>(norms, 2 * gradients.len(), 1) }
    }

    /// Each variable's gradient, in its own layout.
    pub async fn read_gradients(&self, Gradients(gradients): &Gradients<B>) -> Result<BTreeMap<String, Vec<f32>>> {
        let downloaded = B::download(gradients.iter().map(|(_, gradient)| gradient.clone()).collect()).await?;
        let mut named = BTreeMap::new();
        for ((block, _), packed) in gradients.iter().zip(downloaded) {
            let block = &self.blocks[*block];
            named.extend(block.variables.iter().map(|spec| spec.name.clone()).zip(block.packing.unpack(packed)));
        }
        Ok(named)
    }
}
