//! Ranks plans on the user's data, in rounds that give more examples to fewer plans.
//!
//! Its budgets count multiplications and not time, so that every machine finds the same model.

mod answers;
mod measure;
mod order;
mod sample;
mod verdict;
mod watch;

use std::cell::OnceCell;

use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, Targets, Task};
use weightroom_core::shapes::count;
use weightroom_core::spread::Spread;
use weightroom_core::state::Source;
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::{Graph, expand};

use crate::plan::{Converted, Plan};
use crate::{Forward, Hints, objective};
use measure::{Outcome, Trial, effort};
pub use order::ClassOrder;
use sample::Sample;
pub use sample::output_classes;
use watch::Watched;

/// The first round has at least this many examples, if the data does.
const FIRST_ROUND: usize = 16;
/// Each round has this many times the examples of the one before.
const GROWTH: usize = 3;
/// What one plan usually takes over all its rounds.
const PLAN_BUDGET: u64 = 1_500_000_000;
/// What one plan of a large model may take. A model that cannot run a first round within this is not run at all.
const LARGE_PLAN_BUDGET: u64 = 7_000_000_000;
/// After this much, a search tries nothing optional.
const SEARCH_BUDGET: u64 = 20_000_000_000;
/// No round starts that would take the work past this.
const MAX_WORK: u64 = 80_000_000_000;
/// Of that, this much is kept for the plan that is chosen.
const RESERVE: u64 = 2 * LARGE_PLAN_BUDGET;
/// What setting up one forward pass costs for each of the model's values, and for each of its operators.
const LOADING_EFFORT: u64 = 8;
const OPERATOR_EFFORT: u64 = 50_000;
/// The most outputs that one trial keeps.
const MAX_OUTPUTS: usize = 1 << 20;
/// The most examples in one forward pass, and roughly the most values that it computes.
const BATCH: usize = 64;
const BATCH_VALUES: usize = 30_000_000;
/// How much closer to a batch norm's statistics a scaling must come for each point of rarity, as a logarithm.
const STATISTICS_POINT: f64 = 0.15;

pub struct Judge<'a, 'f> {
    pub source: &'a Source,
    pub data: &'a Dataset,
    /// Whether the scaling of inputs and targets may be guessed.
    pub scales_inputs: bool,
    /// Whether the head that the plans have will be replaced.
    pub replaces_head: bool,
    /// The caller's, where it is meant for that head.
    loss: Option<Loss>,
    class_names: &'a [String],
    progress: Option<&'a dyn Fn(f64)>,
    forward: &'a mut Forward<'f>,
    sample: Sample<'a>,
    spreads: OnceCell<Vec<Spread>>,
    largest_token: OnceCell<Option<usize>>,
    /// How many examples each round has. Set by the first plan.
    rounds: Vec<usize>,
    trials: Vec<Trial>,
    /// Most plans share their converted variables with the one before.
    converted: Converted,
    work: u64,
}

/// On the dev examples of the sample.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub loss: f64,
    pub accuracy: Option<f64>,
    pub examples: usize,
}

/// A plan in a race.
#[derive(Clone, Copy)]
struct Runner {
    position: usize,
    trial: usize,
}

impl<'a, 'f> Judge<'a, 'f> {
    pub fn new(
        source: &'a Source,
        data: &'a Dataset,
        hints: &Hints<'a>,
        class_names: &'a [String],
        forward: &'a mut Forward<'f>,
    ) -> Self {
        Self {
            source,
            data,
            scales_inputs: hints.scale_inputs,
            replaces_head: hints.new_head,
            loss: hints.loss.filter(|_| !hints.new_head),
            class_names,
            progress: hints.progress,
            forward,
            sample: Sample::new(data),
            spreads: OnceCell::new(),
            largest_token: OnceCell::new(),
            rounds: Vec::new(),
            trials: Vec::new(),
            converted: Converted::default(),
            work: 0,
        }
    }

    pub fn into_converted(self) -> Converted {
        self.converted
    }

    pub fn spreads(&self) -> &[Spread] {
        self.spreads.get_or_init(|| self.data.spreads())
    }

    /// The largest input, if the inputs could be token ids.
    pub fn largest_token(&self) -> Option<usize> {
        *self.largest_token.get_or_init(|| self.sample.largest_token())
    }

    /// Every plan needs this before it is ranked. It fails for a model that cannot work.
    pub fn set_loss(&self, plan: &mut Plan) -> Result<()> {
        objective::set_loss(plan, self.data, self.loss)
    }

    pub fn has_budget(&self) -> bool {
        self.work < SEARCH_BUDGET
    }

    /// Whether a search has to end now, so that there is work left to check what it found.
    pub fn is_exhausted(&self) -> bool {
        self.work >= MAX_WORK / 2
    }

