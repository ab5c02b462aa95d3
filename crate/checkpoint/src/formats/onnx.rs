//! An ONNX model: its initializers and `Constant` nodes, in the main graph, in subgraphs and in functions.

use std::collections::HashSet;

use weightroom_core::Result;
use weightroom_values::DType;

use super::Sample;
use super::constants::holds_weights;
use super::onnx_tensor::{self, Externals, Tensor};
use super::repeated::{Encoding, Repeated};
use crate::bytes::{Cursor, Data};
use crate::containers::protobuf::{self, Edit, Field};
use crate::description::DescriptionKind;
use crate::errors::incomplete;
use crate::index::{Index, Variable};
use crate::pile::{Context, names};
use crate::{limits, roles};

mod model {
    pub const PRODUCER_NAME: u64 = 2;
    pub const PRODUCER_VERSION: u64 = 3;
    pub const GRAPH: u64 = 7;
    pub const METADATA_PROPS: u64 = 14;
    pub const TRAINING_INFO: u64 = 20;
    pub const FUNCTIONS: u64 = 25;
}

mod function {
    pub const NAME: u64 = 1;
    pub const NODE: u64 = 7;
}

mod graph {
    pub const NODE: u64 = 1;
    pub const INITIALIZER: u64 = 5;
    pub const SPARSE_INITIALIZER: u64 = 15;
}

mod node {
    pub const INPUT: u64 = 1;
    pub const OUTPUT: u64 = 2;
    pub const OP_TYPE: u64 = 4;
    pub const ATTRIBUTE: u64 = 5;
}

mod attribute {
    pub const NAME: u64 = 1;
    pub const TENSOR: u64 = 5;
    pub const GRAPH: u64 = 6;
    pub const FLOATS: u64 = 7;
    pub const TENSORS: u64 = 10;
    pub const GRAPHS: u64 = 11;
    pub const SPARSE_TENSOR: u64 = 22;
}

/// An attribute with more bytes of values than this is more than a setting.
const SETTING_BYTES: u64 = 128;

/// An IR version, and then a producer, a domain, a version, a graph or an opset. A SavedModel has version 1, and a
/// Core ML model can only be told apart by its name.
pub fn recognises(file: &Sample) -> bool {
    matches!(file.head, [0x08, 2..=40, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..])
        && names::extension(file.path) != "mlmodel"
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut cursor = Cursor::new(context.files, file);
    let mut walk = Walk {
        context,
        index: Index::new("onnx"),
        externals: Externals::new(),
        scope: Vec::new(),
        others: Vec::new(),
        scales: HashSet::new(),
    };
    let mut has_graph = false;
    let mut reached = 0;
    // A graph that is cut short is still entered, and the walk stops where the bytes do.
    let described = protobuf::rewrite_file(&mut cursor, &mut |cursor, field| {
        has_graph |= field.number == model::GRAPH;
        reached = field.end;
        walk.model_field(cursor, field)
    });
    let Walk { context, mut index, externals, others, scales, .. } = walk;
    match described {
        Ok(data) if has_graph && reached == file.size() => {
            index.descriptions.push(context.description(DescriptionKind::Onnx, data));
        }
        Err(error) if error.code != "incomplete" => return Err(error),
        _ => {
            context.warn(incomplete("it stops in the middle of the model, so only the tensors before that are listed"))
        }
    }
    report_external_leftovers(context, &externals, index.variables.iter().chain(others.iter().map(|other| &other.1)));
    // Two branches or two functions may use one name.
    let mut names: HashSet<String> = index.variables.iter().map(|variable| variable.name.clone()).collect();
    for (scope, mut variable) in others.into_iter().filter(|(_, variable)| !scales.contains(&variable.name)) {
        if !names.insert(variable.name.clone()) && !scope.is_empty() {
            variable.name = format!("{scope}/{}", variable.name);
        }
        index.push(variable)?;
    }
    roles::from_names(&mut index.variables, false);
    Ok(index)
}

/// External files may be aligned to 64 KiB. Any more that is left over is not padding.
fn report_external_leftovers<'a>(
    context: &mut Context,
    externals: &Externals,
    variables: impl Iterator<Item = &'a Variable>,
) {
    const ALIGNMENT: u64 = 1 << 16;
    let present =
        externals.values().filter(|file| file.absence().is_none()).map(Data::size).fold(0, u64::saturating_add);
    let used = variables.map(|variable| variable.data.size().next_multiple_of(ALIGNMENT)).fold(0, u64::saturating_add);
    context.unlisted("a part of its external data", present.saturating_sub(used));
}

struct Walk<'a, 'b> {
    context: &'a mut Context<'b>,
    index: Index,
    externals: Externals,
    /// The function or the subgraphs that the walk is inside.
    scope: Vec<String>,
    /// What is listed after the main graph's initializers, each with its scope.
    others: Vec<(String, Variable)>,
    /// Constants that tell an operator how much to resize.
    scales: HashSet<String>,
}

#[derive(Default)]
struct Node {
    inputs: Vec<String>,
    output: String,
    op_type: String,
}

impl Walk<'_, '_> {
    fn model_field(&mut self, cursor: &mut Cursor, field: Field) -> Result<Edit> {
        let metadata = &mut self.index.metadata;
        match field.number {
            model::PRODUCER_NAME => drop(metadata.insert("producer_name".into(), field.text(cursor)?)),
            model::PRODUCER_VERSION => drop(metadata.insert("producer_version".into(), field.text(cursor)?)),
            model::METADATA_PROPS => metadata.extend([field.text_pair(cursor)?]),
            model::TRAINING_INFO => self.context.unlisted("its training graphs", field.value),
            model::GRAPH => return self.graph(cursor, field),
            model::FUNCTIONS => return self.function(cursor, field),
            _ => {}
        }
        Ok(Edit::Keep)
    }

