//! The training loop.

use serde::{Deserialize, Serialize};
use weightroom_core::dataset::{Dataset, Examples};
use weightroom_core::model::Model;
use weightroom_core::random::Random;
use weightroom_core::shapes::count;
use weightroom_core::{Error, Result};
use weightroom_engine::Kernels;

use crate::batches::{self, Batches};
use crate::network::{LOSS_SLOTS, Network, Step};
use crate::run::{self, Run, Saved};
use crate::scoring::{self, Analysis};
use crate::variables;

/// Weights or a loss past this are still finite, but on their way to overflowing: no state to go back to.
const EXPLODED: f32 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    Dev,
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advance {
    pub step: u64,
    pub loss: f32,
    /// The dev set was evaluated at this step, and had its lowest loss so far.
    pub improved: bool,
    pub out_of_patience: bool,
}

pub struct Snapshot {
    pub saved: Saved,
    /// Fit to go on from, and so to replace an earlier snapshot.
    pub sound: bool,
}

pub struct Trainer<B: Kernels> {
    run: Run,
    network: Network<B>,
    batches: Batches,
    last_loss: f32,
    /// The step and the details of the newest point of the dev curve, until the model is edited.
    last_dev: Option<(u64, Analysis)>,
    /// Where training goes back to if it diverges. Any change but a step replaces it, so its model is the current one.
    good: Saved,
    data: Dataset,
    /// Train, dev and test.
    stored: [Option<B::Stored>; 3],
}

impl<B: Kernels> Trainer<B> {
    pub fn new(saved: Saved, data: Dataset, device: &B::Device) -> Result<Self> {
        let (good, network) = Self::build(saved, &data, device)?;
        let store = |set: &Examples| (!set.labels.is_empty()).then(|| B::store(&set.inputs, device)).transpose();
        let stored = [store(&data.train)?, store(&data.dev)?, store(&data.test)?];
        let (run, batches) = (good.run.clone(), Batches::default());
        Ok(Self { run, network, batches, last_loss: 0.0, last_dev: None, good, data, stored })
    }

    fn build(mut saved: Saved, data: &Dataset, device: &B::Device) -> Result<(Saved, Network<B>)> {
        run::validate(&saved.model, &saved.run, data)?;
        (saved.state, _) = variables::fit(&saved.model, saved.state, &saved.run.settings)?;
        if let Some(name) = variables::first_not_finite(&saved.state) {
            let message =
                format!("{name} holds NaN or infinite values, so it cannot be trained. Use an earlier checkpoint.");
            return Err(Error::new("not-finite", message));
        }
        let network = Network::new(&saved.model, &saved.state, saved.run.settings.optimizer.moments(), device)?;
        Ok((saved, network))
    }

    /// Goes on from `saved`. If that is refused, nothing changes.
    fn load(&mut self, saved: Saved) -> Result<()> {
        (self.good, self.network) = Self::build(saved, &self.data, self.network.device())?;
        (self.run, self.batches, self.last_loss) = (self.good.run.clone(), Batches::default(), 0.0);
        self.last_dev = None;
        Ok(())
    }

    /// Applies a change to the run as plain data. If it fails, nothing changes.
    pub async fn edit<T>(&mut self, change: impl FnOnce(&mut Saved) -> Result<T>) -> Result<T> {
        let mut saved = self.snapshot().await?.saved;
        let outcome = change(&mut saved)?;
        self.load(saved).map(|()| outcome)
    }

