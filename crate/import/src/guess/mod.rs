//! Finds the model when the file has only weights: starts from the commonest choices, and changes one group of them at
//! a time for as long as the data prefers the change.

mod choice;
mod geometry;
mod probes;
pub mod skeleton;

use weightroom_core::Result;

use crate::inventory::Inventory;
use crate::judge::Judge;
use crate::names::Framework;
use crate::plan::{Kind, OTHER_ACTIVATIONS, Plan, Probe};
use crate::scaling::{self, Scaling};
use crate::{in_the_way, wrong_data};
use choice::{ACTIVATIONS, Choice, ORDERS, Style};
use geometry::{Problem, Stage};
use skeleton::Skeleton;

const MAX_PASSES: usize = 4;
/// Below this skill, the search may be stuck, and starts again from elsewhere.
const CONVINCING: f64 = 0.88;
/// The common scalings, activations and orders are tried in every combination, since each can hide another.
const COMMON: usize = 3;
const COMMON_SHAPES: usize = 12;
/// Adding a branch that a model was not trained with nearly always harms it, so a small gain is telling.
const CLEAR_LEAD: f64 = 1.0;
/// Below this skill, the best candidate may only be the least wrong.
const POOR: f64 = 0.4;
const POOR_FIT: &str = "Even the best candidate fits this data poorly. If the model did better in its own framework, \
                        one of the assumptions is wrong.";
const RESIDUAL: &str = "starts a residual branch: the weights work better with its input added back later (if the \
                        model has no such branch, give its layers as the model option)";

pub struct Space<'a> {
    inventory: &'a Inventory<'a>,
    shape: Vec<usize>,
    scalings: Vec<Scaling>,
    skeletons: Vec<Skeleton>,
    /// One of each for each skeleton.
    problems: Vec<Problem>,
    geometries: Vec<Vec<Vec<Stage>>>,
}

pub fn choose(inventory: &Inventory, judge: &mut Judge, warnings: &mut Vec<String>) -> Result<Plan> {
    let space = Space::new(inventory, judge)?;
    let start = (0..space.skeletons.len()).filter_map(|skeleton| space.commonest(skeleton));
    let start = start.filter_map(|choice| Some((choice.plan(&space)?, choice)));
    let Some((commonest, start)) = start.min_by_key(|(plan, _)| !judge.can_score(plan)) else {
        let Problem { kernels, area, .. } = &space.problems[0];
        let wanted = format!("images that {} convolutions and usual pooling bring to {area} positions", kernels.len());
        return Err(wrong_data(&wanted, judge.data));
    };
    if !judge.can_score(&commonest) {
        return Ok(commonest);
    }

    let mut best = space.descend((commonest.clone(), start.clone()), judge)?;
    for restart in space.restarts(&start) {
        if judge.skill(&best.0) < CONVINCING && judge.has_budget() {
            let winner = space.step(&best, [space.common_shapes(&restart), space.orders(&restart)].concat(), judge)?;
            best = if winner.1 == best.1 { best } else { space.descend(winner, judge)? };
        }
    }
    space.probe(&best, &start, judge, warnings)?;
    let plan = if judge.could_be_luck(&best.0) { commonest } else { best.0 };
    judge.settle(&plan)?;
    if !judge.is_near_chance(&plan) && judge.skill(&plan) < POOR {
        warnings.push(POOR_FIT.into());
    }
    Ok(plan)
}

type Candidate = (Plan, Choice);
type Moves<'a> = fn(&Space<'a>, &Choice) -> Vec<Choice>;

