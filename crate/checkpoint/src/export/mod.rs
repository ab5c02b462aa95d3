//! Writes a checkpoint out. Planning runs the same writers without reading, so the size shown is the size written.

mod csv;
mod graph;
mod numpy;
mod pytorch;
mod safetensors;
mod snippet;
mod tf_bundle;
mod writer;
mod zip;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use weightroom_core::{Error, Result};

pub use self::safetensors::pack;
use self::writer::Writer;
pub use self::writer::{Output, Planned};
use crate::bytes::Files;
use crate::errors::invalid;
use crate::formats::object_graph::{self, ATTRIBUTES};
use crate::formats::tensorflow;
use crate::index::{Index, Problem, Role, Variable};
use crate::{DType, limits, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Safetensors,
    TfBundle,
    Pytorch,
    Npz,
    Npy,
    Csv,
}

const FORMATS: [(Format, &str); 6] = [
    (Format::Safetensors, "safetensors"),
    (Format::TfBundle, "tf-bundle"),
    (Format::Pytorch, "pytorch"),
    (Format::Npz, "npz"),
    (Format::Npy, "npy"),
    (Format::Csv, "csv"),
];

impl Format {
    pub fn parse(name: &str) -> Result<Self> {
        let known = || text::joined(FORMATS.map(|entry| entry.1), ", ");
        let found = FORMATS.iter().find(|entry| entry.1 == name).map(|entry| entry.0);
        found.ok_or_else(|| invalid(format!("There is no export format called {name}. Choose one of {}.", known())))
    }

    fn holds(self, dtype: DType) -> bool {
        match (self, dtype) {
            (_, DType::Opaque(_)) => false,
            (Self::Csv, _) => true,
            (Self::TfBundle, _) => tensorflow::number_of(dtype).is_some(),
            (_, DType::String) => false,
            (Self::Safetensors, _) => dtype != DType::C128,
            (Self::Pytorch, _) => true,
            (Self::Npz | Self::Npy, _) => numpy::description(dtype).is_some(),
        }
    }

    fn refuses_name(self, name: &str) -> bool {
        match self {
            Self::Safetensors => name == crate::formats::safetensors::METADATA,
            Self::TfBundle => name.is_empty() || name.starts_with('\0'),
            Self::Npz => name.contains('\0'),
            Self::Pytorch | Self::Npy | Self::Csv => false,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    pub name: Option<String>,
    pub bundle: Option<String>,
    pub zip: bool,
}

#[derive(Debug, Serialize)]
pub struct Plan {
    pub files: Vec<Planned>,
    pub bytes: f64,
    pub snippet: String,
    pub blockers: Vec<Problem>,
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<&'static str>,
}

/// An export, with its variables as the target will hold them.
struct Job<'a> {
    index: &'a Index,
    format: Format,
    name: String,
    variables: Vec<Variable>,
    tf2: bool,
    zipped: bool,
    blockers: Vec<Problem>,
    notes: Vec<String>,
}

/// A name that is safe as a file's, in a shell and in TensorFlow's globbing.
fn file_safe(name: &str) -> String {
    let safe = |letter: char| if letter.is_alphanumeric() || "._-=".contains(letter) { letter } else { '_' };
    // Some tools pass over a member of a zip that has two dots in a row.
    let name = name.chars().map(safe).collect::<String>().replace("..", "._");
    let name = name[..name.floor_char_boundary(180)].trim_matches(['.', '-']);
    if name.is_empty() { "checkpoint".into() } else { name.into() }
}

impl<'a> Job<'a> {
    fn new(index: &'a Index, format: Format, options: &Options) -> Result<Self> {
        let tf2 = match options.bundle.as_deref() {
            None => index.variables.iter().any(|variable| variable.name.contains(ATTRIBUTES)),
            Some(kind @ ("tf2" | "plain")) => kind == "tf2",
            Some(other) => return Err(invalid(format!("A bundle is plain or tf2, not {other}."))),
        };
        let name = file_safe(options.name.as_deref().unwrap_or(&index.name));
        let (variables, blockers, notes) = Default::default();
        let mut job = Self {
            index,
            format,
            name,
            variables,
            tf2: tf2 && format == Format::TfBundle,
            zipped: false,
            blockers,
            notes,
        };
        job.prepare()?;
        job.zipped = options.zip && (format == Format::TfBundle || (format == Format::Npy && job.variables.len() > 1));
        job.check();
        Ok(job)
    }

