//! A trainer. The worker makes one call at a time: a second one during an `async` call would throw.

use std::rc::Rc;

use js_sys::Float32Array;
use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, field, from_js, items, options, set_field, source, to_js};
use weightroom_core::Error;
use weightroom_core::dataset::{Expected, Task};
use weightroom_engine::{Device, predict_on_cpu, set_helpers};
use weightroom_graph::objective::Outputs;
use weightroom_graph::{Model, catalog, expand};
use weightroom_run::scoring::{self, Analysis};
use weightroom_run::start::{self, Given, Services, Start};
use weightroom_run::status::{Glimpse, RunStructure};
use weightroom_run::validate::validate;
use weightroom_run::{drawing, edits, export, restore};

use super::crew::Crew;
use super::data::{Data, Encoder};
use super::device::{self, Backend};
use super::kept::{self, Kept};
use super::pace::{self, Pace};
use super::start::Request;
use crate::trial::{CPU_MILLISECONDS, GPU_MILLISECONDS, Trial};
use crate::{Snapshot, Split, Trainer, probe};

#[wasm_bindgen]
pub struct Session {
    trainer: Trainer<Backend, Kept>,
    pace: Pace,
    /// Undefined without data.
    #[wasm_bindgen(getter_with_clone, readonly)]
    pub data: JsValue,
}

#[wasm_bindgen]
impl Session {
    /// `progress` is called with a fraction while an import tries models.
    pub async fn create(request: Request, mut data: Option<Data>, progress: js_sys::Function) -> Outcome<Session> {
        let Request { options, source, expected, inspector } = request;
        let given = data.as_mut().map(|data| Given {
            loaded: &mut data.loaded,
            is_own: data.is_own,
            files: data.files.clone(),
            expected,
        });
        let report_progress = |fraction: f64| drop(progress.call1(&JsValue::NULL, &fraction.into()));
        let services = Services {
            forward: &mut predict_on_cpu,
            describe: &|_, choices| inspector.describe(choices),
            progress: &report_progress,
        };
        let Start { mut saved, .. } = start::start(&options, source, given, services)?;

        let summary = data.as_ref().map_or(JsValue::UNDEFINED, Data::summary);
        let dataset = data.map(|data| data.loaded.dataset);
        let device = device::open().await?;
        if device::IS_GPU {
            validate(&saved.model, &expand(&saved.model)?, &saved.run, dataset.as_ref())?;
            probe::check_model::<Backend>(&mut saved, dataset.as_ref(), &device).await?;
            probe::check_optimizer::<Backend>(&saved.run.settings, &device).await?;
        }
        let trainer = Trainer::new(saved, dataset, &device)?;
        Ok(Self { trainer, pace: Pace::SLOWEST, data: summary })
    }

    #[wasm_bindgen(js_name = layerKinds)]
    pub fn layer_kinds() -> JsValue {
        to_js(&catalog::catalog())
    }

    #[wasm_bindgen(js_name = importRecord)]
    pub fn import_record(&self) -> JsValue {
        to_js(&self.trainer.run().import)
    }

    pub fn model(&self) -> JsValue {
        to_js(self.trainer.model())
    }

    pub fn step(&self) -> f64 {
        self.trainer.run().step as f64
    }

    pub fn progress(&self) -> JsValue {
        to_js(&self.trainer.progress())
    }

    pub fn structure(&self) -> JsValue {
        let trainer = &self.trainer;
        to_js(&RunStructure::new(trainer.model(), trainer.graph(), trainer.run(), trainer.data().is_some()))
    }

    /// Trains for a moment, and not past step `goal`.
    pub async fn advance(&mut self, goal: f64) -> Outcome<JsValue> {
        let (first, started) = (self.trainer.run().step, pace::now());
        let left = (goal as u64).saturating_sub(first);
        let advance = match device::IS_GPU && self.pace.steps < left {
            true => self.trainer.run_ahead(self.pace.steps).await?,
            false => self.trainer.advance(self.pace.steps.min(left)).await?,
        };
        self.pace.record(advance.step - first, pace::now() - started);
        Ok(to_js(&advance))
    }

    /// Waits for the steps that a GPU still has queued, and gives the last loss.
    pub async fn settle(&mut self) -> Outcome<f32> {
        Ok(self.trainer.settle().await?)
    }

    /// Shares the CPU's work with other workers from now on.
    #[wasm_bindgen(js_name = setCrew)]
    pub fn set_crew(&mut self, crew: Crew) {
        if !device::IS_GPU {
            set_helpers(Some(Rc::new(crew.clone())));
            self.trainer.set_replicas(Box::new(crew));
        }
    }

