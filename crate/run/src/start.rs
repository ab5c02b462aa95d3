//! The state that a trainer starts from: a new model, a saved run, or another framework's checkpoint.

use weightroom_core::dataset::{Dataset, Examples, Expected, Inputs, Targets, Task};
use weightroom_core::schedule::Schedule;
use weightroom_core::shapes::count;
use weightroom_core::state::{Source, State};
use weightroom_core::{Error, Result};
use weightroom_data::{Loaded, Scaling};
use weightroom_graph::layers::Reshape;
use weightroom_graph::objective::{Loss, Objective, Outputs};
use weightroom_graph::presets::Preset;
use weightroom_graph::{Kind, Model, expand};
use weightroom_import::{Choices, Describe, Forward, Hints, Report};

use crate::other_data::DataFile;
use crate::{DataRecord, ImportRecord, Position, Run, Saved, SettingsPatch, edits, file, variables};

#[derive(Clone, Debug)]
pub enum ModelChoice {
    Preset(Preset),
    Custom(Box<Model>),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub model: Option<ModelChoice>,
    pub loss: Option<Loss>,
    pub settings: SettingsPatch,
    pub allow_new_data: bool,
    pub new_head: bool,
    pub choices: Choices,
}

/// The examples that a run is given.
pub struct Given<'a> {
    pub loaded: &'a mut Loaded,
    /// False for MNIST.
    pub is_own: bool,
    pub files: Vec<DataFile>,
    /// What the reader was told.
    pub expected: Expected,
}

/// What importing needs of an engine, of the inspector and of the page.
pub struct Services<'a, 'f> {
    pub forward: &'a mut Forward<'f>,
    pub describe: &'a Describe<'a>,
    pub progress: &'a dyn Fn(f64),
}

pub struct Start {
    pub saved: Saved,
    pub report: Option<Report>,
}

impl Options {
    fn custom_model(&self) -> Option<&Model> {
        match &self.model {
            Some(ModelChoice::Custom(model)) => Some(model),
            _ => None,
        }
    }

    fn given_loss(&self) -> Option<Loss> {
        self.loss.or(self.custom_model().and_then(|model| model.loss))
    }
}

/// What the data reader should know of the model before it reads.
pub fn expected(options: &Options, from: Option<&Source>, describe: &Describe) -> Result<Expected> {
    let mut expected = Expected::default();
    if let Some(source) = from {
        // A run on MNIST told the reader nothing that would suit other data.
        let reads_as_before = |data: &DataRecord| data.exists() && (data.schema.is_some() || !options.allow_new_data);
        match (file::read_run(&source.metadata)?, file::read_model(&source.metadata)?) {
            (Some(run), _) if !options.new_head && reads_as_before(&run.data) => return Ok(run.data.expected),
            (run, Some(model)) => {
                expected = Expected { picture: run.and_then(|run| run.data.expected.picture), ..expected_by(&model) }
            }
            (_, None) => expected = weightroom_import::expected(source, &options.choices, describe),
        }
    } else if let Some(model) = options.custom_model() {
        expected = Expected { output: None, ..expected_by(model) };
    }
    if options.new_head {
        expected.output = None;
        expected.task = None;
    }
    match options.given_loss().map(Loss::outputs) {
        Some(Outputs::Classes) => expected.task = Some(Task::Classes),
        Some(Outputs::Numbers) => expected.task = Some(Task::Numbers),
        Some(Outputs::YesOrNo) => expected.task = None,
        None => {}
    }
    Ok(expected)
}

pub fn expected_by(model: &Model) -> Expected {
    let graph = expand(model).ok();
    let begins_with_embedding = matches!(model.layers.first().map(|layer| &layer.kind), Some(Kind::Embedding(_)));
    Expected {
        input: model.input.clone(),
        channels_last: model.channels_last == Some(true),
        output: graph.as_ref().map(|graph| graph.output_shape().to_vec()),
        tokens: begins_with_embedding || graph.is_some_and(|graph| graph.vocabulary().is_some()),
        ..Expected::default()
    }
}