    pub fn model(&self) -> &Model {
        &self.good.model
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn data(&self) -> &Dataset {
        &self.data
    }

    pub fn device(&self) -> &B::Device {
        self.network.device()
    }

    pub fn steps_per_epoch(&self) -> usize {
        let examples = self.data.train.labels.len();
        examples / batches::batch_size(&self.run.settings, examples)
    }

    /// Takes from 1 to `most` steps, and stops at the next dev evaluation. How a run is cut into calls changes nothing.
    pub async fn advance(&mut self, most: u64) -> Result<Advance> {
        if !self.model().layers.iter().filter_map(|layer| layer.name()).any(|layer| self.run.learns(layer)) {
            return Err(Error::new("invalid-setting", "Every layer is frozen, so nothing can learn. Unfreeze one."));
        }
        let settings = self.run.settings;
        let dev_every = Some(settings.dev_every).filter(|&every| every > 0 && !self.data.dev.labels.is_empty());
        let until_dev = dev_every.map_or(u64::MAX, |every| every - self.run.step % every);
        let steps = most.min(until_dev).clamp(1, LOSS_SLOTS as u64) as usize;

        let first = self.run.step + 1;
        let train = &self.data.train;
        let source = (&train.inputs, self.stored[0].as_ref().expect("the training set is never empty"));
        for slot in 0..steps {
            let picks = self.batches.next(&mut self.run.position, self.run.step, &settings, train.labels.len());
            let labels: Vec<u32> = picks.iter().map(|pick| train.labels[pick.example as usize]).collect();
            let key = Random::new(settings.seed, "dropout", self.run.step).next_u64();
            let rate = self.run.learning_rate();
            let step = Step { picks: &picks, labels: &labels, optimizer: &settings.optimizer, rate, key, slot };
            self.network.step(source, &step, |layer| self.run.learns(layer));
            self.run.step += 1;
        }

        for (step, &loss) in (first..).zip(&self.network.losses().await?[..steps]) {
            if !loss.is_finite() {
                return Err(self.diverge(&format!("The loss became {} at step {step}", name_of(loss.into()))));
            }
            self.run.history.add_loss(loss);
            self.last_loss = loss;
        }

        let mut advance =
            Advance { step: self.run.step, loss: self.last_loss, improved: false, out_of_patience: false };
        if steps as u64 == until_dev {
            advance.improved = self.record_dev().await?;
            let history = &mut self.run.history;
            history.since_best += usize::from(!advance.improved);
            advance.out_of_patience = settings.patience > 0 && history.since_best >= settings.patience;
            if advance.out_of_patience {
                history.since_best = 0;
            }
        }
        Ok(advance)
    }

    /// Adds the dev score to the history, if it is not there yet. Returns whether it is a new best.
    pub async fn record_dev(&mut self) -> Result<bool> {
        let (step, history) = (self.run.step, &self.run.history);
        let is_recorded = history.best.is_some() && history.dev.last().is_some_and(|point| point.step == step);
        if is_recorded || self.data.dev.labels.is_empty() {
            return Ok(false);
        }
        let analysis = self.analyse(Split::Dev).await?;
        let score = analysis.score();
        if !score.loss.is_finite() {
            return Err(self.diverge(&format!("The dev loss became {} at step {step}", name_of(score.loss))));
        }
        self.last_dev = Some((step, analysis));
        Ok(self.run.history.add_dev(step, score))
    }

    pub fn last_dev(&self) -> Option<&(u64, Analysis)> {
        self.last_dev.as_ref()
    }

    pub async fn snapshot(&mut self) -> Result<Snapshot> {
        let state = self.network.state().await?;
        if let Some(name) = variables::first_not_finite(&state) {
            return Err(self.diverge(&format!("By step {}, {name} had become NaN or infinite", self.run.step)));
        }
        let weights = state.iter().filter(|(name, _)| name.ends_with(".weight"));
        let mut values = weights.flat_map(|(_, variable)| &variable.value.values);
        let untouched = self.run.step == self.good.run.step;
        let sound = untouched || (self.last_loss < EXPLODED && values.all(|value| value.abs() < EXPLODED));
        let saved = Saved { model: self.model().clone(), run: self.run.clone(), state };
        if sound {
            self.good = saved.clone();
        }
        Ok(Snapshot { saved, sound })
    }

    /// Goes back to the last sound snapshot.
    fn diverge(&mut self, what: &str) -> Error {
        let (step, rate) = (self.good.run.step, self.run.settings.optimizer.learning_rate);
        let message = format!(
            "{what}, so training stopped and the model is back as it was at step {step}. The learning rate of {rate:e} \
             is probably too high: try a lower one."
        );
        self.load(self.good.clone()).err().unwrap_or(Error::new("diverged", message))
    }

    pub fn examples(&self, split: Split) -> &Examples {
        if split == Split::Dev { &self.data.dev } else { &self.data.test }
    }

    pub async fn analyse(&self, split: Split) -> Result<Analysis> {
        let (index, name) = if split == Split::Dev { (1, "dev") } else { (2, "test") };
        let Some(stored) = &self.stored[index] else {
            let message = format!("This data has no {name} set. Give {name} files, or a {name}Fraction above 0.");
            return Err(Error::new("no-examples", message));
        };
        let set = self.examples(split);
        Ok(scoring::analyse(&self.network.infer((&set.inputs, stored), set.labels.len()).await?, &set.labels))
    }

    pub async fn predict(&self, inputs: Vec<f32>) -> Result<Vec<f32>> {
        let length = count(&self.data.shape);
        if !inputs.len().is_multiple_of(length) {
            let message =
                format!("Each input has {length} values, but {} were given. Give whole inputs.", inputs.len());
            return Err(Error::new("invalid-argument", message));
        }
        if let Some(at) = inputs.iter().position(|value| !value.is_finite()) {
            let message = format!("Value {} of input {} is not a finite number. Replace it.", at % length, at / length);
            return Err(Error::new("invalid-argument", message));
        }
        self.network.predict(inputs).await
    }
}

fn name_of(not_finite: f64) -> &'static str {
    if not_finite.is_nan() { "NaN" } else { "infinite" }
}
