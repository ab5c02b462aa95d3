//! Names a model, and says how it knows.

use std::collections::HashSet;

use serde_json::Value;
use weightroom_core::keras::TRAINING_CONFIG;
use weightroom_core::metadata;

use super::graph::Graph;
use super::job::{RECURRENT, is_embedding};
use super::layout::{Layouts, split};
use super::{OrderBasis, mentions};
use crate::bytes::Files;
use crate::containers::json;
use crate::description::DescriptionKind;
use crate::index::{Index, Variable};
use crate::text::{self, counted, grouped};

/// How their makers spell the commonest types of model. A type is found by these letters and digits, in any case.
const SPELLINGS: &str = "GPT-2 GPT-J GPT-Neo GPT-NeoX BERT RoBERTa XLM-RoBERTa DistilBERT ALBERT DeBERTa DeBERTa-v2 \
    ELECTRA BART T5 mT5 OPT BLOOM ViT DeiT CLIP DINOv2 ResNet ConvNeXt MobileNetV2 EfficientNet MPNet";

/// A family, and what some of its weights' names end with.
const SIGNATURES: [(&str, &[&str]); 9] = [
    ("GPT-2", &["wte.weight", "wpe.weight", "h.0.attn.c_attn.weight"]),
    ("Whisper", &["encoder.conv1.weight", "decoder.layers.0.encoder_attn.k_proj.weight"]),
    ("BERT-style transformer", &["word_embeddings.weight", "layer.0.attention.self.query.weight"]),
    ("T5", &["block.0.layer.0.SelfAttention.q.weight"]),
    ("Llama-style transformer", &["layers.0.self_attn.q_proj.weight", "layers.0.mlp.gate_proj.weight"]),
    ("Vision transformer", &["patch_embed.proj.weight", "blocks.0.attn.qkv.weight"]),
    ("MobileNetV2", &["features.1.conv.0.0.weight", "features.18.0.weight"]),
    ("MobileNetV3", &["features.1.block.0.0.weight", "classifier.3.weight"]),
    ("DenseNet", &["denseblock1.denselayer1.conv1.weight"]),
];
const ATTENTION: [&str; 2] = ["attn", "attention"];
const CLASSIFIERS: [&str; 2] = ["classifier", "score"];

pub struct Model<'a> {
    pub index: &'a Index,
    /// In the model's order.
    pub weights: &'a [&'a Variable],
    pub graph: Option<&'a Graph>,
    pub order_basis: OrderBasis,
}

pub struct Identity {
    pub title: Option<String>,
    pub basis: String,
    /// Such as "12 blocks of width 768".
    pub build: Vec<String>,
    /// Such as "1,000 classes".
    pub output: Option<String>,
    /// The import crate can tell its layers from its names.
    pub is_known_family: bool,
}

/// A model's type as a file states it.
struct Stated {
    name: String,
    /// Follows "From".
    source: String,
}

