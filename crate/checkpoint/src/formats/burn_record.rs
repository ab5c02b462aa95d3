//! burn's named MessagePack records (.mpk), which were its usual format before Burnpack.

use weightroom_core::Result;
use weightroom_values::DType;

use super::burn_pack;
use super::tree::{self, Tree};
use crate::bytes::{Cursor, Data};
use crate::containers::msgpack::Node;
use crate::errors::damaged;
use crate::index::{Index, Variable};
use crate::pile::Context;
use crate::roles;

/// A map of `metadata`, `item` and in later versions a marker. The metadata starts with the type of its floats.
pub fn starts(head: &[u8]) -> bool {
    matches!(head, [0x82 | 0x83, rest @ ..] if rest.starts_with(b"\xa8metadata\x85\xa5float"))
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let root = tree::parse(context, file)?;
    let (Some(Node::Map(metadata)), Some(item)) = (root.get("metadata"), root.get("item")) else {
        return Err(damaged("its record has no item"));
    };
    let mut index = Index::new("burn");
    index.metadata.extend(metadata.iter().filter_map(|(key, value)| Some((key.clone(), value.text()?.into()))));
    // A Rust path, such as `half::binary16::f16`.
    let float = DType::parse(index.metadata.get("float").and_then(|path| path.rsplit(':').next()).unwrap_or_default());
    let cursor = &Cursor::new(context.files, file);
    let leaf = &|cursor: &Cursor, node: &Node, name: &str| tensor(cursor, node, name, float);
    let mut tree = Tree { context, cursor, index, separator: '.', leaf, text_bytes: 0 };
    tree.visit(item, "")?;
    // Each field of a module that is not a parameter is recorded as nil.
    tree.index.values.retain(|value| value.value != "None");
    roles::from_names(&mut tree.index.variables, false);
    Ok(tree.index)
}

fn tensor(cursor: &Cursor, node: &Node, name: &str, float: DType) -> Result<Option<Variable>> {
    let node = node.get("param").filter(|_| node.get("id").is_some()).unwrap_or(node);
    // Some versions wrap the list of lengths.
    let shape = node.get("shape").and_then(|shape| shape.get("dims").unwrap_or(shape).shape(cursor));
    let Some(shape) = shape else { return Ok(None) };
    let (dtype, data) = match (node.get("bytes"), node.get("value")) {
        (Some(Node::Binary(data)), _) => (declared_dtype(node), data.clone()),
        (Some(Node::Numbers(bytes)), _) => (declared_dtype(node), bytes.data(DType::U8)),
        // Before 0.14 a tensor is a list of numbers, in which a 16-bit float is the integer with its bits.
        (_, Some(Node::Numbers(numbers))) => {
            let dtype = if numbers.dtype == DType::I64 && float.width() == 2 { float } else { numbers.dtype };
            (dtype, numbers.data(dtype))
        }
        _ => return Ok(None),
    };
    Variable::new(name.into(), dtype, shape, data).map(Some)
}

fn declared_dtype(tensor: &Node) -> DType {
    match tensor.get("dtype") {
        Some(Node::Plain(variant)) => burn_pack::dtype(variant, None),
        Some(Node::Map(entries)) if let [(variant, detail)] = &entries[..] => burn_pack::dtype(variant, detail.text()),
        _ => DType::opaque("burn_unknown"),
    }
}
