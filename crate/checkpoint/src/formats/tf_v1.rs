//! TensorFlow's old single file, whose table holds the values themselves.

use std::collections::HashMap;

use weightroom_core::Result;
use weightroom_values::DType;

use super::repeated::Repeated;
use super::slices::{assemble, place};
use super::tensorflow;
use crate::bytes::{Cursor, Data, Slice};
use crate::containers::protobuf::{self, Field};
use crate::containers::table;
use crate::errors::damaged;
use crate::index::{Index, Variable};
use crate::pile::{Context, names};
use crate::{limits, roles};

// The fields of `SavedTensorSlices`, and the list within its first.
const META: u64 = 1;
const DATA: u64 = 2;
const META_TENSOR: u64 = 1;

/// `SavedSliceMeta`.
mod declared {
    pub const NAME: u64 = 1;
    pub const SHAPE: u64 = 2;
    pub const TYPE: u64 = 3;
}

/// `SavedSlice`.
mod saved {
    pub const NAME: u64 = 1;
    pub const SLICE: u64 = 2;
    pub const DATA: u64 = 3;
}

#[derive(Default)]
struct Listed {
    order: Vec<String>,
    variables: HashMap<String, (DType, Vec<u64>, Vec<Slice>)>,
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut listed = Listed::default();
    table::entries(context.files, file, false, &mut |key, cursor, end| {
        protobuf::fields(cursor, end, &mut |cursor, field| match field.number {
            META if key.is_empty() => {
                field.each(cursor, META_TENSOR, &mut |cursor, field| listed.declare(cursor, field))
            }
            DATA => listed.add_slice(cursor, field),
            _ => Ok(()),
        })
    })?;
    let mut index = Index::new("tf-v1");
    for name in listed.order {
        let (dtype, shape, slices) =
            listed.variables.remove(&name).ok_or_else(|| damaged(format!("it lists {name} twice")))?;
        index.push(assemble(name, dtype, shape, slices)?)?;
    }
    roles::from_names(&mut index.variables, true);
    index.name = names::file_name(context.path()).into();
    Ok(index)
}

impl Listed {
    fn declare(&mut self, cursor: &mut Cursor, message: Field) -> Result<()> {
        let (mut name, mut shape, mut dtype) = (String::new(), Vec::new(), 0);
        message.fields(cursor, &mut |cursor, field| {
            match field.number {
                declared::NAME => name = field.text(cursor)?,
                declared::SHAPE => shape = tensorflow::shape(cursor, field)?,
                declared::TYPE => dtype = field.value,
                _ => {}
            }
            Ok(())
        })?;
        Variable::count_of(&shape)?;
        self.order.push(name.clone());
        self.variables.insert(name, (tensorflow::dtype_numbered(dtype), shape, Vec::new()));
        limits::check(self.order.len() as u64, limits::VARIABLES, "the number of variables")
    }

    fn add_slice(&mut self, cursor: &mut Cursor, message: Field) -> Result<()> {
        let (mut name, mut extents, mut values) = (String::new(), Vec::new(), Repeated::default());
        message.fields(cursor, &mut |cursor, field| {
            match field.number {
                saved::NAME => name = field.text(cursor)?,
                saved::SLICE => extents = tensorflow::extents(cursor, field)?,
                saved::DATA => field.fields(cursor, &mut |cursor, field| match tensorflow::encoding(field.number) {
                    Some(encoding) => values.add(cursor, field, encoding),
                    None => Ok(()),
                })?,
                _ => {}
            }
            Ok(())
        })?;
        let (dtype, whole, slices) =
            self.variables.get_mut(&name).ok_or_else(|| damaged(format!("it holds {name} without listing it")))?;
        let (start, shape) = place(&extents, whole)?;
        let data = values.finish(cursor, *dtype, shape.iter().product())?;
        slices.push(Slice { start, shape, data });
        limits::check(slices.len() as u64, limits::SLICES, "the number of slices of one variable")
    }
}
