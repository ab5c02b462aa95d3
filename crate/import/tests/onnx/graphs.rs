//! What is said about graphs that leave something open, or cannot be trained.

use weightroom_import::{Choices, Described, Fill, describe};

use crate::build::{Graph, OPEN, attribute, bytes};
use crate::types;

fn faults(described: &Described) -> String {
    Vec::from_iter(described.obstacles.iter().map(|obstacle| format!("{} {}", obstacle.name, obstacle.fault)))
        .join("; ")
}

fn dense(graph: &mut Graph, input: &str, name: &str, shape: &[i64]) -> String {
    let weight = graph.weight(&format!("{name}.weight"), shape);
    graph.node("MatMul", &[input, &weight], &[])
}

#[test]
fn what_mixes_examples_is_an_obstacle_at_any_batch() {
    for batch in [OPEN, 1, 4] {
        let mut graph = Graph::new(&[batch, 4]);
        let mean = graph.node("ReduceMean", &["x"], &[attribute("axes", &[0])]);
        let centred = graph.node("Sub", &["x", &mean], &[]);
        assert!(
            faults(&graph.output(&centred).describe()).starts_with("ReduceMean1 works across the examples"),
            "{batch}"
        );
    }
    let mut graph = Graph::new(&[OPEN, 4]);
    let transposed = graph.node("Transpose", &["x"], &[]);
    let similarities = graph.node("MatMul", &["x", &transposed], &[]);
    assert!(faults(&graph.output(&similarities).describe()).starts_with("MatMul2 works across the examples"));
}

#[test]
fn an_input_with_its_steps_first_is_an_obstacle() {
    let mut graph = Graph::new(&[5, 1, 3]);
    let weights = [graph.weight("w", &[1, 2, 3]), graph.weight("r", &[1, 2, 2])];
    let states = graph.node("RNN", &["x", &weights[0], &weights[1]], &[]);
    assert!(faults(&graph.output(&states).describe()).contains("must be the input's first axis"));
}

#[test]
fn a_result_that_depends_on_the_size_of_the_batch_is_an_obstacle() {
    let mut graph = Graph::new(&[OPEN, 4]);
    let size = graph.node("Shape", &["x"], &[attribute("end", &[1])]);
    let size = graph.node("Cast", &[&size], &[attribute("to", &[1])]);
    let shrunk = graph.node("Div", &["x", &size], &[]);
    assert!(faults(&graph.output(&shrunk).describe()).contains("number of examples changes"));
}

#[test]
fn an_open_batch_may_have_a_one_written_into_a_reshape() {
    let mut graph = Graph::new(&[OPEN, 2, 3]);
    let shape = graph.list(&[1, -1]);
    let flat = graph.node("Reshape", &["x", &shape], &[]);
    let scores = dense(&mut graph, &flat, "fc", &[6, 2]);
    let described = graph.output(&scores).describe();
    assert_eq!((faults(&described), types(&described)), (String::new(), "flatten dense".into()));
}

#[test]
fn open_lengths_come_from_the_data() {
    let mut graph = Graph::new(&[OPEN, OPEN, OPEN, 3]);
    let image = graph.node("Transpose", &["x"], &[attribute("perm", &[0, 3, 1, 2])]);
    let weight = graph.weight("conv.weight", &[2, 3, 1, 1]);
    let features = graph.node("Conv", &[&image, &weight], &[]);
    let usual = graph.output(&features).describe();
    assert!(usual.takes_any_size);
    assert_eq!((usual.model.input, usual.model.channels_last), (Some(vec![3, 224, 224]), Some(true)));
    let choices = Choices { input: Some(vec![3, 5, 7]), ..Choices::default() };
    let fitted = describe(&graph.source(), &choices).unwrap().unwrap();
    assert_eq!((types(&fitted), fitted.model.input), ("conv2d".into(), Some(vec![3, 5, 7])));
}

