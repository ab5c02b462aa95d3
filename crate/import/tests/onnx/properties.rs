//! Seeded random graphs and damaged files.

use weightroom_core::random::Random;
use weightroom_core::state::Source;
use weightroom_engine::predict_on_cpu;
use weightroom_graph::expand;
use weightroom_import::{Choices, describe};

use crate::build::{Graph, attribute};
use crate::{case, fixtures};

fn below(random: &mut Random, limit: usize) -> usize {
    ((random.signed_unit() + 1.0) / 2.0 * limit as f32) as usize % limit
}

/// Adds a random operator that moves or sums values to both graphs, whose tensors have the same names.
fn add_move(random: &mut Random, graphs: &mut [Graph; 2], value: &str, shape: &mut Vec<i64>) -> String {
    let (axis, other) = (below(random, shape.len()), below(random, shape.len()));
    let length = shape[axis];
    let along = attribute("axis", &[axis as i64]);
    let is_small = shape.iter().product::<i64>() < 500 && shape.len() < 5;
    let (operator, lists, attributes) = match below(random, 9) {
        0 if is_small => {
            let factor = (2..=length).find(|factor| length % factor == 0).unwrap_or(1);
            shape.splice(
                axis..=axis,
                if other % 2 == 0 { [factor, length / factor] } else { [length / factor, factor] },
            );
            ("Reshape", vec![shape.clone()], vec![])
        }
        1 if axis > 0 => {
            shape.remove(axis);
            shape[axis - 1] *= length;
            ("Reshape", vec![shape.clone()], vec![])
        }
        2 if length > 2 => {
            shape[axis] = length / 2;
            ("Slice", vec![vec![1], vec![length], vec![axis as i64], vec![2]], vec![])
        }
        3 if is_small => {
            shape[axis] *= 2;
            ("Tile", vec![(0..shape.len()).map(|at| 1 + i64::from(at == axis)).collect()], vec![])
        }
        4 if is_small => {
            shape[axis] *= 2;
            ("Concat", vec![], vec![along])
        }
        5 => {
            shape[axis] = 1;
            ("ReduceSum", vec![vec![axis as i64]], vec![])
        }
        6 => ("Add", vec![], vec![]),
        _ => {
            let mut order: Vec<i64> = (0..shape.len() as i64).collect();
            order.swap(axis, other);
            shape.swap(axis, other);
            ("Transpose", vec![], vec![attribute("perm", &order)])
        }
    };
    let add = |graph: &mut Graph| {
        let mut inputs = vec![value.to_string()];
        inputs.extend(lists.iter().map(|list| graph.list(list)));
        if matches!(operator, "Concat" | "Add") {
            let axes = graph.list(&[other as i64]);
            inputs.push(if operator == "Add" {
                graph.node("ReduceMax", &[value, &axes], &[])
            } else {
                graph.node("Neg", &[value], &[])
            });
        }
        graph.node(operator, &Vec::from_iter(inputs.iter().map(String::as_str)), &attributes)
    };
    add(&mut graphs[0]);
    add(&mut graphs[1])
}

/// `None` if the graph is refused.
fn outputs(source: &Source, inputs: &[f32]) -> Option<Vec<f32>> {
    let described =
        describe(source, &Choices::default()).unwrap().filter(|described| described.obstacles.is_empty())?;
    Some(predict_on_cpu(&described.model, &case::state_of(&described, source), inputs).unwrap())
}

/// The same operators are run as layers, and folded over constants, which knows nothing of batches or layouts.
#[test]
fn moves_give_what_folding_gives_or_are_refused() {
    let mut followed = 0;
    for seed in 0..400 {
        let mut random = Random::new(seed, "moves", 0);
        let batch = 1 + seed as i64 % 3;
        let mut shape = vec![batch, 4, 6];
        let numbers: Vec<i64> = (0..batch * 24).map(|at| at * at % 101).collect();
        let mut graphs = [Graph::new(&shape), Graph::new(&[1, 1])];
        let stored = graphs.each_mut().map(|graph| graph.whole_numbers(&shape, &numbers));
        graphs[0].node("Identity", &["x"], &[]);
        let mut value = graphs[1].node("Identity", &[&stored[1]], &[]);
        for _ in 0..7 {
            value = add_move(&mut random, &mut graphs, &value, &mut shape);
        }
        // In a square output the examples may be the columns, which is allowed.
        if batch > 1 && shape.iter().product::<i64>() == batch * batch {
            continue;
        }
        let rows = [(0, batch), (1, 1)].map(|(index, rows)| {
            let wanted = graphs[index].list(&[rows, -1]);
            graphs[index].node("Reshape", &[&value, &wanted], &[])
        });
        let folded = graphs[1].node("Add", &["x", &rows[1]], &[]);
        let inputs: Vec<f32> = numbers.iter().map(|&number| number as f32).collect();
        if let Some(got) = outputs(&graphs[0].output(&rows[0]).source(), &inputs) {
            assert_eq!(Some(got), outputs(&graphs[1].output(&folded).source(), &[0.0]), "seed {seed}");
            followed += usize::from(batch > 1);
        }
    }
    assert!(followed > 25, "only {followed} graphs with a batch were followed");
}

#[test]
fn a_damaged_graph_is_refused_or_gives_a_model_that_expands() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    for name in fixtures::CASES {
        let whole = case::source_of(&fixtures::folder(name));
        let bytes = &whole.descriptions[0].bytes;
        // Small numbers are mostly lengths, axes and flags. Changing text would only break names.
        let is_number = |at: usize| if name.starts_with("tfjs") { bytes[at].is_ascii_digit() } else { bytes[at] < 8 };
        let places: Vec<usize> = (0..bytes.len()).filter(|&at| is_number(at)).collect();
        for round in 0..rounds {
            let mut random = Random::new(round, name, 0);
            let mut source = whole.clone();
            for _ in 0..1 + round % 3 {
                let byte = &mut source.descriptions[0].bytes[places[below(&mut random, places.len())]];
                *byte = *byte & 0x30 | [0, 1, 2, 3, 4, 5, 7, 127][below(&mut random, 8)];
            }
            let described = describe(&source, &Choices::default()).ok().flatten();
            if let Some(described) = described.filter(|described| described.obstacles.is_empty()) {
                expand(&described.model).unwrap_or_else(|error| panic!("{name}, round {round}: {error}"));
                case::state_of(&described, &source);
            }
        }
    }
}
