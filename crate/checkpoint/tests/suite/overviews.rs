//! What a model is said to be, the order of its variables, and what each weight is for.

use serde_json::{from_value, json};
use weightroom_checkpoint::view::{self, OrderBasis, Overview};
use weightroom_checkpoint::{Role, edit};

use crate::disk::Disk;
use crate::fixtures::{file, floats, open};

type Shapes = Vec<(String, Vec<u64>)>;

/// Sorted by name, as safetensors writes them.
fn model(mut shapes: Shapes, config: Option<&str>) -> Disk {
    shapes.sort();
    let values: Vec<Vec<f32>> =
        shapes.iter().map(|(_, shape)| vec![1.0; shape.iter().product::<u64>() as usize]).collect();
    let tensors: Vec<_> =
        shapes.iter().zip(&values).map(|((name, shape), values)| (&name[..], &shape[..], &values[..])).collect();
    let config = config.map_or(Vec::new(), |config| file("config.json", config));
    Disk::open([floats("model.safetensors", &tensors), config].concat())
}

fn under(prefix: &str, shapes: &[(&str, &[u64])]) -> Shapes {
    shapes.iter().map(|(name, shape)| (format!("{prefix}{name}"), shape.to_vec())).collect()
}

/// Of width 4, in the order in which it runs.
fn gpt2(blocks: usize) -> Shapes {
    let block: [(&str, &[u64]); 8] = [
        ("ln_1.weight", &[4]),
        ("attn.c_attn.weight", &[4, 12]),
        ("attn.c_attn.bias", &[12]),
        ("attn.c_proj.weight", &[4, 4]),
        ("ln_2.weight", &[4]),
        ("mlp.c_fc.weight", &[4, 16]),
        ("mlp.c_fc.bias", &[16]),
        ("mlp.c_proj.weight", &[16, 4]),
    ];
    let mut shapes = under("", &[("wte.weight", &[50, 4]), ("wpe.weight", &[8, 4])]);
    shapes.extend((0..blocks).flat_map(|number| under(&format!("h.{number}."), &block)));
    [shapes, under("", &[("ln_f.weight", &[4])])].concat()
}

fn overview(disk: &Disk) -> Overview {
    view::overview(&disk.files(), disk.first())
}

fn headline(disk: &Disk) -> String {
    let Overview { title, facts, .. } = overview(disk);
    title.into_iter().chain(facts).collect::<Vec<_>>().join(", ")
}

fn weights_in_order(disk: &Disk) -> Vec<&str> {
    let variables = overview(disk).order.into_iter().map(|at| &disk.first().variables[at]);
    variables.filter(|variable| variable.role() == Role::Weight).map(|variable| variable.label()).collect()
}

