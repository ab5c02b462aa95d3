//! A few lines of Python, or for TensorFlow.js of JavaScript, that load an export.
//! Text from a file enters them only as a string literal.

use super::{Format, Job, keras, numpy};
use crate::DType;
use crate::formats::object_graph::{SAVE_COUNTER, SLOT};
use crate::text::{self, quoted};

// In each of these, FILE stands for a quoted path.
const SAFETENSORS_NUMPY: &str = "\
from safetensors.numpy import load_file  # or safetensors.torch, for model.load_state_dict(tensors)

tensors = load_file(FILE)
";
const SAFETENSORS_TORCH: &str = "\
from safetensors.torch import load_file

tensors = load_file(FILE)
# model.load_state_dict(tensors)
";
const PYTORCH: &str = "\
import torch

tensors = torch.load(FILE, weights_only=True)
# model.load_state_dict(tensors)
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
import keras

model = keras.models.load_model(FILE)
# Or, into a model that you have built:
# model.load_weights(FILE)
";
const TFJS_MODEL: &str = r#"import * as tf from "@tensorflow/tfjs";

const model = await tf.loadLayersModel(FILE);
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
    let body = match (job.format, variables.as_slice()) {
        (Format::Safetensors, _) if numpy_holds_all => named(SAFETENSORS_NUMPY, ".safetensors"),
        (Format::Safetensors, _) => named(SAFETENSORS_TORCH, ".safetensors"),
        (Format::Pytorch, _) => match &job.nested {
            Some(nested) => {
                let load = nested.model.as_ref().map(|model| format!("# model.load_state_dict(checkpoint{model})\n"));
                fill(PYTORCH_NESTED, &format!("{name}.pt"), &load.unwrap_or_default())
            }
            None => named(PYTORCH, ".pt"),
        },
        (Format::Keras, _) => {
            let kind = keras::Kind::of(job.index, variables);
            let file = format!("{name}{}", kind.extension());
            match kind {
                keras::Kind::Plain => fill(HDF5, &file, ""),
                _ if job.keeps_config() => fill(KERAS_MODEL, &file, ""),
                _ => fill(
                    HDF5,
                    &file,
                    &format!("# Into Keras: model.load_weights({})\n# Or as arrays:\n", quoted(&file)),
                ),
            }
        }
        (Format::Tfjs, _) => return named(if job.keeps_config() { TFJS_MODEL } else { TFJS_WEIGHTS }, ".json"),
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
