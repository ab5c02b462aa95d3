//! Checks the cases that tests/frameworks/graphs writes, and prints a line of JSON for each.
//! Usage: check_graphs [--layers] FOLDER...

#[path = "../tests/onnx/case.rs"]
mod case;

use std::panic::catch_unwind;
use std::path::Path;

use case::Failure;
use serde_json::json;

fn print_layers(folder: &Path) {
    let Ok(described) = case::described(folder, &case::source_of(folder)) else { return };
    for layer in &described.model.layers {
        println!("  {}", json!(layer));
    }
    let model = json!(weightroom_graph::Model { layers: Vec::new(), ..described.model });
    println!("  {model} {:?} {:?} {:?}", described.frozen, described.optimizer, described.warnings);
}

fn main() {
    let (flags, folders): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|argument| argument == "--layers");
    for folder in folders.iter().map(Path::new) {
        let (verdict, reason) = match catch_unwind(|| case::check(folder)) {
            Ok(Ok(())) => ("passed", String::new()),
            Ok(Err(Failure::Refused(reason))) => ("refused", reason),
            Ok(Err(Failure::Wrong(reason))) => ("wrong", reason),
            Err(_) => ("wrong", "it panicked".into()),
        };
        println!(
            "{}",
            json!({ "case": folder.file_name().and_then(|name| name.to_str()), "verdict": verdict, "reason": reason })
        );
        if !flags.is_empty() {
            print_layers(folder);
        }
    }
}
