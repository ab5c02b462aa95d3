//! Ranks plans on the user's data, in rounds that give more examples to fewer plans.

mod measure;
mod sample;

use weightroom_core::Result;
use weightroom_core::dataset::Dataset;
use weightroom_core::shapes::{count, infer};
use weightroom_core::state::{Source, State};

use crate::Forward;
use crate::plan::{self, Binding, Plan, Probe};
use measure::{Outcome, Trial};
pub use sample::numbered_classes;
use sample::{MIN_EXAMPLES, Sample};

/// The first round has at least this many examples.
const FIRST_ROUND: usize = 16;
/// Each round has this many times the examples of the one before.
const GROWTH: usize = 3;
/// Roughly the multiplications that one plan may take over all its rounds.
const PLAN_BUDGET: usize = 1_500_000_000;
/// After this many, a search tries nothing optional. It is work and not time, so that every machine finds the same.
const SEARCH_BUDGET: u64 = 20_000_000_000;
const MAX_RIVALS: usize = 5;

pub struct Judge<'a, 'f> {
    pub source: &'a Source,
    pub data: &'a Dataset,
    forward: &'a mut Forward<'f>,
    sample: Sample,
    /// How many examples each round has. Set by the first plan.
    rounds: Vec<usize>,
    trials: Vec<(Plan, Trial)>,
    /// Most plans share their converted variables with the one before.
    converted: (Vec<Binding>, State),
    work: u64,
}

/// On the dev examples of the sample.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub loss: f64,
    pub accuracy: f64,
    pub examples: usize,
}

impl<'a, 'f> Judge<'a, 'f> {
    pub fn new(source: &'a Source, data: &'a Dataset, forward: &'a mut Forward<'f>) -> Self {
        let (sample, converted) = (Sample::new(data), Default::default());
        Self { source, data, forward, sample, rounds: Vec::new(), trials: Vec::new(), converted, work: 0 }
    }

    pub fn has_budget(&self) -> bool {
        self.work < SEARCH_BUDGET
    }

    /// How many rivals of `plan` one race can afford.
    pub fn field_size(&self, plan: &Plan) -> usize {
        (2 * PLAN_BUDGET / FIRST_ROUND / effort(plan)).clamp(16, 96)
    }

    /// Whether the plan has every layer's values, and an output for every class.
    pub fn can_score(&self, plan: &Plan) -> bool {
        plan.outputs() >= self.data.classes.len() && plan.bind(self.source).is_ok_and(|it| plan.is_filled_by(&it))
    }

    /// The best of `plans`, or the first if the data cannot tell.
    pub fn pick(&mut self, mut plans: Vec<Plan>) -> Result<Plan> {
        if !plans.iter().all(|plan| self.can_score(plan)) {
            return Ok(plans.swap_remove(0));
        }
        let winner = self.race(&plans)?;
        let plan = plans.swap_remove(if self.is_near_chance(&plans[winner]) { 0 } else { winner });
        self.settle(&plan)?;
        Ok(plan)
    }

    /// The position of the best of `plans`, which can all be scored. The first is never dropped early.
    pub fn race(&mut self, plans: &[Plan]) -> Result<usize> {
        if self.rounds.is_empty() {
            let most = (PLAN_BUDGET / effort(&plans[0])).max(GROWTH.pow(2) * FIRST_ROUND).min(self.sample.len());
            self.rounds =
                std::iter::successors(Some(most), |size| Some(size / GROWTH).filter(|&size| size >= FIRST_ROUND))
                    .collect();
            self.rounds.reverse();
        }
        let mut runners: Vec<(usize, usize)> = Vec::new();
        for (position, plan) in plans.iter().enumerate() {
            let trial = self.find(plan).unwrap_or_else(|| {
                self.trials.push((plan.clone(), Trial::default()));
                self.trials.len() - 1
            });
            if runners.iter().all(|runner| runner.1 != trial) {
                runners.push((position, trial));
            }
        }
        for round in 0..self.rounds.len() {
            for &(_, trial) in &runners {
                self.advance(trial, round)?;
            }
            runners.sort_by(|a, b| self.cost(a.1, round).total_cmp(&self.cost(b.1, round)));
            // A few easy examples tell good plans apart poorly, so as many go on as can be afforded.
            let affordable = PLAN_BUDGET / GROWTH / effort(&plans[0]) / self.rounds[round];
            let (leader, places) = (runners[0].1, (runners.len() / GROWTH).max(affordable).max(3));
            let mut place = 0;
            runners.retain(|&(position, trial)| {
                place += 1;
                let doubt = self.outcome(trial, round).doubt(self.outcome(leader, round));
                position == 0 || (place <= places && self.cost(trial, round) - self.cost(leader, round) <= 2.0 * doubt)
            });
        }
        Ok(runners[0].0)
    }