    fn function(&mut self, cursor: &mut Cursor, message: Field) -> Result<Edit> {
        self.scope = vec![message.text_of(cursor, function::NAME)?];
        let rewritten = message.rewrite(cursor, &mut |cursor, field| match field.number {
            function::NODE => self.node(cursor, field),
            _ => Ok(Edit::Keep),
        })?;
        self.scope.clear();
        Ok(rewritten.into())
    }

    fn graph(&mut self, cursor: &mut Cursor, message: Field) -> Result<Edit> {
        let rewritten = message.rewrite(cursor, &mut |cursor, field| match field.number {
            graph::NODE => self.node(cursor, field),
            graph::INITIALIZER => self.initializer(cursor, field),
            graph::SPARSE_INITIALIZER => {
                let variable = onnx_tensor::read_sparse(self.context, &mut self.externals, cursor, field)?;
                self.add_other(variable).map(|()| Edit::Keep)
            }
            _ => Ok(Edit::Keep),
        })?;
        Ok(rewritten.into())
    }

    fn initializer(&mut self, cursor: &mut Cursor, message: Field) -> Result<Edit> {
        let Tensor { variable, hollow, inlined } =
            onnx_tensor::read(self.context, &mut self.externals, cursor, message)?;
        if !self.scope.is_empty() {
            self.add_other(variable)?;
            return Ok(inlined.into());
        }
        let edit = if variable.dtype.is_float() { Edit::Replace(hollow) } else { inlined.into() };
        self.index.push(variable)?;
        Ok(edit)
    }

    fn add_other(&mut self, variable: Variable) -> Result<()> {
        let scope = self.scope.join("/");
        limits::check(scope.len() as u64, limits::NAME_BYTES, "the length of a name")?;
        self.others.push((scope, variable));
        limits::check(self.others.len() as u64, limits::VARIABLES, "the number of variables")
    }

    fn node(&mut self, cursor: &mut Cursor, message: Field) -> Result<Edit> {
        let mut node = Node::default();
        message.fields(cursor, &mut |cursor, field| {
            match field.number {
                node::INPUT if node.inputs.len() < 4 => node.inputs.push(field.text(cursor)?),
                node::OUTPUT if node.output.is_empty() => node.output = field.text(cursor)?,
                node::OP_TYPE => node.op_type = field.text(cursor)?,
                _ => {}
            }
            Ok(())
        })?;
        limits::check(node.output.len() as u64, limits::NAME_BYTES, "the length of a name")?;
        if matches!(node.op_type.as_str(), "Resize" | "Upsample") {
            self.scales.extend(node.inputs.iter().skip(1).cloned());
        }
        let rewritten = message.rewrite(cursor, &mut |cursor, field| match field.number {
            node::ATTRIBUTE => self.attribute(cursor, field, &node),
            _ => Ok(Edit::Keep),
        })?;
        Ok(rewritten.into())
    }

    fn attribute(&mut self, cursor: &mut Cursor, message: Field, node: &Node) -> Result<Edit> {
        let is_constant = node.op_type == "Constant";
        let mut constant = None;
        let mut floats = Repeated::default();
        let mut other_bytes = 0;
        let rewritten = message.rewrite(cursor, &mut |cursor, field| {
            match field.number {
                attribute::GRAPH | attribute::GRAPHS => {
                    let name = message.text_of(cursor, attribute::NAME)?;
                    return self.subgraph(cursor, field, format!("{}/{name}", node.output));
                }
                attribute::TENSOR if is_constant => {
                    let tensor = onnx_tensor::read(self.context, &mut self.externals, cursor, field)?;
                    constant = Some(tensor.variable);
                    return Ok(tensor.inlined.into());
                }
                attribute::SPARSE_TENSOR if is_constant => {
                    constant = Some(onnx_tensor::read_sparse(self.context, &mut self.externals, cursor, field)?);
                }
                attribute::FLOATS if is_constant => floats.add(cursor, field, Encoding::Raw)?,
                attribute::FLOATS | attribute::TENSOR | attribute::TENSORS => other_bytes += field.end - field.start,
                _ => {}
            }
            Ok(Edit::Keep)
        })?;
        if other_bytes > SETTING_BYTES {
            self.context.unlisted(&format!("values in a {} node", node.op_type), other_bytes);
        }
        let count = floats.stored_bytes() / 4;
        if count > 0 {
            let data = floats.finish(cursor, DType::F32, count)?;
            constant = Some(Variable::new(String::new(), DType::F32, vec![count], data)?);
        }
        if let Some(constant) = constant.filter(holds_weights) {
            self.add_other(Variable { name: node.output.clone(), ..constant })?;
        }
        Ok(rewritten.into())
    }

    fn subgraph(&mut self, cursor: &mut Cursor, message: Field, name: String) -> Result<Edit> {
        self.scope.push(name);
        // Each level is three levels of messages.
        limits::check(self.scope.len() as u64, limits::NESTING / 4, "the nesting of its subgraphs")?;
        let edit = self.graph(cursor, message)?;
        self.scope.pop();
        Ok(edit)
    }
}
