//! A few lines of Python that load an export. Text from a file enters them only as a string literal.

use super::{Format, Job, numpy};
use crate::DType;
use crate::formats::object_graph::{SAVE_COUNTER, SLOT};
use crate::text::{self, quoted};

pub fn python(job: &Job) -> String {
    let file = |extension: &str| quoted(&format!("{}{extension}", job.name));
    let first = job.variables.first();
    let body = match job.format {
        Format::Safetensors if job.variables.iter().all(|variable| numpy::description(variable.dtype).is_some()) => {
            format!(
                "from safetensors.numpy import load_file  # or safetensors.torch, for model.load_state_dict(tensors)\n\n\
             tensors = load_file({})",
                file(".safetensors")
            )
        }
        Format::Safetensors => format!(
            "from safetensors.torch import load_file\n\ntensors = load_file({})\n# model.load_state_dict(tensors)",
            file(".safetensors")
        ),
        Format::Pytorch => {
            format!(
                "import torch\n\ntensors = torch.load({}, weights_only=True)\n# model.load_state_dict(tensors)",
                file(".pt")
            )
        }
        Format::Npz => format!("import numpy as np\n\ntensors = dict(np.load({}))", file(".npz")),
        Format::Npy => match numpy::file_names(&job.variables, "npy").as_slice() {
            [only] => format!("import numpy as np\n\ntensor = np.load({})", quoted(only)),
            _ => "from pathlib import Path\n\nimport numpy as np\n\n\
                  tensors = {path.stem: np.load(path) for path in Path().glob(\"*.npy\")}"
                .into(),
        },
        Format::Csv => {
            let name = quoted(&numpy::file_names(&job.variables, "csv").into_iter().next().unwrap_or_default());
            match first.filter(|variable| !matches!(variable.dtype, DType::String | DType::Bool)) {
                Some(variable) => format!(
                    "import numpy as np\n\ntensor = np.loadtxt({name}, delimiter=\",\", dtype={}).reshape([{}])",
                    quoted(&numpy::description(variable.dtype).unwrap_or_else(|| "<f4".into())),
                    text::joined(&variable.shape, ", ")
                ),
                None => {
                    format!("import csv\n\nwith open({name}, newline=\"\") as file:\n    rows = list(csv.reader(file))")
                }
            }
        }
        Format::TfBundle if job.tf2 => format!(
            "import tensorflow as tf\n\nprefix = {}\n# Into your own objects:\n\
             # tf.train.Checkpoint({}).restore(prefix).assert_existing_objects_matched()\n\
             reader = tf.train.load_checkpoint(prefix)\n\
             tensors = {{key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}}",
            quoted(&format!("./{}", job.name)),
            root_objects(job)
        ),
        Format::TfBundle => format!(
            "import tensorflow.compat.v1 as tf\n\nprefix = {}\nreader = tf.train.load_checkpoint(prefix)\n\
             shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()\n\
             with tf.Graph().as_default(), tf.Session() as session:\n    \
             # In your own graph, list your own variables here, such as tf.trainable_variables().\n    \
             var_list = {{name: tf.Variable(tf.zeros(shapes[name], dtypes[name])) for name in shapes}}\n    \
             tf.train.Saver(var_list=var_list).restore(session, prefix)\n    tensors = session.run(var_list)",
            quoted(&format!("./{}", job.name))
        ),
    };
    let unzip = if job.zipped {
        format!("import shutil\n\nshutil.unpack_archive({})\n\n", file(".zip"))
    } else {
        String::new()
    };
    format!("{unzip}{body}\n")
}

/// `model=model, step=step`, from the first part of each path.
fn root_objects(job: &Job) -> String {
    const SHOWN: usize = 4;
    let is_identifier = |name: &&str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut roots = Vec::new();
    for variable in
        job.variables.iter().filter(|variable| variable.name != SAVE_COUNTER && !variable.name.contains(SLOT))
    {
        let path = variable
            .meaning
            .paths
            .iter()
            .find(|path| !path.contains("/_trainable_variables/"))
            .unwrap_or(&variable.name);
        let root = path.split('/').next().filter(is_identifier).map_or("...".into(), |root| format!("{root}={root}"));
        if roots.len() <= SHOWN && !roots.contains(&root) {
            roots.push(root);
        }
    }
    let more = roots.len() > SHOWN || roots.iter().any(|root| root == "...");
    roots.retain(|root| root != "...");
    roots.truncate(SHOWN);
    roots.extend(more.then(|| "...".into()));
    roots.join(", ")
}