    /// How many rivals of `plan` one race can afford.
    pub fn field_size(&self, plan: &Plan) -> usize {
        let effort = expand(&plan.model).map_or(1, |graph| effort(&graph));
        (2 * PLAN_BUDGET / FIRST_ROUND as u64 / effort).clamp(8, 96) as usize
    }

    /// Whether the plan's outputs fit the data's targets.
    pub fn fits_targets(&self, plan: &Plan) -> bool {
        expand(&plan.model).is_ok_and(|graph| Objective::new(&plan.model, &graph, self.data).is_ok())
    }

    /// Whether the plan has every layer's values, fits the data, and is small enough to run.
    pub fn can_score(&self, plan: &Plan) -> bool {
        self.trial_of(plan).is_some()
    }

    fn trial_of(&self, plan: &Plan) -> Option<Trial> {
        let graph = expand(&plan.model).ok().filter(|graph| self.can_run(plan, graph))?;
        let objective = Objective::new(&plan.model, &graph, self.data).ok()?;
        // A wider head was made for another task, unless the classes are the numbers of its outputs.
        let is_other_task = self.replaces_head
            && self.data.task == Task::Classes
            && objective.width > self.data.classes.len()
            && self.data.classes.iter().any(|class| class.parse::<usize>().is_err());
        (!is_other_task && objective.values() * FIRST_ROUND <= MAX_OUTPUTS)
            .then(|| Trial::new(plan.clone(), graph, objective))
    }

    fn can_run(&self, plan: &Plan, graph: &Graph) -> bool {
        let knows_tokens = |vocabulary: usize| self.largest_token().is_some_and(|largest| largest < vocabulary);
        self.sample.len() > 0
            && plan.fills_all_of(graph)
            && graph.vocabulary().is_none_or(knows_tokens)
            && work_of(graph, FIRST_ROUND) <= LARGE_PLAN_BUDGET
    }

    /// The best of `plans`, of which the first is the commonest.
    pub fn pick(&mut self, plans: Vec<Plan>) -> Result<Plan> {
        let mut chosen = plans[0].clone();
        if self.can_score(&chosen) {
            let winner = &plans[self.race(&plans)?];
            chosen = if self.is_near_chance(winner) { self.least_unlikely(&chosen) } else { winner.clone() };
        }
        if !self.confirms(&chosen) && chosen.is_same_as(&plans[0]) {
            chosen = plans[self.closest_to_statistics(&plans)?].clone();
        }
        self.settle(&chosen)?;
        Ok(chosen)
    }

    /// The position of the best of `plans`. The first can be scored, and is never dropped early.
    pub fn race(&mut self, plans: &[Plan]) -> Result<usize> {
        let mut runners: Vec<Runner> = Vec::new();
        for (position, plan) in plans.iter().enumerate() {
            let Some(trial) = self.enter(plan) else { continue };
            if runners.iter().all(|runner| runner.trial != trial) {
                runners.push(Runner { position, trial });
            }
        }
        let Some(&holder) = runners.first() else { return Ok(0) };
        for round in 0..self.rounds.len() {
            let mut finishers = Vec::new();
            for runner in runners {
                let limit = if runner.position == holder.position { MAX_WORK } else { MAX_WORK - RESERVE };
                if self.advance(runner.trial, round, limit)? {
                    finishers.push(runner);
                }
            }
            runners = self.survivors(finishers, round, holder);
        }
        Ok(runners.first().map_or(0, |runner| runner.position))
    }

    /// The position of the plan's trial. `None` if it cannot be scored.
    fn enter(&mut self, plan: &Plan) -> Option<usize> {
        if let Some(trial) = self.find(plan) {
            return Some(trial);
        }
        let trial = self.trial_of(plan)?;
        if self.rounds.is_empty() {
            let usual = (PLAN_BUDGET / trial.effort).max((GROWTH.pow(2) * FIRST_ROUND) as u64);
            let affordable = usual.min(LARGE_PLAN_BUDGET / trial.effort).min(self.sample.len() as u64) as usize;
            let most = affordable.min(MAX_OUTPUTS / trial.objective.values());
            let smaller = |size: &usize| Some(size / GROWTH).filter(|&size| size >= FIRST_ROUND);
            self.rounds = std::iter::successors(Some(most), smaller).collect();
            self.rounds.reverse();
        }
        self.trials.push(trial);
        Some(self.trials.len() - 1)
    }

