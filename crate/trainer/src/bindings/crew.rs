//! The other workers that share the CPU's work, as web/api/trainer/crew has them, and what each of those runs.

use js_sys::{Array, Float32Array, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use weightroom_bridge::{Outcome, bytes_field, field, items, set_field};
use weightroom_core::dataset::Inputs;
use weightroom_engine::{Helpers, Mailbox, Stage};

use crate::{Blueprint, Later, Replicas};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    #[wasm_bindgen(typescript_type = "object")]
    pub type Crew;

    #[wasm_bindgen(method, js_name = readyHelpers)]
    fn ready_helpers(this: &Crew) -> usize;
    #[wasm_bindgen(method, js_name = mailboxOf)]
    fn mailbox_of(this: &Crew, helper: usize) -> Float32Array;
    #[wasm_bindgen(method, js_name = wakeHelper)]
    fn wake_helper(this: &Crew, helper: usize);
    #[wasm_bindgen(method, js_name = waitForHelper)]
    fn wait_for_helper(this: &Crew, helper: usize) -> bool;

    #[wasm_bindgen(method, js_name = mostReplicas)]
    fn most_replicas(this: &Crew) -> usize;
    #[wasm_bindgen(method, js_name = replicasHolding)]
    fn replicas_holding(this: &Crew, version: &str) -> usize;
    #[wasm_bindgen(method, js_name = loadReplicas)]
    fn load_replicas(this: &Crew, version: &str, count: usize, blueprint: JsValue) -> Promise;
    #[wasm_bindgen(method, js_name = askReplica)]
    fn ask_replica(this: &Crew, replica: usize, question: JsValue) -> Promise;
}

/// Over a `SharedArrayBuffer`.
struct Shared(Float32Array);

impl Shared {
    fn part(&self, at: usize, length: usize) -> Float32Array {
        self.0.subarray(at as u32, (at + length) as u32)
    }
}

impl Mailbox for Shared {
    fn write(&self, at: usize, values: &[f32]) {
        self.part(at, values.len()).copy_from(values);
    }

    fn read(&self, at: usize, values: &mut [f32]) {
        self.part(at, values.len()).copy_to(values);
    }
}

impl Helpers for Crew {
    fn ready(&self) -> usize {
        self.ready_helpers()
    }

    fn mailbox(&self, helper: usize, length: usize) -> Option<Box<dyn Mailbox>> {
        let mailbox = self.mailbox_of(helper);
        (length <= mailbox.length() as usize).then(|| Box::new(Shared(mailbox)) as _)
    }

    fn wake(&self, helper: usize) {
        self.wake_helper(helper);
    }

    fn wait(&self, helper: usize) -> bool {
        self.wait_for_helper(helper)
    }
}

#[wasm_bindgen]
pub fn help(mailbox: Float32Array) {
    weightroom_engine::help(&Shared(mailbox));
}

impl Replicas for Crew {
    fn most(&self) -> usize {
        self.most_replicas()
    }

    fn holding(&self, version: &str) -> usize {
        self.replicas_holding(version)
    }

    fn load(&self, version: &str, count: usize, Blueprint { model, learning, values }: Blueprint) -> Later<usize> {
        let blueprint = js_sys::Object::new().into();
        set_field(&blueprint, "model", serde_json::to_string(&model).expect("plain data"));
        set_field(&blueprint, "learning", Array::from_iter(learning.iter().map(JsValue::from)));
        set_field(&blueprint, "values", Array::from_iter(values.iter().map(|values| Float32Array::from(&values[..]))));
        let loading = JsFuture::from(self.load_replicas(version, count, blueprint));
        Box::pin(async { loading.await.ok().and_then(|count| count.as_f64()).unwrap_or_default() as usize })
    }

    fn reach(&self, replica: usize, stage: Stage, inputs: Inputs) -> Later<Option<Vec<f32>>> {
        let question = js_sys::Object::new().into();
        set_field(&question, "toFeatures", stage == Stage::Features);
        match inputs {
            Inputs::Pixels(bytes) => set_field(&question, "pixels", Uint8Array::from(&bytes[..])),
            Inputs::Floats(values) => set_field(&question, "floats", Float32Array::from(&values[..])),
        }
        let answer = JsFuture::from(self.ask_replica(replica, question));
        Box::pin(async { answer.await.ok().map(floats) })
    }
}

fn floats(array: JsValue) -> Vec<f32> {
    array.unchecked_into::<Float32Array>().to_vec()
}

#[wasm_bindgen]
pub struct Replica(crate::Replica);

#[wasm_bindgen]
impl Replica {
    /// From what `loadReplicas` was given.
    #[wasm_bindgen(constructor)]
    pub fn new(blueprint: JsValue) -> Outcome<Self> {
        let model = field(&blueprint, "model").as_string().unwrap_or_default();
        Ok(Self(crate::Replica::new(Blueprint {
            model: serde_json::from_str(&model).expect("the trainer wrote it"),
            learning: items(&field(&blueprint, "learning")).iter().filter_map(JsValue::as_string).collect(),
            values: items(&field(&blueprint, "values")).into_iter().map(floats).collect(),
        })?))
    }

    /// Takes what `askReplica` was given.
    pub fn answer(&self, question: JsValue) -> Outcome<Vec<f32>> {
        let stage = if field(&question, "toFeatures").is_truthy() { Stage::Features } else { Stage::Outputs };
        let inputs = match bytes_field(&question, "pixels") {
            Some(bytes) => Inputs::Pixels(bytes),
            None => Inputs::Floats(floats(field(&question, "floats"))),
        };
        Ok(self.0.reach(stage, &inputs)?)
    }
}