impl<'a> Space<'a> {
    fn new(inventory: &'a Inventory, judge: &Judge) -> Result<Self> {
        let (data, source) = (judge.data, inventory.source);
        let skeletons = skeleton::skeletons(inventory, &data.shape, data)?;
        let (mut problems, mut geometries): (Vec<Problem>, Vec<Vec<Vec<Stage>>>) = (Vec::new(), Vec::new());
        for Skeleton { units, convention, .. } in &skeletons {
            let sizes =
                |kind| units.iter().filter(move |unit| unit.kind == kind).map(|unit| unit.size(source, *convention));
            let (image, area) = match (&data.shape[..], sizes(Kind::Conv).next_back()) {
                (&[_, rows, columns], Some(last)) => {
                    ([rows, columns], sizes(Kind::Dense).next().map_or(1, |it| it.inputs / last.outputs))
                }
                _ => ([1, 1], 1),
            };
            let kernels = sizes(Kind::Conv).map(|size| size.kernel[0]).collect();
            let problem = Problem { image, kernels, area, pads_same: inventory.framework != Framework::Pytorch };
            let known = problems.iter().position(|other| *other == problem);
            geometries.push(known.map_or_else(|| problem.solutions(), |at| geometries[at].clone()));
            problems.push(problem);
        }
        let scalings = scaling::candidates(data, inventory.stored_scaling.as_ref());
        Ok(Self { inventory, shape: data.shape.clone(), scalings, skeletons, problems, geometries })
    }

    fn commonest(&self, skeleton: usize) -> Option<Choice> {
        let blocks = self.skeletons[skeleton].units.iter().filter(|unit| unit.kind != Kind::Norm).count();
        let (stages, styles) = (self.geometries[skeleton].first()?.clone(), vec![Style::default(); blocks]);
        Some(Choice {
            skeleton,
            scaling: 0,
            stages,
            styles,
            global_max: false,
            activates_last: false,
            other_flatten: false,
        })
    }

