//! A trainer. The worker makes one call at a time: a second one during an `async` call would throw.

use js_sys::Float32Array;
use serde::Serialize;
use wasm_bindgen::prelude::*;
use weightroom_core::Error;
use weightroom_core::model::Model;
use weightroom_core::settings::Settings;
use weightroom_core::shapes::count;
use weightroom_import::Origin;
use weightroom_engine::Kernels;

use super::data::Data;
use super::device::{self, Backend};
use super::pace::{self, Pace};
use super::{Outcome, field, from_js, import, items, options, set_field, to_js};
use crate::edits::{self, LayerInfo};
use crate::history::{DevPoint, TrainPoint};
use crate::scoring::{Analysis, Mistake};
use crate::start::{self, Start};
use crate::trainer::{Snapshot, Split, Trainer};
use crate::{drawing, file, probe, restore, run, scoring, variables};

#[derive(Serialize)]
struct Curves<'a> {
    train: Vec<TrainPoint>,
    dev: &'a [DevPoint],
}

/// `RunStatus` in types.ts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    step: u64,
    steps_per_epoch: usize,
    learning_rate: f64,
    settings: &'a Settings,
    layers: Vec<LayerInfo>,
    new_layers: &'a [String],
    history: Curves<'a>,
    best: Option<DevPoint>,
    imported_from: Option<&'a str>,
}

#[wasm_bindgen]
pub struct Session {
    trainer: Trainer<Backend>,
    pace: Pace,
    #[wasm_bindgen(getter_with_clone, readonly)]
    pub data: JsValue,
    #[wasm_bindgen(getter_with_clone, readonly)]
    pub imported: JsValue,
}

#[wasm_bindgen]
impl Session {
    pub async fn create(mut data: Data, settings: JsValue, from: JsValue) -> Outcome<Session> {
        let source = (!from.is_undefined()).then(|| import::source(&from)).transpose()?;
        let Start { saved, report } =
            start::start(&options::start(&settings)?, source.as_ref(), &mut data.loaded, data.is_own)?;
        drop(source);
        let summary = data.summary();
        let trainer = Trainer::new(saved, data.loaded.dataset, &device::open().await?)?;
        if device::IS_GPU {
            probe::agrees_with_cpu::<Backend>(trainer.model(), trainer.device()).await?;
        }
        Ok(Self { trainer, pace: Pace { steps: 1 }, data: summary, imported: to_js(&report) })
    }

    pub fn model(&self) -> JsValue {
        to_js(self.trainer.model())
    }

    pub fn step(&self) -> f64 {
        self.trainer.run().step as f64
    }

    pub fn status(&self) -> Outcome<JsValue> {
        let run = self.trainer.run();
        Ok(to_js(&Status {
            step: run.step,
            steps_per_epoch: self.trainer.steps_per_epoch(),
            learning_rate: run.learning_rate(),
            settings: &run.settings,
            layers: edits::describe(self.trainer.model(), run)?,
            new_layers: &run.new_layers,
            history: Curves { train: run.history.train(), dev: &run.history.dev },
            best: run.history.best,
            imported_from: run.origin.as_ref().map(Origin::framework_title),
        }))
    }

    /// Trains for a moment, and not past step `goal`.
    pub async fn advance(&mut self, goal: f64) -> Outcome<JsValue> {
        let (first, started) = (self.trainer.run().step, pace::now());
        let advance = self.trainer.advance(self.pace.steps.min((goal as u64).saturating_sub(first))).await?;
        self.pace.record(advance.step - first, pace::now() - started);
        Ok(to_js(&advance))
    }

    /// `{ bytes, sound }`: the checkpoint file, and whether it is fit to go on from.
    pub async fn snapshot(&mut self) -> Outcome<JsValue> {
        let Snapshot { saved, sound } = self.trainer.snapshot().await?;
        let snapshot = js_sys::Object::new().into();
        set_field(&snapshot, "bytes", js_sys::Uint8Array::from(file::write(&saved)?.as_slice()));
        set_field(&snapshot, "sound", sound);
        Ok(snapshot)
    }

    #[wasm_bindgen(js_name = sourceFile)]
    pub async fn source_file(&mut self) -> Outcome<Vec<u8>> {
        Ok(import::export(&self.trainer.snapshot().await?.saved)?)
    }

    /// Returns whether it is a new best.
    #[wasm_bindgen(js_name = recordDev)]
    pub async fn record_dev(&mut self) -> Outcome<bool> {
        Ok(self.trainer.record_dev().await?)
    }

    pub async fn analyse(&self, split: JsValue) -> Outcome<JsValue> {
        let split = from_js(split, "invalid-argument", "The split")?;
        Ok(self.with_inputs(&self.trainer.analyse(split).await?, split))
    }

