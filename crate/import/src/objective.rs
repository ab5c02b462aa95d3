//! Gives an imported model its loss, and the head that the data asks for.

use std::rc::Rc;

use serde::Serialize;
use weightroom_core::dataset::{Dataset, Task};
use weightroom_core::shapes::count;
use weightroom_core::{Error, Result};
use weightroom_graph::layers::Reshape;
use weightroom_graph::objective::{Ending, Loss, Objective, Outputs};
use weightroom_graph::{Graph, Kind, Model, Part, expand, head};

use crate::mismatch;
use crate::plan::{Plan, without_ones};

/// "given": by the caller. "recorded": in the file. "assumed": from the data's targets and the last layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum LossBasis {
    Given,
    Recorded,
    #[default]
    Assumed,
}

#[derive(Clone, Copy, Debug)]
pub struct Aim {
    pub loss: Loss,
    pub basis: LossBasis,
    /// What the file records, where a new head made it unfit.
    pub dropped: Option<Loss>,
}

impl Aim {
    pub fn of(plan: &Plan, given: Option<Loss>) -> Self {
        let basis = if given.is_some() { LossBasis::Given } else { plan.loss_basis };
        Self { loss: given.unwrap_or(plan.model.loss()), basis, dropped: None }
    }
}

/// Sets the plan's loss: `given`, or else the one that its model records, or else the one that the data implies.
pub fn set_loss(plan: &mut Plan, data: &Dataset, given: Option<Loss>) -> Result<()> {
    let model = &mut plan.model;
    let output = expand(model)?.output_shape().to_vec();
    let ending = model.ending.or(Ending::of(model));
    let (loss, basis) = match (given, model.loss) {
        (Some(given), _) => (given, LossBasis::Given),
        (None, Some(recorded)) => (recorded, LossBasis::Recorded),
        (None, None) => (Loss::implied(data, &output, ending), LossBasis::Assumed),
    };
    model.set_loss(loss);
    plan.loss_basis = basis;

    // As when a dense autoencoder is given images.
    let targets = &data.target_shape;
    if data.task == Task::Input && count(&output) == count(targets) && without_ones(&output) != without_ones(targets) {
        model
            .layers
            .push(Kind::Reshape(Reshape { shape: targets.iter().map(|&length| length as i32).collect() }).into());
    }
    Ok(())
}

/// Returns the head's name. The loss stays if it was given, or if it suits the new targets.
pub fn replace_head(plan: &mut Plan, aim: &mut Aim, data: &Dataset, scales_targets: bool) -> Result<String> {
    let model = &mut plan.model;
    if aim.basis != LossBasis::Given && !suits(aim.loss, data) {
        let dropped = Some(aim.loss).filter(|_| aim.basis == LossBasis::Recorded);
        let loss = Loss::implied(data, &[data.classes.len().max(2)], None);
        *aim = Aim { loss, basis: LossBasis::Assumed, dropped };
    }

    // A final softmax or sigmoid belongs to the old task, unless the file trained it with this very loss.
    let ending = model.ending.take().or_else(|| {
        let ending = Ending::of(model).filter(|_| aim.basis != LossBasis::Recorded)?;
        model.layers.pop();
        Some(ending)
    });
    model.denormalize = None;
    let name = head::replace(model, head_width(model, data, aim.loss)?)?;
    model.ending = match (ending, aim.loss.outputs()) {
        (None, _) | (_, Outputs::Numbers) => None,
        (Some(Ending::Sigmoid), Outputs::Classes) => Some(Ending::Softmax),
        (Some(ending), Outputs::Classes) => Some(ending),
        (Some(_), Outputs::YesOrNo) => Some(Ending::Sigmoid),
    };
    model.set_loss(aim.loss);
    if scales_targets
        && data.task == Task::Numbers
        && aim.loss.outputs() == Outputs::Numbers
        && Ending::of(model).is_none()
    {
        model.denormalize.clone_from(&data.target_scaling);
    }

    let graph = expand(model)?;
    let mut fills = Rc::unwrap_or_clone(std::mem::take(&mut plan.fills));
    for spec in &graph.variables {
        let has_changed = follows_head(&graph, &spec.layer, &name);
        if has_changed && let Some(fill) = fills.remove(&spec.name) {
            plan.replaced.insert(spec.name.clone(), fill);
        }
    }
    plan.fills = Rc::new(fills);
    Ok(name)
}

/// Whether `layer` is the head, or one such as a norm that works on the head's outputs.
fn follows_head(graph: &Graph, layer: &str, head: &str) -> bool {
    graph
        .variables
        .iter()
        .skip_while(|spec| spec.layer != head)
        .any(|spec| spec.layer == layer && spec.part != Part::Fixed)
}

fn suits(loss: Loss, data: &Dataset) -> bool {
    match (data.task, loss.outputs()) {
        (Task::Classes, Outputs::Classes) | (Task::Labels | Task::Input, Outputs::YesOrNo) => true,
        (Task::Classes, Outputs::YesOrNo) => data.classes.len() <= 2,
        (Task::Numbers | Task::Input, Outputs::Numbers) => true,
        _ => false,
    }
}

fn head_width(model: &Model, data: &Dataset, loss: Loss) -> Result<usize> {
    if data.task == Task::Classes {
        let is_one_logit = loss == Loss::BinaryCrossEntropy && data.classes.len() <= 2;
        return Ok(if is_one_logit { 1 } else { data.classes.len() });
    }
    // The head may give its outputs at each step or pixel.
    let mut narrowed = model.clone();
    let positions = match head::replace(&mut narrowed, 1).and_then(|_| expand(&narrowed)) {
        Ok(graph) => count(graph.output_shape()),
        Err(_) => 1,
    };
    Ok((count(&data.target_shape) / positions).max(1))
}

/// Refuses a model whose outputs do not fit the data's targets.
pub fn check(model: &Model, graph: &Graph, data: &Dataset) -> Result<()> {
    if data.train.count == 0 {
        return Ok(());
    }
    let Err(misfit) = Objective::new(model, graph, data) else { return Ok(()) };
    let classes = data.classes.len();
    let outputs = count(graph.output_shape()) / count(&data.target_shape).max(1);
    if misfit.code != "invalid-model" {
        Err(misfit)
    } else if data.task == Task::Classes && (1..classes).contains(&outputs) && head::find(model).is_some() {
        // One output can stand for two classes.
        let apart = if classes > 2 { outputs.max(2) } else { outputs };
        let fact = format!("The data has {classes} classes, but the model tells only {apart} apart");
        Err(Error::new(
            "too-few-outputs",
            format!("{fact}. Replace its last layer (newHead), or check the label column."),
        ))
    } else {
        Err(mismatch(misfit.message))
    }
}
