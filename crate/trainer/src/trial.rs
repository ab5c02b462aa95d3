//! Training steps on a copy of a model, to see what a device makes of it and how fast.

use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, Inputs, Targets};
use weightroom_core::random::Random;
use weightroom_core::settings::Settings;
use weightroom_core::shapes::count;
use weightroom_core::state::State;
use weightroom_engine::{Batch, Device, Gradients, LOSS_SLOTS, Learning, Network, Pick};
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::{Graph, Model, expand};
use weightroom_run::Position;
use weightroom_run::validate::batch_size;

use crate::batches::Batches;
use crate::examples::copy_of;

/// How long is enough to time a device by. A GPU's one read, of up to 100 ms, must count for little.
pub const CPU_MILLISECONDS: f64 = 60.0;
pub const GPU_MILLISECONDS: f64 = 400.0;

pub struct Trial<'a> {
    model: Model,
    graph: Graph,
    state: &'a State,
    settings: &'a Settings,
    learns: &'a dyn Fn(&str) -> bool,
    data: Option<&'a Dataset>,
    objective: Objective,
}

/// One batch, with random targets.
struct Sample<B: Device> {
    inputs: Inputs,
    stored: B::Stored,
    picks: Vec<Pick>,
    targets: Targets,
}

impl<B: Device> Sample<B> {
    fn batch(&self) -> Batch<'_, B> {
        Batch::Examples { inputs: &self.inputs, stored: &self.stored, picks: &self.picks }
    }
}

impl<'a> Trial<'a> {
    /// The model must be valid. It is given the first examples of `data`, or else random ones.
    pub fn new(
        model: &Model,
        state: &'a State,
        settings: &'a Settings,
        learns: &'a dyn Fn(&str) -> bool,
        data: Option<&'a Dataset>,
    ) -> Result<Self> {
        let normalize = data.and(model.normalize.clone());
        let model = Model { normalize, denormalize: None, ..model.clone() };
        let graph = expand(&model)?;
        Ok(Self { objective: Objective::without_data(&model, &graph), model, graph, state, settings, learns, data })
    }

    pub fn input_length(&self) -> usize {
        count(self.graph.input_shape())
    }

    fn sample<B: Device>(&self, examples: usize, device: &B::Device) -> Sample<B> {
        let mut random = Random::new(0, "probe", 0);
        let mut below =
            |count: usize, limit: usize| Vec::from_iter((0..examples * count).map(|_| random.below(limit as u32)));
        let floats = |numbers: Vec<u32>| numbers.into_iter().map(|number| number as f32).collect();
        let length = self.input_length();
        let inputs = match (self.data, self.graph.vocabulary()) {
            (Some(data), _) => copy_of(&data.train.inputs, length, (0..examples).map(|at| at % data.train.count)),
            (None, Some(tokens)) => Inputs::Floats(floats(below(length, tokens))),
            (None, None) => Inputs::Pixels(below(length, 256).into_iter().map(|byte| byte as u8).collect()),
        };
        let targets = match self.objective.loss {
            Loss::CrossEntropy => Targets::Classes(below(self.objective.positions, self.objective.width)),
            _ => Targets::Values(floats(below(self.objective.values(), 2))),
        };
        // They are augmented as the run's are.
        let settings = Settings { batch_size: examples, ..self.settings.clone() };
        let picks = Batches::default().next(&mut Position::default(), 0, &settings, examples);
        Sample { stored: B::store(&inputs, device), inputs, picks, targets }
    }

    fn network<B: Device>(&self, slots: &'static [&'static str], device: &B::Device) -> Result<Network<B>> {
        Network::new(&self.model, self.state, Learning { learns: self.learns, slots }, device)
    }

    fn gradients<B: Device>(&self, network: &mut Network<B>, sample: &Sample<B>) -> Gradients<B> {
        let prediction = network.forward(sample.batch(), 0);
        network.gradients(prediction, &self.objective, &sample.targets, 0)
    }

    /// The loss and the gradients of one batch; or, where nothing learns, zero and the outputs.
    pub async fn first_step<B: Device>(&self, examples: usize, device: &B::Device) -> Result<(f32, Vec<f32>)> {
        let mut network = self.network::<B>(&[], device)?;
        let sample = self.sample(examples.min(network.largest_batch()), device);
        if !network.can_learn() {
            return Ok((0.0, network.outputs(sample.batch()).await?));
        }
        let gradients = self.gradients(&mut network, &sample);
        let gradients = network.read_gradients(&gradients).await?;
        Ok((network.losses(1).await?[0], gradients.into_values().flatten().collect()))
    }

    /// How far each value has moved after some steps of the optimizer.
    pub async fn movement<B: Device>(&self, steps: usize, examples: usize, device: &B::Device) -> Result<Vec<f32>> {
        let mut network = self.network::<B>(self.settings.optimizer.moments(), device)?;
        self.train(&mut network, &self.sample(examples, device), steps, 1.0).await?;
        let mut movement = Vec::new();
        let reading = network.read_learning(|state| {
            for (name, variable) in state {
                let pairs = variable.value.values.iter().zip(&self.state[&name].value.values);
                movement.extend(pairs.map(|(after, before)| after - before));
            }
        });
        reading.await?;
        Ok(movement)
    }

    /// Ends when the device has.
    async fn train<B: Device>(
        &self,
        network: &mut Network<B>,
        sample: &Sample<B>,
        steps: usize,
        rate: f64,
    ) -> Result<()> {
        for _ in 0..steps {
            if network.can_learn() {
                let gradients = self.gradients(network, sample);
                network.apply(gradients, self.settings, rate);
            } else {
                network.forward(sample.batch(), 0);
            }
        }
        network.losses(1).await.map(drop)
    }

    /// For a whole batch, with no features kept. It does more and more work at a time until that lasts `enough`
    /// milliseconds, so a slow model is timed on a part of its batch.
    pub async fn milliseconds_per_step<B: Device>(
        &self,
        device: &B::Device,
        now: fn() -> f64,
        enough: f64,
    ) -> Result<f64> {
        let mut network = self.network::<B>(self.settings.optimizer.moments(), device)?;
        let batch = batch_size(self.settings, self.data.map_or(usize::MAX, |data| data.train.count));
        let largest = batch.min(network.largest_batch());
        let mut examples = largest.min(2);
        let mut steps = 1;
        let mut sample = self.sample(examples, device);
        let mut is_warm = false;
        loop {
            let started = now();
            // A rate of zero keeps the random targets from changing the model.
            self.train(&mut network, &sample, steps, 0.0).await?;
            let taken = now() - started;
            let is_enough = taken >= enough || steps >= LOSS_SLOTS;
            if is_enough && is_warm {
                return Ok(taken / steps as f64 * batch as f64 / examples as f64);
            }
            // The first run at each size may have compiled shaders, so a long one is repeated.
            is_warm = true;
            if is_enough {
                continue;
            }
            if examples < largest {
                examples = largest.min(4 * examples);
                sample = self.sample(examples, device);
                is_warm = false;
            } else {
                steps = (steps as f64 * (1.2 * enough / taken).clamp(2.0, 8.0)) as usize;
            }
        }
    }
}
