//! Writes a checkpoint out. Planning runs the same writers without reading, so the size shown is the size written.

mod csv;
mod format;
mod graph;
mod hdf5;
mod keras;
mod nesting;
mod numpy;
mod pytorch;
mod safetensors;
mod snippet;
mod tf_bundle;
mod tfjs;
mod writer;
mod zip;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use weightroom_core::{Error, Result};

pub use self::format::Format;
use self::nesting::Nested;
pub use self::safetensors::pack;
use self::writer::Writer;
pub use self::writer::{Output, Planned};
use crate::bytes::Files;
use crate::errors::invalid;
use crate::formats::object_graph::{self, ATTRIBUTES};
use crate::index::{Index, Problem, Role, Variable};
use crate::{DType, limits, text};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    pub name: Option<String>,
    pub bundle: Option<String>,
    pub nested: bool,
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
    #[serde(rename = "canNest")]
    pub can_nest: bool,
}

/// An export, with its variables as the target will hold them.
struct Job<'a> {
    index: &'a Index,
    format: Format,
    name: String,
    variables: Vec<Variable>,
    tf2: bool,
    can_nest: bool,
    nested: Option<Nested>,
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
        let name = file_safe(format.without_extension(options.name.as_deref().unwrap_or(&index.name)));
        let (variables, blockers, notes) = Default::default();
        let mut job = Self {
            index,
            format,
            name,
            variables,
            tf2: tf2 && format == Format::TfBundle,
            can_nest: false,
            nested: None,
            zipped: false,
            blockers,
            notes,
        };
        job.prepare()?;
        let nested = (format == Format::Pytorch).then(|| nesting::nest(index, &job.variables)).flatten();
        (job.can_nest, job.nested) = (nested.is_some(), nested.filter(|_| options.nested));
        let is_several =
            matches!(format, Format::TfBundle | Format::Tfjs) || (format == Format::Npy && job.variables.len() > 1);
        job.zipped = options.zip && is_several;
        job.note_what_is_left_out();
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
        Ok(())
    }

    /// Whether the export describes the model's layers too.
    fn keeps_config(&self) -> bool {
        match self.format {
            Format::Keras => {
                self.index.metadata.contains_key("model_config")
                    && keras::Kind::of(self.index, &self.variables).keeps_config()
            }
            Format::Tfjs => tfjs::topology(self.index).is_some(),
            _ => false,
        }
    }

    fn note_what_is_left_out(&mut self) {
        let index = self.index;
        if let Some(Nested { left_out, .. }) = &self.nested {
            self.notes.push("Plain values, such as an epoch or a learning rate, are as the source had them.".into());
            self.notes.extend(
                (!left_out.is_empty()).then(|| format!("Python objects are left out: {}.", text::some_of(left_out))),
            );
        } else if !index.values.is_empty() {
            let names: Vec<&str> = index.values.iter().map(|value| value.name.as_str()).collect();
            self.notes
                .push(format!("Only tensors are written, so plain values are left out: {}.", text::some_of(&names)));
        }
        if self.format == Format::Keras && keras::Kind::of(index, &self.variables) == keras::Kind::Plain {
            self.notes.push("These are not the names that Keras looks for, so this is a plain HDF5 file.".into());
        }
        if self.keeps_config() {
            self.notes
                .push("The file keeps the source's description of its layers, which needs all their weights.".into());
        } else if !index.metadata.is_empty() && self.format != Format::Safetensors {
            self.notes.push("The metadata is left out; only safetensors keeps it.".into());
        }
        if index.problems.iter().any(|problem| matches!(problem.code.as_str(), "incomplete" | "missing-file")) {
            self.notes.push("The source is incomplete, so this is not the whole model.".into());
        }
    }

    fn check(&mut self) {
        let (format, mut seen) = (self.format, HashSet::new());
        let names: HashSet<&str> = self.variables.iter().map(|variable| variable.name.as_str()).collect();
        let target = format.name();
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
                () if format.refuses_name(name, &|other| names.contains(other)) || !seen.insert(name) => {
                    let why = match format {
                        Format::Keras => ": it must be a path, and lead through no other variable",
                        _ => ", or would hold it twice",
                    };
                    let message = format!("{target} cannot hold the name {}{why}. Rename it.", text::quoted(name));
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
            Format::Pytorch => match &self.nested {
                Some(nested) => pytorch::write(writer, name, &nested.root, variables)?,
                None => pytorch::write(writer, name, &nesting::flat(variables), variables)?,
            },
            Format::Keras => keras::write(writer, name, self.index, variables)?,
            Format::Tfjs => tfjs::write(writer, name, self.index, variables)?,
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
    let (bytes, snippet) = (files.iter().map(|file| file.bytes).sum(), snippet::loading(&job));
    Ok(Plan { files, bytes, snippet, blockers: job.blockers, notes: job.notes, bundle, can_nest: job.can_nest })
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
