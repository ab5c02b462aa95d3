//! Variables go back under the source's names and layouts.

use std::collections::BTreeMap;

use serde_json::{Map, Value, from_slice, from_value};
use weightroom_core::settings::Settings;
use weightroom_core::state::{Array, Source, SourceVariable, Variable};
use weightroom_graph::{Kind, Layer, expand};
use weightroom_import::{Hints, Imported, export, translate};

use crate::optimizers::with_tf1_adam;
use crate::planted::Planted;
use crate::{CNN, IMAGE, MLP, has_warning, variable};

pub fn arrays(source: &Source) -> BTreeMap<String, Array> {
    let variables = source.variables.iter().cloned();
    variables.map(|it| (it.name, Array { shape: it.shape, values: it.values })).collect()
}

/// After `steps` more steps, and with the origin as a saved run gives it back.
pub fn export_file(imported: &Imported, steps: u64) -> Vec<u8> {
    let origin = serde_json::from_str(&serde_json::to_string(&imported.origin).unwrap()).unwrap();
    let mut settings = Settings::default();
    settings.optimizer = imported.settings.optimizer.unwrap_or(settings.optimizer);
    settings.schedule = imported.settings.schedule.clone().unwrap_or(settings.schedule);
    export(&origin, &imported.model, &imported.state, &settings, imported.step + steps).unwrap()
}

pub fn exported(imported: &Imported, steps: u64) -> BTreeMap<String, Array> {
    arrays_in(&export_file(imported, steps))
}

/// Gives the layers that start afresh their first values, as the trainer does.
pub fn initialise(imported: &mut Imported) {
    for spec in expand(&imported.model).unwrap().variables {
        imported
            .state
            .entry(spec.name.clone())
            .or_insert_with(|| Variable::new(spec.shape.clone(), spec.initial_values(0)));
    }
}

/// Of a file whose variables are all f32.
pub fn arrays_in(file: &[u8]) -> BTreeMap<String, Array> {
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let array = |entry: &Value| {
        let [start, end] = from_value(entry["data_offsets"].clone()).unwrap();
        let values = data[start..end].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Array { shape: from_value(entry["shape"].clone()).unwrap(), values }
    };
    let entries = from_slice::<Map<String, Value>>(header).unwrap().into_iter();
    entries.filter(|(name, _)| name != "__metadata__").map(|(name, entry)| (name, array(&entry))).collect()
}

fn insert_dense(imported: &mut Imported, index: usize, size: usize) {
    imported.model.layers.insert(index, Layer::named("extra", Kind::dense(size)));
    let identity = (0..size * size).map(|at| f32::from(at % (size + 1) == 0)).collect();
    imported.state.insert("extra.weight".into(), Variable::new(vec![size, size], identity));
    imported.state.insert("extra.bias".into(), Variable::new(vec![size], vec![0.0; size]));
}

#[test]
fn slots_go_back_and_beta_powers_advance() {
    let planted = Planted::new(IMAGE, CNN);
    let source = with_tf1_adam(planted.bare());
    let imported = planted.import(&source).unwrap();
    assert_eq!(exported(&imported, 0), arrays(&source));
    assert!((exported(&imported, 4)["beta1_power"].values[0] - 0.8f32.powi(25)).abs() < 1e-8);
}

#[test]
fn a_new_layer_is_named_like_the_old_ones_which_stay_as_they_were() {
    let planted = Planted::new(IMAGE, CNN);
    let source = with_tf1_adam(planted.tensorflow(|_, layer, word| format!("net/{layer}/{word}")));
    let mut imported = planted.import(&source).unwrap();
    // Between the flatten and the layer whose inputs were reordered.
    insert_dense(&mut imported, 4, 36);
    let mut exported = exported(&imported, 0);
    assert_eq!(exported["net/extra/kernel"], imported.state["extra.weight"].value);
    assert_eq!(exported["net/extra/bias/Adam_1"].values, [0.0; 36]);
    exported.retain(|name, _| !name.starts_with("net/extra/"));
    assert_eq!(exported, arrays(&source));
}

#[test]
fn keras_3_layers_after_a_new_one_are_counted_on() {
    let planted = Planted::new(&[5], MLP);
    let scope = |layer: usize| if layer == 0 { "layers/dense".into() } else { format!("layers/dense_{layer}") };
    let source = planted.tensorflow(|at, _, _| format!("{}/vars/{}", scope(at / 2), at % 2));
    let mut imported = planted.import(&source).unwrap();
    let (last, width) = (imported.model.layers.len() - 1, source.variables[4].shape[0]);
    insert_dense(&mut imported, last, width);
    let (exported, source) = (exported(&imported, 0), arrays(&source));
    assert_eq!(exported["layers/dense_1/vars/0"], source["layers/dense_1/vars/0"]);
    assert_eq!(exported["layers/dense_2/vars/0"], imported.state["extra.weight"].value);
    assert_eq!(exported["layers/dense_3/vars/0"], source["layers/dense_2/vars/0"]);
}