#[test]
fn a_transformer_is_told_by_its_names_or_its_config() {
    let masked = [gpt2(12), under("h.0.", &[("attn.bias", &[1, 1, 8, 8])])].concat();
    let disk = model(masked, None);
    assert_eq!(headline(&disk), "GPT-2, 12 blocks of width 4, 2,972 parameters, 50 tokens");
    assert_eq!(overview(&disk).basis, "From the names and shapes of its weights alone.");
    let disk = model(gpt2(2), Some(r#"{ "model_type": "gpt2" }"#));
    assert_eq!(overview(&disk).basis, "From config.json, which the names and shapes of its weights agree with.");
    let disk = model(gpt2(2), Some(r#"{ "model_type": "gpt_neo", "n_layer": 99 }"#));
    assert!(headline(&disk).starts_with("GPT-Neo, 2 blocks"));
    assert_eq!(overview(&model(gpt2(2), Some("{ broken"))).title.unwrap(), "GPT-2");
}

#[test]
fn a_part_of_a_model_and_a_heap_of_arrays_claim_no_more_than_they_are() {
    let disk = model(gpt2(2), Some(r#"{ "model_type": "gpt2" }"#));
    let part = edit::select(disk.first(), &["wte.weight".into()]).unwrap();
    assert!(view::overview(&disk.files(), &part).basis.ends_with("may be only a part of that model."));
    let arrays = overview(&model(under("", &[("x", &[3, 4]), ("y", &[3])]), None));
    assert_eq!((arrays.title, arrays.is_drawable), (None, false));
}

#[test]
fn names_give_the_order_of_the_usual_models() {
    let convolution: &[u64] = &[2, 2, 3, 3];
    let block: [(&str, &[u64]); 5] = [
        ("conv1.weight", convolution),
        ("bn1.weight", &[2]),
        ("conv2.weight", convolution),
        ("bn2.weight", &[2]),
        ("downsample.0.weight", &[2, 2, 1, 1]),
    ];
    let mut resnet = under("", &[("conv1.weight", &[2, 3, 7, 7]), ("bn1.weight", &[2]), ("bn1.bias", &[2])]);
    resnet.extend((0..8).flat_map(|at| under(&format!("layer{}.{}.", 1 + at / 2, at % 2), &block)));
    resnet.extend(under("", &[("fc.weight", &[1000, 2]), ("fc.bias", &[1000])]));
    assert_eq!(headline(&model(resnet.clone(), None)), "ResNet-18, 3,938 parameters, 1,000 classes");
    for shapes in [resnet, gpt2(11)] {
        let disk = model(shapes.clone(), None);
        assert_eq!(weights_in_order(&disk), shapes.iter().map(|(name, _)| name).collect::<Vec<_>>());
        assert_eq!(overview(&disk).order_basis, OrderBasis::Names);
    }
}

#[test]
fn a_graph_gives_the_order_and_the_kind() {
    let disk = open("../untrainable/tf1-conv3d");
    assert_eq!(weights_in_order(&disk), ["stem", "head"]);
    assert_eq!(headline(&disk), "Convolutional network, 116 parameters, 2 outputs");
    assert_eq!(overview(&disk).basis, "From the graph in model.meta.");
    let disk = open("../untrainable/keras-two-inputs");
    assert_eq!(weights_in_order(&disk), ["stem/kernel", "stem/bias", "head/kernel", "head/bias"]);
    for case in ["tf1-estimator-folder", "../graphs/onnx-squeeze-and-excite", "keras2-full-h5", "tfjs-layers"] {
        assert_eq!(overview(&open(case)).order_basis, OrderBasis::Graph, "{case}");
    }
}

#[test]
fn a_softmax_means_classes_at_the_end_and_attention_within() {
    assert_eq!(
        headline(&open("../graphs/onnx-tf2onnx-keras-chain")),
        "Convolutional network, 378 parameters, 3 classes"
    );
    assert_eq!(
        headline(&open("../graphs/onnx-tied-language-model-unfolded")),
        "Transformer, 397 parameters, 24 outputs"
    );
    assert_eq!(headline(&open("../untrainable/keras-two-inputs")), "Convolutional network, 130 parameters, 2 outputs");
}

#[test]
fn parameters_leave_out_optimizer_state() {
    let disk = open("tf1-adam");
    let stripped = edit::strip(disk.first());
    let values: u64 = stripped.variables.iter().map(|variable| variable.count()).sum();
    assert_eq!(overview(&disk).parameters, values);
    let rows = view::list(disk.first(), &view::Query::default(), &|_| false).rows;
    let biases = rows.iter().find(|row| row.text == "biases").unwrap();
    assert_eq!(biases.parameters * 3, biases.values);
}

#[test]
fn repeated_blocks_are_marked_unless_there_is_a_filter() {
    let mut shapes = gpt2(4);
    shapes.iter_mut().find(|(name, _)| name == "h.2.ln_1.weight").unwrap().1 = vec![5];
    let disk = model(shapes, None);
    let repeats = |query| -> Vec<String> {
        let rows = view::list(disk.first(), &from_value(query).unwrap(), &|_| false).rows;
        rows.iter().filter_map(|row| Some(format!("{} as {}", row.text, row.repeats?))).collect()
    };
    assert_eq!(repeats(json!({ "sort": "model", "order": overview(&disk).order })), ["1 as 0", "3 as 0"]);
    assert_eq!(repeats(json!({ "descending": true })), ["3 as 0", "1 as 0"]);
    assert!(repeats(json!({ "filter": "weight" })).is_empty());
}

#[test]
fn a_weight_is_described_by_its_job_in_either_layout() {
    let jobs: [(&str, &[u64], Option<&str>); 13] = [
        ("conv1.weight", &[64, 3, 7, 7], Some("64 filters of 7×7 over 3 channels")),
        ("conv2d/kernel", &[7, 7, 3, 64], Some("64 filters of 7×7 over 3 channels")),
        ("conv3.weight", &[8, 1, 5], Some("8 filters of 5 over 1 channel")),
        ("up.weight", &[16, 8, 4, 4], Some("8 filters of 4×4 over 16 channels")),
        ("up.bias", &[8], Some("an offset for each of 8 outputs")),
        ("dw/depthwise_kernel", &[3, 3, 16, 1], Some("1 filter of 3×3 for each of 16 channels")),
        ("fc.weight", &[10, 32], Some("32 inputs to 10 outputs")),
        ("c_fc.weight", &[10, 32], Some("10 inputs to 32 outputs")),
        ("c_fc.bias", &[32], Some("an offset for each of 32 outputs")),
        ("wpe.weight", &[20, 8], Some("20 vectors of 8, one for each position")),
        ("lstm.weight_hh_l0", &[32, 8], Some("a state of 8 to 32 gate values")),
        ("pos_embed", &[1, 5, 8], None),
        ("table", &[3, 4], None),
    ];
    let disk = model(jobs.iter().map(|(name, shape, _)| (name.to_string(), shape.to_vec())).collect(), None);
    for (name, _, job) in jobs {
        assert_eq!(view::describe(disk.first(), name).unwrap().job.as_deref(), job, "{name}");
    }
}
