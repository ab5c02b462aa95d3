//! "Measure this device": a small model for each kind of kernel, checked against the CPU and timed on both.

use serde::Deserialize;
use serde_json::{Value, json};
use weightroom_core::Result;
use weightroom_core::optimizer::Clipping;
use weightroom_core::settings::Settings;
use weightroom_core::state::State;
use weightroom_engine::{Cpu, Device};
use weightroom_graph::objective::Loss;
use weightroom_graph::{Model, expand};
use weightroom_run::status::KernelMeasurement;
use weightroom_run::variables;

use crate::probe::{self, TOLERANCE};
use crate::trial::{CPU_MILLISECONDS, GPU_MILLISECONDS, Trial};

#[derive(Deserialize)]
pub struct Case {
    name: String,
    input: Vec<usize>,
    batch: usize,
    layers: Vec<Value>,
}

pub fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!("measure.json")).expect("valid cases")
}

impl Case {
    /// Its layers come after `start`, the input plus a variable, so that their input has a gradient too.
    fn model(&self) -> Model {
        let mut layers = vec![
            json!({ "type": "variable", "name": "offset", "shape": self.input }),
            json!({ "type": "add", "name": "start", "inputs": ["input", "offset"] }),
        ];
        layers.extend(self.layers.iter().cloned());
        let model = json!({ "input": self.input, "layers": layers });
        let model: Model = serde_json::from_str(&model.to_string()).expect("a valid model");
        let is_classifier = self.input.len() == 1 && self.layers[0]["type"] == "dense";
        Model { loss: Some(if is_classifier { Loss::CrossEntropy } else { Loss::Mse }), ..model }
    }

    pub async fn measure<B: Device>(self, device: &B::Device, now: fn() -> f64) -> Result<KernelMeasurement> {
        let model = self.model();
        let clipping = Clipping::GlobalNorm { limit: 0.1 };
        let settings = Settings { batch_size: self.batch, clipping, ..Settings::default() };
        let mut state = State::new();
        variables::fit(&expand(&model)?, &mut state, &settings);
        let trial = Trial::new(&model, &state, &settings, &|_| true, None)?;
        let of_step = probe::step_gap::<B>(&trial, self.batch, device).await?;
        let gap = of_step.max(probe::optimizer_gap::<B>(&settings, device).await?);
        Ok(KernelMeasurement {
            name: self.name,
            gap,
            agrees: gap <= TOLERANCE,
            cpu_milliseconds: trial.milliseconds_per_step::<Cpu>(&Default::default(), now, CPU_MILLISECONDS).await?,
            gpu_milliseconds: trial.milliseconds_per_step::<B>(device, now, GPU_MILLISECONDS).await?,
        })
    }
}
