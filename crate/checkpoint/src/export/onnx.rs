//! Writes an ONNX model again: its graph as it was, around the checkpoint's present values.

use std::collections::HashMap;

use weightroom_core::{Error, Result};

use super::writer::Writer;
use crate::bytes::{Cursor, Data, Files};
use crate::containers::protobuf::{self, Edit, Field, Message};
use crate::errors::explain;
use crate::formats::onnx_tensor;
use crate::index::Variable;
use crate::{DType, Description, limits, text};

/// Protobuf refuses a larger message, so past this the weights go into a file of their own.
const LARGEST_MODEL: u64 = i32::MAX as u64;
/// As in the onnx package: shape inference needs to find small tensors in the model itself.
const SMALLEST_EXTERNAL: u64 = 1024;
const LARGEST_READ: u64 = 32 << 20;
/// Lets a runtime map external tensors.
const PAGE: u64 = 4096;

/// The fields of onnx.proto that are used here.
mod field {
    pub const MODEL_GRAPH: u64 = 7;
    pub const GRAPH_NODE: u64 = 1;
    pub const GRAPH_INITIALIZER: u64 = 5;
    pub const NODE_OUTPUT: u64 = 2;
    pub const NODE_OP_TYPE: u64 = 4;
    pub const NODE_ATTRIBUTE: u64 = 5;
    pub const ATTRIBUTE_TENSOR: u64 = 5;
    pub const ATTRIBUTE_GRAPH: u64 = 6;
    pub const TENSOR_DIMS: u64 = 1;
    pub const TENSOR_DATA_TYPE: u64 = 2;
    pub const TENSOR_NAME: u64 = 8;
    pub const TENSOR_RAW_DATA: u64 = 9;
    /// `raw_data`, and the list for each type of element.
    pub const TENSOR_VALUES: [u64; 7] = [4, 5, 6, 7, 9, 10, 11];
    pub const TENSOR_EXTERNAL_DATA: u64 = 13;
    pub const TENSOR_DATA_LOCATION: u64 = 14;
    pub const ENTRY_KEY: u64 = 1;
    pub const ENTRY_VALUE: u64 = 2;
}
const LOCATION_EXTERNAL: u64 = 1;

/// An initializer or a Constant node's value, as the graph expects it.
struct Tensor {
    name: String,
    dtype: DType,
    shape: Vec<u64>,
    /// Whether the description has its values, as it has all but the weights'.
    is_whole: bool,
}

/// Gives the fields that are to hold a tensor's values, or nothing to leave it as it is.
type Fill<'a> = dyn FnMut(Tensor) -> Option<Data> + 'a;

fn fill_model(files: &Files, model: &Data, fill: &mut Fill) -> Result<Data> {
    protobuf::rewrite_file(&mut Cursor::new(files, model), &mut |cursor, found| match found.number {
        field::MODEL_GRAPH => fill_graph(cursor, found, 0, fill),
        _ => Ok(Edit::Keep),
    })
}

fn fill_graph(cursor: &mut Cursor, graph: Field, depth: u64, fill: &mut Fill) -> Result<Edit> {
    limits::check(depth, limits::NESTING / 4, "the nesting of its subgraphs")?;
    let rewritten = graph.rewrite(cursor, &mut |cursor, found| match found.number {
        field::GRAPH_INITIALIZER => {
            let name = found.text_of(cursor, field::TENSOR_NAME)?;
            fill_tensor(cursor, found, name, fill)
        }
        field::GRAPH_NODE => fill_node(cursor, found, depth, fill),
        _ => Ok(Edit::Keep),
    })?;
    Ok(rewritten.into())
}

fn fill_node(cursor: &mut Cursor, node: Field, depth: u64, fill: &mut Fill) -> Result<Edit> {
    let is_constant = node.text_of(cursor, field::NODE_OP_TYPE)? == "Constant";
    node.rewrite_at(cursor, &[field::NODE_ATTRIBUTE], &mut |cursor, attribute| {
        let rewritten = attribute.rewrite(cursor, &mut |cursor, found| match found.number {
            field::ATTRIBUTE_GRAPH => fill_graph(cursor, found, depth + 1, fill),
            field::ATTRIBUTE_TENSOR if is_constant => {
                let name = node.text_of(cursor, field::NODE_OUTPUT)?;
                fill_tensor(cursor, found, name, fill)
            }
            _ => Ok(Edit::Keep),
        })?;
        Ok(rewritten.into())
    })
}

fn fill_tensor(cursor: &mut Cursor, message: Field, name: String, fill: &mut Fill) -> Result<Edit> {
    let mut shape = Vec::new();
    let mut data_type = 0;
    let without_values = message.rewrite(cursor, &mut |cursor, found| {
        match found.number {
            field::TENSOR_DIMS => onnx_tensor::add_dims(cursor, found, &mut shape)?,
            field::TENSOR_DATA_TYPE => data_type = found.value,
            number if field::TENSOR_VALUES.contains(&number) => return Ok(Edit::Drop),
            _ => {}
        }
        Ok(Edit::Keep)
    })?;
    let is_whole = without_values.is_some() || shape.contains(&0);
    let values = fill(Tensor { name, dtype: onnx_tensor::dtype(data_type), shape, is_whole });
    let head = without_values.unwrap_or_else(|| message.data(cursor));
    Ok(values.map(|values| Data::Joined(vec![head, values])).into())
}

