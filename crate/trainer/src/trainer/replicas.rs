//! Shares inference with copies of the model in other workers, which need no shared memory. An example's result does
//! not depend on who computes it, or in which batch.

use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, Inputs};
use weightroom_core::shapes::count;
use weightroom_core::state::{State, Variable};
use weightroom_engine::{Cpu, Device, Learning, Network, Pick, Stage, on_cpu};
use weightroom_graph::{Model, VariableSpec, expand};
use weightroom_run::file::Bytes;

use super::{Later, Trainer};
use crate::examples::copy_of;

/// Replicas are started for this many multiply-adds in all, and this many for each value that they must be sent.
const LEAST_WORK: u64 = 2_000_000_000;
const LEAST_WORK_PER_VALUE: u64 = 1000;
/// The replicas and the data together may take this much memory. A replica takes a fixed part, and three copies of the
/// model as it loads.
const MEMORY: usize = 800_000_000;
const FIXED_MEMORY: usize = 50_000_000;
/// Weights that change are sent again for each evaluation, which would take too much memory past this many.
const MOST_CHANGING_VALUES: usize = 12_000_000;

/// What a replica is made from.
pub struct Blueprint {
    pub model: Model,
    /// The layers that learn, which decide where the features are.
    pub learning: Vec<String>,
    /// Each variable's, in the graph's order.
    pub values: Vec<Vec<f32>>,
}

pub trait Replicas {
    /// The most that there may be.
    fn most(&self) -> usize;
    /// How many hold the model of this version.
    fn holding(&self, version: &str) -> usize;
    /// Gives how many of `count` have started.
    fn load(&self, version: &str, count: usize, blueprint: Blueprint) -> Later<usize>;
    /// The replica begins at once. Gives `None` if it fails.
    fn reach(&self, replica: usize, stage: Stage, inputs: Inputs) -> Later<Option<Vec<f32>>>;
}

pub struct Replica {
    network: Network<Cpu>,
    input_length: usize,
}

impl Replica {
    pub fn new(Blueprint { model, learning, values }: Blueprint) -> Result<Self> {
        let graph = expand(&model)?;
        let variable =
            |(spec, values): (&VariableSpec, _)| (spec.name.clone(), Variable::new(spec.shape.clone(), values));
        let mut state = State::new();
        state.extend(graph.variables.iter().zip(values).map(variable));
        let learning = Learning { learns: &|layer| learning.iter().any(|name| name == layer), slots: &[] };
        let network = Network::new(&model, &state, learning, &Default::default())?;
        Ok(Self { network, input_length: count(graph.input_shape()) })
    }

    pub fn reach(&self, stage: Stage, inputs: &Inputs) -> Result<Vec<f32>> {
        let values = match inputs {
            Inputs::Pixels(bytes) => bytes.len(),
            Inputs::Floats(values) => values.len(),
        };
        on_cpu(self.network.reach(stage, inputs, &(), &Pick::all(0..values / self.input_length)))
    }
}

/// How many replicas of a model fit beside the data. No amount of data leaves a second core unused.
fn room_for(values: usize, data_bytes: usize) -> usize {
    let each = FIXED_MEMORY + 3 * size_of::<f32>() * values;
    if each > MEMORY { 0 } else { (MEMORY.saturating_sub(data_bytes) / each).max(1) }
}

impl<B: Device, K: Bytes> Trainer<B, K> {
    pub fn set_replicas(&mut self, replicas: Box<dyn Replicas>) {
        self.replicas = Some(replicas);
    }

    /// Takes plain picks to `stage`. They are some of `total` examples that are about to be taken there.
    pub(super) async fn reach(
        &self,
        stage: Stage,
        (inputs, stored): (&Inputs, &B::Stored),
        picks: &[Pick],
        total: usize,
    ) -> Result<Vec<f32>> {
        let network = &self.loaded.network;
        let mut shares = vec![(picks, None)];
        if let Some(replicas) = self.replicas.as_deref().filter(|_| picks.len() > 1) {
            let workers = 1 + self.prepare(replicas, stage, total).await?;
            let length = count(self.graph().input_shape());
            shares = picks.chunks(picks.len().div_ceil(workers)).map(|share| (share, None)).collect();
            for (replica, (share, answer)) in shares[1..].iter_mut().enumerate() {
                let examples = share.iter().map(|pick| pick.example as usize);
                *answer = Some(replicas.reach(replica, stage, copy_of(inputs, length, examples)));
            }
        }
        let mut results = Vec::new();
        for (share, answer) in shares {
            let answered = match answer {
                Some(answer) => answer.await,
                None => None,
            };
            results.extend(match answered {
                Some(values) => values,
                None => network.reach(stage, inputs, stored, share).await?,
            });
        }
        Ok(results)
    }

    /// Gives replicas the model if the work is worth it, and returns how many have it.
    async fn prepare(&self, replicas: &dyn Replicas, stage: Stage, examples: usize) -> Result<usize> {
        let values: usize = self.graph().variables.iter().map(VariableSpec::count).sum();
        let work = examples as u64 * self.loaded.network.work(stage);
        let wanted = replicas.most().min(room_for(values, self.data().map_or(0, Dataset::input_bytes)));
        let is_worthwhile = work >= LEAST_WORK.max(LEAST_WORK_PER_VALUE * values as u64);
        if wanted == 0 || !is_worthwhile || (stage == Stage::Outputs && values > MOST_CHANGING_VALUES) {
            return Ok(0);
        }
        let version = match stage {
            Stage::Features => format!("{}", self.loads),
            Stage::Outputs => format!("{} at {}", self.loads, self.run.step),
        };
        match replicas.holding(&version) {
            0 => Ok(replicas.load(&version, wanted, self.blueprint().await?).await),
            holding => Ok(holding),
        }
    }

    async fn blueprint(&self) -> Result<Blueprint> {
        let mut state = self.good.saved()?.state;
        self.loaded.network.read_learning(|learned| state.extend(learned)).await?;
        let specs = &self.graph().variables;
        Ok(Blueprint {
            model: self.model().clone(),
            learning: specs.iter().map(|spec| spec.layer.clone()).filter(|layer| self.run.learns(layer)).collect(),
            values: specs.iter().filter_map(|spec| Some(state.remove(&spec.name)?.value.values)).collect(),
        })
    }
}
