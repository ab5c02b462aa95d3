//! Stripping, renaming, casting and merging.

use serde_json::json;
use weightroom_checkpoint::edit::{self, CastOptions, MergeOptions, Names, RenameOptions, Rule};
use weightroom_checkpoint::export::{self, Format};
use weightroom_checkpoint::{DType, Index, Role};

use crate::disk::Disk;
use crate::fixtures::{floats, names, open, open_together};
use crate::retention::made;

fn options(json: serde_json::Value) -> MergeOptions {
    serde_json::from_value(json).unwrap()
}

#[test]
fn stripping_goes_by_role_and_not_by_name() {
    assert_eq!(names(&edit::strip(open("tf1-adam").first())), names(open("tf1-adam-trainable-only").first()));
    let stripped = edit::strip(open("tf2-keras3-adam").first());
    let below_optimizer: Vec<_> = stripped.variables.iter().filter(|it| it.name.starts_with("optimizer/")).collect();
    assert!(below_optimizer.len() == 12 && below_optimizer.iter().all(|it| it.role() == Role::Weight));
}

#[test]
fn slots_follow_their_owner() {
    let renamed = edit::rename(open("tf1-adam").first(), &Rule::Exact { from: "weights/W1", to: "first" }).unwrap();
    assert_eq!(renamed.get("first/Adam_1").unwrap().meaning.owner.as_deref(), Some("first"));

    let run = Disk::open(floats(
        "a.safetensors",
        &[("fc1.bias", &[1], &[0.0]), ("optimizer.fc1.bias.exp_avg", &[1], &[0.0])],
    ));
    let renamed = edit::rename(run.first(), &Rule::Prefix { from: "fc1.", to: "head." }).unwrap();
    assert_eq!(names(&renamed), ["head.bias", "optimizer.head.bias.exp_avg"]);
}

#[test]
fn two_names_never_become_one() {
    let (disk, rule) = (open("tf1-adam"), Rule::Prefix { from: "biases/b1", to: "biases/b2" });
    assert_eq!(edit::rename(disk.first(), &rule).unwrap_err().code, "name-collision");
    let preview = edit::preview_rename(disk.first(), &rule, &RenameOptions::default());
    assert!(preview.error.is_some() && preview.changes.len() == 3 && preview.changes.iter().all(|change| change.clash));
}

#[test]
fn a_cast_rounds_to_even_and_counts_overflows() {
    let disk = Disk::open(floats("a.safetensors", &[("w", &[4], &[2049.0, 2051.0, 1e5, f32::INFINITY])]));
    let bits = [0x6800u16, 0x6802, 0x7c00, 0x7c00].map(u16::to_le_bytes).concat();
    assert_eq!(disk.values(&edit::cast(disk.first(), DType::F16), "w").unwrap(), [bits]);
    let overflows =
        |dtype| edit::preview_cast(&disk.files(), disk.first(), dtype, CastOptions::default()).unwrap().overflows;
    assert_eq!([overflows(DType::F16), overflows(DType::Bf16)], [1, 0]);
    assert_eq!(edit::cast(open("tf-every-dtype").first(), DType::F16).get("dtype/i32").unwrap().dtype, DType::I32);
}

#[test]
fn a_collision_is_refused_until_it_is_settled() {
    let disk = open_together(&["tf1-collide-a", "tf1-collide-b"]);
    let parts = &disk.opened.checkpoints;
    let merged = |json| edit::merge(parts, &options(json));
    let error = merged(json!({ "keep": { "same": 0 } })).unwrap_err();
    assert!(error.code == "name-collision" && error.message.contains("Variable_1"), "{error}");
    let preview = edit::preview_merge(parts, &MergeOptions::default()).unwrap();
    assert_eq!(preview.rows.iter().map(|row| row.sources.len()).collect::<Vec<_>>(), [2, 2, 2, 1, 1]);

    for (side, part) in ["first", "last"].into_iter().zip(parts) {
        assert_eq!(
            disk.values(&merged(json!({ "onCollision": side })).unwrap(), "Variable_1"),
            disk.values(part, "Variable_1")
        );
    }
    let mixed = merged(json!({ "onCollision": "first", "keep": { "Variable": "both" } })).unwrap();
    assert_eq!(names(&mixed), ["Variable_1", "a/Variable", "b/Variable", "only_a", "only_b", "same"]);
    assert_eq!(merged(json!({ "scopes": [null, "b/"] })).unwrap().variables.len(), 8);
}

#[test]
fn the_bookkeeping_of_tf2_checkpoints_does_not_collide() {
    let disk = open_together(&["tf2-4-of-110", "tf2-110-nested"]);
    assert_eq!(edit::merge(&disk.opened.checkpoints, &MergeOptions::default()).unwrap().variables.len(), 4 + 110 + 2);
}

