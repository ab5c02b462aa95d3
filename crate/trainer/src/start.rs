//! The state that a trainer starts from: a new model, a saved run, or another framework's checkpoint.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use burn::backend::Flex;
use weightroom_core::dataset::Dataset;
use weightroom_core::model::{Layer, Model};
use weightroom_core::state::{Source, State};
use weightroom_core::{Error, Result, presets, shapes};
use weightroom_data::Loaded;
use weightroom_import::{Hints, Report};

use crate::batches::Position;
use crate::network::Network;
use crate::run::{DataRecord, Run, Saved, SettingsPatch};
use crate::{edits, file, variables};

#[derive(Clone, Debug)]
pub enum ModelChoice {
    Preset(String),
    Custom(Model),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub model: Option<ModelChoice>,
    pub settings: SettingsPatch,
    pub allow_new_data: bool,
    pub new_head: bool,
}

pub struct Start {
    pub saved: Saved,
    pub report: Option<Report>,
}

/// `own_data` is false for MNIST. An import may renumber the classes of `data`.
pub fn start(options: &Options, from: Option<&Source>, data: &mut Loaded, own_data: bool) -> Result<Start> {
    let record = |data: &Loaded| DataRecord {
        name: data.summary.name.clone(),
        fingerprint: data.fingerprint.clone(),
        schema: own_data.then(|| data.schema.clone()),
    };
    let given = options.model.as_ref().map(|choice| resolve(choice, &data.dataset)).transpose()?;
    let Some(source) = from else {
        let mut model = given.map_or_else(|| resolve(&ModelChoice::Preset("mlp".into()), &data.dataset), Ok)?;
        model.input.get_or_insert_with(|| data.dataset.shape.clone());
        model.normalize = model.normalize.or_else(|| data.dataset.scaling.clone());
        let mut run = Run::new(0, record(data));
        run.configure(&options.settings);
        return Ok(Start { saved: Saved { model, run, state: State::new() }, report: None });
    };

    if let Some((model, state)) = file::read_model(source)? {
        let run = file::read_run(&source.metadata)?.unwrap_or_else(|| Run::new(0, record(data)));
        let mut saved = Saved { model, run, state };
        adopt_data(&mut saved.run, record(data), options.allow_new_data)?;
        saved.run.configure(&options.settings);
        let model = revise(&saved.model, given, options.new_head, data.dataset.classes.len())?;
        edits::set_model(&mut saved, model)?;
        return Ok(Start { saved, report: None });
    }

    let hints = Hints { model: given.as_ref(), new_head: options.new_head };
    let imported = weightroom_import::import(source, &data.dataset, hints, &mut predict_on_cpu)?;
    if let Some(classes) = &imported.classes {
        data.renumber(classes);
    }
    let mut run = Run { origin: Some(imported.origin), ..Run::new(imported.step, record(data)) };
    run.configure(&SettingsPatch { optimizer: imported.optimizer, ..SettingsPatch::default() });
    run.configure(&options.settings);
    let state;
    (state, run.new_layers) = variables::fit(&imported.model, imported.state, &run.settings)?;
    let mut saved = Saved { model: imported.model, run, state };
    edits::freeze(&mut saved, &imported.frozen)?;
    Ok(Start { saved, report: Some(imported.report) })
}

fn resolve(choice: &ModelChoice, data: &Dataset) -> Result<Model> {
    Ok(match choice {
        ModelChoice::Preset(name) => Model { layers: presets::layers(name, data.classes.len())?, ..Model::default() },
        ModelChoice::Custom(model) => model.clone(),
    })
}

fn adopt_data(run: &mut Run, given: DataRecord, allow_new: bool) -> Result<()> {
    if given.fingerprint == run.data.fingerprint {
        return Ok(());
    }
    if !allow_new {
        let message = format!(
            "This run was trained on {}, and the examples in {} differ from those. Give the same data to resume \
             exactly, or choose to go on with the new data (allowNewData).",
            run.data.name, given.name
        );
        return Err(Error::new("data-changed", message));
    }
    (run.data, run.position) = (given, Position::default());
    run.history.forget_best();
    Ok(())
}

/// The saved model with the caller's changes.
fn revise(saved: &Model, given: Option<Model>, new_head: bool, classes: usize) -> Result<Model> {
    let mut model = saved.clone();
    if let Some(Model { layers, input, normalize }) = given {
        return Ok(Model { layers, input: input.or(model.input), normalize: normalize.or(model.normalize) });
    }
    let outputs = shapes::infer(&model)?.last().map_or(0, |last| shapes::count(&last.output));
    match model.layers.iter_mut().rfind(|layer| matches!(layer, Layer::Dense { .. })) {
        Some(Layer::Dense { units, .. }) if new_head => *units = classes,
        Some(_) if outputs < classes => {
            let remedy = "Replace its last layer (newHead), or give the data that it was made for.";
            let message = format!("The model has {outputs} outputs, but the data has {classes} classes. {remedy}");
            return Err(Error::new("too-few-outputs", message));
        }
        _ => {}
    }
    Ok(model)
}

/// Importing tries many models briefly, and a GPU would compile shaders for each.
pub fn predict_on_cpu(model: &Model, state: &State, inputs: &[f32]) -> Result<Vec<f32>> {
    on_cpu(Network::<Flex>::new(model, state, &[], &Default::default())?.predict(inputs.to_vec()))
}

/// Runs work that awaits only the CPU backend, which never waits.
pub fn on_cpu<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => unreachable!("the CPU backend answers at once"),
    }
}
