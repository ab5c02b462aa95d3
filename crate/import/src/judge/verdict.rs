//! What the trials so far say about a plan.

use weightroom_core::Result;
use weightroom_graph::objective::Outputs;

use super::measure::Outcome;
use super::sample::MIN_EXAMPLES;
use super::{Judge, MAX_WORK, Score};
use crate::plan::Plan;

const MAX_RIVALS: usize = 5;
/// A rival fits about as well if its loss is within this share of the winner's, beyond what chance explains.
const CLOSE: f64 = 0.02;
/// Below this skill, a plan's loss is no evidence.
const NEAR_CHANCE: f64 = 0.1;
/// A loss of this many times that of guessing may come from other data. Beside a plan that beats guessing, it does not.
const OVERCONFIDENT: f64 = 4.0;
/// A loss of this many times that of guessing comes from a wrong model, whatever the data.
const ABSURD: f64 = 40.0;

impl Judge<'_, '_> {
    /// That of the last round, if the plan got so far.
    fn final_outcome(&self, trial: usize) -> Option<&Outcome> {
        self.trials[trial].outcomes.get(self.rounds.len() - 1)
    }

    /// The trials that ran all rounds, and could be used.
    fn finished(&self) -> impl Iterator<Item = (usize, &Outcome)> {
        let usable = (0..self.trials.len()).filter(|&trial| self.trials[trial].plan.probed_branch.is_none());
        usable.filter_map(|trial| Some((trial, self.final_outcome(trial)?)))
    }

    /// The share of the targets' uncertainty that a plan removes, beyond what luck would. `None` if it was not scored.
    pub fn skill(&self, plan: &Plan) -> Option<f64> {
        let outcome = self.final_outcome(self.find(plan)?)?;
        let luck = (3.0 + (self.trials.len() as f64).ln()) / outcome.losses.len() as f64;
        Some(1.0 - (outcome.loss() + luck) / outcome.chance)
    }

    pub fn is_near_chance(&self, plan: &Plan) -> bool {
        self.skill(plan).is_some_and(|skill| skill < NEAR_CHANCE)
    }

    /// Whether the plan was scored, and does well enough for that to be evidence.
    pub fn confirms(&self, plan: &Plan) -> bool {
        self.skill(plan).is_some_and(|skill| skill >= NEAR_CHANCE)
    }

    /// On a small, easy task, one of many unrelated models does fairly well.
    pub fn could_be_luck(&self, plan: &Plan) -> bool {
        let needed = if self.sample.len() < MIN_EXAMPLES { 0.25 } else { NEAR_CHANCE };
        self.skill(plan).is_none_or(|skill| skill < needed)
    }

    /// Where no plan is confirmed: the `commonest`, unless its loss rules it out and that of another does not.
    pub fn least_unlikely(&self, commonest: &Plan) -> Plan {
        let times_chance = |outcome: &Outcome| outcome.plain_loss / outcome.chance;
        let own = self.find(commonest).and_then(|trial| self.final_outcome(trial)).map_or(0.0, times_chance);
        let needed = match own {
            // Numbers in other units make any loss absurd, and a model that only squashes them is no better.
            ABSURD.. if commonest.model.loss().outputs() != Outputs::Numbers => own / 10.0,
            OVERCONFIDENT.. => 1.0,
            _ => return commonest.clone(),
        };
        let last = self.rounds.len() - 1;
        let plausible = self.finished().filter(|(_, outcome)| times_chance(outcome) < needed).map(|(trial, _)| trial);
        let best = plausible.min_by(|&a, &b| self.cost(a, last).total_cmp(&self.cost(b, last)));
        best.map_or(commonest, |trial| &self.trials[trial].plan).clone()
    }

    /// By how many points of rarity `winner` has beaten `other`. 0 unless both have run all rounds.
    pub fn lead(&self, winner: &Plan, other: &Plan) -> f64 {
        let finished = |plan| self.find(plan).filter(|&trial| self.final_outcome(trial).is_some());
        let Some((winner, other)) = finished(winner).zip(finished(other)) else { return 0.0 };
        let last = self.rounds.len() - 1;
        (self.cost(other, last) - self.cost(winner, last)) / self.point()
    }