    /// Those that go on after a round, the best first.
    fn survivors(&self, mut runners: Vec<Runner>, round: usize, holder: Runner) -> Vec<Runner> {
        runners.sort_by(|a, b| self.cost(a.trial, round).total_cmp(&self.cost(b.trial, round)));
        let Some(&leader) = runners.first() else { return runners };
        // A few easy examples tell good plans apart poorly, so as many go on as can be afforded.
        let affordable = PLAN_BUDGET / self.trials[holder.trial].effort / (GROWTH * self.rounds[round]) as u64;
        let places = (runners.len() / GROWTH).max(affordable as usize).max(3);
        let goes_on = |&(place, runner): &(usize, Runner)| {
            let gap = self.cost(runner.trial, round) - self.cost(leader.trial, round);
            let doubt = self.outcome(runner.trial, round).doubt(self.outcome(leader.trial, round));
            runner.position == holder.position || (place < places && gap <= 2.0 * doubt)
        };
        runners.into_iter().enumerate().filter(goes_on).map(|(_, runner)| runner).collect()
    }

    /// Runs a trial's round unless it has. False if that would take the work past `limit`.
    fn advance(&mut self, trial: usize, round: usize, limit: u64) -> Result<bool> {
        let examples = self.trials[trial].examples()..self.rounds[round];
        if self.trials[trial].outcomes.len() > round {
            return Ok(true);
        }
        let work = work_of(&self.trials[trial].graph, examples.len());
        if self.work + work > limit {
            return Ok(false);
        }
        let targets = self.targets(trial, examples.end);
        let trial = &mut self.trials[trial];
        let converted = self.converted.update(self.source, &trial.plan, &trial.graph)?;
        let size = batch_size(&trial.graph);
        let batches =
            examples.clone().step_by(size).map(|start| self.sample.inputs(start..examples.end.min(start + size)));
        trial.extend(batches, &targets, &self.converted.state, self.forward)?;
        self.spend(work + LOADING_EFFORT * converted as u64);
        Ok(true)
    }

    fn spend(&mut self, work: u64) {
        self.work += work;
        if let Some(progress) = self.progress {
            // Most searches end long before the limit, so the early work counts for more.
            progress((self.work as f64 / MAX_WORK as f64).sqrt().min(1.0));
        }
    }

    fn targets(&self, trial: usize, examples: usize) -> Targets {
        let Trial { plan, graph, .. } = &self.trials[trial];
        self.sample.targets(examples, output_classes(self.data, &plan.model, graph, self.class_names).as_deref())
    }

    /// Of plans that differ in their input scaling, the one whose first batch norm gets what it is used to. This needs
    /// neither targets nor the rest of the model.
    pub fn closest_to_statistics(&mut self, plans: &[Plan]) -> Result<usize> {
        let examples = self.sample.len().min(FIRST_ROUND);
        let mut best = (0, f64::INFINITY);
        for (position, plan) in plans.iter().enumerate().filter(|_| plans.len() > 1) {
            let Some(model) = watch::up_to_first_norm(&plan.model, &expand(&plan.model)?) else { break };
            let graph = expand(&model)?;
            let work = work_of(&graph, examples);
            if !self.can_run(plan, &graph) || self.work + work > MAX_WORK {
                break;
            }
            self.converted.update(self.source, plan, &graph)?;
            let watched = Watched::new(&model, &graph);
            let mut means = vec![0.0; watched.moments()];
            for example in 0..examples {
                let values =
                    (self.forward)(&watched.model, &self.converted.state, &self.sample.inputs(example..example + 1))?;
                let moments = &values[watched.outputs..];
                means.iter_mut().zip(moments).for_each(|(mean, &moment)| *mean += f64::from(moment) / examples as f64);
            }
            self.spend(work);
            let cost = watched.cost(&means, &self.converted.state) + STATISTICS_POINT * plan.rarity;
            if cost < best.1 {
                best = (position, cost);
            }
        }
        Ok(if best.1 < watch::FAMILIAR { best.0 } else { 0 })
    }

    fn find(&self, plan: &Plan) -> Option<usize> {
        self.trials.iter().position(|trial| trial.plan.is_same_as(plan))
    }

    fn outcome(&self, trial: usize, round: usize) -> &Outcome {
        &self.trials[trial].outcomes[round]
    }

    fn cost(&self, trial: usize, round: usize) -> f64 {
        self.outcome(trial, round).cost + self.trials[trial].plan.rarity * self.point()
    }

    /// The margin by which a plan has to win for each point of rarity. It is wider with fewer examples to trust.
    fn point(&self) -> f64 {
        0.01 + 0.4 / (self.rounds[self.rounds.len() - 1] as f64).sqrt()
    }
}

fn batch_size(graph: &Graph) -> usize {
    let values = graph.nodes.iter().filter(|node| node.per_example).map(|node| count(&node.shape));
    (BATCH_VALUES / values.fold(1, usize::saturating_add)).clamp(1, BATCH)
}

fn work_of(graph: &Graph, examples: usize) -> u64 {
    let values: u64 = graph.variables.iter().map(|spec| spec.count() as u64).sum();
    let passes = examples.div_ceil(batch_size(graph)) as u64;
    effort(graph) * examples as u64 + passes * (OPERATOR_EFFORT * graph.nodes.len() as u64 + LOADING_EFFORT * values)
}
