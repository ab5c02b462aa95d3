//! What a variable's name says about it, in any framework's spelling.

use serde::{Deserialize, Serialize};
use weightroom_core::state::{Source, SourceVariable};
use weightroom_graph::Part;

pub const TF2_ENDING: &str = "/.ATTRIBUTES/VARIABLE_VALUE";

const PART_WORDS: [(Part, &[&str]); 5] = [
    (Part::NumBatchesTracked, &["tracked"]),
    (Part::RunningMean, &["mean"]),
    (Part::RunningVar, &["var", "variance"]),
    (Part::Bias, &["bias", "biases", "b", "beta", "offset"]),
    (Part::Weight, &["weight", "weights", "kernel", "w", "filter", "filters", "gamma", "scale"]),
];
const FILLER_WORDS: [&str; 5] = ["running", "moving", "pop", "num", "batches"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Framework {
    Pytorch,
    #[default]
    Tensorflow,
    Keras,
    Tfjs,
    Onnx,
}

impl Framework {
    pub fn of(source: &Source) -> Self {
        let any = |test: &dyn Fn(&str) -> bool| source.variables.iter().any(|variable| test(&variable.name));
        match source.format.as_str() {
            "pytorch" => Self::Pytorch,
            "keras" | "hdf5" => Self::Keras,
            "tfjs" => Self::Tfjs,
            "onnx" => Self::Onnx,
            _ if any(&|name| name.ends_with(".weight")) => Self::Pytorch,
            _ if any(&|name| name.ends_with(TF2_ENDING) || name.contains("/vars/") || name == "arr_0") => Self::Keras,
            _ => Self::Tensorflow,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Pytorch => "PyTorch",
            Self::Tensorflow => "TensorFlow",
            Self::Keras => "Keras",
            Self::Tfjs => "TensorFlow.js",
            Self::Onnx => "ONNX",
        }
    }

    /// Whether it lays variables out as PyTorch, and so we, do.
    pub fn is_like_pytorch(self) -> bool {
        matches!(self, Self::Pytorch | Self::Onnx)
    }

    /// How to give us the layers of a model whose file has only weights.
    pub fn how_to_describe(self) -> &'static str {
        match self {
            Self::Pytorch | Self::Onnx => {
                "Export its graph with `torch.onnx.export(model.eval(), (example,), \"model.onnx\", optimize=False)`, \
                 and open that file, alone or together with the weights."
            }
            Self::Keras | Self::Tfjs => {
                "Save the whole model with `model.save(\"model.keras\")`, or export its graph with \
                 `model.export(\"model.onnx\", format=\"onnx\")`, and open that file."
            }
            Self::Tensorflow => {
                "Open its .meta file together with the checkpoint, or export its graph with \
                 `python -m tf2onnx.convert --saved-model FOLDER --output model.onnx`, and open that file."
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Name {
    /// The name, or a TF2 variable's best object path, without endings such as ":0".
    pub path: String,
    /// `path` without its last component, or all of it where that says more than the part.
    pub scope: String,
    pub part: Option<Part>,
    /// Equal for the variables of one layer, such as `W_conv1` and `b_conv1`.
    pub layer: Vec<String>,
    /// The N of Keras 3's `vars/N`.
    pub position: Option<usize>,
}

impl Name {
    pub fn of(variable: &SourceVariable) -> Self {
        let named = variable.paths.iter().map(|path| Self::parse(path)).filter(|name| name.part.is_some());
        let best = named.min_by_key(|name| (name.path.matches('/').count(), name.path.clone()));
        best.unwrap_or_else(|| Self::parse(&variable.name))
    }

    pub fn parse(name: &str) -> Self {
        let path = name.strip_suffix(TF2_ENDING).or(name.strip_suffix(":0")).unwrap_or(name);
        if let Some((scope, number)) = path.rsplit_once("/vars/")
            && let Ok(position) = number.parse()
        {
            return Self {
                path: path.into(),
                scope: scope.into(),
                part: None,
                layer: words(scope),
                position: Some(position),
            };
        }
        let (scope, leaf) = path.rsplit_once(['/', '.']).unwrap_or(("", path));
        let mut layer = words(scope);
        let mut leaf = words(leaf);
        let part = take_part(&mut leaf);
        leaf.retain(|word| !FILLER_WORDS.contains(&word.as_str()));
        let scope = if leaf.is_empty() && !scope.is_empty() { scope } else { path };
        // As in weights/W1 and biases/b1.
        let folder = layer.iter().position(|word| word == "weights" || word == "biases");
        let folder = folder.and_then(|at| take_part(&mut vec![layer.remove(at)]));
        layer.append(&mut leaf);
        Self { path: path.into(), scope: scope.into(), part: part.or(folder), layer, position: None }
    }

    pub fn has_word(&self, wanted: &[&str]) -> bool {
        words(&self.path).iter().any(|word| wanted.contains(&word.as_str()))
    }
}

fn take_part(words: &mut Vec<String>) -> Option<Part> {
    PART_WORDS.iter().find_map(|(part, spellings)| {
        words.remove(words.iter().position(|word| spellings.contains(&word.as_str()))?);
        Some(*part)
    })
}

/// Lower-case runs of letters and runs of digits. Numbers are padded, so that words sort in natural order.
pub fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.to_lowercase().chars().collect();
    let same_run = |a: &char, b: &char| (a.is_alphabetic() && b.is_alphabetic()) || (a.is_numeric() && b.is_numeric());
    let word = |run: &[char]| match String::from_iter(run) {
        digits if run[0].is_numeric() => format!("{digits:0>8}"),
        word => word,
    };
    letters.chunk_by(same_run).filter(|run| run[0].is_alphanumeric()).map(word).collect()
}

/// The leading components that all of `scopes` share, with the separator after them.
pub fn common_prefix<'a>(scopes: &[&'a str]) -> &'a str {
    let Some(first) = scopes.first() else { return "" };
    let mut prefixes = first.rmatch_indices(['/', '.']).map(|(at, _)| &first[..=at]);
    prefixes.find(|prefix| scopes.iter().all(|scope| scope.starts_with(prefix))).unwrap_or_default()
}