#[test]
fn slots_are_removed_with_their_weight_and_a_selection_that_parts_them_says_so() {
    let disk = open("tf1-adam");
    let removed = edit::remove(disk.first(), &["weights/W1".into()]).unwrap();
    assert_eq!(removed.variables.len(), disk.first().variables.len() - 3);
    assert!(names(&removed).iter().all(|name| !name.starts_with("weights/W1")));
    let orphan = edit::select(disk.first(), &["weights/W1/Adam".into()]).unwrap();
    let plan = export::plan(&disk.files(), &orphan, Format::Npz, &Default::default()).unwrap();
    assert!(plan.warnings[0].contains("without their weight"));
}

#[test]
fn a_rename_can_be_for_some_variables_only() {
    let options = RenameOptions { only: Some(vec!["weights/W1".into()]), ..Default::default() };
    let preview =
        edit::preview_rename(open("tf1-adam").first(), &Rule::Prefix { from: "weights/", to: "w/" }, &options);
    assert_eq!(preview.changes.iter().map(|it| &it.to).collect::<Vec<_>>(), ["w/W1", "w/W1/Adam", "w/W1/Adam_1"]);
}

#[test]
fn a_rename_by_label_gives_the_name_that_every_export_then_has() {
    let options = RenameOptions { names: Names::Labels, ..Default::default() };
    let rule = Rule::Pattern { replace: &|name| name.replace("head/", "classifier/"), description: String::new() };
    for (case, format) in [("tf2-keras3-adam", Format::TfBundle), ("keras3-archive", Format::Safetensors)] {
        let disk = open(case);
        let find = |index: &Index, ending| index.variables.iter().find(|it| it.label().ends_with(ending)).cloned();
        let before = find(disk.first(), "head/kernel").unwrap();
        let renamed = edit::rename_with(disk.first(), &rule, &options).unwrap();
        assert!(renamed.variables.iter().all(|variable| !variable.label().contains("head/")), "{case}");

        let back = Disk::open(disk.export(&renamed, format, &Default::default()).unwrap());
        let after = find(back.first(), "classifier/kernel").unwrap();
        assert_eq!(back.values(back.first(), &after.name), disk.values(disk.first(), &before.name));
        assert!(before.meaning.paths.iter().all(|path| after.meaning.paths.contains(path)), "{case}");
    }
}

#[test]
fn a_scope_goes_before_labels_too() {
    let scoped = edit::rename(open("keras3-archive").first(), &Rule::Prefix { from: "", to: "a/" }).unwrap();
    assert!(scoped.variables.iter().any(|it| it.label() == "a/head/kernel" && it.name.starts_with("a/layers/")));
}

#[test]
fn a_bare_state_dict_is_the_model_alone_with_its_versions() {
    let plain = made("pytorch-versions-and-ties");
    assert_eq!(edit::state_dicts(plain.first()), []);
    for (case, prefix) in [
        ("pytorch-run-a", "model."),
        ("pytorch-parallel-compiled", "net.module._orig_mod."),
        ("pytorch-lightning-with-loss", "state_dict.model."),
    ] {
        let disk = made(case);
        assert_eq!(edit::state_dicts(disk.first())[0].prefix, prefix);
        let bare = edit::bare_state_dict(disk.first(), None).unwrap();
        assert_eq!(names(&bare), names(plain.first()), "{case}");
        assert!(bare.nesting.is_none() && bare.values.is_empty() && edit::state_dicts(&bare).is_empty(), "{case}");
    }
    let bare = edit::bare_state_dict(made("pytorch-parallel-compiled").first(), None).unwrap();
    assert!(bare.module_versions[""].contains(r#"["",{"dict":[["version",2]]"#), "{:?}", bare.module_versions);
}

#[test]
fn a_bare_state_dict_keeps_a_child_called_model_and_loses_wrappers_anywhere() {
    let opened = |names: &[&str]| {
        let tensors: Vec<_> = names.iter().map(|&name| (name, &[1][..], &[0.5][..])).collect();
        Disk::open(floats("a.safetensors", &tensors)).first().clone()
    };
    assert_eq!(edit::state_dicts(&opened(&["model.norm.weight", "model.embed.weight"])), []);
    for (before, after) in [
        (["state_dict.model.a.weight", "state_dict.head.weight"], ["head.weight", "model.a.weight"]),
        (["state_dict.model.a.weight", "state_dict.model.b.weight"], ["a.weight", "b.weight"]),
        (["module.a._orig_mod.weight", "module.module.weight"], ["a.weight", "module.weight"]),
    ] {
        assert_eq!(names(&edit::bare_state_dict(&opened(&before), None).unwrap()), after);
    }
    let clash = edit::bare_state_dict(&opened(&["a._orig_mod.weight", "a.weight"]), None);
    assert_eq!(clash.unwrap_err().code, "name-collision");
}