    /// How long a training step takes here, from a trial that leaves the run as it is.
    #[wasm_bindgen(js_name = millisecondsPerStep)]
    pub async fn milliseconds_per_step(&mut self) -> Outcome<f64> {
        let mut saved = self.trainer.saved().await?;
        saved.state.values_mut().for_each(|variable| variable.moments.clear());
        let learns = |layer: &str| saved.run.learns(layer);
        let trial = Trial::new(&saved.model, &saved.state, &saved.run.settings, &learns, self.trainer.data())?;
        let enough = if device::IS_GPU { GPU_MILLISECONDS } else { CPU_MILLISECONDS };
        Ok(trial.milliseconds_per_step::<Backend>(self.trainer.device(), pace::now, enough).await?)
    }

    /// `{ file, sound }`: the checkpoint as a Blob, and whether it is fit to go on from.
    pub async fn snapshot(&mut self) -> Outcome<JsValue> {
        let Snapshot { file, sound } = self.trainer.snapshot().await?;
        let snapshot = js_sys::Object::new().into();
        set_field(&snapshot, "file", kept::to_blob(&file));
        set_field(&snapshot, "sound", sound);
        Ok(snapshot)
    }

    #[wasm_bindgen(js_name = sourceFile)]
    pub async fn source_file(&mut self) -> Outcome<Vec<u8>> {
        Ok(export::to_source(&self.trainer.saved().await?)?)
    }

    /// Returns whether it is a new best.
    #[wasm_bindgen(js_name = recordDev)]
    pub async fn record_dev(&mut self) -> Outcome<bool> {
        Ok(self.trainer.record_dev().await?)
    }

    pub async fn analyse(&mut self, split: JsValue) -> Outcome<JsValue> {
        let split = from_js(split, "invalid-argument", "The split")?;
        let analysis = self.trainer.analyse(split).await?;
        Ok(self.analysis_with_inputs(&analysis, split))
    }

    #[wasm_bindgen(js_name = lastDevAnalysis)]
    pub fn last_dev_analysis(&self) -> JsValue {
        let Some((step, analysis)) = self.trainer.last_dev() else { return JsValue::UNDEFINED };
        let result = self.analysis_with_inputs(analysis, Split::Dev);
        set_field(&result, "step", *step as f64);
        result
    }

    pub async fn glimpse(&mut self, shown: usize) -> Outcome<JsValue> {
        let split = if self.trainer.size_of(Split::Test) > 0 { Split::Test } else { Split::Dev };
        let mut examples = self.trainer.verdicts(split).await?;
        let right = examples.iter().filter(|verdict| verdict.predicted == verdict.label).count();
        let accuracy = right as f64 / examples.len() as f64;
        examples.truncate(shown);
        let result = to_js(&Glimpse { accuracy, examples });
        self.add_inputs(&field(&result, "examples"), split);
        Ok(result)
    }

    pub async fn predict(&self, inputs: Vec<f32>) -> Outcome<Vec<f32>> {
        Ok(self.trainer.predict(inputs).await?)
    }

    /// For one question to the model.
    pub fn encoder(&self) -> Outcome<Encoder> {
        let (model, data) = (self.trainer.model(), &self.trainer.run().data);
        let task = match model.loss().outputs() {
            Outputs::Classes => Task::Classes,
            Outputs::YesOrNo => Task::Labels,
            Outputs::Numbers => Task::Numbers,
        };
        let expected = Expected { task: Some(task), picture: data.expected.picture, ..start::expected_by(model) };
        Ok(Encoder::new(data.schema.as_ref(), &expected)?)
    }

    pub async fn recognise(&self, ink: Vec<u8>, width: usize) -> Outcome<JsValue> {
        let refuse = |message| Err(Error::new("invalid-argument", message).into());
        let shape = self.trainer.data().map_or(self.trainer.graph().input_shape(), |data| &data.shape);
        let [1, rows, columns] = *shape else {
            return refuse("Only a model of one-channel images can read a drawing.");
        };
        if width == 0 || !ink.len().is_multiple_of(width) {
            return refuse("The drawing must be whole rows of its width.");
        }
        let Some(input) = drawing::normalise(&ink, width, [rows, columns]) else { return Ok(JsValue::UNDEFINED) };
        let result = js_sys::Object::new().into();
        set_field(&result, "input", Float32Array::from(&input[..]));
        let probabilities = scoring::probabilities(&self.trainer.predict(input).await?);
        set_field(&result, "probabilities", Float32Array::from(&probabilities[..]));
        Ok(result)
    }

