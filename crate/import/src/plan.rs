//! A candidate model, and how the source's variables fill it.

use std::collections::BTreeMap;
use std::rc::Rc;

use weightroom_core::Result;
use weightroom_core::shapes::{count, spell};
use weightroom_core::state::{Source, State, Variable};
use weightroom_graph::{Graph, Model, Part, VariableSpec};

use crate::described::Fill;
use crate::layout::Convention;
use crate::objective::LossBasis;
use crate::report::Assumption;
use crate::unsupported;

/// By our variables' names.
pub type Fills = BTreeMap<String, Fill>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub model: Model,
    pub fills: Rc<Fills>,
    /// The source's variables for layers that start afresh. New values go back in their place.
    pub replaced: Fills,
    pub convention: Convention,
    /// What the names of the source's layers start with.
    pub prefix: String,
    pub loss_basis: LossBasis,
    /// What it takes for granted that the file does not say.
    pub assumptions: Vec<Assumption>,
    /// The layer at which a residual branch starts that is there only to find out whether the source has one.
    pub probed_branch: Option<String>,
    /// How unusual it is. One point is a choice that is common, but not the commonest.
    pub rarity: f64,
}

/// Values in our layout, with the fills that gave them.
#[derive(Default)]
pub struct Converted {
    fills: Rc<Fills>,
    pub state: State,
}

impl Plan {
    /// Whether it computes what `other` does.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.model == other.model && self.fills == other.fills
    }

    /// Whether no layer starts afresh.
    pub fn fills_all_of(&self, graph: &Graph) -> bool {
        graph.variables.iter().all(|spec| spec.part == Part::NumBatchesTracked || self.fills.contains_key(&spec.name))
    }

    /// The values of its variables. Those that `converted` has already are not converted again.
    pub fn state(&self, source: &Source, graph: &Graph, mut converted: Converted) -> Result<State> {
        converted.update(source, self, graph)?;
        Ok(converted.state)
    }

    pub fn assume(&mut self, topic: &str, choice: impl Into<String>) {
        self.assumptions.push(Assumption { topic: topic.into(), choice: choice.into() });
    }
}

impl Converted {
    /// Makes the state that of `plan`, and returns how many values had to be converted.
    pub fn update(&mut self, source: &Source, plan: &Plan, graph: &Graph) -> Result<usize> {
        let old_fills = std::mem::replace(&mut self.fills, plan.fills.clone());
        self.state.retain(|name, _| plan.fills.get(name).is_some_and(|fill| old_fills.get(name) == Some(fill)));
        let mut converted = 0;
        for spec in &graph.variables {
            if self.state.contains_key(&spec.name) {
                continue;
            }
            let has_statistics = || plan.fills.contains_key(&Part::RunningMean.name_in(&spec.layer));
            let variable = match plan.fills.get(&spec.name) {
                Some(fill) => convert(source, spec, fill)?,
                None if spec.part == Part::NumBatchesTracked && has_statistics() => {
                    Variable::new(Vec::new(), vec![0.0])
                }
                None => continue,
            };
            converted += spec.count();
            self.state.insert(spec.name.clone(), variable);
        }
        Ok(converted)
    }
}

impl Fill {
    /// Whether it gives a variable of `shape`. Axes of length 1 do not matter.
    pub fn fits(&self, source: &Source, shape: &[usize]) -> bool {
        match self {
            Self::Values(values) => values.len() == count(shape),
            Self::Source { variable, view } => {
                let given = source.variables.get(*variable).and_then(|variable| view.shape(&variable.shape));
                given.is_some_and(|given| without_ones(&given) == without_ones(shape))
            }
        }
    }
}

pub fn without_ones(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&length| length != 1).collect()
}

fn convert(source: &Source, spec: &VariableSpec, fill: &Fill) -> Result<Variable> {
    if !fill.fits(source, &spec.shape) {
        return Err(unsupported(format!(
            "The file describes \"{}\" as {}, but holds it in another shape. Open the description with its own weights.",
            spec.name,
            spell(&spec.shape)
        )));
    }
    let (stored, view) = match fill {
        Fill::Values(values) => return Ok(Variable::new(spec.shape.clone(), values.clone())),
        Fill::Source { variable, view } => (&source.variables[*variable], view),
    };
    let refusal =
        |fault: &str| unsupported(format!("\"{}\" {fault}. Use another checkpoint of this model.", stored.name));
    let values = view.apply(&stored.shape, &stored.values).ok_or_else(|| refusal("has no values that can be read"))?;
    // A mask may hold infinities.
    if spec.part != Part::Fixed && !values.iter().all(|value| value.is_finite()) {
        return Err(refusal("holds NaN or an infinity"));
    }
    let mut variable = Variable::new(spec.shape.clone(), values);
    if spec.part == Part::NumBatchesTracked {
        variable.steps = stored.scalar.unwrap_or_default() as u64;
    }
    Ok(variable)
}

/// The value of a part that changes nothing.
pub fn neutral(part: Part) -> f32 {
    f32::from(matches!(part, Part::Weight | Part::RunningVar))
}
