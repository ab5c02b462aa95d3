//! Stripping, renaming, casting and merging.

use serde_json::json;
use weightroom_checkpoint::edit::{self, MergeOptions, Rule};
use weightroom_checkpoint::{DType, Role};

use crate::disk::Disk;
use crate::fixtures::{floats, names, open, open_together};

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
    let preview = edit::preview_rename(disk.first(), &rule);
    assert!(preview.error.is_some() && preview.changes.len() == 3 && preview.changes.iter().all(|change| change.clash));
}

#[test]
fn a_cast_rounds_to_even_and_counts_overflows() {
    let disk = Disk::open(floats("a.safetensors", &[("w", &[4], &[2049.0, 2051.0, 1e5, f32::INFINITY])]));
    let bits = [0x6800u16, 0x6802, 0x7c00, 0x7c00].map(u16::to_le_bytes).concat();
    assert_eq!(disk.values(&edit::cast(disk.first(), DType::F16), "w").unwrap(), [bits]);
    let overflows = |dtype| edit::preview_cast(&disk.files(), disk.first(), dtype).unwrap().overflows;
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