#[test]
fn a_new_head_goes_back_under_the_old_names_in_its_new_shape() {
    let mut planted = Planted::new(IMAGE, "conv:4:3:1 relu max flatten dense:4");
    planted.data.classes.push("4".into());
    let source = with_tf1_adam(planted.scoped());
    let mut imported = planted.import_with(&source, Hints { new_head: true, ..Hints::default() }).unwrap();
    initialise(&mut imported);
    let back = exported(&imported, 0);
    assert!(back.keys().eq(arrays(&source).keys()));
    assert_eq!(back["l0/kernel"], arrays(&source)["l0/kernel"]);
    assert_eq!((&back["l4/kernel"].shape[..], &back["l4/kernel/Adam"].shape[..]), (&[36, 5][..], &[36, 5][..]));
    // Output 2 reads channel 3 at pixel 7 of 9.
    assert_eq!(
        back["l4/kernel"].values[(7 * 4 + 3) * 5 + 2],
        imported.state["l4.weight"].value.values[2 * 36 + 3 * 9 + 7]
    );
}

#[test]
fn new_layers_of_other_kinds_get_the_names_and_layouts_of_keras() {
    let planted = Planted::new(IMAGE, CNN);
    let mut imported = planted.import(&planted.scoped()).unwrap();
    let layers = serde_json::json!([
        { "type": "separable2d", "name": "extra", "filters": 4, "kernel": 3, "multiplier": 2, "padding": "same" },
        { "type": "groupnorm", "name": "norm", "groups": 2 },
    ]);
    imported.model.layers.splice(2..2, from_value::<Vec<Layer>>(layers).unwrap());
    initialise(&mut imported);
    let back = exported(&imported, 0);
    let shapes = ["extra/depthwise_kernel", "extra/pointwise_kernel", "extra/bias", "norm/gamma"]
        .map(|name| &back[name].shape[..]);
    assert_eq!(shapes, [&[3, 3, 4, 2][..], &[1, 1, 8, 4], &[4], &[4]]);
    // The second filter of channel 3, at tap 5.
    assert_eq!(
        back["extra/depthwise_kernel"].values[5 * 8 + 7],
        imported.state["extra.depthwise.weight"].value.values[7 * 9 + 5]
    );
}

#[test]
fn unused_variables_go_back_exactly_or_are_named() {
    let planted = Planted::new(&[5], MLP);
    let seed = [u64::MAX - 1, 7].map(u64::to_le_bytes).concat();
    let mut source = planted.pytorch();
    source.variables.push(SourceVariable {
        dtype: "u64".into(),
        exact: seed.clone(),
        ..variable("seed", &[2], vec![1.8e19, 7.0])
    });
    let imported = planted.import(&source).unwrap();
    assert!(export_file(&imported, 3).ends_with(&seed) && !has_warning(&imported, "missing"));

    source
        .variables
        .push(SourceVariable { role: "metadata".into(), ..variable("log", &[3 << 20], vec![0.0; 3 << 20]) });
    let imported = planted.import(&source).unwrap();
    assert!(has_warning(&imported, "\"log\"") && export_file(&imported, 3).ends_with(&seed));
}

#[test]
fn a_checkpoint_with_the_sources_names_is_translated_to_ours() {
    let planted = Planted::new(IMAGE, CNN);
    let mut source = with_tf1_adam(planted.scoped());
    let imported = planted.import(&source).unwrap();
    source.variables.iter_mut().find(|variable| variable.name == "l6/bias").unwrap().shape = vec![2, 2];
    let translated = arrays(&translate(&imported.origin, &imported.model, &source));
    for (name, variable) in imported.state.iter().filter(|(name, _)| *name != "l6.bias") {
        assert_eq!(translated[name], variable.value);
        assert_eq!(translated[&format!("optimizer.{name}.exp_avg_sq")].values, variable.moments["exp_avg_sq"]);
        assert_eq!(translated[&format!("optimizer.{name}.step")].values, [20.0]);
    }
    assert!(translated.contains_key("l6/bias") && !translated.contains_key("l6.bias"));
}
