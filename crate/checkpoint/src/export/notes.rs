//! What an export changes or leaves out, in words. An unedited export to the source's own format loads wherever the
//! source did and behaves the same, or has a warning here.

use serde_json::Value;
use weightroom_core::keras::MODEL_CONFIG;
use weightroom_core::metadata;

use super::nesting::Nested;
use super::{Format, Job, keras, tf_bundle};
use crate::containers::json;
use crate::index::{Index, Variable};
use crate::{DescriptionKind, text};

fn names_of<'a>(job: &'a Job, test: &dyn Fn(&Variable) -> bool) -> Vec<&'a str> {
    job.variables.iter().filter(|variable| test(variable)).map(|variable| variable.name.as_str()).collect()
}

/// Adds "`sentence`: a, b and 3 more." unless there are no names.
fn add_list(notes: &mut Vec<String>, sentence: &str, names: &[impl AsRef<str>]) {
    if !names.is_empty() {
        notes.push(format!("{sentence}: {}.", text::some_of(names)));
    }
}

fn has_problem(index: &Index, codes: &[&str]) -> bool {
    index.problems.iter().any(|problem| codes.contains(&problem.code.as_str()))
}

fn has_file(index: &Index, ending: &str) -> bool {
    index.files.iter().any(|file| file.path.ends_with(ending))
}

/// What will not load, or not behave, as the source did.
pub fn warnings(job: &Job) -> Vec<String> {
    let index = job.index;
    let mut notes = Vec::new();
    if has_problem(index, &["incomplete", "missing-file"]) {
        notes.push("The source is incomplete, so this is not the whole model.".into());
    }
    if has_problem(index, &["wrong-pair"]) {
        notes.push("The source's files do not belong together, so these values may be another model's.".into());
    }
    if job.format != Format::Onnx && has_problem(index, &["unlisted", "unsupported"]) {
        notes.push("The source holds data that is in no variable, as its card says. That data is left out.".into());
    }
    let orphans = names_of(job, &|variable| variable.meaning.orphaned);
    add_list(&mut notes, "These optimizer slots go without their weight, so nothing can restore them", &orphans);
    if job.format != Format::Pytorch {
        let lazy = names_of(job, &|variable| variable.meaning.torch.conjugated || variable.meaning.torch.negated);
        add_list(&mut notes, "PyTorch conjugates or negates these as it loads them, and this file will not", &lazy);
    }
    if !matches!(job.format, Format::Safetensors | Format::Onnx) {
        notes.extend(beside_a_run(job).map(|missing| {
            format!(
                "This format has no place for {missing}. Your own code must supply that, or use ONNX, which holds it."
            )
        }));
    }
    match job.format {
        Format::Pytorch => warn_of_pytorch(job, &mut notes),
        Format::TfBundle => warn_of_tensorflow(index, &mut notes),
        Format::Keras | Format::Tfjs => warn_of_layers(job, &mut notes),
        Format::Npy if index.format == "npy" && (index.variables.len() > 1 || !index.values.is_empty()) => {
            notes.push("The source is one pickled object. This is a plain .npy file for each of its arrays.".into());
        }
        Format::Onnx if index.has_other_weights(&job.variables) => {
            let unused = job.onnx.as_ref().map_or(&[][..], |model| &model.unused);
            add_list(&mut notes, "The graph has no place for these, so it keeps whatever it had", unused);
        }
        _ => {}
    }
    notes
}

/// What a model that was trained here needs besides its weights.
fn beside_a_run(job: &Job) -> Option<String> {
    let Job { index, has_module, .. } = job;
    let parsed = |key| index.metadata.get(key).and_then(|text: &String| json::parse(text.as_bytes()).ok());
    let model = parsed(metadata::MODEL)?;
    let run = parsed(metadata::RUN).unwrap_or_default();
    let schema = &run["data"]["schema"];
    let mut missing = Vec::new();
    if !has_module && !model["normalize"].is_null() {
        missing.push(format!("the scaling of its inputs, (x - mean) / std{}", figures(&model["normalize"])));
    }
    if !has_module && !model["denormalize"].is_null() {
        missing.push(format!("the scaling of its outputs, y * std + mean{}", figures(&model["denormalize"])));
    }
    if !schema["table"].is_null() {
        missing.push("the way that a table's columns become its inputs".into());
    }
    let classes = [&model["classes"], &schema["classes"]].into_iter().find(|classes| classes.is_array());
    let classes: Vec<String> = classes.map_or(&[][..], json::items).iter().map(json::plain).collect();
    if !has_module && classes.iter().enumerate().any(|(number, class)| *class != number.to_string()) {
        missing.push(format!("the names of its classes, in order {}", text::some_of(&classes)));
    }
    (!missing.is_empty()).then(|| format!("what the model needs besides weights: {}", missing.join("; ")))
}

/// Where they are few enough to read.
fn figures(scaling: &Value) -> String {
    const MOST: usize = 4;
    if json::items(&scaling["mean"]).len() > MOST {
        return format!(", as in the metadata {}", metadata::MODEL);
    }
    format!(" with mean {} and std {}", scaling["mean"], scaling["std"])
}

