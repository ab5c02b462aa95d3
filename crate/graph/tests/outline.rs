//! The blocks, lanes and words of the model card.

use serde_json::{Value, json};
use weightroom_graph::outline::{Block, Outline, outline};
use weightroom_graph::{Model, expand};

fn outline_of(input: &[usize], layers: Vec<Value>) -> Outline {
    let model: Model = serde_json::from_value(json!({ "input": input, "layers": layers })).unwrap();
    outline(&model, &expand(&model).unwrap())
}

/// Such as `layer1 ×2 4..18 [layer1.0 4..11, layer1.1 11..18]`.
fn spell(blocks: &[Block]) -> String {
    let one = |block: &Block| {
        let repeats = if block.repeats > 1 { format!(" ×{}", block.repeats) } else { String::new() };
        let inner = if block.blocks.is_empty() { String::new() } else { format!(" [{}]", spell(&block.blocks)) };
        format!("{}{repeats} {}..{}{inner}", block.title, block.start, block.end)
    };
    blocks.iter().map(one).collect::<Vec<_>>().join(", ")
}

fn last_block(outline: &Outline) -> String {
    spell(outline.last_block.as_slice())
}

fn dense(name: &str, units: usize) -> Value {
    json!({ "type": "dense", "name": name, "units": units })
}

/// Two stages of two basic blocks. `rename` gives each layer that learns its name.
fn resnet(rename: impl Fn(String) -> String) -> Vec<Value> {
    let conv = |name: String, filters: usize, stride: usize, input: &str| {
        json!({ "type": "conv2d", "name": rename(name), "filters": filters, "kernel": 3, "padding": 1,
                "stride": stride, "inputs": [input] })
    };
    let norm = |name: String| json!({ "type": "batchnorm", "name": rename(name) });
    let relu = |name: &str| json!({ "type": "relu", "name": name });
    let mut layers = vec![conv("conv1".into(), 4, 1, "input"), norm("bn1".into()), relu("stem")];
    let mut stream = "stem".to_string();
    for (block, filters, stride) in [("layer1.0", 4, 1), ("layer1.1", 4, 1), ("layer2.0", 8, 2), ("layer2.1", 8, 1)] {
        let inner = format!("inner {block}");
        layers.extend([conv(format!("{block}.conv1"), filters, stride, &stream), norm(format!("{block}.bn1"))]);
        layers.extend([relu(&inner), conv(format!("{block}.conv2"), filters, 1, &inner), norm(format!("{block}.bn2"))]);
        if stride > 1 {
            layers.push(conv(format!("{block}.downsample.0"), filters, stride, &stream));
            layers.push(norm(format!("{block}.downsample.1")));
            stream = rename(format!("{block}.downsample.1"));
        }
        layers.push(json!({ "type": "add", "inputs": [rename(format!("{block}.bn2")), stream] }));
        stream = format!("after {block}");
        layers.push(relu(&stream));
    }
    layers.extend([json!({ "type": "globalavgpool" }), dense("fc", 3)]);
    layers
}

#[test]
fn a_resnet_folds_into_its_stages() {
    let outline = outline_of(&[3, 8, 8], resnet(|name| name));
    assert_eq!(
        spell(&outline.blocks),
        "layer1 ×2 3..17 [layer1.0 3..10, layer1.1 10..17], layer2 17..33 [layer2.0 17..26, layer2.1 26..33]"
    );
    assert_eq!((outline.head, last_block(&outline).as_str()), (Some(34), "layer2.1 26..34"));
    assert!(outline.blocks.iter().all(|stage| !stage.folded && stage.blocks.iter().all(|block| block.folded)));
    assert_eq!(outline.lines[17].words, "Conv 3×3, stride 2");
    assert_eq!(outline.lines[8].sources, [7, 2]);
    assert_eq!(outline.lines[0].sources, [-1]);
    let lanes: Vec<usize> = outline.lines[16..26].iter().map(|line| line.lane).collect();
    assert_eq!(lanes, [0, 1, 1, 1, 1, 1, 0, 0, 0, 0]);
}

#[test]
fn without_telling_names_the_branches_make_the_blocks() {
    let outline = outline_of(&[3, 8, 8], resnet(|name| name.replace('.', "")));
    assert_eq!(
        spell(&outline.blocks),
        "Block 1 to Block 2 ×2 3..17 [Block 1 3..10, Block 2 10..17], Block 3 17..26, Block 4 26..33"
    );
    assert_eq!(last_block(&outline), "Block 4 26..34");
}

#[test]
fn keras_names_count_where_a_number_ends_the_scope() {
    let names = ["block1_fc1", "block1_fc2", "dense_1", "dense_2", "conv2d_1", "conv2d_2"];
    let layers = names.iter().enumerate().map(|(at, name)| dense(name, at + 2)).collect();
    let outline = outline_of(&[4], layers);
    assert_eq!(spell(&outline.blocks), "block1 0..2");
    assert_eq!(last_block(&outline), "conv2d_1 4..5");
}

