//! NumPy's .npy, and .npz, which is a zip of them.

use weightroom_core::Result;
use weightroom_values::DType;

use super::torch_objects;
use super::torch_tensors::{self, Storages};
use crate::bytes::{Cursor, Data, TextLayout};
use crate::containers::archive::Archive;
use crate::containers::pickle;
use crate::errors::damaged;
use crate::index::{Index, Variable};
use crate::pile::{Context, names};
use crate::{limits, roles};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn read_array(context: &mut Context, file: &Data) -> Result<Index> {
    let mut index = Index::new("npy");
    add_array(context, file, "", &mut index)?;
    Ok(index)
}

pub fn is_archive(archive: &Archive) -> bool {
    let mut others = archive.names().filter(|name| !name.ends_with(".npy") && !name.ends_with('/')).peekable();
    // People add notes and settings to an .npz. With anything else in it, it is a zipped folder.
    let is_note =
        |name: &str| [".txt", ".json", ".md", ".yaml", ".yml", ".csv"].iter().any(|ending| name.ends_with(ending));
    let starts_with_array = archive.names().next().is_some_and(|name| name.ends_with(".npy"));
    others.peek().is_none() || (starts_with_array && others.all(is_note))
}

pub fn read_archive(context: &mut Context, archive: &Archive) -> Result<Index> {
    let mut index = Index::new("npz");
    for member in &archive.members {
        let Some(name) = member.name.strip_suffix(".npy") else {
            context.unlisted(&member.name, member.data.size());
            continue;
        };
        match add_array(context, &member.data, name, &mut index) {
            Ok(()) => {}
            Err(error) if archive.truncated && error.code == "incomplete" => {}
            Err(error) if error.code == "file-changed" => return Err(error),
            Err(error) => context.warn_about(name, error),
        }
    }
    roles::from_names(&mut index.variables, false);
    Ok(index)
}

/// What follows a key of the header, which is a Python literal.
fn after<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = header.split_once(&format!("'{key}'")).or_else(|| header.split_once(&format!("\"{key}\"")))?;
    Some(rest.trim_start().strip_prefix(':')?.trim_start())
}

struct Header {
    /// Such as `<f4`, or `record`.
    code: String,
    shape: Vec<u64>,
    is_fortran: bool,
}

fn read_header(cursor: &mut Cursor) -> Result<Header> {
    let malformed = || damaged("its NumPy header is malformed");
    if cursor.take(6)? != MAGIC {
        return Err(malformed());
    }
    let length_width = if cursor.take(2)?[0] == 1 { 2 } else { 4 };
    let length = cursor.number(length_width)?;
    let header = cursor.text(length)?;
    let lengths =
        after(&header, "shape").and_then(|rest| rest.strip_prefix('(')?.split_once(')')).ok_or_else(malformed)?.0;
    let lengths =
        lengths.split(',').map(|length| length.trim().trim_end_matches('L')).filter(|length| !length.is_empty());
    let description = after(&header, "descr").ok_or_else(malformed)?;
    let code = description.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next());
    let has_objects = description.contains("'|O");
    Ok(Header {
        code: code.unwrap_or(if has_objects { "|O" } else { "record" }).into(),
        shape: lengths.map(|length| length.parse().map_err(|_| malformed())).collect::<Result<_>>()?,
        is_fortran: after(&header, "fortran_order").ok_or_else(malformed)?.starts_with("True"),
    })
}

/// With no `name`, an array takes the file's.
fn add_array(context: &mut Context, file: &Data, name: &str, index: &mut Index) -> Result<()> {
    let mut cursor = Cursor::new(context.files, file);
    let Header { code, shape, is_fortran } = read_header(&mut cursor)?;
    // This is what `np.save` makes of a dictionary of arrays.
    if code.starts_with("|O") {
        let objects = torch_objects::index(context, &pickle::read(&mut cursor)?, &Storages::default(), name)?;
        objects.values.iter().for_each(|value| index.push_value(&value.name, &value.value));
        return objects.variables.into_iter().try_for_each(|variable| index.push(variable));
    }
    let name = if name.is_empty() { names::stem(context.path()) } else { name };
    let order = is_fortran.then(|| (0..shape.len()).rev().collect());
    let body = file.after(cursor.position());
    let variable = variable(name, &code, shape, order, &body)?;
    context.unlisted(&format!("what follows the array {name}"), body.size().saturating_sub(variable.data.size()));
    index.push(variable)
}

/// From a name such as `float32`, as NumPy and `ml_dtypes` give them.
pub fn dtype_named(name: &str) -> DType {
    let known = torch_tensors::DTYPES.iter().find(|entry| entry.2 == name);
    known.map_or_else(|| DType::opaque(&format!("numpy_{name}")), |entry| entry.0)
}

/// An array whose values start `body`. `order` lists its axes from the slowest to the fastest, unless that is C order.
pub fn variable(name: &str, code: &str, shape: Vec<u64>, order: Option<Vec<usize>>, body: &Data) -> Result<Variable> {
    let count = Variable::count_of(&shape)?;
    let order = order.filter(|order| !order.is_sorted());
    let bare = code.trim_start_matches(['<', '>', '|', '=']);
    let (letter, digits) = bare.split_at_checked(1).ok_or_else(|| damaged("its NumPy type is malformed"))?;
    let (dtype, width) = match (letter, digits.parse::<u16>().map(u64::from)) {
        ("b", Ok(1)) => (DType::Bool, 1),
        ("f" | "i" | "u" | "c", Ok(width)) => (DType::parse(&format!("{letter}{}", width * 8)), width),
        ("S", Ok(width)) if order.is_none() => (DType::String, width),
        ("U", Ok(letters)) if order.is_none() => (DType::String, letters * 4),
        _ => (dtype_named(bare), dtype_named(bare).width() as u64),
    };
    let mut data = if width == 0 { body.clone() } else { body.part(0, count.saturating_mul(width)) };
    limits::check(data.size(), limits::ELEMENTS * 16, "the size of an array")?;
    if code.starts_with('>') {
        data = data.swapped(if letter == "U" { DType::U32 } else { dtype });
    }
    if dtype == DType::String {
        data = data.text(TextLayout::Padded { width, wide: letter == "U" });
    } else if let Some(order) = order.filter(|_| dtype.width() > 0) {
        let mut strides = vec![0; shape.len()];
        let mut stride = 1;
        for axis in order.into_iter().rev() {
            strides[axis] = stride;
            stride *= shape[axis];
        }
        data = Data::Strided { of: Box::new(data), width: width as u8, shape: shape.clone(), strides };
    }
    Variable::new(name.into(), dtype, shape, data)
}