/// An import may renumber the classes of `data`.
pub fn start(options: &Options, from: Option<Source>, mut data: Option<Given>, services: Services) -> Result<Start> {
    let Some(source) = from else { return Ok(Start { saved: fresh(options, data.as_ref())?, report: None }) };
    let Some(model) = file::read_model(&source.metadata)? else {
        return import(options, &source, data.as_mut(), services);
    };
    let state = file::read_state(&model, &source)?;
    let run = file::read_run(&source.metadata)?.unwrap_or_else(|| Run::new(0, DataRecord::default()));
    drop(source);
    Ok(Start { saved: resume(options, Saved { model, run, state }, data.as_ref())?, report: None })
}

impl Given<'_> {
    fn record(&self) -> DataRecord {
        DataRecord {
            name: self.loaded.summary.name.clone(),
            fingerprint: self.loaded.fingerprint.clone(),
            files: self.files.clone(),
            schema: self.is_own.then(|| self.loaded.schema.clone()),
            expected: self.expected.clone(),
            classes: Vec::new(),
        }
    }
}

fn data_required(what: &str) -> Error {
    Error::new("data-required", format!("{what} takes its sizes from the data. Give data."))
}

fn resolve(choice: &ModelChoice, options: &Options, data: Option<&Dataset>) -> Result<Model> {
    let preset = match choice {
        ModelChoice::Preset(preset) => preset,
        ModelChoice::Custom(model) => return Ok(Model::clone(model)),
    };
    let data = data.ok_or_else(|| data_required("A preset"))?;
    let width = edits::head_width(data, options.loss);
    let mut shape = data.target_shape.clone();
    if data.task == Task::Classes {
        shape.push(width);
    }
    let mut layers = preset.layers(count(&shape));
    if shape.len() > 1 {
        layers.push(Kind::Reshape(Reshape { shape: shape.iter().map(|&length| length as i32).collect() }).into());
    }
    Ok(Model { layers, ..Model::default() })
}

fn fresh(options: &Options, given: Option<&Given>) -> Result<Saved> {
    let data = given.map(|given| &given.loaded.dataset);
    let mut model = resolve(options.model.as_ref().unwrap_or(&ModelChoice::Preset(Preset::Mlp)), options, data)?;
    match data {
        Some(data) => {
            model.input.get_or_insert_with(|| data.shape.clone());
            if model.normalize.is_none() && !expected_by(&model).tokens {
                model.normalize = data.scaling.clone();
            }
            edits::aim(&mut model, data, options.given_loss())?;
        }
        None if model.input.is_none() => return Err(data_required("A model without an input")),
        None => model.set_loss(options.given_loss().unwrap_or(Loss::CrossEntropy)),
    }
    let mut run = Run::new(0, given.map(Given::record).unwrap_or_default());
    run.configure(&options.settings)?;
    Ok(Saved { model, run, state: State::new() })
}

fn resume(options: &Options, mut saved: Saved, given: Option<&Given>) -> Result<Saved> {
    let data = given.map(|given| &given.loaded.dataset);
    if let Some(given) = given {
        adopt_data(&mut saved.run, given.record(), options)?;
    }
    saved.run.configure(&options.settings)?;
    if let Some(choice) = &options.model {
        let (new, old) = (resolve(choice, options, data)?, saved.model.clone());
        let model = Model {
            layers: new.layers,
            input: new.input.or(old.input),
            normalize: new.normalize.or(old.normalize),
            denormalize: new.denormalize.or(old.denormalize),
            loss: new.loss.or(old.loss),
            ending: new.ending.or(old.ending),
            channels_last: new.channels_last.or(old.channels_last),
        };
        edits::set_model(&mut saved, model)?;
    }
    if options.new_head {
        edits::replace_head(&mut saved, data.ok_or_else(|| data_required("A new head"))?, options.given_loss())?;
    } else if let Some(loss) = options.loss {
        edits::set_loss(&mut saved, loss)?;
    }
    if let Some(data) = data.filter(|_| options.model.is_none()) {
        check_head(&saved.model, data)?;
    }
    Ok(saved)
}

