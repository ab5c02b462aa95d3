//! From a checkpoint and data to all that a run starts from.

use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, PictureRecipe};
use weightroom_core::state::{Source, State};
use weightroom_graph::limits::MAX_LEARNING_VALUES;
use weightroom_graph::objective::Loss;
use weightroom_graph::{Graph, Model, VariableSpec, expand};

use crate::described::{Choices, Described};
use crate::judge::{Judge, output_classes};
use crate::objective::{self, Aim};
use crate::optimizer::{self, RecordedSettings};
use crate::origin::Origin;
use crate::plan::Plan;
use crate::report::{Basis, Report};
use crate::{Describe, given, guess, stated};

/// Runs a model on whole examples without training it. The model may end anywhere, and the state may hold more.
pub type Forward<'a> = dyn FnMut(&Model, &State, &[f32]) -> Result<Vec<f32>> + 'a;

#[derive(Clone)]
pub struct Hints<'a> {
    /// Used in place of the file's description or a guess.
    pub model: Option<&'a Model>,
    /// Replaces the head with one that has the data's width.
    pub new_head: bool,
    /// Used in place of the loss that the file records or the data implies.
    pub loss: Option<Loss>,
    pub choices: Choices,
    pub describe: &'a Describe<'a>,
    /// If false, no scaling of inputs or targets is guessed.
    pub scale_inputs: bool,
    /// Told what share of the most work that an import may take is done.
    pub progress: Option<&'a dyn Fn(f64)>,
}

impl Default for Hints<'_> {
    fn default() -> Self {
        Self {
            model: None,
            new_head: false,
            loss: None,
            choices: Choices::default(),
            describe: &crate::describe,
            scale_inputs: true,
            progress: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Imported {
    /// With its input and its loss set.
    pub model: Model,
    /// Lacks the variables of layers that the source does not have.
    pub state: State,
    /// The slots in `state` are those of its optimizer.
    pub settings: RecordedSettings,
    /// The step at which the recorded schedule began.
    pub schedule_start: u64,
    pub step: u64,
    /// The classes in the order of the model's outputs, where that is not the data's.
    pub classes: Option<Vec<String>>,
    pub picture: Option<PictureRecipe>,
    /// Layers that the file marks as not trainable, and those that there is no room to train.
    pub frozen: Vec<String>,
    pub origin: Origin,
    pub report: Report,
}

/// `data` may have no examples, and then no shape either.
pub fn import(source: &Source, data: &Dataset, hints: Hints, forward: &mut Forward) -> Result<Imported> {
    let mut warnings = Vec::new();
    let described = match stated::describe_for(source, data, &hints.choices, hints.describe) {
        // A given model may get round what stops the description.
        Err(_) if hints.model.is_some() => None,
        outcome => outcome?,
    };
    let class_names = described.as_ref().map_or(&[][..], |described| &described.classes);
    let mut judge = Judge::new(source, data, &hints, class_names, forward);
    let (basis, chosen) = match (hints.model, &described) {
        (Some(model), _) => (
            Basis::Given,
            given::choose(model, hints.choices.convention, described.as_ref(), &mut judge, &mut warnings)?,
        ),
        (None, Some(described)) => (Basis::Config, stated::choose(described, &mut judge, &mut warnings)?),
        (None, None) => (Basis::Guessed, guess::choose(&mut judge, &mut warnings)?),
    };
    let mut report = Report::new(basis, &chosen, &judge, warnings);
    let converted = judge.into_converted();
    let described = described.unwrap_or_default();

    let mut plan = chosen.clone();
    let mut aim = Aim::of(&plan, hints.loss);
    if hints.new_head {
        let head = objective::replace_head(&mut plan, &mut aim, data, hints.scale_inputs)?;
        report
            .warnings
            .push(format!("The model's last layer, \"{head}\", starts afresh, to give what the data asks for."));
    }
    let graph = expand(&plan.model)?;
    objective::check(&plan.model, &graph, data)?;
    let mut state = plan.state(source, &graph, converted)?;

    let recorded = optimizer::read(source, described.optimizer, hints.new_head);
    let carried = recorded.carry(source, &plan, &graph, &mut state, &mut report.warnings);
    let is_as_described =
        !hints.new_head && (basis == Basis::Config || given::is_as_described(&plan.model, &described));
    let origin = Origin::new(source, &plan, &graph, &carried, is_as_described, &mut report.warnings);
    let mut frozen = frozen_by_the_file(&described, &plan, &graph);
    make_room(&graph, &mut frozen, &mut report.warnings);

    let names = if hints.new_head { &[][..] } else { &described.classes };
    let classes = output_classes(data, &plan.model, &graph, names);
    report.optimizer = carried.account;
    report.add_variables(source, &plan, &graph);
    report.add_objective(aim, &plan.model, data, classes.is_some());
    report.add_description(&described, &hints.choices);
    if let Some(progress) = hints.progress {
        progress(1.0);
    }
    Ok(Imported {
        picture: described.picture.map(|picture| at_size_of(picture, &graph)),
        model: plan.model,
        state,
        settings: carried.settings,
        schedule_start: 0,
        step: carried.step,
        classes,
        frozen,
        origin,
        report,
    })
}

fn at_size_of(picture: PictureRecipe, graph: &Graph) -> PictureRecipe {
    match *graph.input_shape() {
        [_, rows, columns] => PictureRecipe { size: [rows, columns], ..picture },
        _ => picture,
    }
}

/// A layer that starts afresh has to learn, whatever the file says of the one whose place it takes.
fn frozen_by_the_file(described: &Described, plan: &Plan, graph: &Graph) -> Vec<String> {
    let is_imported = |layer: &&String| {
        graph.variables.iter().any(|spec| spec.layer == **layer && plan.fills.contains_key(&spec.name))
    };
    described.frozen.iter().filter(is_imported).cloned().collect()
}

/// Freezes the earliest layers until a tab can train the rest.
fn make_room(graph: &Graph, frozen: &mut Vec<String>, warnings: &mut Vec<String>) {
    let learning: Vec<&VariableSpec> =
        graph.variables.iter().filter(|spec| spec.part.is_trained() && !frozen.contains(&spec.layer)).collect();
    let total: usize = learning.iter().map(|spec| spec.count()).sum();
    let mut left = total;
    for layer in learning.chunk_by(|a, b| a.layer == b.layer) {
        if left <= MAX_LEARNING_VALUES {
            break;
        }
        left -= layer.iter().map(|spec| spec.count()).sum::<usize>();
        frozen.push(layer[0].layer.clone());
    }
    if let Some(last) = frozen.last().filter(|_| left < total) {
        warnings.push(format!(
            "The model has {total} values that could learn, and a tab can train up to {MAX_LEARNING_VALUES}. So its \
             layers up to \"{last}\" start frozen."
        ));
    }
}