impl Tensor {
    fn refusal(&self, variable: Option<&Variable>) -> Option<Error> {
        let name = &self.name;
        let cause = match variable {
            None if self.is_whole => return None,
            None => format!("needs {name}, which has been left out or renamed"),
            Some(variable) if variable.dtype == self.dtype && variable.shape == self.shape => return None,
            Some(variable) => {
                let needed = format!("{} {}", self.dtype, text::shape(&self.shape));
                format!("needs {name} as {needed}, but it is now {}", variable.signature())
            }
        };
        Some(Error::new("graph-mismatch", format!("The ONNX graph {cause}. Undo that edit, or choose another format.")))
    }
}

pub struct Model {
    description: Data,
    /// For each of its tensors in turn, the position of the variable that fills it.
    bound: Vec<Option<usize>>,
    /// Why the graph would not load with these variables, each with the tensor's name.
    pub refusals: Vec<(String, Error)>,
    /// The variables whose values are not written.
    pub unused: Vec<String>,
    /// Whether the weights go into a file of their own.
    pub has_external_data: bool,
}

impl Model {
    pub fn new(files: &Files, description: &Description, variables: &[Variable], external_data: bool) -> Result<Self> {
        // A quantised model's description has all its integers, which are best left where they are.
        let is_large = description.data.size() > LARGEST_READ;
        let model = if is_large { description.data.clone() } else { Data::Inline(description.read(files)?) };
        let mut tensors = Vec::new();
        let mut uses: HashMap<String, usize> = HashMap::new();
        let listed = fill_model(files, &model, &mut |tensor| {
            *uses.entry(tensor.name.clone()).or_default() += 1;
            tensors.push(tensor);
            None
        });
        listed.map_err(|error| explain(&description.name, error))?;

        let positions: HashMap<&str, usize> = variables.iter().map(|it| it.name.as_str()).zip(0..).collect();
        let mut bound = vec![None; tensors.len()];
        let mut refusals = Vec::new();
        let mut size = model.size();
        for (tensor, bound) in tensors.into_iter().zip(&mut bound) {
            // Two branches of an If may use one name for different values, and strings have no raw form.
            if tensor.is_whole && (uses[&tensor.name] > 1 || tensor.dtype.width() == 0) {
                continue;
            }
            let position = positions.get(tensor.name.as_str()).copied();
            if let Some(error) = tensor.refusal(position.map(|position| &variables[position])) {
                refusals.push((tensor.name, error));
            } else if let Some(position) = position {
                // With room for the lengths that come before the values.
                size = size.saturating_add(variables[position].data.size() + 16);
                *bound = Some(position);
            }
        }
        let unused = variables.iter().map(|it| it.name.clone()).filter(|name| !uses.contains_key(name)).collect();
        let has_external_data = external_data || size > LARGEST_MODEL;
        Ok(Self { description: model, bound, refusals, unused, has_external_data })
    }

    pub fn write(&self, writer: &mut Writer, name: &str, variables: &[Variable]) -> Result<()> {
        let mut external = External { name: format!("{name}.onnx.data"), parts: Vec::new(), size: 0 };
        let mut bound = self.bound.iter().copied();
        let model = fill_model(writer.files, &self.description, &mut |_| {
            let values = &variables[bound.next().flatten()?].data;
            if self.has_external_data && values.size() >= SMALLEST_EXTERNAL {
                return Some(external.add(values));
            }
            Some(protobuf::delimited(field::TENSOR_RAW_DATA, values.clone()))
        })?;
        let owners: HashMap<&Data, &Variable> = variables.iter().map(|variable| (&variable.data, variable)).collect();
        writer.begin(&format!("{name}.onnx"), model.size())?;
        write_parts(writer, &model, &owners)?;
        if !external.parts.is_empty() {
            writer.begin(&external.name, external.size)?;
            write_parts(writer, &Data::Joined(external.parts), &owners)?;
        }
        Ok(())
    }
}

/// The file beside the model, as it fills.
struct External {
    name: String,
    parts: Vec<Data>,
    size: u64,
}

impl External {
    /// Returns the fields that lead a tensor to these values.
    fn add(&mut self, values: &Data) -> Data {
        let offset = self.size.next_multiple_of(PAGE);
        self.parts.push(Data::Inline(vec![0; (offset - self.size) as usize]));
        self.parts.push(values.clone());
        self.size = offset + values.size();
        let entries =
            [("location", self.name.clone()), ("offset", offset.to_string()), ("length", values.size().to_string())];
        let mut fields = Message::default();
        for (key, value) in entries {
            let entry = Message::default().bytes(field::ENTRY_KEY, key.as_bytes());
            fields = fields.message(field::TENSOR_EXTERNAL_DATA, entry.bytes(field::ENTRY_VALUE, value.as_bytes()));
        }
        Data::Inline(fields.number(field::TENSOR_DATA_LOCATION, LOCATION_EXTERNAL).0)
    }
}

/// A variable's values go through the writer as such, so that they are checked, and copied only if they must be.
fn write_parts(writer: &mut Writer, data: &Data, owners: &HashMap<&Data, &Variable>) -> Result<()> {
    match (data, owners.get(data)) {
        (_, Some(variable)) => writer.tensor(variable, data, None),
        (Data::Joined(parts), None) => parts.iter().try_for_each(|part| write_parts(writer, part, owners)),
        (_, None) => writer.bytes(&writer.files.bytes(data, 0, data.size())?),
    }
}
