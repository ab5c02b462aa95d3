//! Flax's `serialization.to_bytes`: nested MessagePack maps, with arrays as an extension type.

use weightroom_core::Result;

use super::numpy;
use super::tree::{self, Tree};
use crate::bytes::{Cursor, Data};
use crate::containers::msgpack::{self, Node};
use crate::errors::damaged;
use crate::index::{Index, Variable};
use crate::pile::Context;
use crate::{limits, roles};

const ARRAY: u8 = 1;
const SCALAR: u8 = 3;
/// An array of more than 1 GiB is a map with this key, its shape and its chunks.
const CHUNKED: &str = "__msgpack_chunked_array__";

/// A map whose first key is text.
pub fn starts(head: &[u8]) -> bool {
    let ([0x81..=0x8f, entries @ ..] | [0xde, _, _, entries @ ..]) = head else { return false };
    let key = match entries {
        [marker @ 0xa1..=0xbf, rest @ ..] => rest.get(..usize::from(marker & 0x1f)),
        [0xd9, length @ 32..=255, rest @ ..] => rest.get(..usize::from(*length)),
        _ => None,
    };
    key.is_some_and(|key| key.iter().all(u8::is_ascii_graphic))
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let root = tree::parse(context, file)?;
    let cursor = &Cursor::new(context.files, file);
    let mut tree = Tree { context, cursor, index: Index::new("flax"), separator: '/', leaf: &leaf, text_bytes: 0 };
    tree.visit(&root, "")?;
    roles::from_names(&mut tree.index.variables, false);
    Ok(tree.index)
}

fn leaf(cursor: &Cursor, node: &Node, name: &str) -> Result<Option<Variable>> {
    match node {
        Node::Extension(ARRAY | SCALAR, _) => array(cursor, node, name).map(Some),
        _ if node.get(CHUNKED).is_some() => chunked(cursor, node, name).map(Some),
        _ => Ok(None),
    }
}

/// The extension holds more MessagePack: a shape, NumPy's name for the dtype, and the bytes.
fn array(cursor: &Cursor, node: &Node, name: &str) -> Result<Variable> {
    let malformed = || damaged(format!("the description of {name} is malformed"));
    let Node::Extension(_, payload) = node else { return Err(malformed()) };
    let Ok(Node::List(parts)) = msgpack::read(&mut cursor.over(payload)) else { return Err(malformed()) };
    let [shape, Node::Plain(dtype), Node::Binary(data)] = &parts[..] else { return Err(malformed()) };
    Variable::new(name.into(), numpy::dtype_named(dtype), shape.shape(cursor).ok_or_else(malformed)?, data.clone())
}

fn chunked(cursor: &Cursor, node: &Node, name: &str) -> Result<Variable> {
    let malformed = || damaged(format!("the chunks of {name} are malformed"));
    let (Some(Node::Map(shape)), Some(Node::Map(chunks))) = (node.get("shape"), node.get("chunks")) else {
        return Err(malformed());
    };
    limits::check(chunks.len() as u64, limits::SLICES, "the number of slices of one variable")?;
    let shape = shape.iter().map(|(_, length)| length.text()?.parse().ok()).collect::<Option<_>>();
    let chunks = chunks.iter().map(|(_, chunk)| array(cursor, chunk, name)).collect::<Result<Vec<_>>>()?;
    let dtype = chunks.first().ok_or_else(malformed)?.dtype;
    let data = Data::joined(chunks.into_iter().map(|chunk| chunk.data).collect());
    Variable::new(name.into(), dtype, shape.ok_or_else(malformed)?, data)
}
