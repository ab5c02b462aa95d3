//! A frozen TensorFlow graph: a `GraphDef` whose weights are `Const` nodes.

use weightroom_core::{Error, Result};

use super::repeated::Repeated;
use super::tensorflow::{self, tensor};
use super::{Sample, constants};
use crate::bytes::{Cursor, Data, Files};
use crate::containers::protobuf::{self, Edit, Field};
use crate::description::DescriptionKind;
use crate::errors::{damaged, incomplete};
use crate::index::{Index, Variable};
use crate::pile::{Context, names};
use crate::{roles, text};

mod graph {
    pub const NODE: u64 = 1;
    pub const LIBRARY: u64 = 2;
}

mod node {
    pub const NAME: u64 = 1;
    pub const OP: u64 = 2;
    pub const ATTR: u64 = 5;
}

const SAVED_MODEL_META_GRAPHS: u64 = 2;
const META_GRAPH_GRAPH: u64 = 2;
const VARIABLE_OPS: [&str; 3] = ["Variable", "VariableV2", "VarHandleOp"];
const LIBRARY_FUNCTION: u64 = 1;
const FUNCTION_SIGNATURE: u64 = 1;
const FUNCTION_NODE: u64 = 3;
const SIGNATURE_NAME: u64 = 1;
const ENTRY_VALUE: u64 = 2;
const ATTR_TENSOR: u64 = 8;

/// A node, whose name is followed by an operator's.
pub fn starts(head: &[u8]) -> bool {
    let operator = || {
        let (_, node) = protobuf::split_header(head, graph::NODE)?;
        let (length, name) = protobuf::split_header(node, node::NAME)?;
        let (length, operator) = protobuf::split_header(name.get(length..)?, node::OP)?;
        operator.get(..length)
    };
    operator().is_some_and(|name| !name.is_empty() && name.iter().all(u8::is_ascii_graphic))
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut index = Index::new("tf-graph");
    let variables = count_variables(context.files, file).unwrap_or(0);
    if variables > 0 {
        report_variables(context, variables)?;
    }
    let described = protobuf::rewrite_file(&mut Cursor::new(context.files, file), &mut |cursor, field| {
        match field.number {
            graph::NODE => return read_node(cursor, field, "", &mut index),
            graph::LIBRARY => read_library(cursor, field, &mut index)?,
            _ => {}
        }
        Ok(Edit::Keep)
    });
    match described {
        Ok(data) => index.descriptions.push(context.description(DescriptionKind::TensorflowGraph, data)),
        Err(error) if error.code == "incomplete" => {
            context.warn(incomplete("it stops in the middle of the graph, so only the tensors before that are listed"));
        }
        Err(error) => return Err(error),
    }
    roles::from_names(&mut index.variables, false);
    Ok(index)
}

fn count_variables(files: &Files, graph: &Data) -> Result<u64> {
    let mut count = 0;
    Field::whole(graph).each(&mut Cursor::new(files, graph), graph::NODE, &mut |cursor, node| {
        count += u64::from(VARIABLE_OPS.contains(&node.text_of(cursor, node::OP)?.as_str()));
        Ok(())
    })?;
    Ok(count)
}

/// The constants of a graph that is not frozen include the initial values, which could pass for trained ones.
fn report_variables(context: &mut Context, count: u64) -> Result<()> {
    let name = names::file_name(context.path());
    let cause = format!(
        "{name} is a graph that is not frozen, and has no values for its {}.",
        text::counted(count, "variable")
    );
    let is_checkpoint = |other: &str| ["index", "ckpt"].contains(&names::extension(other).as_str());
    if context.neighbours().any(|other| other != name && is_checkpoint(other)) {
        return Err(Error::new("not-a-checkpoint", cause));
    }
    let remedy = "Only its constants and initial values are listed. Open its checkpoint for the trained weights.";
    context.warn(Error::new("not-frozen", format!("{cause} {remedy}")));
    Ok(())
}

/// The graph of a SavedModel's first `MetaGraphDef`.
fn saved_graph(files: &Files, file: &Data) -> Result<Data> {
    let mut first = None;
    protobuf::rewrite_file(&mut Cursor::new(files, file), &mut |cursor, field| {
        if field.number == SAVED_MODEL_META_GRAPHS {
            field.each(cursor, META_GRAPH_GRAPH, &mut |cursor, graph| {
                first.get_or_insert_with(|| graph.data(cursor));
                Ok(())
            })?;
        }
        Ok(Edit::Keep)
    })?;
    first.ok_or_else(|| damaged("it has no graph"))
}

/// A SavedModel with no variables, whose weights are then in its graph. One that is cut short is taken too, so that
/// it is called incomplete.
pub fn is_frozen_saved_model(file: &Sample) -> bool {
    let is_frozen = || Ok(count_variables(file.files, &saved_graph(file.files, file.data)?)? == 0);
    // Version 1, and then a `MetaGraphDef`.
    file.head.starts_with(b"\x08\x01\x12") && is_frozen().unwrap_or_else(|error: Error| error.code == "incomplete")
}

pub fn read_saved_model(context: &mut Context, file: &Data) -> Result<Index> {
    let mut index = read(context, &saved_graph(context.files, file)?)?;
    index.name = names::folder_name(context.path()).into();
    Ok(index)
}

/// The bodies of loops and branches can hold weights too. They stay whole in the description.
fn read_library(cursor: &mut Cursor, library: Field, index: &mut Index) -> Result<()> {
    library.each(cursor, LIBRARY_FUNCTION, &mut |cursor, function| {
        let mut scope = String::new();
        function.each(cursor, FUNCTION_SIGNATURE, &mut |cursor, signature| {
            scope = signature.text_of(cursor, SIGNATURE_NAME)? + "/";
            Ok(())
        })?;
        function.each(cursor, FUNCTION_NODE, &mut |cursor, node| read_node(cursor, node, &scope, index).map(drop))
    })
}

fn read_node(cursor: &mut Cursor, message: Field, scope: &str, index: &mut Index) -> Result<Edit> {
    if message.text_of(cursor, node::OP)? != "Const" {
        return Ok(Edit::Keep);
    }
    let name = format!("{scope}{}", message.text_of(cursor, node::NAME)?);
    message.rewrite_at(cursor, &[node::ATTR, ENTRY_VALUE, ATTR_TENSOR], &mut |cursor, field| {
        let (variable, hollow) = read_tensor(cursor, field, name.clone())?;
        let is_left_out = variable.dtype.is_float() && variable.count() > 1;
        constants::add(cursor.files, index, variable)?;
        Ok(hollow.filter(|_| is_left_out).into())
    })
}

/// The tensor, and its message without the values if it has any.
fn read_tensor(cursor: &mut Cursor, message: Field, name: String) -> Result<(Variable, Option<Data>)> {
    let mut dtype = 0;
    let mut shape = Vec::new();
    let mut values = Repeated::default();
    let hollow = message.rewrite(cursor, &mut |cursor, field| {
        if let Some(encoding) = tensorflow::encoding(field.number) {
            values.add(cursor, field, encoding)?;
            return Ok(Edit::Drop);
        }
        match field.number {
            tensor::DTYPE => dtype = field.value,
            tensor::SHAPE => shape = tensorflow::shape(cursor, field)?,
            _ => {}
        }
        Ok(Edit::Keep)
    })?;
    let dtype = tensorflow::dtype_numbered(dtype);
    let data = values.finish_padded(cursor, dtype, Variable::count_of(&shape)?)?;
    Ok((Variable::new(name, dtype, shape, data)?, hollow))
}
