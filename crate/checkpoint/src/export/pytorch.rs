//! Writes a file that `torch.load(weights_only=True)` accepts.

use std::collections::HashMap;

use serde_json::Value;
use weightroom_core::Result;

use super::nesting::{Dict, Node};
use super::writer::Writer;
use crate::DType;
use crate::bytes::gather::c_strides;
use crate::formats::torch_nesting::ORDERED_DICT;
use crate::formats::torch_tensors::{DTYPES, FLOAT_ZERO_POINTS};
use crate::index::{Quantisation, Variable};

/// The opcodes of protocol 2, as Python's `pickle` module names them.
mod op {
    pub const PROTOCOL_2: &[u8] = b"\x80\x02";
    pub const STOP: &[u8] = b".";
    pub const MARK: &[u8] = b"(";
    pub const NONE: &[u8] = b"N";
    pub const NEWTRUE: &[u8] = b"\x88";
    pub const NEWFALSE: &[u8] = b"\x89";
    pub const BININT: &[u8] = b"J";
    pub const LONG1: &[u8] = b"\x8a";
    pub const BINFLOAT: &[u8] = b"G";
    pub const BINUNICODE: &[u8] = b"X";
    pub const GLOBAL: &[u8] = b"c";
    pub const TUPLE: &[u8] = b"t";
    pub const EMPTY_LIST: &[u8] = b"]";
    pub const APPEND: &[u8] = b"a";
    pub const EMPTY_DICT: &[u8] = b"}";
    pub const SETITEM: &[u8] = b"s";
    pub const REDUCE: &[u8] = b"R";
    pub const BUILD: &[u8] = b"b";
    pub const BINPERSID: &[u8] = b"Q";
}

/// The storage class of a quantised tensor with integers of this type.
pub fn quantised_storage(dtype: DType) -> Option<&'static str> {
    match dtype {
        DType::I8 => Some("QInt8Storage"),
        DType::U8 => Some("QUInt8Storage"),
        DType::I32 => Some("QInt32Storage"),
        _ => None,
    }
}

/// For each variable, the position of the first that has the very same values, as tied weights do.
pub fn ties(variables: &[Variable]) -> Vec<usize> {
    let mut firsts = HashMap::new();
    let first = |(at, variable): (usize, &'_ Variable)| {
        // Values that are held in the index can be equal by chance.
        if variable.data.first_span().is_none() {
            return at;
        }
        let is_quantised = variable.meaning.quantisation.is_some();
        *firsts.entry((variable.data.clone(), variable.dtype, is_quantised)).or_insert(at)
    };
    variables.iter().enumerate().map(first).collect()
}

fn plain(value: impl Into<Value>) -> Node {
    Node::Plain(value.into())
}

/// What `_rebuild_qtensor` takes as `quantizer_params`.
fn quantiser(Quantisation { scales, zero_points, float_zero_points, axis }: &Quantisation) -> Node {
    let scales = scales.iter().map(|&scale| Node::Float(scale));
    let zero_point = |&zero: &f64| if *float_zero_points { Node::Float(zero) } else { plain(zero as i64) };
    let zero_points = zero_points.iter().map(zero_point);
    let per_channel = if *float_zero_points { FLOAT_ZERO_POINTS } else { "torch.per_channel_affine" };
    Node::Tuple(match axis {
        None => [Node::Global("torch.per_tensor_affine".into())].into_iter().chain(scales).chain(zero_points).collect(),
        Some(axis) => vec![
            Node::Global(per_channel.into()),
            Node::List(scales.collect()),
            Node::List(zero_points.collect()),
            plain(*axis),
        ],
    })
}

/// A pickle under construction.
struct Pickle<'a> {
    bytes: Vec<u8>,
    variables: &'a [Variable],
    /// The key of each variable's storage.
    storages: &'a [usize],
}

