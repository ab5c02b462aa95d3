//! The training loop.

mod inference;
pub mod replicas;

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use weightroom_core::dataset::Dataset;
use weightroom_core::random::Random;
use weightroom_core::{Error, Result};
use weightroom_engine::{Batch, Device, LOSS_SLOTS};
use weightroom_graph::{Graph, Model};
use weightroom_run::file::{Bytes, RunFile};
use weightroom_run::history::DevPoint;
use weightroom_run::scoring::Analysis;
use weightroom_run::status::{Advance, RunProgress};
use weightroom_run::validate::{batch_size, validate};
use weightroom_run::{Run, Saved, SettingsPatch, variables};

use crate::batches::Batches;
use crate::examples::{Sets, Split};
use crate::loaded::Loaded;
use replicas::Replicas;

/// Weights or a loss past this are still finite, but on their way to overflowing: no state to go back to.
const EXPLODED: f32 = 1e6;

pub struct Snapshot<K> {
    pub file: RunFile<K>,
    /// Fit to go on from, and so to replace an earlier snapshot.
    pub sound: bool,
}

pub type Later<T> = Pin<Box<dyn Future<Output = T>>>;

/// The losses of some steps, on their way from the device.
struct Unread {
    first_step: u64,
    losses: Later<Result<Vec<f32>>>,
}

impl Unread {
    /// Starts the read now, before later steps write over the losses.
    fn new(first_step: u64, mut losses: Later<Result<Vec<f32>>>) -> Self {
        if let Poll::Ready(outcome) = losses.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            losses = Box::pin(std::future::ready(outcome));
        }
        Self { first_step, losses }
    }
}

/// `K` is where snapshots keep their bytes.
pub struct Trainer<B: Device, K: Bytes = Rc<[u8]>> {
    run: Run,
    loaded: Loaded<B>,
    /// `None` for a trainer that only predicts.
    sets: Option<Sets<B>>,
    batches: Batches,
    /// `None` until a step's loss has been read.
    last_loss: Option<f32>,
    unread: Option<Unread>,
    replicas: Option<Box<dyn Replicas>>,
    /// How often the run has been changed and loaded again.
    loads: u64,
    /// The step and the details of the newest point of the dev curve, until the model is edited.
    last_dev: Option<(u64, Analysis)>,
    /// Where training goes back to if it diverges. Any change but a step replaces it, so its model is the current one.
    good: RunFile<K>,
}

fn no_data() -> Error {
    Error::new(
        "data-required",
        "This model has no data, so it can only predict. Create a trainer from its checkpoint, with data.",
    )
}

impl<B: Device, K: Bytes> Trainer<B, K> {
    pub fn new(mut saved: Saved, data: Option<Dataset>, device: &B::Device) -> Result<Self> {
        let loaded = Loaded::new(&mut saved, data.as_ref(), device)?;
        Ok(Self {
            run: saved.run.clone(),
            loaded,
            sets: data.map(|data| Sets::new(data, device)),
            batches: Batches::default(),
            last_loss: None,
            unread: None,
            replicas: None,
            loads: 0,
            last_dev: None,
            good: RunFile::new(saved)?,
        })
    }

    /// Goes on from `saved`. If that is refused, nothing changes.
    fn load(&mut self, mut saved: Saved) -> Result<()> {
        self.loaded = Loaded::new(&mut saved, self.data(), self.device())?;
        self.good = RunFile::new(saved)?;
        self.run = self.good.run.clone();
        self.batches = Batches::default();
        self.last_loss = None;
        self.loads += 1;
        self.last_dev = None;
        Ok(())
    }

    pub async fn saved(&mut self) -> Result<Saved> {
        self.snapshot().await?.file.saved()
    }

    /// Applies a change to the run as plain data. If it fails, nothing changes.
    pub async fn edit<T>(&mut self, change: impl FnOnce(&mut Saved, Option<&Dataset>) -> Result<T>) -> Result<T> {
        let mut saved = self.saved().await?;
        let outcome = change(&mut saved, self.data())?;
        self.load(saved).map(|()| outcome)
    }