    /// Scores `winner`, and its strongest rivals on as many examples, for the report.
    pub fn settle(&mut self, winner: &Plan) -> Result<()> {
        self.race(std::slice::from_ref(winner))?;
        let reached = |trial: usize| self.trials[trial].outcomes.len();
        let is_rival = |&trial: &usize| self.trials[trial].plan.probed_branch.is_none() && reached(trial) > 0;
        let mut rivals: Vec<usize> = (0..self.trials.len()).filter(is_rival).collect();
        let cost = |trial: usize| self.cost(trial, reached(trial) - 1);
        rivals.sort_by(|&a, &b| reached(b).cmp(&reached(a)).then(cost(a).total_cmp(&cost(b))));
        for (place, trial) in rivals.into_iter().take(MAX_RIVALS).enumerate() {
            if place < 3 || self.has_budget() {
                self.finish(trial)?;
            }
        }
        Ok(())
    }

    /// Runs the rounds that `plan` has left, as far as the work allows.
    pub fn score_fully(&mut self, plan: &Plan) -> Result<()> {
        self.enter(plan).map_or(Ok(()), |trial| self.finish(trial))
    }

    fn finish(&mut self, trial: usize) -> Result<()> {
        for round in 0..self.rounds.len() {
            if !self.advance(trial, round, MAX_WORK)? {
                break;
            }
        }
        Ok(())
    }

    /// `winner` and then its rivals by loss, all scored on the same examples. Empty if `winner` was not scored.
    pub fn standings(&self, winner: &Plan) -> Vec<(&Plan, Score)> {
        let Some(winner) = self.find(winner).filter(|&trial| self.final_outcome(trial).is_some()) else {
            return Vec::new();
        };
        let scored = self.rounds[self.rounds.len() - 1];
        let examples = if self.sample.dev == 0 { scored } else { scored.min(self.sample.dev) };
        let entry = |at: usize| (&self.trials[at].plan, self.trials[at].score(examples, &self.targets(at, examples)));
        let mut rivals: Vec<_> =
            self.finished().filter(|&(trial, _)| trial != winner).map(|(trial, _)| entry(trial)).collect();
        rivals.sort_by(|a, b| a.1.loss.total_cmp(&b.1.loss));
        [entry(winner)].into_iter().chain(rivals.into_iter().take(MAX_RIVALS)).collect()
    }

    /// The plans that the data alone, without their rarity, does not put behind `winner`. The commonest come first.
    pub fn close_rivals(&self, winner: &Plan) -> Vec<&Plan> {
        let Some(winner) = self.find(winner) else { return Vec::new() };
        let Some(own) = self.final_outcome(winner) else { return Vec::new() };
        let is_close = |&(trial, outcome): &(usize, &Outcome)| {
            trial != winner && outcome.cost - own.cost <= CLOSE + outcome.doubt(own)
        };
        let mut rivals: Vec<&Plan> =
            self.finished().filter(is_close).map(|(trial, _)| &self.trials[trial].plan).collect();
        rivals.sort_by(|a, b| a.rarity.total_cmp(&b.rarity));
        rivals
    }

    /// Whether the rounds that `rival` has run so far leave it a chance to be one of the close rivals.
    pub fn may_be_close(&self, rival: &Plan, winner: &Plan) -> bool {
        let outcomes = |plan| self.find(plan).map_or(&[][..], |trial| &self.trials[trial].outcomes);
        let latest = outcomes(rival).iter().zip(outcomes(winner)).next_back();
        latest.is_some_and(|(theirs, own)| theirs.cost - own.cost <= CLOSE + theirs.doubt(own))
    }

    pub fn tried(&self) -> usize {
        self.trials.iter().filter(|trial| !trial.outcomes.is_empty()).count()
    }
}
