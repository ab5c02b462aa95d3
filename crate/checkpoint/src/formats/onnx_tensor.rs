//! ONNX's `TensorProto` and `SparseTensorProto`.

use std::collections::HashMap;

use weightroom_core::Result;
use weightroom_values::DType;

use super::constants::SPARSE_NOTE;
use super::repeated::{Encoding, Repeated};
use crate::bytes::{Cursor, Data};
use crate::containers::protobuf::{self, Edit, Field};
use crate::errors::damaged;
use crate::index::Variable;
use crate::limits;
use crate::pile::{Context, Wanted};

mod tensor {
    pub const DIMS: u64 = 1;
    pub const DATA_TYPE: u64 = 2;
    pub const FLOAT_DATA: u64 = 4;
    pub const INT32_DATA: u64 = 5;
    pub const STRING_DATA: u64 = 6;
    pub const INT64_DATA: u64 = 7;
    pub const NAME: u64 = 8;
    pub const RAW_DATA: u64 = 9;
    pub const DOUBLE_DATA: u64 = 10;
    pub const UINT64_DATA: u64 = 11;
    pub const EXTERNAL_DATA: u64 = 13;
    pub const DATA_LOCATION: u64 = 14;
}

mod sparse_tensor {
    pub const VALUES: u64 = 1;
    pub const INDICES: u64 = 2;
    pub const DIMS: u64 = 3;
}

/// By their number in `TensorProto.DataType`.
#[rustfmt::skip]
const DTYPES: [&str; 25] = [
    "undefined", "f32", "u8", "i8", "u16", "i16", "i32", "i64", "string", "bool", "f16", "f64", "u32", "u64", "c64",
    "c128", "bf16", "f8_e4m3", "f8_e4m3fnuz", "f8_e5m2", "f8_e5m2fnuz", "u4", "i4", "f4_e2m1", "f8_e8m0",
];

/// The files of external data that have been looked for, by location.
pub type Externals = HashMap<String, Data>;

pub struct Tensor {
    pub variable: Variable,
    /// The message without its values.
    pub hollow: Data,
    /// The message with its values inside, if they were in another file.
    pub inlined: Option<Data>,
}

pub fn dtype(data_type: u64) -> DType {
    let known = usize::try_from(data_type).ok().and_then(|number| DTYPES.get(number));
    known.map_or_else(|| DType::opaque(&format!("onnx_{data_type}")), |name| DType::parse(name))
}

pub fn read(context: &mut Context, externals: &mut Externals, cursor: &mut Cursor, message: Field) -> Result<Tensor> {
    use tensor::*;
    let mut name = String::new();
    let mut shape = Vec::new();
    let mut data_type = 0;
    let mut values = Repeated::default();
    let mut external = HashMap::new();
    let hollow = message.rewrite(cursor, &mut |cursor, field| {
        match field.number {
            DIMS => add_dims(cursor, field, &mut shape)?,
            DATA_TYPE => data_type = field.value,
            NAME => name = field.text(cursor)?,
            FLOAT_DATA | RAW_DATA | DOUBLE_DATA => values.add(cursor, field, Encoding::Raw)?,
            INT32_DATA | INT64_DATA | UINT64_DATA => values.add(cursor, field, Encoding::Varints)?,
            STRING_DATA => values.add(cursor, field, Encoding::Strings)?,
            EXTERNAL_DATA => external.extend([field.text_pair(cursor)?]),
            _ => {}
        }
        Ok(match field.number {
            FLOAT_DATA..=INT64_DATA | RAW_DATA..=UINT64_DATA | EXTERNAL_DATA | DATA_LOCATION => Edit::Drop,
            _ => Edit::Keep,
        })
    })?;
    let hollow = hollow.unwrap_or_else(|| message.data(cursor));
    let dtype = dtype(data_type);
    let count = Variable::count_of(&shape)?;
    let Some(location) = external.get("location") else {
        let variable = Variable::new(name, dtype, shape, values.finish(cursor, dtype, count)?)?;
        return Ok(Tensor { variable, hollow, inlined: None });
    };
    let file = externals.entry(location.clone()).or_insert_with(|| context.companion(location, Wanted::default()));
    let number = |key: &str| {
        let parsed = external.get(key).map(|text| text.parse().ok().filter(|&number| number <= limits::ELEMENTS));
        parsed.map(|number| number.ok_or_else(|| damaged(format!("the {key} of {name} is not valid")))).transpose()
    };
    let size = dtype.bytes(count).or(dtype.nibble().map(|_| count.div_ceil(2)));
    let data = file.part(number("offset")?.unwrap_or(0), number("length")?.or(size).unwrap_or(0));
    let inlined = Data::Joined(vec![hollow.clone(), protobuf::delimited(RAW_DATA, data.clone())]);
    Ok(Tensor { variable: Variable::new(name, dtype, shape, data)?, hollow, inlined: Some(inlined) })
}

/// The dense tensor that a sparse one stands for.
pub fn read_sparse(
    context: &mut Context,
    externals: &mut Externals,
    cursor: &mut Cursor,
    message: Field,
) -> Result<Variable> {
    let mut values = None;
    let mut indices = None;
    let mut shape = Vec::new();
    message.fields(cursor, &mut |cursor, field| {
        match field.number {
            sparse_tensor::VALUES => values = Some(read(context, externals, cursor, field)?.variable),
            sparse_tensor::INDICES => indices = Some(read(context, externals, cursor, field)?.variable),
            sparse_tensor::DIMS => add_dims(cursor, field, &mut shape)?,
            _ => {}
        }
        Ok(())
    })?;
    let malformed = || damaged("a sparse tensor in it is malformed");
    let (values, indices) = values.zip(indices).ok_or_else(malformed)?;
    let count = Variable::count_of(&shape)?;
    // Each value has either one position in the flattened tensor, or one for each axis.
    let axes = if indices.shape.len() == 1 { vec![count] } else { shape.clone() };
    let width = values.dtype.width();
    if indices.dtype != DType::I64 || indices.count() != values.count() * axes.len() as u64 || width == 0 {
        return Err(malformed());
    }
    let data = Data::Scattered { parts: Box::new([values.data, indices.data]), width: width as u8, shape: axes };
    let mut variable = Variable::new(values.name, values.dtype, shape, data)?;
    variable.meaning.note = Some(SPARSE_NOTE.into());
    Ok(variable)
}

pub fn add_dims(cursor: &mut Cursor, field: Field, shape: &mut Vec<u64>) -> Result<()> {
    while cursor.position() < field.end {
        shape.push(cursor.varint()?);
        limits::check(shape.len() as u64, limits::RANK, "a tensor's rank")?;
    }
    Ok(())
}