    #[wasm_bindgen(js_name = lastDevAnalysis)]
    pub fn last_dev_analysis(&self) -> JsValue {
        let Some((step, analysis)) = self.trainer.last_dev() else { return JsValue::UNDEFINED };
        let result = self.with_inputs(analysis, Split::Dev);
        set_field(&result, "step", *step as f64);
        result
    }

    pub async fn predict(&self, inputs: Vec<f32>) -> Outcome<Vec<f32>> {
        Ok(self.trainer.predict(inputs).await?)
    }

    pub async fn recognise(&self, ink: Vec<u8>, width: usize) -> Outcome<JsValue> {
        let refuse = |message| Err(Error::new("invalid-argument", message).into());
        let [1, rows, columns] = self.trainer.data().shape[..] else {
            return refuse("Only a model of one-channel images can read a drawing.");
        };
        if width == 0 || !ink.len().is_multiple_of(width) {
            return refuse("The drawing must be whole rows of its width.");
        }
        let Some(input) = drawing::normalise(&ink, width, [rows, columns]) else { return Ok(JsValue::UNDEFINED) };
        let result = js_sys::Object::new().into();
        set_field(&result, "input", Float32Array::from(&input[..]));
        set_field(
            &result,
            "probabilities",
            Float32Array::from(&scoring::probabilities(&self.trainer.predict(input).await?)[..]),
        );
        Ok(result)
    }

    pub async fn configure(&mut self, settings: JsValue) -> Outcome<()> {
        let patch = options::settings(&settings)?;
        let configure = |saved: &mut run::Saved| {
            saved.run.configure(&patch);
            if patch.schedule.is_some() {
                saved.run.schedule_start = saved.run.step;
            }
            Ok(())
        };
        Ok(self.trainer.edit(configure).await?)
    }

    /// The name and shape of each weight and buffer.
    pub fn variables(&self) -> Outcome<JsValue> {
        Ok(to_js(&variables::specs(self.trainer.model())?.into_iter().map(|(_, spec)| spec).collect::<Vec<_>>()))
    }

    pub async fn restore(&mut self, source: JsValue, options: JsValue) -> Outcome<JsValue> {
        let (source, options) = (import::source(&source)?, from_js(options, "invalid-argument", "A restore option")?);
        Ok(to_js(&self.trainer.edit(|saved| restore::restore(saved, &source, options)).await?))
    }

    pub async fn freeze(&mut self, layers: JsValue) -> Outcome<()> {
        let layers: Vec<String> = from_js(layers, "invalid-argument", "The list of layer names")?;
        Ok(self.trainer.edit(|saved| edits::freeze(saved, &layers)).await?)
    }

    #[wasm_bindgen(js_name = checkFrozen)]
    pub async fn check_frozen(&mut self) -> Outcome<JsValue> {
        Ok(to_js(&edits::check_frozen(&self.trainer.snapshot().await?.saved)))
    }

    #[wasm_bindgen(js_name = planLayers)]
    pub fn plan_layers(&self, layers: JsValue) -> Outcome<JsValue> {
        let (model, mut run) = (self.with_layers(&layers)?, self.trainer.run().clone());
        let plan = edits::plan(self.trainer.model(), &model, &mut run)?;
        run::validate(&model, &run, self.trainer.data())?;
        Ok(to_js(&plan))
    }

    #[wasm_bindgen(js_name = setLayers)]
    pub async fn set_layers(&mut self, layers: JsValue) -> Outcome<()> {
        self.plan_layers(layers.clone())?;
        let model = self.with_layers(&layers)?;
        if device::IS_GPU {
            probe::agrees_with_cpu::<Backend>(&model, self.trainer.device()).await?;
        }
        Ok(self.trainer.edit(|saved| edits::set_model(saved, model)).await?)
    }

    #[wasm_bindgen(js_name = deviceBytes)]
    pub fn device_bytes(&self) -> f64 {
        Backend::device_bytes(self.trainer.device()) as f64
    }

    /// The analysis, with each mistake's example.
    fn with_inputs(&self, analysis: &Analysis, split: Split) -> JsValue {
        let (result, length) = (to_js(analysis), count(&self.trainer.data().shape));
        for (object, &Mistake { index, .. }) in items(&field(&result, "mistakes")).iter().zip(&analysis.mistakes) {
            let input = self.trainer.examples(split).inputs.floats(index * length..(index + 1) * length);
            set_field(object, "input", Float32Array::from(&input[..]));
        }
        result
    }

    fn with_layers(&self, layers: &JsValue) -> Outcome<Model> {
        Ok(Model { layers: options::layers(layers)?, ..self.trainer.model().clone() })
    }
}