    /// The share of the labels' uncertainty that a plan removes, beyond what luck would. It has run all rounds.
    pub fn skill(&self, plan: &Plan) -> f64 {
        let Some(outcome) = self.find(plan).and_then(|trial| self.trials[trial].1.outcomes.last()) else { return 0.0 };
        let examples = outcome.losses.len();
        let luck = (3.0 + (self.trials.len() as f64).ln()) / examples as f64;
        1.0 - (outcome.loss() + luck) / self.sample.entropy(examples).max(1e-9)
    }

    /// Whether a plan does so little better than guessing that its loss is no evidence.
    pub fn is_near_chance(&self, plan: &Plan) -> bool {
        self.find(plan).is_some() && self.skill(plan) < 0.1
    }

    /// On a small, easy task, one of many unrelated models does fairly well.
    pub fn could_be_luck(&self, plan: &Plan) -> bool {
        self.is_near_chance(plan) || (self.sample.len() < MIN_EXAMPLES && self.skill(plan) < 0.25)
    }

    /// By how many points of rarity `winner` has beaten `other`. Both have run all rounds.
    pub fn lead(&self, winner: &Plan, other: &Plan) -> f64 {
        let cost = |plan| self.find(plan).map_or(0.0, |trial| self.cost(trial, self.rounds.len() - 1));
        (cost(other) - cost(winner)) / self.point()
    }

    /// Scores the strongest rivals of `winner` on as many examples as it has had, for the report.
    pub fn settle(&mut self, winner: &Plan) -> Result<()> {
        self.race(std::slice::from_ref(winner))?;
        let mut rivals: Vec<usize> =
            (0..self.trials.len()).filter(|&at| self.trials[at].0.probe == Probe::None).collect();
        let reached = |trial: usize| self.trials[trial].1.outcomes.len();
        let cost = |trial: usize| self.cost(trial, reached(trial) - 1);
        rivals.sort_by(|&a, &b| reached(b).cmp(&reached(a)).then(cost(a).total_cmp(&cost(b))));
        let last = self.rounds.len() - 1;
        for (place, trial) in rivals.into_iter().take(MAX_RIVALS).enumerate() {
            if place < 3 || self.has_budget() {
                (0..=last).try_for_each(|round| self.advance(trial, round))?;
            }
        }
        Ok(())
    }

    /// `winner` and then its rivals by loss, all scored on the same examples. Empty if `winner` was not scored.
    pub fn standings(&self, winner: &Plan) -> Vec<(&Plan, Score)> {
        let Some(winner) = self.find(winner) else { return Vec::new() };
        let finished =
            |(plan, trial): &(Plan, Trial)| plan.probe == Probe::None && trial.outcomes.len() == self.rounds.len();
        let entry = |at: usize| (&self.trials[at].0, self.trials[at].1.score(self.sample.dev));
        let mut rivals: Vec<_> =
            (0..self.trials.len()).filter(|&at| at != winner && finished(&self.trials[at])).map(entry).collect();
        rivals.sort_by(|a, b| a.1.loss.total_cmp(&b.1.loss));
        [entry(winner)].into_iter().chain(rivals.into_iter().take(MAX_RIVALS)).collect()
    }

    pub fn tried(&self) -> usize {
        self.trials.len()
    }

    fn find(&self, plan: &Plan) -> Option<usize> {
        let same = |other: &Plan| {
            (&other.model, other.convention, &other.probe, &other.units)
                == (&plan.model, plan.convention, &plan.probe, &plan.units)
        };
        self.trials.iter().position(|(other, _)| same(other))
    }

    fn outcome(&self, trial: usize, round: usize) -> &Outcome {
        &self.trials[trial].1.outcomes[round]
    }

    fn cost(&self, trial: usize, round: usize) -> f64 {
        self.outcome(trial, round).cost + self.trials[trial].0.rarity * self.point()
    }

    /// The margin by which a plan has to win for each point of rarity. It is wider with fewer examples to trust.
    fn point(&self) -> f64 {
        0.01 + 0.4 / (self.rounds[self.rounds.len() - 1] as f64).sqrt()
    }

    fn advance(&mut self, trial: usize, round: usize) -> Result<()> {
        let (plan, trial) = &mut self.trials[trial];
        if trial.outcomes.len() > round {
            return Ok(());
        }
        let bindings = plan.bind(self.source)?;
        if self.converted.0 != bindings {
            self.converted.1 = plan::state(self.source, &bindings);
            self.converted.0 = bindings;
        }
        let (from, to) = (trial.examples(), self.rounds[round]);
        self.work += effort(plan) as u64 * (to - from) as u64;
        let labels = self.sample.labels(self.data, plan.outputs(), to);
        trial.extend(plan, &self.converted.1, &self.sample.inputs(self.data, from..to), labels, self.forward)
    }
}

/// Multiplications for one example, with an allowance for each value that a layer writes.
fn effort(plan: &Plan) -> usize {
    let layer = |shape: &weightroom_core::shapes::LayerShape| {
        let per_output = shape.variables.first().map_or(0, |weight| count(&weight.shape[1..]));
        count(&shape.output).saturating_mul(per_output + 12)
    };
    infer(&plan.model).unwrap_or_default().iter().map(layer).fold(1, usize::saturating_add)
}