impl Pickle<'_> {
    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend(bytes);
        self
    }

    fn flag(&mut self, flag: bool) -> &mut Self {
        self.raw(if flag { op::NEWTRUE } else { op::NEWFALSE })
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.raw(op::BINUNICODE).raw(&(text.len() as u32).to_le_bytes()).raw(text.as_bytes())
    }

    fn global(&mut self, path: &str) -> &mut Self {
        let (module, name) = path.rsplit_once('.').unwrap_or_default();
        self.raw(op::GLOBAL).raw(format!("{module}\n{name}\n").as_bytes())
    }

    fn number(&mut self, number: i128) -> &mut Self {
        /// Room for an i64 or a u64, with its sign.
        const WIDTH: usize = 9;
        match i32::try_from(number) {
            Ok(small) => self.raw(op::BININT).raw(&small.to_le_bytes()),
            Err(_) => self.raw(op::LONG1).raw(&[WIDTH as u8]).raw(&number.to_le_bytes()[..WIDTH]),
        }
    }

    fn numbers(&mut self, numbers: &[u64]) -> &mut Self {
        numbers.iter().fold(self.raw(op::MARK), |pickle, &number| pickle.number(number.into())).raw(op::TUPLE)
    }

    /// The arguments come next, and then `end_call`.
    fn begin_call(&mut self, function: &str) -> &mut Self {
        self.global(function).raw(op::MARK)
    }

    fn end_call(&mut self) -> &mut Self {
        self.raw(op::TUPLE).raw(op::REDUCE)
    }

    fn ordered_dict(&mut self) -> &mut Self {
        self.begin_call(ORDERED_DICT).end_call()
    }

    fn tensor(&mut self, position: usize) -> &mut Self {
        let variable = &self.variables[position];
        let traits = variable.meaning.torch;
        let (_, storage, dtype) = DTYPES.into_iter().find(|entry| entry.0 == variable.dtype).unwrap_or(DTYPES[0]);
        let quantised = variable.meaning.quantisation.as_ref().zip(quantised_storage(variable.dtype));
        // Newer types have no storage class: they are bytes, with the type as a further argument.
        let (function, class, count) = match quantised {
            Some((_, storage)) => ("_rebuild_qtensor", storage, variable.count()),
            None if storage.is_empty() => ("_rebuild_tensor_v3", "storage.UntypedStorage", variable.data.size()),
            None => ("_rebuild_tensor_v2", storage, variable.count()),
        };
        if traits.parameter {
            self.begin_call("torch._utils._rebuild_parameter");
        }
        self.begin_call(&format!("torch._utils.{function}"));
        let key = self.storages[position].to_string();
        self.raw(op::MARK).text("storage").global(&format!("torch.{class}")).text(&key).text("cpu");
        self.number(count.into()).raw(op::TUPLE).raw(op::BINPERSID);
        let strides = c_strides(&variable.shape.iter().map(|&length| length.max(1)).collect::<Vec<_>>());
        let offset = 0;
        self.number(offset).numbers(&variable.shape).numbers(&strides);
        if let Some((quantisation, _)) = quantised {
            self.node(&quantiser(quantisation));
        }
        self.flag(traits.requires_grad && !traits.parameter).ordered_dict();
        if storage.is_empty() {
            self.global(&format!("torch.{dtype}"));
        }
        if traits.conjugated || traits.negated {
            let flags = [("conj", traits.conjugated), ("neg", traits.negated)].into_iter().filter(|flag| flag.1);
            let flags: Vec<_> = flags.map(|(name, _)| (plain(name), plain(true))).collect();
            self.raw(op::EMPTY_DICT).entries(&flags);
        }
        self.end_call();
        if traits.parameter {
            self.flag(traits.requires_grad).ordered_dict().end_call();
        }
        self
    }

    fn entries(&mut self, entries: &[(Node, Node)]) -> &mut Self {
        entries.iter().fold(self, |pickle, (key, value)| pickle.node(key).node(value).raw(op::SETITEM))
    }

    fn dict(&mut self, Dict { entries, ordered, metadata }: &Dict) -> &mut Self {
        if metadata.is_empty() {
            return if *ordered { self.ordered_dict() } else { self.raw(op::EMPTY_DICT) }.entries(entries);
        }
        // Only an OrderedDict takes attributes.
        self.ordered_dict().entries(entries);
        self.raw(op::EMPTY_DICT).text("_metadata").ordered_dict().entries(metadata).raw(op::SETITEM).raw(op::BUILD)
    }

    fn node(&mut self, node: &Node) -> &mut Self {
        match node {
            Node::Plain(Value::Bool(flag)) => self.flag(*flag),
            Node::Plain(Value::Number(number)) => self.number(number.as_i128().unwrap_or_default()),
            Node::Plain(Value::String(text)) => self.text(text),
            Node::Plain(_) => self.raw(op::NONE),
            Node::Float(number) => self.raw(op::BINFLOAT).raw(&number.to_be_bytes()),
            Node::Global(path) => self.global(path),
            Node::Tensor(position) => self.tensor(*position),
            Node::List(items) => {
                items.iter().fold(self.raw(op::EMPTY_LIST), |pickle, item| pickle.node(item).raw(op::APPEND))
            }
            Node::Tuple(items) => items.iter().fold(self.raw(op::MARK), Self::node).raw(op::TUPLE),
            Node::Call(function, arguments) => arguments.iter().fold(self.begin_call(function), Self::node).end_call(),
            Node::Dict(dict) => self.dict(dict),
        }
    }
}

pub fn write(writer: &mut Writer, file: &str, root: &Node, variables: &[Variable]) -> Result<()> {
    let storages = ties(variables);
    let mut pickle = Pickle { bytes: Vec::new(), variables, storages: &storages };
    pickle.raw(op::PROTOCOL_2).node(root).raw(op::STOP);
    writer.begin_zip(file)?;
    for (member, bytes) in [("data.pkl", pickle.bytes.as_slice()), ("byteorder", b"little"), ("version", b"3\n")] {
        writer.whole(&format!("archive/{member}"), bytes)?;
    }
    for (key, variable) in variables.iter().enumerate().filter(|(key, _)| storages[*key] == *key) {
        writer.begin(&format!("archive/data/{key}"), variable.data.size())?;
        writer.tensor(variable, &variable.data, None)?;
    }
    Ok(())
}
