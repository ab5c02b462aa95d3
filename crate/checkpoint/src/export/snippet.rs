//! A few lines of Python, or for TensorFlow.js of JavaScript, that load an export.
//! Text from a file enters them only as a string literal.

use super::tfjs::Topology;
use super::{Format, Job, keras, numpy};
use crate::bytes::Float6;
use crate::formats::object_graph::{SAVE_COUNTER, SLOT};
use crate::index::Roster;
use crate::text::{self, quoted};
use crate::{DType, edit};

// In each of these, FILE stands for a quoted path.
const SAFETENSORS_NUMPY: &str = "\
from safetensors.numpy import load_file  # or safetensors.torch

tensors = load_file(FILE)
";
const SAFETENSORS_PACKED: &str = "\
from safetensors import deserialize

# No framework has 6-bit floats, so each tensor comes as its dtype, its shape and its bytes.
with open(FILE, \"rb\") as file:
    tensors = dict(deserialize(file.read()))
";
const SAFETENSORS_TORCH: &str = "\
from safetensors.torch import load_file

tensors = load_file(FILE)
DETAILS";
const PYTORCH: &str = "\
import torch

tensors = torch.load(FILE, weights_only=True)
DETAILS";
const STATE_DICT_UNDER: &str = "

def state_dict(prefix):
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


";
const VERSIONED_STATE_DICT_UNDER: &str = r#"

def state_dict(prefix):
    def under(entries):
        return {name[len(prefix) :]: value for name, value in entries.items() if f"{name}.".startswith(prefix)}

    part = type(tensors)(under(tensors))
    part._metadata = under(tensors._metadata)
    return part


"#;
const ONNX: &str = "\
import onnxruntime

session = onnxruntime.InferenceSession(FILE)
# outputs = session.run(None, {session.get_inputs()[0].name: batch})
";
const NPZ: &str = "\
import numpy as np

tensors = dict(np.load(FILE))
";
const PYTORCH_NESTED: &str = "\
import torch

checkpoint = torch.load(FILE, weights_only=True)
DETAILS";
const HDF5: &str = r#"import h5py

DETAILStensors = {}
with h5py.File(FILE) as file:
    file.visititems(lambda name, item: tensors.update({name: item[()]} if isinstance(item, h5py.Dataset) else {}))
"#;
const KERAS_MODEL: &str = "\
DETAILS

model = keras.models.load_model(FILE)
# Or, into a model that you have built:
# model.load_weights(FILE)
";
const TFJS_MODEL: &str = r#"import * as tf from "@tensorflow/tfjs";

const model = await tf.DETAILS(FILE);
"#;
const TFJS_WEIGHTS: &str = r#"import * as tf from "@tensorflow/tfjs";

const { weightsManifest } = await (await fetch(FILE)).json();
const tensors = await tf.io.loadWeights(weightsManifest, ".");
// model.loadWeights(tensors);
"#;
const NPY: &str = "\
import numpy as np

tensor = np.load(FILE)
";
const NPY_FOLDER: &str = r#"from pathlib import Path

import numpy as np

tensors = {path.stem: np.load(path) for path in Path().glob("*.npy")}
"#;
const CSV_NUMBERS: &str = r#"import numpy as np

tensor = np.loadtxt(FILE, delimiter=",", dtype=DETAILS
"#;
const CSV_TEXT: &str = r#"import csv

with open(FILE, newline="", encoding="utf-8") as file:
    rows = list(csv.reader(file))
"#;
const TF2: &str = "\
import tensorflow as tf

prefix = FILE
# Into your own objects:
# tf.train.Checkpoint(DETAILS).restore(prefix).assert_existing_objects_matched()
reader = tf.train.load_checkpoint(prefix)
tensors = {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}
";
const TF1: &str = r#"import tensorflow.compat.v1 as tf

prefix = FILE
reader = tf.train.load_checkpoint(prefix)
shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
with tf.Graph().as_default(), tf.Session() as session:
    # In your own graph, list your own variables here, such as tf.trainable_variables().
    var_list = {name: tf.Variable(tf.zeros(shapes[name], dtypes[name])) for name in shapes}
    tf.train.Saver(var_list=var_list).restore(session, prefix)
    tensors = session.run(var_list)
"#;
const UNZIP: &str = "\
import shutil

shutil.unpack_archive(FILE)

";

/// Goes through the template once, so that a value is never taken for a placeholder.
fn fill(template: &str, file: &str, details: &str) -> String {
    text::joined(template.split("FILE").map(|part| part.replace("DETAILS", details)), &quoted(file))
}

pub fn loading(job: &Job) -> String {
    let Job { name, variables, .. } = job;
    let named = |template, extension: &str| fill(template, &format!("{name}{extension}"), "");
    let first_file = |extension| numpy::file_names(variables, extension).into_iter().next().unwrap_or_default();
    let numpy_holds_all = variables.iter().all(|variable| numpy::description(variable.dtype).is_some());
    let has_six_bits = variables.iter().any(|variable| Float6::of(variable.dtype).is_some());
    let body = match (job.format, variables.as_slice()) {
        (Format::Safetensors, _) if has_six_bits => named(SAFETENSORS_PACKED, ".safetensors"),
        (Format::Safetensors, _) if numpy_holds_all && job.index.format != "pytorch" => {
            named(SAFETENSORS_NUMPY, ".safetensors")
        }
        (Format::Safetensors, _) => fill(SAFETENSORS_TORCH, &format!("{name}.safetensors"), &into_model(job)),
        (Format::Pytorch, _) => {
            let template = if job.nested.is_some() { PYTORCH_NESTED } else { PYTORCH };
            fill(template, &format!("{name}{}", job.extension), &into_model(job))
        }
        (Format::Keras, _) => into_keras(job),
        (Format::Tfjs, _) => {
            return match Topology::of(job.index, variables) {
                Some(Topology::Layers(_)) => fill(TFJS_MODEL, &format!("{name}.json"), "loadLayersModel"),
                Some(Topology::Graph(_)) => fill(TFJS_MODEL, &format!("{name}.json"), "loadGraphModel"),
                None => named(TFJS_WEIGHTS, ".json"),
            };
        }
        (Format::Onnx, _) => named(ONNX, ".onnx"),
        (Format::Npz, _) => named(NPZ, ".npz"),
        (Format::Npy, [_]) => fill(NPY, &first_file("npy"), ""),
        (Format::Npy, _) => NPY_FOLDER.into(),
        (Format::Csv, [only]) if !matches!(only.dtype, DType::String | DType::Bool) && only.count() > 0 => {
            let dtype = quoted(&numpy::description(only.dtype).unwrap_or_else(|| "<f4".into()));
            fill(CSV_NUMBERS, &first_file("csv"), &format!("{dtype}).reshape([{}])", text::joined(&only.shape, ", ")))
        }
        (Format::Csv, _) => fill(CSV_TEXT, &first_file("csv"), ""),
        (Format::TfBundle, _) => fill(if job.tf2 { TF2 } else { TF1 }, &format!("./{name}"), &root_objects(job)),
    };
    if job.zipped { named(UNZIP, ".zip") + &body } else { body }
}

/// Whether an edit has left out some of the model's variables.
fn is_part(job: &Job) -> bool {
    Roster::of(&job.variables).count < job.index.roster().count
}

/// A commented call of `load_state_dict` for each model in the file.
fn into_model(job: &Job) -> String {
    const SHOWN: usize = 4;
    let mut prefixes = edit::model_prefixes(job.index, &job.variables);
    prefixes.truncate(SHOWN);
    let mut code = String::new();
    if job.nested.is_none() && prefixes.iter().any(|prefix| !prefix.is_empty()) {
        let has_versions = job.format == Format::Pytorch && !edit::containers::versions(job.index).is_empty();
        code += if has_versions { VERSIONED_STATE_DICT_UNDER } else { STATE_DICT_UNDER };
    }
    for prefix in &prefixes {
        let has_more = prefix.is_empty() && edit::members(&job.variables, "").count() < job.variables.len();
        let weights = match &job.nested {
            Some(nested) => match nested.subscripts.get(prefix.trim_end_matches('.')) {
                Some(subscripts) => format!("checkpoint{subscripts}"),
                None => continue,
            },
            None if prefix.is_empty() => "tensors".into(),
            None => format!("state_dict({})", quoted(prefix)),
        };
        let leniency = if has_more || is_part(job) { ", strict=False" } else { "" };
        code += &format!("# model.load_state_dict({weights}{leniency})\n");
    }
    code
}

/// Keras 3 refuses many of the layers and optimizers that Keras 2 described.
fn keras_import(job: &Job) -> &'static str {
    match job.index.metadata.get("keras_version") {
        Some(version) if version.starts_with("2.") => "import tf_keras as keras  # Keras 2, which wrote the source",
        _ => "import keras",
    }
}

fn into_keras(job: &Job) -> String {
    let kind = keras::Kind::of(job.index, &job.variables);
    let file = format!("{}{}", job.name, kind.extension());
    let leniency = match kind {
        keras::Kind::Plain => return fill(HDF5, &file, ""),
        _ if job.keeps_config() => return fill(KERAS_MODEL, &file, keras_import(job)),
        _ if !job.index.has_other_weights(&job.variables) => "",
        keras::Kind::Listed => ", by_name=True, skip_mismatch=True",
        keras::Kind::Archive | keras::Kind::Weights => ", skip_mismatch=True",
    };
    fill(HDF5, &file, &format!("# Into Keras: model.load_weights({}{leniency})\n# Or as arrays:\n", quoted(&file)))
}

/// `model=model, step=step`, from the first part of each path.
fn root_objects(job: &Job) -> String {
    const SHOWN: usize = 4;
    let is_identifier = |name: &&str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let (mut roots, mut more) = (Vec::new(), false);
    for variable in job.variables.iter().filter(|it| it.name != SAVE_COUNTER && !it.name.contains(SLOT)) {
        let own_path = variable.meaning.paths.iter().find(|path| !path.contains("/_trainable_variables/"));
        match own_path.unwrap_or(&variable.name).split('/').next().filter(is_identifier) {
            Some(root) if roots.contains(&root) => {}
            Some(root) if roots.len() < SHOWN => roots.push(root),
            _ => more = true,
        }
    }
    text::joined(roots.iter().map(|root| format!("{root}={root}")).chain(more.then(|| "...".into())), ", ")
}
