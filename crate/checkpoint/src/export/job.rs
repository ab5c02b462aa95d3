//! An export, with its variables as the target will hold them.

use std::collections::HashMap;

use weightroom_core::Result;

use super::format::{Format, file_safe};
use super::nesting::{self, Nested};
use super::writer::Writer;
use super::{Options, csv, keras, numpy, onnx, pytorch, safetensors, tf_bundle, tfjs};
use crate::bytes::Files;
use crate::edit::{self, Names};
use crate::errors::invalid;
use crate::formats::object_graph::{self, ATTRIBUTES};
use crate::index::{Index, Role, Variable};
use crate::{DType, DescriptionKind, text};

pub struct Job<'a> {
    pub index: &'a Index,
    pub format: Format,
    /// Of the files, without an extension.
    pub name: String,
    /// Which a PyTorch file gets.
    pub extension: &'static str,
    pub variables: Vec<Variable>,
    pub tf2: bool,
    pub can_nest: bool,
    pub can_label: bool,
    pub nested: Option<Nested>,
    pub onnx: Option<onnx::Model>,
    pub zipped: bool,
    /// A `model.py` goes with the files, and holds the scaling and the classes.
    pub has_module: bool,
    /// What was done to the variables, in words.
    pub changes: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn new(files: &Files, index: &'a Index, format: Format, options: &Options) -> Result<Self> {
        let tf2 = match options.bundle.as_deref() {
            None => index.variables.iter().any(|variable| variable.name.contains(ATTRIBUTES)),
            Some(kind @ ("tf2" | "plain")) => kind == "tf2",
            Some(other) => return Err(invalid(format!("A bundle is plain or tf2, not {other}."))),
        };
        let (name, extension) = format.split_extension(options.name.as_deref().unwrap_or(&index.name), index);
        let mut job = Self {
            index,
            format,
            name: file_safe(name),
            extension,
            variables: Vec::new(),
            tf2: tf2 && format == Format::TfBundle,
            can_nest: false,
            can_label: false,
            nested: None,
            onnx: None,
            zipped: false,
            has_module: options.module && format == Format::Pytorch,
            changes: Vec::new(),
        };
        job.take_variables();
        job.dequantise()?;
        job.give_names(options.names);
        if format == Format::Pytorch {
            let nested = nesting::nest(index, &job.variables);
            job.can_nest = nested.is_some();
            job.nested = nested.filter(|_| options.nested);
        }
        if let (Format::Onnx, Some(graph)) = (format, index.description(DescriptionKind::Onnx)) {
            job.onnx = Some(onnx::Model::new(files, graph, &job.variables, options.external_data)?);
        }
        job.zipped = options.zip && job.is_several_files();
        Ok(job)
    }

    fn is_several_files(&self) -> bool {
        match self.format {
            Format::TfBundle | Format::Tfjs => true,
            Format::Npy => self.variables.len() > 1,
            Format::Onnx => self.onnx.as_ref().is_some_and(|model| model.has_external_data),
            Format::Safetensors | Format::Pytorch | Format::Npz | Format::Csv | Format::Keras => false,
        }
    }

    fn take_variables(&mut self) {
        let is_bundle = self.format == Format::TfBundle;
        let is_bookkeeping = |variable: &Variable| {
            variable.role() == Role::Metadata
                && variable.dtype == DType::String
                && (!is_bundle || variable.name.ends_with(object_graph::KEY))
        };
        self.variables = self.index.variables.iter().filter(|variable| !is_bookkeeping(variable)).cloned().collect();
        if self.variables.len() < self.index.variables.len() && !self.tf2 {
            self.changes.push("TensorFlow's object graph is left out: only a TF2 checkpoint has a use for it.".into());
        }
    }

    /// Integers mean nothing without their scales, which only PyTorch's own tensors have a place for.
    fn dequantise(&mut self) -> Result<()> {
        let is_pytorch = self.format == Format::Pytorch && matches!(self.index.format.as_str(), "pytorch" | "merged");
        let mut count = 0;
        for variable in &mut self.variables {
            if is_pytorch && pytorch::quantised_storage(variable.dtype).is_some() {
                continue;
            }
            variable.data = match (variable.dequantised(), variable.dtype) {
                (Some(values), _) => values,
                (None, DType::Quantised(_)) => variable.elements()?.1,
                (None, _) => continue,
            };
            variable.dtype = DType::F32;
            variable.meaning.quantisation = None;
            count += 1;
        }
        if count > 0 {
            self.changes.push(format!("Dequantised to f32: {}.", text::counted(count, "variable")));
        }
        Ok(())
    }

    fn give_names(&mut self, names: Names) {
        // An object graph restores by its keys, whatever they look like.
        let keeps_keys = self.tf2 && self.variables.iter().any(|variable| variable.name.contains(ATTRIBUTES));
        self.can_label = !keeps_keys && self.variables.iter().any(|variable| variable.label() != variable.name);
        if self.can_label && names == Names::Labels {
            self.give_labels();
        }
        let change = match self.format {
            Format::TfBundle => tf_bundle::give_keys(&mut self.variables, self.tf2),
            Format::Npz => numpy::give_member_names(&mut self.variables),
            _ => None,
        };
        self.changes.extend(change);
    }

    fn give_labels(&mut self) {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for variable in &self.variables {
            *uses.entry(variable.label()).or_default() += 1;
            if variable.label() != variable.name {
                *uses.entry(&variable.name).or_default() += 1;
            }
        }
        let is_shared = |variable: &Variable| uses[variable.label()] > 1;
        let shared: Vec<&str> = self.variables.iter().filter(|it| is_shared(it)).map(|it| it.name.as_str()).collect();
        if !shared.is_empty() {
            let shared = text::some_of(&shared);
            self.changes.push(format!("These show the same name as another, and so keep their keys: {shared}."));
        }
        let label = |variable: &Variable| (!is_shared(variable)).then(|| variable.label().to_string());
        let labels: Vec<Option<String>> = self.variables.iter().map(label).collect();
        self.variables = edit::renamed(&self.variables, &labels);
    }

    /// Whether the export describes the model's layers too.
    pub fn keeps_config(&self) -> bool {
        match self.format {
            Format::Keras => keras::keeps_config(self.index, &self.variables),
            Format::Tfjs => tfjs::Topology::of(self.index, &self.variables).is_some(),
            Format::Onnx => true,
            _ => false,
        }
    }

    pub fn write(&self, writer: &mut Writer) -> Result<()> {
        let Self { index, name, variables, .. } = self;
        if self.zipped {
            writer.begin_zip(&format!("{name}.zip"))?;
        }
        match self.format {
            Format::Safetensors => safetensors::write(writer, name, index, variables)?,
            Format::TfBundle => tf_bundle::write(writer, name, variables, self.tf2, index.save_counter.as_ref())?,
            Format::Pytorch => {
                let file = format!("{name}{}", self.extension);
                match &self.nested {
                    Some(nested) => pytorch::write(writer, &file, &nested.root, variables)?,
                    None => pytorch::write(writer, &file, &nesting::flat(index, variables), variables)?,
                }
            }
            Format::Keras => keras::write(writer, name, index, variables)?,
            Format::Tfjs => tfjs::write(writer, name, index, variables)?,
            Format::Onnx => self.onnx.iter().try_for_each(|model| model.write(writer, name, variables))?,
            Format::Npz => numpy::write_archive(writer, name, variables)?,
            Format::Npy => numpy::write_arrays(writer, variables)?,
            Format::Csv => csv::write(writer, &variables[0])?,
        }
        writer.finish()
    }
}
