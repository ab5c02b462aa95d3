//! Variables go back under the source's names and layouts.

use std::collections::BTreeMap;

use serde_json::{Map, Value, from_slice, from_value};
use weightroom_core::model::Layer;
use weightroom_core::settings::Settings;
use weightroom_core::state::{Array, Source, Variable};
use weightroom_import::{Imported, export};

use crate::optimizers::with_tf1_adam;
use crate::planted::Planted;
use crate::{CNN, IMAGE, MLP, has_warning};

pub fn arrays(source: &Source) -> BTreeMap<String, Array> {
    let variables = source.variables.iter().cloned();
    variables.map(|it| (it.name, Array { shape: it.shape, values: it.values })).collect()
}

/// After `steps` more steps, and with the origin as a saved run gives it back.
pub fn exported(imported: &Imported, steps: u64) -> BTreeMap<String, Array> {
    let origin = serde_json::from_str(&serde_json::to_string(&imported.origin).unwrap()).unwrap();
    let optimizer = imported.optimizer.unwrap_or(Settings::default().optimizer);
    let file = export(&origin, &imported.model, &imported.state, &optimizer, imported.step + steps).unwrap();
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
    imported.model.layers.insert(index, Layer::dense("extra", size));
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
fn a_single_logit_trains_as_two_and_goes_back_as_one() {
    let planted = Planted::new(&[5], &MLP.replace("dense:4", "dense:2"));
    let mut source = planted.pytorch();
    for variable in &mut source.variables[4..] {
        let (first, second) = variable.values.split_at(variable.values.len() / 2);
        variable.values = second.iter().zip(first).map(|(second, first)| second - first).collect();
        variable.shape[0] = 1;
    }
    let imported = planted.import(&source).unwrap();
    assert!(imported.report.candidates[0].accuracy > 0.85 && has_warning(&imported, "one output"));
    assert_eq!(exported(&imported, 0), arrays(&source));
}
