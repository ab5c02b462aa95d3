//! A run's model, checked and put on a device.

use weightroom_core::dataset::Dataset;
use weightroom_core::{Error, Result};
use weightroom_engine::{Device, Learning, Network};
use weightroom_graph::{Graph, expand};
use weightroom_run::targets::Targeting;
use weightroom_run::validate::{batch_size, validate};
use weightroom_run::{Run, Saved, variables};

use crate::examples::Features;

/// What one batch keeps for its backward pass. With its gradients, this fits in wasm's memory beside the largest model.
const MAX_BATCH_VALUES: usize = 300_000_000;
/// What one operator gives for a batch.
const MAX_TENSOR_VALUES: usize = 100_000_000;

pub struct Loaded<B: Device> {
    pub graph: Graph,
    pub targeting: Targeting,
    pub network: Network<B>,
    pub features: Option<Features>,
}

impl<B: Device> Loaded<B> {
    /// Gives `saved` any variables that it lacks.
    pub fn new(saved: &mut Saved, data: Option<&Dataset>, device: &B::Device) -> Result<Self> {
        let Saved { model, run, state } = saved;
        let graph = expand(model)?;
        let objective = validate(model, &graph, run, data)?;
        variables::fit(&graph, state, &run.settings);
        if let Some(name) = variables::first_not_finite(state) {
            let message =
                format!("{name} holds NaN or infinite values, so it cannot be trained. Use an earlier checkpoint.");
            return Err(Error::new("not-finite", message));
        }
        let learning = Learning { learns: &|layer| run.learns(layer), slots: run.settings.optimizer.moments() };
        let network = Network::new(model, state, learning, device)?;
        let features = data.and_then(|data| Features::new(&network, data));
        Ok(Self { targeting: Targeting::new(objective, model, &graph), graph, network, features })
    }

    /// Refuses a batch that would not fit in memory. What a step needs depends on what is frozen, so this is asked only
    /// when training begins.
    pub fn check_batch(&self, run: &Run, examples: usize) -> Result<()> {
        let in_memory =
            (MAX_TENSOR_VALUES / self.network.widest()).min(MAX_BATCH_VALUES / self.network.kept_for_backward().max(1));
        let most = in_memory.min(self.network.largest_batch());
        let batch = batch_size(&run.settings, examples);
        if batch <= most {
            return Ok(());
        }
        let remedy = match most {
            0 => "Use smaller inputs, or freeze the first layers.".into(),
            _ => format!("Use a batch size of {most} or less, or freeze the first layers."),
        };
        let cause = if most < in_memory { "larger buffers than this GPU allows" } else { "too much memory" };
        Err(Error::new("invalid-setting", format!("This model needs {cause} with a batch of {batch}. {remedy}")))
    }
}