fn simplified(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// "GPT-2" for `gpt2`, and "Llama" for `llama`.
fn spelt(stated: &str) -> String {
    const LONGEST: usize = 60;
    if let Some(spelling) = SPELLINGS.split(' ').find(|spelling| simplified(spelling) == simplified(stated)) {
        return spelling.into();
    }
    capitalised(&stated[..stated.floor_char_boundary(LONGEST)])
}

fn capitalised(words: &str) -> String {
    let mut words = words.to_string();
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

impl Model<'_> {
    pub fn identify(&self, files: &Files) -> Identity {
        const NAMES: &str = "the names and shapes of its weights";
        let blocks = self.transformer_blocks();
        let convolutional = self.resnet().or_else(|| self.vgg());
        let family = convolutional.clone().or_else(|| self.by_signature());
        let is_mobilenet = family.as_ref().is_some_and(|family| family.starts_with("MobileNet"));
        let is_known_family = convolutional.is_some() || is_mobilenet;
        let (title, source) = match (self.stated(files), family) {
            (Some(stated), Some(family)) if simplified(&stated.name) == simplified(&family) => {
                (Some(family), format!("{}, which {NAMES} agree with", stated.source))
            }
            (Some(stated), _) => (Some(spelt(&stated.name)), stated.source),
            (None, Some(family)) => (Some(family), format!("{NAMES} alone")),
            (None, None) => {
                let source = self.graph.map_or(format!("{NAMES} alone"), |graph| graph.source.clone());
                (self.kind(blocks.is_some()), source)
            }
        };
        let basis = match title {
            Some(_) => format!("From {source}."),
            None => "Neither its files nor its names tell what model this is.".into(),
        };
        let output = title.as_ref().and_then(|_| self.output(blocks.is_some(), is_known_family));
        Identity { title, basis, build: blocks.into_iter().collect(), output, is_known_family }
    }

    fn stated(&self, files: &Files) -> Option<Stated> {
        const GGUF_KEY: &str = "general.architecture";
        if let Some(name) = self.index.metadata.get(GGUF_KEY) {
            return Some(Stated { name: name.clone(), source: format!("{GGUF_KEY} in its metadata") });
        }
        let mut configs = self.index.descriptions.iter().filter(|it| it.kind == DescriptionKind::Config);
        configs.find_map(|config| {
            let fields: Value = json::parse(&config.read(files).ok()?).ok()?;
            // As timm, transformers and diffusers call it.
            let name = ["architecture", "model_type", "_class_name"].iter().find_map(|key| fields[key].as_str())?;
            Some(Stated { name: name.into(), source: config.name.clone() })
        })
    }

    fn find(&self, ending: &str) -> Option<&Variable> {
        self.weights.iter().copied().find(|weight| weight.name.ends_with(ending))
    }

    fn by_signature(&self) -> Option<String> {
        let fits = |endings: &[&str]| endings.iter().all(|ending| self.find(ending).is_some());
        SIGNATURES.iter().find(|(_, endings)| fits(endings)).map(|(family, _)| family.to_string())
    }

    /// The weights under the prefix at which `anchor` is found, without it. A file may hold two copies of a model.
    fn beside(&self, anchor: &str) -> Option<Vec<(&str, &Variable)>> {
        let prefix = self.find(anchor)?.name.strip_suffix(anchor)?;
        Some(self.weights.iter().filter_map(|&weight| Some((weight.name.strip_prefix(prefix)?, weight))).collect())
    }

    fn resnet(&self) -> Option<String> {
        let weights = self.beside("layer1.0.conv1.weight")?;
        let shape = |wanted: &str| Some(&weights.iter().find(|(name, _)| *name == wanted)?.1.shape);
        let is_grouped = shape("layer1.0.conv1.weight")?.first() != shape("layer1.0.conv2.weight")?.get(1);
        // The same names without a projection may be a plain network.
        let has_shortcuts =
            weights.iter().any(|(name, _)| name.contains(".downsample.") || name.contains(".shortcut."));
        let is_counted = |name: &str| {
            matches!(name.split('.').collect::<Vec<_>>()[..], [stage, _, layer, "weight"]
                if stage.starts_with("layer") && layer.starts_with("conv"))
        };
        let depth = weights.iter().filter(|(name, _)| is_counted(name)).count() + 2;
        let is_for_cifar = shape("linear.weight").is_some();
        (has_shortcuts || is_for_cifar).then(|| format!("{}-{depth}", if is_grouped { "ResNeXt" } else { "ResNet" }))
    }

    fn vgg(&self) -> Option<String> {
        let weights = self.beside("features.0.weight")?;
        let kernels = || weights.iter().filter(|(name, it)| name.starts_with("features.") && it.shape.len() == 4);
        let is_plain = kernels().all(|(name, kernel)| name.matches('.').count() == 2 && kernel.shape[2..] == [3, 3]);
        let count = kernels().count();
        (is_plain && [8, 10, 13, 16].contains(&count)).then(|| format!("VGG-{}", count + 3))
    }

    /// "12 blocks of width 768", if the names have numbered blocks with attention in them.
    fn transformer_blocks(&self) -> Option<String> {
        let attending = self.weights.iter().filter(|weight| mentions(weight, &ATTENTION));
        let blocks: HashSet<&str> = attending.filter_map(|weight| block_of(weight.label())).collect();
        let count = |side: &str| blocks.iter().filter(|block| block.contains(side)).count() as u64;
        let all = blocks.len() as u64;
        let mut words = match (count("encoder"), count("decoder")) {
            _ if all == 0 => return None,
            (encoder @ 1.., decoder @ 1..) if encoder + decoder == all => {
                format!("{encoder} encoder and {}", counted(decoder, "decoder block"))
            }
            _ => counted(all, "block"),
        };
        let is_norm = |weight: &&&Variable| {
            let is_in_block = block_of(weight.label()).is_some_and(|block| blocks.contains(block));
            is_in_block && mentions(weight, &["norm", "ln_"]) && !mentions(weight, &["q_norm", "k_norm"])
        };
        let mut widths = self.weights.iter().filter(is_norm).map(|weight| weight.count());
        if let Some(width) = widths.next().filter(|&first| widths.all(|other| other == first)) {
            words += &format!(" of width {}", grouped(width));
        }
        Some(words)
    }

    fn has_operator(&self, word: &str) -> bool {
        let mut operators = self.graph.iter().flat_map(|graph| &graph.operators);
        operators.any(|operator| operator.contains(word) && !operator.contains("convert"))
    }

    /// For a model of no known family.
    fn kind(&self, has_blocks: bool) -> Option<String> {
        let has = |words: &[&str]| {
            words.iter().any(|word| self.has_operator(word)) || self.weights.iter().any(|it| mentions(it, words))
        };
        let layouts = Layouts::new(self.index);
        let has_rank = |rank| self.weights.iter().any(|it| it.shape.len() == rank && layouts.job(it).is_some());
        let is_recurrent = has(&RECURRENT) || has(&["weight_hh"]);
        let has_attention = has_blocks || has(&ATTENTION) || self.graph.is_some_and(Graph::has_inner_softmax);
        let kind = match (has(&["conv"]) || has_rank(4), is_recurrent) {
            (true, true) => "Convolutional and recurrent network",
            (false, true) => "Recurrent network",
            (true, false) if has_attention => "Network of convolutions and attention",
            (true, false) => "Convolutional network",
            _ if has_attention => "Transformer",
            _ if has_rank(2) || has(&["matmul", "gemm"]) => "Dense network",
            _ => return None,
        };
        Some(kind.into())
    }

    fn output(&self, is_transformer: bool, is_classifier: bool) -> Option<String> {
        let last = self.weights.iter().rfind(|weight| weight.shape.len() > 1)?;
        let layer = split(last).0;
        // A vision transformer's head is its classifier, but another model's may give anything.
        let is_classifying = |part| CLASSIFIERS.contains(&part) || (is_transformer && part == "head");
        let is_named_classifier = layer.split(['.', '/']).any(is_classifying);
        if is_transformer && !is_named_classifier {
            let tables = self.weights.iter().filter(|it| is_embedding(it) && !mentions(it, &["pos", "wpe"]));
            return Some(counted(tables.map(|table| table.shape[0]).max()?, "token"));
        }
        let is_named_last = ["fc", "dense", "linear", "logits", "out", "head"].iter().any(|word| layer.contains(word));
        let [rows, columns] = last.shape[..] else { return None };
        if is_embedding(last) || (self.order_basis == OrderBasis::Names && !is_named_classifier && !is_named_last) {
            return None;
        }
        let outputs = if Layouts::new(self.index).has_outputs_last(last)? { columns } else { rows };
        let records = |key: &str, loss: &str| self.index.metadata.get(key).is_some_and(|text| text.contains(loss));
        let gives_classes = is_classifier
            || is_named_classifier
            || self.graph.is_some_and(Graph::ends_in_softmax)
            || records(TRAINING_CONFIG, "ategorical")
            || records(metadata::MODEL, "\"cross-entropy\"");
        Some(if gives_classes && outputs > 1 {
            format!("{} classes", grouped(outputs))
        } else {
            counted(outputs, "output")
        })
    }
}

/// A label up to its first numbered part: `h.3` of `h.3.attn.c_proj.weight`, and `layer_3` of `layer_3/attention`.
fn block_of(label: &str) -> Option<&str> {
    let mut scopes = label.match_indices(['.', '/']).map(|(end, _)| &label[..end]);
    let is_numbered = |scope: &&str| {
        let part = scope.rsplit(['.', '/']).next().unwrap_or_default();
        text::is_number(
            ["layers_", "layer_", "block_", "h"].iter().find_map(|it| part.strip_prefix(it)).unwrap_or(part),
        )
    };
    scopes.find(is_numbered)
}