    /// Common choices settle first: while a model is still far from right, rare ones often help it by accident.
    fn descend(&self, mut best: Candidate, judge: &mut Judge) -> Result<Candidate> {
        let common: &[Moves] = &[Self::common_shapes, Self::common_styles, Self::orders];
        let all: &[Moves] =
            &[Self::shapes, Self::shapes_in_style, Self::single_changes, Self::common_styles, Self::orders];
        for groups in [common, all] {
            let mut unchanged = 0;
            for (turn, moves) in groups.iter().cycle().take(MAX_PASSES * groups.len()).enumerate() {
                let next = self.step(&best, moves(self, &best.1), judge)?;
                unchanged = if next.1 == best.1 { unchanged + 1 } else { 0 };
                best = next;
                if unchanged == groups.len() || (turn >= groups.len() && !judge.has_budget()) {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// The best of `best` and `moves`.
    fn step(&self, best: &Candidate, moves: Vec<Choice>, judge: &mut Judge) -> Result<Candidate> {
        let mut rivals: Vec<_> = moves.into_iter().filter_map(|choice| Some((choice.plan(self)?, choice))).collect();
        rivals.retain(|(plan, _)| judge.can_score(plan));
        rivals.sort_by(|a, b| a.0.rarity.total_cmp(&b.0.rarity));
        rivals.dedup_by(|a, b| a.0 == b.0);
        rivals.truncate(judge.field_size(&best.0));
        let (mut plans, mut choices): (Vec<_>, Vec<_>) = [best.clone()].into_iter().chain(rivals).unzip();
        let winner = judge.race(&plans)?;
        Ok((plans.swap_remove(winner), choices.swap_remove(winner)))
    }

    fn shapes(&self, choice: &Choice) -> Vec<Choice> {
        let near = self.problems[choice.skeleton].neighbours(&choice.stages);
        self.geometries[choice.skeleton].iter().chain(&near).flat_map(|stages| choice.reshaped(stages)).collect()
    }

    /// Reaches rarer shapes than `shapes`, whose field is shared between styles.
    fn shapes_in_style(&self, choice: &Choice) -> Vec<Choice> {
        self.geometries[choice.skeleton]
            .iter()
            .map(|stages| Choice { stages: stages.clone(), ..choice.clone() })
            .collect()
    }

    fn common_shapes(&self, choice: &Choice) -> Vec<Choice> {
        let shapes = self.geometries[choice.skeleton].iter().take(COMMON_SHAPES).flat_map(|it| choice.reshaped(it));
        shapes.flat_map(|choice| (0..COMMON).map(move |scaling| Choice { scaling, ..choice.clone() })).collect()
    }

    fn common_styles(&self, choice: &Choice) -> Vec<Choice> {
        let combination = |index: usize| {
            let [scaling, activation, order, average] = [0, 1, 2, 3].map(|digit| index / COMMON.pow(digit) % COMMON);
            Choice { scaling, ..choice.restyled(|style| *style = Style { activation, order, average: average > 0 }) }
        };
        let mut choices: Vec<Choice> = (0..2 * COMMON.pow(3)).map(combination).collect();
        choices.extend((COMMON..self.scalings.len()).map(|scaling| Choice { scaling, ..choice.clone() }));
        choices
    }

    fn orders(&self, choice: &Choice) -> Vec<Choice> {
        let reordered = (0..self.skeletons.len()).filter_map(|skeleton| {
            let same_shapes = self.problems[skeleton] == self.problems[choice.skeleton];
            let stages = if same_shapes { &choice.stages } else { self.geometries[skeleton].first()? };
            Some(Choice { skeleton, stages: stages.clone(), ..choice.clone() })
        });
        reordered.chain([Choice { other_flatten: !choice.other_flatten, ..choice.clone() }]).collect()
    }

    /// Each changes one thing: in every block, in the convolutional or dense ones, or in a single one.
    fn single_changes(&self, choice: &Choice) -> Vec<Choice> {
        let (blocks, convs) = (choice.styles.len(), choice.stages.len());
        let mut choices = vec![Choice { global_max: !choice.global_max, ..choice.clone() }];
        choices.extend((0..self.scalings.len()).map(|scaling| Choice { scaling, ..choice.clone() }));
        for range in [0..blocks, 0..convs, convs..blocks].into_iter().chain((0..blocks).map(|block| block..block + 1)) {
            let mut change = |change: &dyn Fn(&mut Style)| {
                let mut changed = choice.clone();
                changed.styles[range.clone()].iter_mut().for_each(change);
                choices.push(changed);
            };
            (0..ACTIVATIONS.len()).for_each(|activation| change(&|style| style.activation = activation));
            (0..ORDERS.len()).for_each(|order| change(&|style| style.order = order));
            [false, true].into_iter().for_each(|average| change(&|style| style.average = average));
        }
        choices
    }

    fn restarts(&self, start: &Choice) -> Vec<Choice> {
        let activated = |activation| start.restyled(|style| style.activation = activation);
        let mut choices: Vec<_> = (1..COMMON).map(activated).collect();
        choices.push(start.restyled(|style| style.order = 1));
        choices.push(Choice { other_flatten: true, ..start.clone() });
        choices
    }

    /// Refuses a model that works clearly better with a residual branch, and warns of a likely other activation.
    fn probe(&self, best: &Candidate, start: &Choice, judge: &mut Judge, warnings: &mut Vec<String>) -> Result<()> {
        // A missing branch distorts the other choices, so the common ones are probed too.
        let common = self.common_shapes(start).into_iter().filter_map(|choice| choice.plan(self));
        let bases = [best.0.clone()].into_iter().chain(common);
        let skips = bases.flat_map(|plan| probes::with_skips(&plan)).take(judge.field_size(&best.0)).collect();
        for probes in [skips, probes::with_other_activations(&best.0)] {
            let plans = [vec![best.0.clone()], probes].concat();
            let winner = &plans[judge.race(&plans)?];
            match &winner.probe {
                _ if judge.is_near_chance(winner) => {}
                Probe::None => {}
                Probe::Activation(other) => warnings.push(format!(
                    "The weights fit {} better than any activation that can be trained here. If that is what the \
                     model has, this is only an approximation of it.",
                    OTHER_ACTIVATIONS[*other].0
                )),
                Probe::Skips(skips) => {
                    let layer = winner.model.layers[skips[0].0].name().unwrap_or_default();
                    if judge.lead(winner, &best.0) > CLEAR_LEAD {
                        return Err(in_the_way(layer, RESIDUAL));
                    }
                    warnings.push(format!(
                        "The weights work slightly better with a residual branch around \"{layer}\". If the model has \
                         one, this chain of layers is only an approximation of it."
                    ));
                }
            }
        }
        Ok(())
    }
}
