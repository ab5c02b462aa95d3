//! Starts from the commonest choices, and changes one group of them at a time for as long as the data prefers that.

use weightroom_core::Result;
use weightroom_core::dataset::Task;
use weightroom_core::keras::split_counter;

use super::choice::{ACTIVATIONS, Choice, ORDERS, SQUASHES, Style};
use super::geometry::{Problem, Stage};
use super::inventory::Inventory;
use super::skeleton::{self, Skeleton};
use super::unit::UnitKind;
use crate::judge::Judge;
use crate::plan::Plan;
use crate::scaling::{self, Scaling};
use crate::wrong_data;

const MAX_PASSES: usize = 4;
/// Below this skill, the search may be stuck, and starts again from elsewhere.
const CONVINCING: f64 = 0.88;
/// The common scalings, activations and orders are tried in every combination, since each can hide another.
const COMMON: usize = 3;
const COMMON_SHAPES: usize = 12;
/// Orders of the convolutions that need a search of their own for strides and pools. Rarer ones are dropped.
const MAX_PROBLEMS: usize = 6;
/// Added for an activation where a Keras file lists a layer of another.
const UNLISTED: f64 = 4.0;

pub struct Space<'a> {
    pub inventory: &'a Inventory<'a>,
    pub shape: Vec<usize>,
    pub scalings: Vec<Scaling>,
    pub skeletons: Vec<Skeleton>,
    /// One of each for each skeleton.
    pub problems: Vec<Problem>,
    geometries: Vec<Vec<Vec<Stage>>>,
    pub activation_rarities: Vec<f64>,
    gives_numbers: bool,
}

#[derive(Clone)]
pub struct Candidate {
    pub plan: Plan,
    pub choice: Choice,
}

type Moves<'a> = fn(&Space<'a>, &Choice) -> Vec<Choice>;

impl<'a> Space<'a> {
    pub fn new(inventory: &'a Inventory, shape: Vec<usize>, judge: &Judge) -> Result<Self> {
        let is_scalable = judge.scales_inputs && inventory.sequence.embedding.is_none();
        let mut space = Self {
            inventory,
            scalings: scaling::candidates(judge, inventory.stored_scaling.as_ref(), is_scalable),
            skeletons: Vec::new(),
            problems: Vec::new(),
            geometries: Vec::new(),
            activation_rarities: activation_rarities(inventory),
            gives_numbers: matches!(judge.data.task, Task::Numbers | Task::Input),
            shape,
        };
        let mut solved = 0;
        for skeleton in skeleton::skeletons(inventory, &space.shape, judge.data)? {
            let problem = space.problem_of(&skeleton);
            let solutions = match space.problems.iter().position(|other| *other == problem) {
                Some(known) => space.geometries[known].clone(),
                None if solved == MAX_PROBLEMS => continue,
                None => {
                    solved += 1;
                    problem.solutions()
                }
            };
            space.geometries.push(solutions);
            space.problems.push(problem);
            space.skeletons.push(skeleton);
        }
        Ok(space)
    }

    fn problem_of(&self, Skeleton { units, convention, .. }: &Skeleton) -> Problem {
        let source = self.inventory.source;
        let sizes =
            |kind| units.iter().filter(move |unit| unit.kind == kind).map(|unit| unit.size(source, *convention));
        let mut problem = Problem {
            image: [1, 1],
            kernels: sizes(UnitKind::Conv).map(|size| size.kernel[0]).collect(),
            widens: sizes(UnitKind::Conv).skip(1).map(|size| size.outputs > size.inputs).collect(),
            area: 1,
            pads_same: !self.inventory.framework.is_like_pytorch(),
        };
        if let (&[_, rows, columns], Some(last)) = (&self.shape[..], sizes(UnitKind::Conv).next_back()) {
            problem.image = [rows, columns];
            problem.area = sizes(UnitKind::Dense).next().map_or(1, |dense| dense.inputs / last.outputs);
        }
        problem
    }

    /// `None` if the choice makes no model.
    pub fn candidate(&self, choice: Choice, judge: &Judge) -> Option<Candidate> {
        let mut plan = choice.plan(self)?;
        judge.set_loss(&mut plan).ok()?;
        Some(Candidate { plan, choice })
    }

    /// The commonest choices whose outputs fit the targets, or else the commonest of all.
    pub fn commonest(&self, judge: &Judge) -> Result<Candidate> {
        let activation = self.activation_rarities.iter().position(|&rarity| rarity == 0.0).unwrap_or_default();
        let commonest = |skeleton: usize| {
            let blocks = self.skeletons[skeleton].units.iter().filter(|unit| unit.kind != UnitKind::Norm).count();
            let stages = self.geometries[skeleton].first()?.clone();
            let styles = vec![Style { activation, ..Style::default() }; blocks];
            self.candidate(Choice { skeleton, stages, styles, ..Choice::default() }, judge)
        };
        let all = || (0..self.skeletons.len()).filter_map(commonest);
        all().find(|candidate| judge.fits_targets(&candidate.plan)).or_else(|| all().next()).ok_or_else(|| {
            let Problem { kernels, area, .. } = &self.problems[0];
            let wanted =
                format!("images that {} convolutions and usual pooling bring to {area} positions", kernels.len());
            let mut error = wrong_data(&wanted, judge.data);
            error.message += &format!(" If it is, no guess fits. {}", self.inventory.framework.how_to_describe());
            error
        })
    }