fn adopt_data(run: &mut Run, given: DataRecord, options: &Options) -> Result<()> {
    let has_same_examples = given.fingerprint == run.data.fingerprint;
    let names = given.output_names();
    // The same examples score differently once their classes belong to other outputs.
    if has_same_examples && names == run.data.output_names() && !options.new_head {
        return Ok(());
    }
    if run.data.exists() {
        if !has_same_examples && !options.allow_new_data {
            return Err(run.data.changed(&given));
        }
        run.revise(&format!("{} {}", given.fingerprint, names.join(",")));
    }
    if !has_same_examples {
        run.position = Position::default();
    }
    run.data = given;
    Ok(())
}

/// A saved model whose outputs do not fit the data needs a new head, which the caller must ask for.
fn check_head(model: &Model, data: &Dataset) -> Result<()> {
    let graph = expand(model)?;
    let outputs = count(graph.output_shape());
    let wanted = edits::head_width(data, None);
    if Objective::new(model, &graph, data).is_ok() || outputs == wanted {
        return Ok(());
    }
    let what = if data.task == Task::Classes { "classes" } else { "targets" };
    let remedy = "Replace its last layer (newHead), or give the data that it was made for.";
    Err(Error::new(
        "too-few-outputs",
        format!("The model has {outputs} outputs, but the data has {wanted} {what}. {remedy}"),
    ))
}

fn no_examples() -> Dataset {
    let none = Examples { inputs: Inputs::Floats(Vec::new()), targets: Targets::Classes(Vec::new()), count: 0 };
    Dataset {
        shape: Vec::new(),
        task: Task::Classes,
        target_shape: Vec::new(),
        classes: Vec::new(),
        scaling: None,
        target_scaling: None,
        train: none.clone(),
        dev: none.clone(),
        test: none,
    }
}

fn import(options: &Options, source: &Source, mut given: Option<&mut Given>, services: Services) -> Result<Start> {
    let data = given.as_ref().map(|given| &given.loaded.dataset);
    let model = options.model.as_ref().map(|choice| resolve(choice, options, data)).transpose()?;
    let hints = Hints {
        model: model.as_ref(),
        new_head: options.new_head,
        loss: options.given_loss(),
        choices: options.choices.clone(),
        scale_inputs: given.as_ref().is_none_or(|given| given.loaded.schema.options.scaling != Some(Scaling::None)),
        describe: services.describe,
        progress: Some(services.progress),
    };
    let imported = weightroom_import::import(source, data.unwrap_or(&no_examples()), hints, services.forward)?;

    let record = match &mut given {
        Some(given) => {
            if let Some(classes) = &imported.classes {
                given.loaded.renumber(classes);
            }
            given.record()
        }
        None => DataRecord {
            expected: Expected { picture: imported.picture, ..Expected::default() },
            classes: imported.classes.unwrap_or_default(),
            ..DataRecord::default()
        },
    };
    let mut run = Run {
        origin: Some(imported.origin),
        schedule_start: imported.schedule_start,
        ..Run::new(imported.step, record)
    };
    let (recorded, settings) = (imported.settings, &mut run.settings);
    settings.optimizer = recorded.optimizer.unwrap_or(settings.optimizer);
    settings.clipping = recorded.clipping.unwrap_or_default();
    // The schedule and the layers' own rates were set for the recorded optimizer, and would override another's rate.
    if options.settings.get("optimizer").is_none_or(serde_json::Value::is_null) {
        settings.schedule = recorded.schedule.unwrap_or(Schedule::Constant);
        settings.layer_settings = recorded.layer_settings.unwrap_or_default();
    }
    run.configure(&options.settings)?;

    let mut saved = Saved { model: imported.model, run, state: imported.state };
    let new_layers = variables::fit(&expand(&saved.model)?, &mut saved.state, &saved.run.settings);
    saved.run.add_new_layers(new_layers);
    edits::freeze(&mut saved, &imported.frozen)?;

    // Another reading of the same file is another model, whose scores and saves must not pass for this one's.
    let run = &mut saved.run;
    let report = serde_json::to_string(&imported.report).expect("plain data");
    run.revise(&report);
    run.import = Some(ImportRecord { step: run.step, revision: run.revision, data: run.data.name.clone(), report });
    Ok(Start { saved, report: Some(imported.report) })
}
