//! What was read or assumed, in words.

use serde::Serialize;
use weightroom_core::dataset::{Dataset, Task};
use weightroom_core::state::Source;
use weightroom_graph::objective::{Ending, Loss, Outputs};
use weightroom_graph::{Graph, Model};

use crate::described::{Choices, Described};
use crate::judge::{ClassOrder, Judge, Score};
use crate::layout::Convention;
use crate::names::Framework;
use crate::objective::{Aim, LossBasis};
use crate::plan::Plan;

/// A warning names this many rivals that fit about as well.
const NAMED_RIVALS: usize = 3;
/// An assumption lists this many classes.
const NAMED_CLASSES: usize = 50;

/// "config": the file describes its layers, or its weights are those of a known family. "guessed": from shapes and dev
/// loss. "given": the `model` option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ImportBasis"))]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Config,
    Guessed,
    Given,
}

/// What was read or assumed to make a model of another framework's checkpoint.
///
/// Importing rejects with `unsupported-model` when a layer cannot be trained here, with `data-mismatch` when the model
/// was made for inputs or targets of another shape, and with `too-few-outputs` when the data has more classes than the
/// model, which the option `newHead` settles.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ImportReport", optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub basis: Basis,
    /// Set where the model was known by its weights' names, as in "ResNet-18".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<String>,
    /// Whose names and layouts the variables have, such as "Keras" or "PyTorch".
    pub framework: String,
    /// Every output of the source. Empty where the file does not name them.
    pub outputs: Vec<String>,
    /// The one of `outputs` that is trained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    pub loss: Loss,
    pub loss_basis: LossBasis,
    /// The layers of code, such as Keras's Lambda, that need a scaling to stand in for them.
    pub stand_ins: Vec<String>,
    /// What the file does not record, for the model in use. To change one, pass an edited `model` with `from`.
    pub assumptions: Vec<Assumption>,
    /// The model in use first, then its rivals by dev loss. The `model` and the `convention` of any can be passed with `from`.
    pub candidates: Vec<Candidate>,
    /// How many dev examples the candidates were scored on.
    pub examples: usize,
    /// How many candidates were scored, including those dropped early.
    pub tried: usize,
    /// What became of the optimizer's state, as a sentence.
    pub optimizer: String,
    /// Each variable's name here and in the source.
    pub variables: Vec<Renamed>,
    /// Even the best candidate is little better than guessing. `warnings` says so too.
    pub near_chance: bool,
    /// Set if the model does far better with the data's classes in another order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub better_order: Option<ClassOrder>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Assumption {
    /// Such as "Input scaling", "Activation" or "Pooling".
    pub topic: String,
    /// Such as "pixel / 255".
    pub choice: String,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Candidate {
    pub model: Model,
    /// How it takes the source's weights to be laid out. Two candidates may differ in nothing else.
    pub convention: Convention,
    /// How it differs from the model in use, such as "Activation: GELU".
    pub description: String,
    pub loss: f64,
    /// Absent where the targets are numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ImportedVariable"))]
pub struct Renamed {
    pub name: String,
    pub source: String,
}

impl Report {
    /// With all that the judge found out about `plan`.
    pub(crate) fn new(basis: Basis, plan: &Plan, judge: &Judge, warnings: Vec<String>) -> Self {
        let standings = judge.standings(plan);
        let candidate = |(rival, score): &(&Plan, Score)| Candidate {
            model: rival.model.clone(),
            convention: rival.convention,
            description: difference(rival, plan),
            loss: score.loss,
            accuracy: score.accuracy,
        };
        let mut report = Self {
            basis,
            family: None,
            framework: Framework::of(judge.source).title().into(),
            outputs: Vec::new(),
            output: None,
            loss: plan.model.loss(),
            loss_basis: plan.loss_basis,
            stand_ins: Vec::new(),
            assumptions: plan.assumptions.clone(),
            candidates: Vec::new(),
            examples: 0,
            tried: judge.tried(),
            optimizer: String::new(),
            variables: Vec::new(),
            near_chance: false,
            better_order: judge.better_order(),
            warnings,
        };
        // The scores of a head that is replaced say nothing about the model in use.
        if !judge.replaces_head {
            report.candidates = standings.iter().map(candidate).collect();
            report.examples = standings.first().map_or(0, |(_, score)| score.examples);
            report.near_chance = judge.is_near_chance(plan);
        }
        if let Some(doubt) = report.doubt(plan, judge, standings.first().map(|(_, score)| score)) {
            report.warnings.insert(0, doubt);
        }
        report
    }

    /// Why the plan's assumptions may be wrong.
    fn doubt(&self, plan: &Plan, judge: &Judge, score: Option<&Score>) -> Option<String> {
        let remedy = Framework::of(judge.source).how_to_describe();
        if let Some(score) = score.filter(|_| self.near_chance) {
            let result = match score.accuracy.filter(|_| self.loss.outputs() != Outputs::Numbers) {
                Some(accuracy) => format!("{:.0}% right", 100.0 * accuracy),
                None => format!("a loss of {:.3}", score.loss),
            };
            let fact = format!("The model is near chance on this data ({result}): it was made for other data");
            return Some(match self.basis {
                Basis::Guessed => format!(
                    "{fact}, was hardly trained, or has something that its weights do not show. Its layers are a \
                     guess that this data cannot confirm. {remedy}"
                ),
                Basis::Config | Basis::Given => {
                    format!("{fact}, was hardly trained, or expects inputs scaled another way.")
                }
            });
        }
        if !judge.confirms(plan) {
            let scaling = plan.assumptions.iter().find(|assumption| assumption.topic == "Input scaling");
            return match (self.basis, scaling) {
                (Basis::Guessed, _) => Some(format!(
                    "The file has only weights, and no assumption about its layers could be tested. {remedy}"
                )),
                (_, Some(Assumption { choice, .. })) => Some(format!(
                    "The file does not say how inputs were scaled, and the model's loss could not test it. They are \
                     taken as: {choice}."
                )),
                (_, None) => None,
            };
        }
        let rivals = judge.close_rivals(plan).into_iter().take(NAMED_RIVALS);
        let rivals: Vec<String> = rivals.map(|rival| format!("\"{}\"", difference(rival, plan))).collect();
        (!rivals.is_empty()).then(|| {
            format!(
                "A rival fits this data about as well, so check the assumptions against your code: {}.",
                rivals.join(", ")
            )
        })
    }

    pub(crate) fn add_variables(&mut self, source: &Source, plan: &Plan, graph: &Graph) {
        for spec in &graph.variables {
            if let Some(variable) = plan.fills.get(&spec.name).and_then(|fill| fill.variable()) {
                self.variables
                    .push(Renamed { name: spec.name.clone(), source: source.variables[variable].name.clone() });
            }
        }
    }

    /// `knows_order` is whether the data's classes were found among those of the model.
    pub(crate) fn add_objective(&mut self, aim: Aim, model: &Model, data: &Dataset, knows_order: bool) {
        self.loss = aim.loss;
        self.loss_basis = aim.basis;
        let loss = aim.loss.name();
        if aim.basis == LossBasis::Assumed {
            let outputs = match aim.loss.outputs() {
                Outputs::Classes => "scores of classes",
                Outputs::YesOrNo => "scores of yes or no",
                Outputs::Numbers => "numbers",
            };
            self.assume("Loss", format!("{loss}; the file records none, so the outputs are taken for {outputs}"));
        }
        if let Some(dropped) = aim.dropped {
            let dropped = dropped.name();
            self.warnings
                .push(format!("The file records the loss {dropped}, which does not suit this data. {loss} is used."));
        }
        if aim.basis == LossBasis::Assumed && aim.loss == Loss::CrossEntropy && model.ending == Some(Ending::Sigmoid) {
            self.warnings.push(
                "The model ends in a sigmoid for each class, and records no loss. Here its logits are trained with \
                 softmax cross-entropy; choose binary-cross-entropy if its classes do not exclude each other."
                    .into(),
            );
        }
        let has_names = data.task == Task::Classes && data.classes.iter().any(|class| class.parse::<usize>().is_err());
        if has_names && !knows_order {
            let named = &data.classes[..data.classes.len().min(NAMED_CLASSES)];
            let more = if named.len() < data.classes.len() { ", and so on" } else { "" };
            self.assume("Order of the outputs", format!("{}{more}", named.join(", ")));
        }
    }

    pub(crate) fn add_description(&mut self, described: &Described, choices: &Choices) {
        self.family.clone_from(&described.family);
        self.outputs.clone_from(&described.outputs);
        self.output =
            choices.output.as_ref().or(described.outputs.first()).filter(|_| !self.outputs.is_empty()).cloned();
        self.stand_ins = described.needs_stand_in.iter().chain(choices.stand_ins.keys()).cloned().collect();
        self.stand_ins.sort();
        self.stand_ins.dedup();
    }

    fn assume(&mut self, topic: &str, choice: String) {
        self.assumptions.push(Assumption { topic: topic.into(), choice });
    }
}

fn difference(rival: &Plan, in_use: &Plan) -> String {
    let changes = rival.assumptions.iter().filter(|assumption| !in_use.assumptions.contains(assumption));
    let changes: Vec<String> = changes.map(|Assumption { topic, choice }| format!("{topic}: {choice}")).collect();
    if rival.is_same_as(in_use) {
        "In use".into()
    } else if changes.is_empty() {
        "Another pairing of weights and layers".into()
    } else {
        changes.join("; ")
    }
}
