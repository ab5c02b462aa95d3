//! No config may cause a panic, and one that gives no obstacle gives a model that expands.

use serde_json::{Value, json};
use weightroom_core::random::Random;
use weightroom_graph::expand;
use weightroom_import::{Choices, describe};

use crate::files::{fixture, open};

/// The pointers to all values, outside the parts that nothing reads.
fn pointers(value: &Value, path: &str, all: &mut Vec<String>) {
    all.push(path.into());
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| pointers(item, &format!("{path}/{at}"), all))
        }
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(key, _)| !key.ends_with("initializer") && *key != "dtype") {
                pointers(field, &format!("{path}/{key}"), all);
            }
        }
        _ => {}
    }
}

#[test]
fn damaged_descriptions_are_refused_or_still_whole() {
    let rounds = std::env::var("MUTATIONS").map_or(40, |rounds| rounds.parse().unwrap());
    let junk = json!([null, 0, -1, 1, 2, -3, 2147483647, 0.5, true, "", "same", [], [0], [1, 1, 1], [-1, 2], [[]], {}]);
    let mut random = Random::new(1, "mutations", 0);
    let mut pick = |length: usize| ((random.signed_unit() + 1.0) / 2.0 * length as f32) as usize % length;
    let mut cases = 0;
    for folder in std::fs::read_dir(fixture("graphs")).unwrap() {
        let files = ["model.keras", "model.h5", "model.pt"].map(|file| folder.as_ref().unwrap().path().join(file));
        let Some(file) = files.into_iter().find(|file| file.exists()) else { continue };
        let mut source = open([file]);
        let Some(key) = ["model_config", "torch_modules"].into_iter().find(|key| source.metadata.contains_key(*key))
        else {
            continue;
        };
        let whole: Value = serde_json::from_str(&source.metadata[key]).unwrap();
        let mut places = Vec::new();
        pointers(&whole, "", &mut places);
        for _ in 0..rounds {
            let mut damaged = whole.clone();
            let place = &places[pick(places.len())];
            *damaged.pointer_mut(place).unwrap() = junk[pick(junk.as_array().unwrap().len())].clone();
            source.metadata.insert(key.into(), damaged.to_string());
            let choices = Choices { input: (key == "torch_modules").then(|| vec![2, 9, 10]), ..Choices::default() };
            if let Ok(Some(described)) = describe(&source, &choices)
                && key == "model_config"
                && described.obstacles.is_empty()
                && described.model.input.is_some()
            {
                expand(&described.model).expect(place);
            }
        }
        cases += 1;
    }
    assert!(cases > 5);
}