    /// A schedule that is given starts over.
    pub async fn configure(&mut self, patch: &SettingsPatch) -> Result<()> {
        self.settle().await?;
        let mut run = self.run.clone();
        run.configure(patch)?;
        if patch.get("schedule").is_some_and(|schedule| !schedule.is_null()) {
            run.schedule_start = run.step;
        }
        validate(self.model(), self.graph(), &run, self.data())?;
        if run.settings.batch_size > self.run.settings.batch_size {
            self.loaded.check_batch(&run, self.training_examples())?;
        }
        let file = self.snapshot().await?.file;
        if run.settings.optimizer.moments() != self.run.settings.optimizer.moments() {
            return self.load(Saved { run, ..file.saved()? });
        }
        // The network stays, and with it the features that it has computed.
        self.good = file;
        self.good.run = run.clone();
        self.run = run;
        self.batches = Batches::default();
        Ok(())
    }

    pub fn model(&self) -> &Model {
        &self.good.model
    }

    pub fn graph(&self) -> &Graph {
        &self.loaded.graph
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn data(&self) -> Option<&Dataset> {
        self.sets.as_ref().map(|sets| &sets.dataset)
    }

    pub fn device(&self) -> &B::Device {
        self.loaded.network.device()
    }

    fn training_examples(&self) -> usize {
        self.data().map_or(0, |data| data.train.count)
    }

    pub fn progress(&self) -> RunProgress {
        let examples = self.training_examples();
        let steps_per_epoch = examples.checked_div(batch_size(&self.run.settings, examples)).unwrap_or(0);
        RunProgress::new(&self.run, steps_per_epoch, self.loaded.features.is_some() && !self.run.settings.augments())
    }

    /// Takes from 1 to `most` steps, and stops at the next dev evaluation. How a run is cut into calls changes nothing.
    pub async fn advance(&mut self, most: u64) -> Result<Advance> {
        let advance = self.run_ahead(most).await?;
        Ok(Advance { loss: self.settle().await?, ..advance })
    }

    /// As [`advance`](Self::advance), but it waits only for the steps of the call before, and gives the last loss of
    /// those. A GPU then has work for as long as a read takes, which in Firefox is 100 ms.
    pub async fn run_ahead(&mut self, most: u64) -> Result<Advance> {
        let data = self.data().ok_or_else(no_data)?;
        if !self.loaded.network.can_learn() {
            return Err(Error::new("invalid-setting", "Every layer is frozen, so nothing can learn. Unfreeze one."));
        }
        self.loaded.check_batch(&self.run, data.train.count)?;
        let dev_every = Some(self.run.settings.dev_every).filter(|&every| every > 0 && data.dev.count > 0);
        let until_dev = dev_every.map_or(u64::MAX, |every| every - self.run.step % every);
        let steps = most.min(until_dev).clamp(1, LOSS_SLOTS as u64) as usize;

        let first = self.run.step + 1;
        for slot in 0..steps {
            self.step(slot).await?;
        }
        self.run.untrained.retain(|layer| self.run.frozen.contains_key(layer));
        let unread = Unread::new(first, Box::pin(self.loaded.network.losses(steps)));
        if let Some(earlier) = self.unread.replace(unread) {
            self.record_losses(earlier).await?;
        }
        let loss = match self.last_loss {
            Some(loss) if (steps as u64) < until_dev => loss,
            _ => self.settle().await?,
        };

        let mut advance = Advance { step: self.run.step, loss, improved: false, out_of_patience: false };
        if steps as u64 == until_dev {
            advance.improved = self.record_dev().await?;
            let (history, patience) = (&mut self.run.history, self.run.settings.patience);
            history.since_best += usize::from(!advance.improved);
            advance.out_of_patience = patience > 0 && history.since_best >= patience;
            if advance.out_of_patience {
                history.since_best = 0;
            }
        }
        Ok(advance)
    }

    /// Waits for every step that has been taken, and gives the last loss, or 0 if there is none.
    pub async fn settle(&mut self) -> Result<f32> {
        if let Some(unread) = self.unread.take() {
            self.record_losses(unread).await?;
        }
        Ok(self.last_loss.unwrap_or_default())
    }

    async fn record_losses(&mut self, Unread { first_step, losses }: Unread) -> Result<()> {
        for (step, loss) in (first_step..).zip(losses.await?) {
            if !loss.is_finite() {
                // A read that is dropped would leave its buffer mapped.
                if let Some(later) = self.unread.take() {
                    later.losses.await?;
                }
                return Err(self.diverge(&format!("The loss became {} at step {step}", name_of(loss.into()))));
            }
            self.run.history.add_loss(loss);
            self.last_loss = Some(loss);
        }
        Ok(())
    }

    /// One training step, whose loss stays on the device, in `slot`.
    async fn step(&mut self, slot: usize) -> Result<()> {
        let examples = self.training_examples();
        let picks = self.batches.next(&mut self.run.position, self.run.step, &self.run.settings, examples);
        let features = if self.run.settings.augments() { None } else { self.features(Split::Train, &picks).await? };

        let Self { run, loaded: Loaded { targeting, network, .. }, .. } = self;
        let sets = self.sets.as_ref().ok_or_else(no_data)?;
        let train = sets.of(Split::Train);
        let batch = features.map_or_else(|| sets.batch(Split::Train, &picks), Batch::Features);
        let mut targets = targeting.of_examples(&train.targets, picks.iter().map(|pick| pick.example as usize));
        targeting.scale(&mut targets);

        let prediction = network.forward(batch, Random::new(run.settings.seed, "dropout", run.step).next_u64());
        let gradients = network.gradients(prediction, &targeting.objective, &targets, slot);
        network.apply(gradients, &run.settings, run.schedule_factor());
        run.step += 1;
        Ok(())
    }

    /// Adds the dev score to the history, if it is not there yet. Returns whether it is a new best.
    pub async fn record_dev(&mut self) -> Result<bool> {
        self.settle().await?;
        let step = self.run.step;
        let is_recorded = self.run.latest_dev().is_some_and(|point| point.step == step);
        if is_recorded || self.data().is_none_or(|data| data.dev.count == 0) {
            return Ok(false);
        }
        let analysis = self.analyse(Split::Dev).await?;
        let score = analysis.score;
        if !score.loss.is_finite() {
            return Err(self.diverge(&format!("The dev loss became {} at step {step}", name_of(score.loss))));
        }
        self.last_dev = Some((step, analysis));
        Ok(self.run.history.add_dev(DevPoint { step, revision: self.run.revision, score }))
    }

    pub fn last_dev(&self) -> Option<&(u64, Analysis)> {
        self.last_dev.as_ref()
    }

    pub async fn snapshot(&mut self) -> Result<Snapshot<K>> {
        let last_loss = self.settle().await?;
        let mut file = self.good.clone();
        file.run = self.run.clone();
        let mut sound = true;
        if self.run.step != self.good.run.step {
            let mut broken = None;
            sound = last_loss < EXPLODED * self.usual_loss();
            let reading = self.loaded.network.read_learning(|state| {
                broken = broken.take().or_else(|| variables::first_not_finite(&state).map(String::from));
                let weights = state.iter().filter(|(name, _)| name.contains(".weight"));
                sound &= weights.flat_map(|(_, variable)| &variable.value.values).all(|value| value.abs() < EXPLODED);
                file.replace(state);
            });
            reading.await?;
            if let Some(name) = broken {
                return Err(self.diverge(&format!("By step {}, {name} had become NaN or infinite", self.run.step)));
            }
        }
        if sound {
            self.good = file.clone();
        }
        Ok(Snapshot { file, sound })
    }

    /// About the most that a model which has not exploded could lose. Targets can be as large as prices.
    fn usual_loss(&self) -> f32 {
        let targets = self.data().map_or(&[][..], |data| data.train.targets.values());
        targets.iter().fold(1.0, |largest, target| largest.max(target * target))
    }

    /// Goes back to the last sound snapshot.
    fn diverge(&mut self, what: &str) -> Error {
        let (step, rate) = (self.good.run.step, self.run.settings.optimizer.learning_rate);
        let message = format!(
            "{what}, so training stopped and the model is back as it was at step {step}. The learning rate of {rate:e} \
             is probably too high: try a lower one."
        );
        self.good.saved().and_then(|saved| self.load(saved)).err().unwrap_or(Error::new("diverged", message))
    }
}

fn name_of(not_finite: f64) -> &'static str {
    if not_finite.is_nan() { "NaN" } else { "infinite" }
}