    /// The best that can be reached from `start`, which can be scored.
    pub fn search(&self, start: &Candidate, judge: &mut Judge) -> Result<Candidate> {
        let mut best = start.clone();
        // A deep model can afford few rounds, so what matters most comes first.
        if !self.problems[start.choice.skeleton].regular().is_empty() {
            best = self.step(&best, self.regular_shapes(&best.choice), judge)?;
            best = self.step(&best, self.rescalings(&best.choice), judge)?;
        }
        best = self.descend(best, judge)?;
        for restart in self.restarts(&start.choice) {
            if judge.skill(&best.plan).is_none_or(|skill| skill < CONVINCING) && judge.has_budget() {
                let winner = self.step(&best, [self.common_shapes(&restart), self.orders(&restart)].concat(), judge)?;
                if winner.choice != best.choice {
                    best = self.descend(winner, judge)?;
                }
            }
        }
        Ok(best)
    }

    /// Common choices settle first: while a model is still far from right, rare ones often help it by accident.
    fn descend(&self, mut best: Candidate, judge: &mut Judge) -> Result<Candidate> {
        let common: &[Moves] = &[Self::common_shapes, Self::common_styles, Self::orders];
        let all: &[Moves] = &[
            Self::activations,
            Self::shapes,
            Self::shapes_in_style,
            Self::single_changes,
            Self::common_styles,
            Self::orders,
        ];
        for groups in [common, all] {
            let mut unchanged = 0;
            for (turn, moves) in groups.iter().cycle().take(MAX_PASSES * groups.len()).enumerate() {
                if judge.is_exhausted() {
                    return Ok(best);
                }
                let next = self.step(&best, moves(self, &best.choice), judge)?;
                unchanged = if next.choice == best.choice { unchanged + 1 } else { 0 };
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
        let mut field: Vec<Candidate> = moves.into_iter().filter_map(|choice| self.candidate(choice, judge)).collect();
        field.retain(|rival| judge.can_score(&rival.plan));
        field.sort_by(|a, b| a.plan.rarity.total_cmp(&b.plan.rarity));
        field.dedup_by(|a, b| a.plan.is_same_as(&b.plan));
        field.truncate(judge.field_size(&best.plan));
        field.insert(0, best.clone());
        let plans: Vec<Plan> = field.iter().map(|candidate| candidate.plan.clone()).collect();
        Ok(field.swap_remove(judge.race(&plans)?))
    }

    fn regular_shapes(&self, choice: &Choice) -> Vec<Choice> {
        self.problems[choice.skeleton].regular().into_iter().map(|stages| Choice { stages, ..choice.clone() }).collect()
    }

    pub fn rescalings(&self, choice: &Choice) -> Vec<Choice> {
        (0..self.scalings.len()).map(|scaling| Choice { scaling, ..choice.clone() }).collect()
    }

    /// Each activation in every block.
    pub fn activations(&self, choice: &Choice) -> Vec<Choice> {
        (0..ACTIVATIONS.len()).map(|activation| choice.restyled(|style| style.activation = activation)).collect()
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

    pub fn common_shapes(&self, choice: &Choice) -> Vec<Choice> {
        let shapes = self.geometries[choice.skeleton].iter().take(COMMON_SHAPES).flat_map(|it| choice.reshaped(it));
        shapes
            .flat_map(|choice| {
                (0..COMMON.min(self.scalings.len())).map(move |scaling| Choice { scaling, ..choice.clone() })
            })
            .collect()
    }

    fn common_styles(&self, choice: &Choice) -> Vec<Choice> {
        let combination = |index: usize| {
            let [scaling, activation, order, average] = [0, 1, 2, 3].map(|digit| index / COMMON.pow(digit) % COMMON);
            let scaling = scaling.min(self.scalings.len() - 1);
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
        let mut choices: Vec<Choice> = reordered.collect();
        choices.push(Choice { other_flatten: !choice.other_flatten, ..choice.clone() });
        if self.gives_numbers {
            choices.extend((0..SQUASHES.len()).map(|squash| Choice { squash, ..choice.clone() }));
        }
        choices
    }

    /// Each changes one thing: in every block, in the convolutional or dense ones, or in a single one.
    fn single_changes(&self, choice: &Choice) -> Vec<Choice> {
        let blocks = choice.styles.len();
        let convs = choice.stages.len();
        let mut choices = vec![Choice { global_max: !choice.global_max, ..choice.clone() }];
        choices.extend(self.rescalings(choice));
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
}

/// A Keras file of weights lists the layers that have none, such as `leaky_re_lu`.
fn activation_rarities(inventory: &Inventory) -> Vec<f64> {
    let listed = inventory.source.metadata.get("keras_layers");
    let listed: Vec<String> = listed.and_then(|listed| serde_json::from_str(listed).ok()).unwrap_or_default();
    let is_listed =
        |class: &str| listed.iter().any(|layer| split_counter(layer.rsplit('/').next().unwrap_or_default()).0 == class);
    let lists_a_rare_one = ACTIVATIONS.iter().skip(1).any(|activation| is_listed(activation.listed_as));
    let rarities = ACTIVATIONS.iter().map(|activation| match lists_a_rare_one {
        true if is_listed(activation.listed_as) => 0.0,
        true => activation.rarity + UNLISTED,
        false => activation.rarity,
    });
    rarities.collect()
}