    pub async fn configure(&mut self, settings: JsValue) -> Outcome<()> {
        let patch = options::settings(&settings)?;
        if device::IS_GPU && (patch.contains_key("optimizer") || patch.contains_key("clipping")) {
            let mut run = self.trainer.run().clone();
            run.configure(&patch)?;
            validate(self.trainer.model(), self.trainer.graph(), &run, self.trainer.data())?;
            probe::check_optimizer::<Backend>(&run.settings, self.trainer.device()).await?;
        }
        if patch.contains_key("batchSize") {
            self.pace = Pace::SLOWEST;
        }
        Ok(self.trainer.configure(&patch).await?)
    }

    /// The name and shape of each weight and buffer.
    pub fn variables(&self) -> JsValue {
        to_js(&self.trainer.graph().variables)
    }

    pub async fn restore(&mut self, source: JsValue, options: JsValue) -> Outcome<JsValue> {
        let source = source::source(&source)?;
        let options: restore::Options = from_js(options, "invalid-argument", "A restore option")?;
        let report = match options.dry_run {
            Some(true) => restore::restore(&mut self.trainer.saved().await?, &source, options)?,
            _ => self.trainer.edit(|saved, _| restore::restore(saved, &source, options)).await?,
        };
        Ok(to_js(&report))
    }

    pub async fn freeze(&mut self, layers: JsValue) -> Outcome<()> {
        let layers: Vec<String> = from_js(layers, "invalid-argument", "The list of layer names")?;
        self.pace = Pace::SLOWEST;
        Ok(self.trainer.edit(|saved, _| edits::freeze(saved, &layers)).await?)
    }

    #[wasm_bindgen(js_name = checkFrozen)]
    pub async fn check_frozen(&mut self) -> Outcome<JsValue> {
        Ok(to_js(&edits::check_frozen(&self.trainer.saved().await?)))
    }

    #[wasm_bindgen(js_name = planLayers)]
    pub fn plan_layers(&self, layers: JsValue) -> Outcome<JsValue> {
        let (model, mut run) = (self.with_layers(&layers)?, self.trainer.run().clone());
        let plan = edits::plan(self.trainer.model(), &model, &mut run)?;
        validate(&model, &expand(&model)?, &run, self.trainer.data())?;
        Ok(to_js(&plan))
    }

    #[wasm_bindgen(js_name = setLayers)]
    pub async fn set_layers(&mut self, layers: JsValue) -> Outcome<()> {
        self.plan_layers(layers.clone())?;
        let model = self.with_layers(&layers)?;
        if device::IS_GPU {
            let mut saved = self.trainer.saved().await?;
            edits::set_model(&mut saved, model.clone())?;
            probe::check_model::<Backend>(&mut saved, self.trainer.data(), self.trainer.device()).await?;
        }
        self.pace = Pace::SLOWEST;
        Ok(self.trainer.edit(|saved, _| edits::set_model(saved, model)).await?)
    }

    #[wasm_bindgen(js_name = setLoss)]
    pub async fn set_loss(&mut self, loss: JsValue) -> Outcome<()> {
        let loss = from_js(loss, "invalid-setting", "The loss")?;
        Ok(self.trainer.edit(|saved, _| edits::set_loss(saved, loss)).await?)
    }

    #[wasm_bindgen(js_name = replaceHead)]
    pub async fn replace_head(&mut self) -> Outcome<()> {
        self.pace = Pace::SLOWEST;
        let needs_data = || Error::new("data-required", "A new head takes its size from the data. Give data.");
        Ok(self.trainer.edit(|saved, data| edits::replace_head(saved, data.ok_or_else(needs_data)?, None)).await?)
    }

    #[wasm_bindgen(js_name = deviceBytes)]
    pub fn device_bytes(&self) -> f64 {
        Backend::device_bytes(self.trainer.device()) as f64
    }

    fn analysis_with_inputs(&self, analysis: &Analysis, split: Split) -> JsValue {
        let result = to_js(analysis);
        self.add_inputs(&field(&result, "mistakes"), split);
        self.add_inputs(&field(&field(&result, "regression"), "worst"), split);
        result
    }

    /// Gives each item of `list` the `input` of the example at its `index`.
    fn add_inputs(&self, list: &JsValue, split: Split) {
        for item in items(list) {
            let index = field(&item, "index").as_f64().unwrap_or_default() as usize;
            set_field(&item, "input", Float32Array::from(&self.trainer.input(split, index)[..]));
        }
    }

    fn with_layers(&self, layers: &JsValue) -> Outcome<Model> {
        Ok(Model { layers: options::layers(layers)?, ..self.trainer.model().clone() })
    }
}