#[test]
fn every_obstacle_on_the_way_to_the_chosen_output_is_named() {
    let mut graph = Graph::new(&[OPEN, 4]);
    let first = graph.node("Det", &["x"], &[]);
    graph.note_shape(&first, &[OPEN, 4]);
    let second = graph.node("Softmax", &[&first], &[attribute("temperature", &[2])]);
    let third = graph.node("Hardmax", &[&second], &[]);
    let third = dense(&mut graph, &third, "last", &[4, 2]);
    let other = dense(&mut graph, "x", "fc", &[4, 2]);
    let described = graph.output(&third).output(&other).describe();
    assert_eq!(Vec::from_iter(described.obstacles.iter().map(|it| &it.name[..])), ["Det1", "Softmax2", "Hardmax3"]);
    assert_eq!(described.model.layers[0].kind.type_name(), "unknown");
    assert_eq!(described.outputs, [third, other.clone()]);

    let choose =
        |output: &str| describe(&graph.source(), &Choices { output: Some(output.into()), ..Choices::default() });
    assert_eq!(choose(&other).unwrap().unwrap().obstacles, []);
    assert!(choose("logits").unwrap_err().message.contains(&other));
}

#[test]
fn a_second_input_is_an_obstacle_unless_it_can_be_assumed() {
    let with_input = |name: &str| {
        let mut graph = Graph::default();
        graph.input(name, &[OPEN, 4]);
        graph.input("x", &[OPEN, 4]);
        let masked = graph.node("Mul", &["x", name], &[]);
        let scores = dense(&mut graph, &masked, "fc", &[4, 2]);
        graph.output(&scores).describe()
    };
    assert!(faults(&with_input("prices")).starts_with("x is a second input, beside \"prices\""));
    let assumed = with_input("attention_mask");
    assert_eq!((faults(&assumed), types(&assumed)), (String::new(), "dense".into()));
    assert!(assumed.warnings[0].contains("\"attention_mask\" is taken to be all ones"));
}

#[test]
fn a_mask_is_fixed_and_finite() {
    let mut graph = Graph::new(&[1, 5, 5]);
    let mask = graph.stored("val_1", &[5, 5], |at| if at % 5 > at / 5 { f32::NEG_INFINITY } else { 0.0 });
    let masked = graph.node("Add", &["x", &mask], &[]);
    let described = graph.output(&masked).describe();
    assert!(matches!(&described.fills["val_1.values"], Fill::Values(values) if values[..2] == [0.0, f32::MIN]));
    assert!(described.warnings[0].ends_with("taken for constants: \"val_1\"."));
}

#[test]
fn weights_from_another_file_are_found_under_a_wrapper_or_named_as_missing() {
    let mut graph = Graph::new(&[1, 4]);
    let scores = dense(&mut graph, "x", "fc", &[4, 2]);
    let mut source = graph.output(&scores).source();
    let mut renamed = |name: &str| {
        source.variables[0].name = name.into();
        faults(&describe(&source, &Choices::default()).unwrap().unwrap())
    };
    assert_eq!(renamed("module.fc.weight"), "");
    assert!(renamed("head.weight").starts_with("fc.weight has no values in these files"));
}

#[test]
fn enormous_tensors_and_graphs_are_refused() {
    for shape in [[1 << 15, 1 << 15], [1 << 40, 1 << 40]] {
        let mut graph = Graph::new(&[1, 4]);
        let shape = graph.list(&shape);
        let zeros = graph.node("ConstantOfShape", &[&shape], &[]);
        let sum = graph.node("Add", &["x", &zeros], &[]);
        assert!(faults(&graph.output(&sum).describe()).starts_with("ConstantOfShape2"));
    }
    let mut source = Graph::new(&[1, 4]).source();
    source.descriptions[0].bytes = bytes(7, bytes(1, "").repeat(2_000_001));
    assert!(describe(&source, &Choices::default()).unwrap_err().message.contains("too large"));
}

#[test]
fn equal_weights_that_were_stored_once_are_tied_unless_another_file_has_each() {
    let mut graph = Graph::new(&[1, 2]);
    let weight = graph.stored("first.weight", &[2, 2], |_| 1.0);
    graph.copy(&weight, "second.weight");
    let hidden = graph.node("MatMul", &["x", &weight], &[]);
    let scores = graph.node("MatMul", &[&hidden, "second.weight"], &[]);
    let alone = graph.output(&scores).describe();
    assert_eq!(alone.model.layers[1].shares.as_deref(), Some("first"));
    assert!(alone.warnings[0].starts_with("Exporters store equal tensors once"));

    let mut source = graph.source();
    source.variables.push(source.variables[0].clone());
    source.variables[1].name = "second.weight".into();
    let together = describe(&source, &Choices::default()).unwrap().unwrap();
    assert!(matches!(together.fills["second.weight"], Fill::Source { variable: 1, .. }));
}
