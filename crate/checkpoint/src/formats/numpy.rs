//! NumPy's .npy, and .npz, which is a zip of them.

use weightroom_core::Result;
use weightroom_values::DType;

use crate::bytes::{Cursor, Data, Files, TextLayout};
use crate::containers::zip::Archive;
use crate::errors::{damaged, unsupported};
use crate::index::{Index, Variable};
use crate::open::{Context, names};
use crate::{limits, roles};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn read_array(context: &mut Context, file: &Data) -> Result<Index> {
    let mut index = Index::new("npy");
    index.push(array(context.files, file, names::stem(context.path()))?)?;
    Ok(index)
}

pub fn read_archive(context: &mut Context, archive: &Archive) -> Result<Index> {
    let mut index = Index::new("npz");
    for member in &archive.members {
        let Some(name) = member.name.strip_suffix(".npy") else { continue };
        match array(context.files, &member.data, name) {
            Ok(variable) => index.push(variable)?,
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

fn array(files: &Files, file: &Data, name: &str) -> Result<Variable> {
    let malformed = || damaged("its NumPy header is malformed");
    let mut cursor = Cursor::new(files, file);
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
    let shape = lengths.map(|length| length.parse().map_err(|_| malformed())).collect::<Result<Vec<u64>>>()?;
    let count = Variable::count_of(&shape)?;
    let fortran = after(&header, "fortran_order").ok_or_else(malformed)?.starts_with("True") && shape.len() > 1;

    let description = after(&header, "descr").ok_or_else(malformed)?;
    let code =
        description.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next()).unwrap_or("record");
    let (letter, digits) = code.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1).ok_or_else(malformed)?;
    let width = digits.parse::<u16>().map_or(0, u64::from);
    let (dtype, width) = match letter {
        "O" => return Err(unsupported("it holds pickled Python objects, not a tensor")),
        "b" if width == 1 => (DType::Bool, 1),
        "f" | "i" | "u" | "c" => (DType::parse(&format!("{letter}{}", width * 8)), width),
        "S" if !fortran => (DType::String, width),
        "U" if !fortran => (DType::String, width * 4),
        _ => (DType::opaque(&format!("numpy_{code}")), 0),
    };
    let body = file.after(cursor.position());
    let mut data = if width == 0 { body } else { file.part(cursor.position(), count.saturating_mul(width)) };
    limits::check(data.size(), limits::ELEMENTS * 16, "the size of an array")?;
    if code.starts_with('>') {
        data = data.swapped(if letter == "U" { DType::U32 } else { dtype });
    }
    if dtype == DType::String {
        data = data.text(TextLayout::Padded { width, wide: letter == "U" });
    } else if fortran && dtype.width() > 0 {
        let strides = (0..shape.len()).map(|axis| shape[..axis].iter().product()).collect();
        data = Data::Strided { of: Box::new(data), width: width as u8, shape: shape.clone(), strides };
    }
    Variable::new(name.into(), dtype, shape, data)
}