/// Post-norm layers, beside all of which a mask runs.
fn transformer(depth: usize, name: impl Fn(usize, &str) -> String) -> Vec<Value> {
    let mut layers = vec![
        json!({ "type": "abs", "name": "mask" }),
        json!({ "type": "embedding", "name": "embedding", "tokens": 9, "width": 4, "inputs": ["input"] }),
    ];
    let mut stream = "embedding".to_string();
    for at in 0..depth {
        let [attention, first, wide, narrow, second] =
            ["attn", "norma", "up", "down", "normb"].map(|part| name(at, part));
        layers.extend([
            json!({ "type": "attention", "name": attention, "heads": 2, "masked": true, "inputs": [stream, "mask"] }),
            json!({ "type": "add", "inputs": [stream, attention] }),
            json!({ "type": "layernorm", "name": first }),
            dense(&wide, 8),
            dense(&narrow, 4),
            json!({ "type": "add", "inputs": [first, narrow] }),
            json!({ "type": "layernorm", "name": second }),
        ]);
        stream = second;
    }
    layers.push(dense("head", 9));
    layers
}

#[test]
fn a_transformer_repeats_whatever_its_names() {
    let named = outline_of(&[5], transformer(3, |at, part| format!("encoder.layers.{at}.{part}")));
    assert_eq!(
        spell(&named.blocks),
        "encoder.layers ×3 2..23 [encoder.layers.0 2..9, encoder.layers.1 9..16, encoder.layers.2 16..23]"
    );
    assert_eq!(last_block(&named), "encoder.layers.2 16..23");
    assert_eq!(named.lines[2].words, "Attention, 2 heads");

    let unnamed = outline_of(&[5], transformer(3, |at, part| format!("{part}_{at}")));
    let [all] = &unnamed.blocks[..] else { panic!("{}", spell(&unnamed.blocks)) };
    assert_eq!((all.start, all.end, all.repeats), (2, 23, 3));
    assert_eq!(spell(&all.blocks[2..]), "Block 5 to normb_2 16..23 [Block 5 16..18, Block 6 19..22]");
    assert_eq!(unnamed.last_block.unwrap().start, 16);
}

#[test]
fn a_short_chain_has_no_blocks_and_a_long_one_folds() {
    let chain = |pairs: usize| {
        let layers = (0..pairs).flat_map(|at| [dense(&format!("fc{at}"), 2), json!({ "type": "relu" })]);
        outline_of(&[2], layers.collect())
    };
    assert_eq!(chain(4).blocks, []);
    assert_eq!(last_block(&chain(4)), "fc2 4..6");
    assert_eq!(chain(1).last_block, None);
    let long = chain(2000);
    assert_eq!(spell(&long.blocks), "fc0 to fc1999 ×2000 0..4000");
    assert!(long.blocks[0].folded && long.lines.iter().all(|line| line.lane == 0));
}

#[test]
fn a_layer_that_shares_says_so_and_cannot_be_frozen() {
    let twice = json!({ "type": "dense", "units": 2, "shares": "fc" });
    let outline = outline_of(&[2], vec![dense("fc", 2), twice]);
    assert_eq!((outline.lines[1].words.as_str(), outline.lines[1].learns), ("Dense, shares fc", false));
}

fn assert_nested(blocks: &[Block], mut start: usize, end: usize) {
    for block in blocks {
        assert!(start <= block.start && block.start < block.end && block.end <= end, "{}", spell(blocks));
        assert_nested(&block.blocks, block.start, block.end);
        start = block.end;
    }
}

#[test]
fn in_any_graph_blocks_nest_and_no_two_values_share_a_lane() {
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..300 {
        let mut names = vec!["input".to_string()];
        let mut layers = Vec::new();
        for at in 0..1 + below(60) {
            let name =
                format!("{}{}x{at}", ["a.", "é/", ""][at / 17 % 3], ["0.", "1_", "", "."][(at / 5 + below(2)) % 4]);
            let [near, far] = [2, 7].map(|reach| names[at - below(reach.min(at + 1))].clone());
            layers.push(match below(7) {
                0..=2 => json!({ "type": "dense", "name": name, "units": 2, "inputs": [near] }),
                3 => json!({ "type": "relu", "name": name, "inputs": [near] }),
                4 => json!({ "type": "variable", "name": name, "shape": [2] }),
                _ => json!({ "type": "add", "name": name, "inputs": [near, far] }),
            });
            names.push(name);
        }
        let Outline { lines, blocks, .. } = outline_of(&[2], layers);
        assert_nested(&blocks, 0, lines.len());
        for (reader, line) in lines.iter().enumerate() {
            for &source in &line.sources {
                let lane = usize::try_from(source).map_or(0, |source| lines[source].lane);
                assert!(lines[(source + 1) as usize..reader].iter().all(|between| between.lane != lane));
            }
        }
    }
}
