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

#[derive(Default)]
struct Listed {
    order: Vec<String>,
    variables: HashMap<String, (DType, Vec<u64>, Vec<Slice>)>,
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut listed = Listed::default();
    table::entries(context.files, file, false, &mut |key, cursor, end| {
        protobuf::fields(cursor, end, &mut |cursor, field| match field.number {
            1 if key.is_empty() => field.fields(cursor, &mut |cursor, field| match field.number {
                1 => listed.declare(cursor, field),
                _ => Ok(()),
            }),
            2 => listed.add_slice(cursor, field),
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
                1 => name = field.text(cursor)?,
                2 => shape = tensorflow::shape(cursor, field)?,
                3 => dtype = field.value,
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
                1 => name = field.text(cursor)?,
                2 => extents = tensorflow::extents(cursor, field)?,
                3 => field.fields(cursor, &mut |cursor, field| match tensorflow::encoding(field.number) {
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
