//! The initializers of an ONNX model, in the file or beside it.

use std::collections::HashMap;

use weightroom_core::Result;
use weightroom_values::DType;

use super::repeated::{Encoding, Repeated};
use crate::bytes::{Cursor, Data};
use crate::containers::protobuf::{self, Field};
use crate::errors::{damaged, incomplete};
use crate::index::{Index, Variable};
use crate::open::{Context, Wanted};
use crate::{limits, roles};

const DTYPES: [&str; 25] = [
    "undefined",
    "f32",
    "u8",
    "i8",
    "u16",
    "i16",
    "i32",
    "i64",
    "string",
    "bool",
    "f16",
    "f64",
    "u32",
    "u64",
    "c64",
    "c128",
    "bf16",
    "f8_e4m3",
    "f8_e4m3fnuz",
    "f8_e5m2",
    "f8_e5m2fnuz",
    "u4",
    "i4",
    "f4_e2m1",
    "f8_e8m0",
];

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let (mut index, mut externals) = (Index::new("onnx"), HashMap::new());
    let (mut reached, mut has_graph) = (0, false);
    // With no end given, a truncated graph is still entered, and the walk stops where the bytes do.
    let stopped = protobuf::fields(&mut Cursor::new(context.files, file), u64::MAX, &mut |cursor, field| {
        reached = field.end;
        match field.number {
            2 => drop(index.metadata.insert("producer_name".into(), field.text(cursor)?)),
            3 => drop(index.metadata.insert("producer_version".into(), field.text(cursor)?)),
            14 => index.metadata.extend([pair(cursor, field)?]),
            7 => {
                has_graph = true;
                field.fields(cursor, &mut |cursor, field| match field.number {
                    5 => index.push(initializer(context, &mut externals, cursor, field)?),
                    _ => Ok(()),
                })?;
            }
            _ => {}
        }
        Ok(())
    });
    if let Some(error) = stopped.err().filter(|error| error.code != "incomplete") {
        return Err(error);
    }
    if reached != file.size() || !has_graph {
        context
            .warn(incomplete("it stops in the middle of the model, so only the initializers before that are listed"));
    }
    roles::from_names(&mut index.variables, false);
    Ok(index)
}

fn pair(cursor: &mut Cursor, message: Field) -> Result<(String, String)> {
    let mut pair = <(String, String)>::default();
    message.fields(cursor, &mut |cursor, field| {
        *(if field.number == 1 { &mut pair.0 } else { &mut pair.1 }) = field.text(cursor)?;
        Ok(())
    })?;
    Ok(pair)
}

fn initializer(
    context: &mut Context,
    externals: &mut HashMap<String, Data>,
    cursor: &mut Cursor,
    message: Field,
) -> Result<Variable> {
    let (mut name, mut shape, mut number) = (String::new(), Vec::new(), 0);
    let (mut values, mut external) = (Repeated::default(), HashMap::new());
    message.fields(cursor, &mut |cursor, field| {
        match field.number {
            1 => {
                while cursor.position() < field.end {
                    shape.push(cursor.varint()?);
                    limits::check(shape.len() as u64, limits::RANK, "a tensor's rank")?;
                }
            }
            2 => number = field.value,
            8 => name = field.text(cursor)?,
            4 | 9 | 10 => values.add(cursor, field, Encoding::Raw)?,
            5 | 7 | 11 => values.add(cursor, field, Encoding::Varints)?,
            6 => values.add(cursor, field, Encoding::Strings)?,
            13 => external.extend([pair(cursor, field)?]),
            _ => {}
        }
        Ok(())
    })?;
    let known = usize::try_from(number).ok().and_then(|number| DTYPES.get(number));
    let dtype = known.map_or_else(|| DType::opaque(&format!("onnx_{number}")), |name| DType::parse(name));
    let count = Variable::count_of(&shape)?;
    let Some(location) = external.get("location") else {
        return Variable::new(name, dtype, shape, values.finish(cursor, dtype, count)?);
    };
    let file = externals.entry(location.clone()).or_insert_with(|| context.companion(location, Wanted::default()));
    let number = |key: &str| {
        let parsed = external.get(key).map(|text| text.parse().ok().filter(|&number| number <= limits::ELEMENTS));
        parsed.map(|number| number.ok_or_else(|| damaged(format!("the {key} of {name} is not valid")))).transpose()
    };
    let data = file.part(number("offset")?.unwrap_or(0), number("length")?.or(dtype.bytes(count)).unwrap_or(0));
    Variable::new(name, dtype, shape, data)
}
