//! Burnpack (.bpk): a short header, a list of tensors in CBOR, and their bytes.

use serde_json::Value;
use weightroom_core::Result;
use weightroom_values::DType;

use crate::bytes::{Cursor, Data};
use crate::containers::json;
use crate::errors::{damaged, incomplete, unsupported};
use crate::index::{Index, Variable};
use crate::pile::Context;
use crate::{limits, roles, text};

/// "BURN" as a little-endian number.
pub const MAGIC: &[u8] = b"NRUB";
const VERSION: u64 = 1;
const ALIGNMENT: u64 = 256;

struct Entry<'a> {
    name: &'a str,
    dtype: DType,
    shape: Vec<u64>,
    start: u64,
    end: u64,
}

/// From a variant of burn's `DType`, and what that variant holds.
pub fn dtype(variant: &str, detail: Option<&str>) -> DType {
    match (variant, detail) {
        ("Flex32", _) => DType::F32,
        ("Bool", Some("U32")) => DType::U32,
        _ => match DType::parse(&variant.to_ascii_lowercase()) {
            plain if plain.width() > 0 => plain,
            _ => DType::opaque(&format!("burn_{variant}")),
        },
    }
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut cursor = Cursor::new(context.files, file);
    cursor.skip(MAGIC.len() as u64)?;
    let version = cursor.number(2)?;
    if version > VERSION {
        return Err(unsupported(format!("it has Burnpack version {version}, not {VERSION}")));
    }
    let length = cursor.number(4)?;
    // An item of CBOR can be as short as one byte.
    limits::check(length, limits::OBJECTS, "the size of its header")?;
    let header: Value = ciborium::from_reader(cursor.take(length)?).map_err(|_| damaged("its CBOR is not valid"))?;
    let fields = |key: &str| header[key].as_object().into_iter().flatten();
    let entries = fields("tensors").map(|(name, described)| entry(name, described)).collect::<Option<Vec<_>>>();
    let mut entries = entries.ok_or_else(|| damaged("its list of tensors is malformed"))?;
    text::sort(&mut entries, |a, b| a.start.cmp(&b.start));

    let needed = entries.iter().map(|entry| entry.end).max().unwrap_or(0);
    let body = file.after(body_start(&mut cursor, needed)?);
    if needed > body.size() {
        context.warn(incomplete(format!("its tensors take {needed} bytes, and it has {}", body.size())));
    }
    context.unlisted("what follows its last tensor", body.size().saturating_sub(needed));
    let mut index = Index::new("burn");
    for Entry { name, dtype, shape, start, end } in entries {
        index.push(Variable::new(name.into(), dtype, shape, body.part(start, end - start))?)?;
    }
    index.metadata.extend(fields("metadata").map(|(key, value)| (key.clone(), json::plain(value))));
    for (name, scalar) in fields("scalars") {
        let value = scalar.as_object().and_then(|variant| variant.values().next()).unwrap_or(scalar);
        index.push_value(name, &json::plain(value));
    }
    roles::from_names(&mut index.variables, false);
    Ok(index)
}

fn entry<'a>(name: &'a str, described: &Value) -> Option<Entry<'a>> {
    let numbers = |key: &str| described[key].as_array()?.iter().map(Value::as_u64).collect::<Option<Vec<u64>>>();
    let dtype = match &described["dtype"] {
        Value::Object(variant) => variant.iter().next().map(|(variant, detail)| dtype(variant, detail.as_str()))?,
        variant => dtype(variant.as_str()?, None),
    };
    let [start, end] = numbers("data_offsets")?[..] else { return None };
    (start <= end && end <= limits::ELEMENTS).then_some(Entry { name, dtype, shape: numbers("shape")?, start, end })
}

/// The first writers did not align the tensors, and the version does not say which wrote a file.
fn body_start(cursor: &mut Cursor, needed: u64) -> Result<u64> {
    let unaligned = cursor.position();
    let aligned = unaligned.next_multiple_of(ALIGNMENT);
    let rest = cursor.data.size() - unaligned;
    let is_padded = rest != needed && cursor.take(rest.min(aligned - unaligned))?.iter().all(|&byte| byte == 0);
    Ok(if is_padded { aligned } else { unaligned })
}
