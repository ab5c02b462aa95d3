//! Origins that the first release saved. Each fixture has an origin, a model and its state, and what that release exported.

use std::fs;

use serde::Deserialize;
use weightroom_core::settings::Settings;
use weightroom_core::state::{State, Variable};
use weightroom_graph::{Model, expand};
use weightroom_import::{Origin, export};

use crate::files::fixture;

#[derive(Deserialize)]
struct Saved {
    origin: Origin,
    model: Model,
    settings: Settings,
    step: u64,
}

#[test]
fn its_origins_export_the_same_bytes() {
    for case in ["inserted-dense", "single-logit", "keras-config"] {
        let path = |ending: &str| fixture(&format!("origins-v1/{case}.{ending}"));
        let saved: Saved = serde_json::from_slice(&fs::read(path("json")).unwrap()).unwrap();
        // The first release had these values too.
        let mut state = State::new();
        for spec in expand(&saved.model).unwrap().variables {
            let ramp =
                |slope: f32| (0..spec.count()).map(|at| slope * (at * at) as f32 + spec.name.len() as f32).collect();
            let mut variable = Variable::new(spec.shape.clone(), ramp(0.5));
            variable.moments.extend(
                saved.settings.optimizer.moments().iter().map(|name| (name.to_string(), ramp(name.len() as f32))),
            );
            state.insert(spec.name.clone(), variable);
        }
        let file = export(&saved.origin, &saved.model, &state, &saved.settings, saved.step).unwrap();
        assert!(file == fs::read(path("safetensors")).unwrap(), "{case}");
    }
}
