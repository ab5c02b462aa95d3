//! The parts of TensorFlow's protos that describe a graph.

use prost::Message;
use weightroom_core::shapes::count;
use weightroom_values::DType;

use crate::trace::{Constant, Element, Trace, Traced, check_shape, lengths, numbers};

#[derive(Message)]
pub struct MetaGraph {
    #[prost(message, required, tag = "2")]
    pub graph_def: Graph,
    #[prost(message, repeated, tag = "4")]
    pub collection_def: Vec<CollectionEntry>,
}

#[derive(Message)]
pub struct CollectionEntry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(message, required, tag = "2")]
    pub value: Collection,
}

#[derive(Message)]
pub struct Collection {
    /// The names of tensors. The oldest files list variables this way.
    #[prost(message, required, tag = "1")]
    pub node_list: Strings,
    #[prost(message, required, tag = "2")]
    pub bytes_list: Strings,
}

#[derive(Message)]
pub struct Strings {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub value: Vec<Vec<u8>>,
}

#[derive(Message)]
pub struct Variable {
    #[prost(string, tag = "1")]
    pub variable_name: String,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(message, required, tag = "2")]
    pub library: Library,
}

#[derive(Message)]
pub struct Library {
    #[prost(message, repeated, tag = "1")]
    pub function: Vec<Function>,
}

#[derive(Message)]
pub struct Function {
    #[prost(message, required, tag = "1")]
    pub signature: Signature,
    #[prost(message, repeated, tag = "3")]
    pub node_def: Vec<Node>,
    /// The tensor that each output is.
    #[prost(message, repeated, tag = "4")]
    pub ret: Vec<Returned>,
}

#[derive(Message)]
pub struct Signature {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub input_arg: Vec<Named>,
    #[prost(message, repeated, tag = "3")]
    pub output_arg: Vec<Named>,
}

#[derive(Clone, Message)]
pub struct Named {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Message)]
pub struct Returned {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub op: String,
    #[prost(string, repeated, tag = "3")]
    pub input: Vec<String>,
    #[prost(message, repeated, tag = "5")]
    pub attr: Vec<AttributeEntry>,
}

#[derive(Message)]
pub struct AttributeEntry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(message, required, tag = "2")]
    pub value: Attribute,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(message, optional, boxed, tag = "1")]
    pub list: Option<Box<List>>,
    #[prost(bytes = "vec", tag = "2")]
    pub s: Vec<u8>,
    #[prost(int64, tag = "3")]
    pub i: i64,
    #[prost(float, tag = "4")]
    pub f: f32,
    #[prost(bool, tag = "5")]
    pub b: bool,
    #[prost(int32, tag = "6")]
    pub r#type: i32,
    #[prost(message, optional, tag = "7")]
    pub shape: Option<Shape>,
    #[prost(message, optional, boxed, tag = "8")]
    pub tensor: Option<Box<Tensor>>,
    #[prost(message, optional, tag = "10")]
    pub func: Option<Named>,
}

#[derive(Message)]
pub struct List {
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub s: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "3")]
    pub i: Vec<i64>,
    #[prost(int32, repeated, tag = "6")]
    pub r#type: Vec<i32>,
    #[prost(message, repeated, tag = "7")]
    pub shape: Vec<Shape>,
}

#[derive(Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "2")]
    pub dim: Vec<Dimension>,
    #[prost(bool, tag = "3")]
    pub unknown_rank: bool,
}

#[derive(Message)]
pub struct Dimension {
    /// -1 if it is open.
    #[prost(int64, tag = "1")]
    pub size: i64,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    #[prost(message, required, tag = "2")]
    pub tensor_shape: Shape,
    #[prost(bytes = "vec", tag = "4")]
    pub tensor_content: Vec<u8>,
    #[prost(float, repeated, tag = "5")]
    pub float_val: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    pub double_val: Vec<f64>,
    #[prost(int64, repeated, tag = "7")]
    pub int_val: Vec<i64>,
    #[prost(bytes = "vec", repeated, tag = "8")]
    pub string_val: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "10")]
    pub int64_val: Vec<i64>,
    #[prost(int64, repeated, tag = "11")]
    pub bool_val: Vec<i64>,
    /// The bits of 16-bit floats.
    #[prost(int64, repeated, tag = "13")]
    pub half_val: Vec<i64>,
}

/// Each with its number, and its name in JSON.
pub const DTYPES: [(i32, &str, DType); 10] = [
    (1, "DT_FLOAT", DType::F32),
    (2, "DT_DOUBLE", DType::F64),
    (3, "DT_INT32", DType::I32),
    (4, "DT_UINT8", DType::U8),
    (5, "DT_INT16", DType::I16),
    (6, "DT_INT8", DType::I8),
    (9, "DT_INT64", DType::I64),
    (10, "DT_BOOL", DType::Bool),
    (14, "DT_BFLOAT16", DType::Bf16),
    (19, "DT_HALF", DType::F16),
];

pub fn dtype(number: i32) -> Traced<DType> {
    let found = DTYPES.iter().find(|(known, ..)| *known == number).map(|&(.., dtype)| dtype);
    found.ok_or_else(|| "has values that are not plain numbers, such as text or encoded pictures".into())
}

impl Shape {
    /// `None` for a length, or a whole shape, that is open.
    pub fn lengths(&self) -> Option<Vec<Option<usize>>> {
        let length =
            |dimension: &Dimension| (dimension.size > 0).then(|| usize::try_from(dimension.size).unwrap_or(usize::MAX));
        (!self.unknown_rank).then(|| self.dim.iter().map(length).collect())
    }
}

impl Tensor {
    /// The values that it lists, which may be fewer than it has.
    pub fn listed(&self) -> Traced<Vec<f64>> {
        let dtype = dtype(self.dtype)?;
        let mut bytes = self.tensor_content.clone();
        bytes.extend(self.float_val.iter().flat_map(|value| value.to_le_bytes()));
        bytes.extend(self.double_val.iter().flat_map(|value| value.to_le_bytes()));
        for integer in [&self.int_val, &self.int64_val, &self.bool_val, &self.half_val].into_iter().flatten() {
            bytes.extend(&integer.to_le_bytes()[..dtype.width()]);
        }
        Ok(numbers(dtype, &bytes))
    }

    pub fn constant(&self, trace: &mut Trace) -> Traced<Constant> {
        let shape = lengths(&Vec::from_iter(self.tensor_shape.dim.iter().map(|dimension| dimension.size)))?;
        check_shape(&shape)?;
        trace.spend(count(&shape))?;
        // The last value stands for all that follow it.
        let mut values = self.listed()?;
        values.resize(count(&shape), values.last().copied().unwrap_or(0.0));
        Ok(Constant::new(shape, values, Element::of(dtype(self.dtype)?)))
    }
}
