//! A run's model in forms that other programs load.

mod onnx;
mod snippets;

use weightroom_core::state::Source;
use weightroom_core::{Error, Result};
use weightroom_graph::objective::Outputs;
use weightroom_graph::{Model, expand};

use self::onnx::source_graph;
use self::snippets::Signature;
use crate::file::{self, Metadata};
use crate::{DataRecord, Run, Saved};

/// A safetensors file with the variables under the names and layouts of the checkpoint that they came from.
pub fn to_source(Saved { model, run, state }: &Saved) -> Result<Vec<u8>> {
    let Some(origin) = &run.origin else {
        let message = "This model was made here, so it has no other names to go back to. Use its checkpoint.";
        return Err(Error::new("not-imported", message));
    };
    weightroom_import::export(origin, model, state, &run.settings, run.step)
}

/// The model and the run in a checkpoint. One that was edited has no record of its data.
fn read_description(metadata: &Metadata) -> Result<(Model, Run)> {
    let no_model = || Error::new("invalid-argument", "This checkpoint has no model. Export its variables instead.");
    let model = file::read_model(metadata)?.ok_or_else(no_model)?;
    Ok((model, file::read_run(metadata)?.unwrap_or_else(|| Run::new(0, DataRecord::default()))))
}

pub fn read(source: &Source) -> Result<Saved> {
    let (model, run) = read_description(&source.metadata)?;
    Ok(Saved { state: file::read_state(&model, source)?, model, run })
}

pub fn to_pytorch_module(metadata: &Metadata) -> Result<String> {
    let (model, run) = read_description(metadata)?;
    weightroom_graph::pytorch::module(&model, &run.data.output_names())
}

pub struct OnnxExport {
    pub content: OnnxContent,
    /// `None` for a source's graph with several inputs or outputs.
    pub snippets: Option<Snippets>,
    pub notes: Vec<String>,
}

pub enum OnnxContent {
    File(Vec<u8>),
    /// As [`to_source`] gives it. It holds the source's own graph, around which the viewer writes the file.
    Source(Vec<u8>),
}

/// Code that runs the file.
pub struct Snippets {
    pub python: String,
    /// For ONNX Runtime Web.
    pub javascript: String,
}

/// What goes into an exported model and what comes out, apart from its operators.
struct Ports {
    /// Of one example, as the file takes it.
    input: Vec<usize>,
    takes_tokens: bool,
    /// The names of a table's inputs.
    features: Vec<String>,
    /// The names of the classes, labels or numbers.
    outputs: Vec<String>,
    /// Whether a second output gives the probabilities of the first one's logits.
    adds_probabilities: bool,
    answers: Outputs,
}

pub fn to_onnx(saved: &Saved, file_name: &str) -> Result<OnnxExport> {
    let Saved { model, run, .. } = saved;
    let graph = expand(model)?;
    let mut input = graph.input_shape().to_vec();
    if model.channels_last == Some(true) && input.len() == 3 {
        input.rotate_left(1);
    }
    let answers = model.loss().outputs();
    let ports = Ports {
        input,
        takes_tokens: graph.vocabulary().is_some(),
        features: run.data.schema.as_ref().map(|schema| schema.input_names()).unwrap_or_default(),
        outputs: run.data.output_names(),
        adds_probabilities: answers != Outputs::Numbers && run.origin.is_none() && model.ending.is_none(),
        answers,
    };
    let (content, signature) = match as_source_graph(saved, &ports)? {
        Some(export) => export,
        None => (OnnxContent::File(onnx::write(saved, &graph, &ports)?), Some(onnx::signature(&ports))),
    };
    let snippets = signature.map(|signature| Snippets {
        python: snippets::python(&ports, &signature, file_name),
        javascript: snippets::javascript(&ports, &signature, file_name),
    });
    let mut notes = match content {
        OnnxContent::File(_) => notes_on_inputs(model, &ports),
        OnnxContent::Source(_) => vec!["The file is the graph that was imported, and takes what that took.".into()],
    };
    notes.extend(notes_on_data(saved, &ports));
    Ok(OnnxExport { content, snippets, notes })
}

/// A model that came from ONNX goes back as the very graph that it was, while that still describes it.
fn as_source_graph(saved: &Saved, ports: &Ports) -> Result<Option<(OnnxContent, Option<Signature>)>> {
    let Saved { model, run, state } = saved;
    let scales = model.normalize.is_some() || model.denormalize.is_some();
    let Some(origin) = run.origin.as_ref().filter(|_| !scales) else { return Ok(None) };
    let named =
        origin.onnx_graph(model).and_then(|graph| source_graph::with_metadata(&graph, onnx::metadata(run, ports)));
    let Some(graph) = named else { return Ok(None) };

    let file = weightroom_import::export(&origin.with_graph(&graph), model, state, &run.settings, run.step)?;
    Ok(Some((OnnxContent::Source(file), source_graph::signature(&graph, &ports.input))))
}

fn notes_on_inputs(model: &Model, ports: &Ports) -> Vec<String> {
    let takes = match ports.input.len() {
        _ if ports.takes_tokens => "token ids",
        3 if model.channels_last == Some(true) => "images as [rows, columns, channels]",
        3 => "images as [channels, rows, columns]",
        _ => "raw features",
    };
    let scaling = if model.normalize.is_some() { ", and scales them itself" } else { "" };
    let mut notes = vec![
        "The file is for predicting, so it has no dropout and no optimizer state.".into(),
        format!("It takes {takes}{scaling}."),
    ];
    if ports.input.len() == 3 {
        notes.push("Give a picture as training did: its bytes divided by 255.".into());
    }
    notes
}

fn notes_on_data(Saved { model, run, .. }: &Saved, ports: &Ports) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(picture) = run.data.schema.as_ref().and_then(|schema| schema.picture) {
        let [rows, columns] = picture.size;
        notes.push(format!(
            "It does not resize pictures. Make them {columns} by {rows} pixels, as its metadata \"picture\" says."
        ));
    }
    if model.denormalize.is_some() {
        notes.push("Its outputs are in the targets' own units.".into());
    }
    if run.data.exists() {
        notes.push("Its metadata names the outputs (\"classes\") and a table's inputs (\"features\").".into());
    } else if ports.outputs.is_empty() {
        notes.push(
            "The names of the classes and columns are not in it, since this checkpoint has no record of its data."
                .into(),
        );
    }
    notes
}
