//! The catalog must know every kind of layer and every option, since the page knows nothing else.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use weightroom_graph::catalog::{FieldDefault, FieldKind, LayerField, LayerKindInfo, catalog};
use weightroom_graph::{Graph, Kind, Layer, Model, expand};

/// The names that serde lists when it meets an unknown one.
fn expected_names(unknown: Value) -> BTreeSet<String> {
    let message = serde_json::from_value::<Kind>(unknown).unwrap_err().to_string();
    message.split('`').skip(3).step_by(2).map(String::from).collect()
}

fn with_option(info: &LayerKindInfo, key: &str, value: Value) -> Value {
    let mut layer = serde_json::to_value(&info.layer).unwrap();
    layer[key] = value;
    layer
}

/// The layer on a sequence or else an image, reading it as often as it must.
fn expanded(layer: Layer, inputs: usize) -> Option<Graph> {
    let layer = Layer { inputs: Some(vec!["input".into(); inputs]), ..layer };
    let on = |input| expand(&Model { layers: vec![layer.clone()], input: Some(input), ..Model::default() }).ok();
    on(vec![6, 6]).or_else(|| on(vec![4, 6, 6]))
}

#[test]
fn it_has_each_kind_once() {
    let listed: Vec<String> = catalog().iter().map(|info| info.layer.kind.type_name()).collect();
    let kinds = expected_names(json!({ "type": "?" }));
    assert_eq!(listed.iter().cloned().collect::<BTreeSet<_>>(), kinds);
    assert_eq!(listed.len(), kinds.len());
    assert_eq!(catalog().iter().map(|info| info.title).collect::<BTreeSet<_>>().len(), kinds.len());
}

#[test]
fn it_has_every_option() {
    // Kinds that share a struct of options each take some of them.
    let mut by_struct: BTreeMap<String, [BTreeSet<String>; 2]> = BTreeMap::new();
    for info in catalog() {
        let printed = format!("{:#?}", info.layer.kind);
        let [declared, listed] = by_struct.entry(printed.lines().nth(1).unwrap_or_default().into()).or_default();
        let members = printed.lines().filter_map(|line| line.strip_prefix("        ")?.split_once(':'));
        declared.extend(members.map(|(name, _)| name.replace('_', "")));
        listed.extend(info.fields.iter().map(|field| field.key.to_lowercase()));
    }
    assert!(by_struct.len() > 20);
    for (name, [declared, listed]) in by_struct {
        assert_eq!(listed, declared, "{name}");
    }
}

fn samples(field: &LayerField) -> Vec<Value> {
    let mut samples = match field.kind {
        FieldKind::Whole => vec![json!(2)],
        FieldKind::Real => vec![json!(0.25)],
        FieldKind::Flag => vec![json!(true), json!(false)],
        FieldKind::Choice => vec![],
        FieldKind::Text => vec![json!("text")],
        FieldKind::Extent => vec![json!(2), json!([2, 3])],
        FieldKind::Padding => vec![json!(2), json!([2, 3]), json!({ "before": 0, "after": [1, 2] })],
        FieldKind::List => vec![json!([2, 3])],
        FieldKind::Pairs => vec![json!([[1, 2]])],
    };
    samples.extend(field.choices.iter().map(|choice| json!(choice)));
    samples
}

#[test]
fn each_field_takes_values_of_its_kind_under_its_key() {
    for info in catalog() {
        for field in &info.fields {
            for sample in samples(field) {
                let layer: Layer = serde_json::from_value(with_option(&info, field.key, sample)).unwrap();
                assert!(!serde_json::to_value(layer).unwrap()[field.key].is_null(), "{} {}", info.title, field.key);
            }
            if field.kind == FieldKind::Choice {
                let choices = field.choices.iter().map(|choice| choice.to_string()).collect::<BTreeSet<_>>();
                assert_eq!(choices, expected_names(with_option(&info, field.key, json!("?"))));
            }
        }
    }
}

#[test]
fn each_new_layer_works_and_is_named_if_it_has_variables() {
    for info in catalog() {
        let graph = expanded(info.layer.clone(), info.least_inputs).expect(info.title);
        assert_eq!(info.layer.name.is_some(), !graph.variables.is_empty(), "{}", info.title);
        if let Some(fewer) = info.least_inputs.checked_sub(1) {
            assert!(expanded(info.layer.clone(), fewer).is_none(), "{}", info.title);
        }
        if let Some(most) = info.most_inputs {
            assert!(expanded(info.layer.clone(), most + 1).is_none(), "{}", info.title);
        }
    }
}

#[test]
fn a_stated_default_is_what_leaving_the_option_out_does() {
    for info in catalog() {
        for field in &info.fields {
            let default = match field.default {
                Some(FieldDefault::Flag(flag)) => json!(flag),
                Some(FieldDefault::Number(number)) if field.kind == FieldKind::Real => json!(number),
                Some(FieldDefault::Number(number)) => json!(number as i64),
                Some(FieldDefault::Words(word)) if field.choices.contains(&word) => json!(word),
                _ => continue,
            };
            let [stated, absent] = [default, Value::Null].map(|value| {
                expanded(serde_json::from_value(with_option(&info, field.key, value)).unwrap(), info.least_inputs)
            });
            assert_eq!(stated, absent, "{} {}", info.title, field.key);
        }
    }
}