    fn prepare(&mut self) -> Result<()> {
        let (index, bundle) = (self.index, self.format == Format::TfBundle);
        let is_bookkeeping = |variable: &Variable| {
            variable.role() == Role::Metadata
                && variable.dtype == DType::String
                && (!bundle || variable.name.ends_with(object_graph::KEY))
        };
        self.variables = index.variables.iter().filter(|variable| !is_bookkeeping(variable)).cloned().collect();
        if self.variables.len() < index.variables.len() && !self.tf2 {
            self.notes.push("TensorFlow's object graph is left out: only a TF2 checkpoint has a use for it.".into());
        }
        let mut quantised = 0;
        for variable in self.variables.iter_mut().filter(|variable| matches!(variable.dtype, DType::Quantised(_))) {
            (variable.dtype, variable.data) = variable.elements()?;
            quantised += 1;
        }
        self.notes
            .extend((quantised > 0).then(|| format!("Dequantised to f32: {}.", text::counted(quantised, "variable"))));
        if bundle {
            self.notes.extend(tf_bundle::give_keys(&mut self.variables, self.tf2));
        }
        if !index.values.is_empty() {
            let names: Vec<&str> = index.values.iter().map(|value| value.name.as_str()).collect();
            self.notes
                .push(format!("Only tensors are written, so plain values are left out: {}.", text::some_of(&names)));
        }
        if !index.metadata.is_empty() && self.format != Format::Safetensors {
            self.notes.push("The metadata is left out; only safetensors keeps it.".into());
        }
        if index.problems.iter().any(|problem| matches!(problem.code.as_str(), "incomplete" | "missing-file")) {
            self.notes.push("The source is incomplete, so this is not the whole model.".into());
        }
        Ok(())
    }

    fn check(&mut self) {
        let (format, mut seen) = (self.format, HashSet::new());
        let target = FORMATS[format as usize].1;
        for variable in &self.variables {
            let Variable { name, dtype, .. } = variable;
            let error = variable.damage().or_else(|| match () {
                () if !format.holds(*dtype) => {
                    let remedy = if dtype.is_float() { "Cast to f32, leave it out" } else { "Leave it out" };
                    Some(Error::new(
                        "unsupported-dtype",
                        format!("{name} is {dtype}, which {target} cannot hold. {remedy}, or choose another format."),
                    ))
                }
                () if format.refuses_name(name) || !seen.insert(name) => {
                    let message = format!(
                        "{target} cannot hold the name {}, or would hold it twice. Rename it.",
                        text::quoted(name)
                    );
                    Some(Error::new("unsupported-name", message))
                }
                () if format == Format::Csv && (self.variables.len() > 1 || variable.count() > limits::CSV_CELLS) => {
                    let most = text::grouped(limits::CSV_CELLS);
                    Some(Error::new(
                        "limit",
                        format!("CSV holds one variable of at most {most} values. Select one, or choose npz."),
                    ))
                }
                () => None,
            });
            self.blockers.extend(error.map(|error| self.index.problem_with(variable, error)));
        }
        self.blockers.dedup_by(|a, b| a.message == b.message);
        if self.variables.is_empty() && !(format == Format::Safetensors && self.index.original.is_some()) {
            let error = Error::new("nothing-selected", "There is nothing to export. Select at least one variable.");
            self.blockers.push(Problem::new(&self.index.name, error));
        }
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        let (name, variables) = (&self.name, &self.variables);
        if self.zipped {
            writer.begin_zip(&format!("{name}.zip"))?;
        }
        match self.format {
            Format::Safetensors => safetensors::write(writer, name, self.index, variables)?,
            Format::TfBundle => tf_bundle::write(writer, name, variables, self.tf2, self.index.save_counter.as_ref())?,
            Format::Pytorch => pytorch::write(writer, name, variables)?,
            Format::Npz => numpy::write_archive(writer, name, variables)?,
            Format::Npy => numpy::write_arrays(writer, variables)?,
            Format::Csv => csv::write(writer, &variables[0])?,
        }
        writer.finish()
    }
}

pub fn plan(files: &Files, index: &Index, format: Format, options: &Options) -> Result<Plan> {
    let job = Job::new(index, format, options)?;
    let mut writer = Writer::new(files, None, &job.variables);
    if job.blockers.is_empty() {
        job.write(&mut writer)?;
    }
    let (files, bundle) =
        (writer.planned, (format == Format::TfBundle).then_some(if job.tf2 { "tf2" } else { "plain" }));
    let (bytes, snippet) = (files.iter().map(|file| file.bytes).sum(), snippet::python(&job));
    Ok(Plan { files, bytes, snippet, blockers: job.blockers, notes: job.notes, bundle })
}

pub fn export(files: &Files, index: &Index, format: Format, options: &Options, output: &mut dyn Output) -> Result<()> {
    let job = Job::new(index, format, options)?;
    if let [first, others @ ..] = job.blockers.as_slice() {
        let codes = ["unsupported-dtype", "unsupported-name", "nothing-selected", "limit", "missing-file"];
        let code = codes.into_iter().find(|code| *code == first.code).unwrap_or("incomplete");
        let names: Vec<&str> = others.iter().filter_map(|problem| problem.variable.as_deref()).collect();
        let rest = if names.is_empty() {
            String::new()
        } else {
            format!(" These cannot be written either: {}.", text::some_of(&names))
        };
        return Err(Error::new(code, format!("{}{rest}", first.message)));
    }
    job.write(&mut Writer::new(files, Some(output), &job.variables))
}