fn warn_of_pytorch(job: &Job, notes: &mut Vec<String>) {
    let index = job.index;
    let loader = match index.metadata.get("torch_container").map(String::as_str) {
        Some("torchscript") => Some("torch.jit.load"),
        Some("export") => Some("torch.export.load"),
        Some("distributed") => Some("torch.distributed.checkpoint.load"),
        _ => None,
    };
    if let Some(loader) = loader {
        notes.push(format!("This is a file of tensors for torch.load. Unlike the source, {loader} will not open it."));
    } else if index.metadata.contains_key("torch_modules") {
        notes.push(
            "The source has a whole pickled module, and this has only its state_dict. Build the model in your own code, \
             then load these weights into it."
                .into(),
        );
    }
    if index.format == "pytorch" {
        let arrays = names_of(job, &|variable| variable.meaning.numpy);
        add_list(notes, "These NumPy arrays become tensors, so call .numpy() where your code needs an array", &arrays);
    }
    match &job.nested {
        Some(Nested { left_out, disputed, flattened, .. }) => {
            add_list(notes, "Python objects are left out", left_out);
            add_list(notes, "The merged parts disagree about these values, so they are left out", disputed);
            if !index.metadata.contains_key("torch_modules") {
                add_list(notes, "Objects of these classes become plain dictionaries", flattened);
            }
        }
        None if index.nesting.is_some() && loader.is_none() && (job.can_nest || index.edits.is_empty()) => notes.push(
            "This is one flat dictionary of tensors, so code that expects the source's dictionaries will not find them."
                .into(),
        ),
        None => {}
    }
}

fn warn_of_tensorflow(index: &Index, notes: &mut Vec<String>) {
    if index.from_saved_model {
        notes.push(
            "This is only the variables of a SavedModel. For tf.saved_model.load, export it under the name variables, \
             into the variables folder of a copy of the source."
                .into(),
        );
    } else if index.description(DescriptionKind::TensorflowMeta).is_some() {
        notes.push(
            "The graph is not written. For import_meta_graph, use the source's .meta file, whose saver needs every \
             variable that the source had."
                .into(),
        );
    }
}

fn warn_of_layers(job: &Job, notes: &mut Vec<String>) {
    let index = job.index;
    let is_own = match job.format {
        Format::Keras => matches!(index.format.as_str(), "keras" | "hdf5" | "merged"),
        _ => matches!(index.format.as_str(), "tfjs" | "merged"),
    };
    if !is_own || job.keeps_config() {
        return;
    }
    let kind = (job.format == Format::Keras).then(|| keras::Kind::of(index, &job.variables));
    if kind == Some(keras::Kind::Listed) && keras::has_bf16(&job.variables) {
        notes.push("Keras cannot load bf16 from this kind of file. Cast to f16 or f32 instead.".into());
    } else if index.metadata.contains_key(MODEL_CONFIG) && index.has_other_weights(&job.variables) {
        notes.push(
            "These are no longer the weights that the source's layers need, so the layers are left out and the file \
             will not load as a whole model. Load its weights into a model of your own."
                .into(),
        );
    } else if index.format == "tfjs" && !index.metadata.contains_key(MODEL_CONFIG) {
        notes.push("Code that expects a bare manifest will find it under the key weightsManifest.".into());
    } else if index.format == "hdf5" && kind == Some(keras::Kind::Plain) {
        notes.push("Only the datasets are written. HDF5 attributes, links and empty groups are left out.".into());
    }
}

/// What else differs from the source.
pub fn remarks(job: &Job) -> Vec<String> {
    let index = job.index;
    let mut notes = job.changes.clone();
    if job.tf2 {
        notes.push(tf_bundle::describe_additions(index, &job.variables));
    }
    if job.nested.is_some() {
        notes.push(
            "Plain values, such as an epoch, are kept. A NumPy scalar among them becomes a Python number.".into(),
        );
    } else {
        let names: Vec<&str> = index.values.iter().map(|value| value.name.as_str()).collect();
        add_list(&mut notes, "Only tensors are written, so plain values are left out", &names);
    }
    if job.format == Format::Pytorch {
        let views = names_of(job, &|variable| variable.meaning.torch.view);
        add_list(&mut notes, "These were views of a shared storage, and now have their own", &views);
    }
    if job.format == Format::Keras && keras::Kind::of(index, &job.variables) == keras::Kind::Plain {
        notes.push("These are not the names that Keras looks for, so this is a plain HDF5 file.".into());
    }
    if job.format != Format::Keras || !job.keeps_config() {
        let names: Vec<&str> = index.attachments.iter().map(|attachment| attachment.name.as_str()).collect();
        add_list(&mut notes, "Only a whole .keras model keeps its other files, so these are left out", &names);
    }
    if job.format == Format::Safetensors {
        if has_file(index, ".index.json") && index.format == "safetensors" {
            notes.push("The shards become one file. Load it without the source's index.".into());
        }
        notes.extend(beside_a_run(job).map(|missing| format!("Only the file's metadata has {missing}.")));
    } else if job.keeps_config() {
        notes.push("The file keeps the source's description of the model.".into());
    } else if !index.metadata.is_empty() {
        notes.push("The metadata is left out; only safetensors keeps it.".into());
    }
    if let Some(source) = unwritten_format(index) {
        notes.push(format!("Weightroom does not write {source}, so programs that read only that will not open this."));
    }
    notes
}

fn unwritten_format(index: &Index) -> Option<&'static str> {
    Some(match index.format.as_str() {
        "gguf" => "GGUF",
        "tflite" => "TensorFlow Lite",
        "tf-graph" => "frozen graphs",
        "flax" => "Flax's format",
        "burn" => "burn's formats",
        "pickle" => "plain pickles",
        _ => return None,
    })
}
