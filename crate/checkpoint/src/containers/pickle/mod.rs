//! Interprets a pickle as data. A call is recorded with its arguments and never made.

mod machine;
pub mod numpy;
mod opcodes;

use weightroom_core::Result;

pub use self::machine::read;
use crate::bytes::{Data, Encoding, Files};
use crate::limits;

/// Protocols 0 to 2 have no bytes, and write a call of this on text whose letters are the bytes.
const ENCODE: &str = "_codecs.encode";

/// Later protocols announce themselves. The first two start with a container or with a class of a few usual modules.
pub fn starts(head: &[u8]) -> bool {
    let old: [&[u8]; 12] = [
        b"(dp",
        b"(lp",
        b"}q",
        b"]q",
        b"((dp",
        b"((lp",
        b"(]q",
        b"(}q",
        b"(cnumpy",
        b"cnumpy",
        b"ccopy_reg\n",
        b"ccollections\n",
    ];
    matches!(head, [opcodes::PROTO, 2..=5, ..]) || old.iter().any(|start| head.starts_with(start))
}

/// A position in [`Pickle::objects`]. Objects refer to each other by these, so cycles and depth cost nothing.
pub type Id = u32;

pub enum Object {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Box<str>),
    Bytes(Box<Data>),
    /// Long text, still as UTF-8, whose letters stand for bytes.
    Latin1(Box<Data>),
    /// A list or a set.
    List(Vec<Id>),
    Tuple(Vec<Id>),
    /// Keys and values, alternating.
    Dict(Vec<Id>),
    /// `module.name`.
    Global(Box<str>),
    Persistent(Id),
    Call(Box<Call>),
}

pub struct Call {
    pub callee: Id,
    pub arguments: Id,
    pub state: Option<Id>,
    /// What was set on the result, as in a `Dict`, and what was appended to it.
    pub pairs: Vec<Id>,
    pub items: Vec<Id>,
}

#[derive(Default)]
pub struct Pickle {
    objects: Vec<Object>,
    pub root: Id,
}

impl Pickle {
    pub fn get(&self, id: Id) -> &Object {
        &self.objects[id as usize]
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        0..self.objects.len() as Id
    }

    pub fn text(&self, id: Id) -> Option<&str> {
        if let Object::Text(text) | Object::Global(text) = self.get(id) { Some(text) } else { None }
    }

    pub fn count(&self, id: Id) -> Option<u64> {
        if let Object::Int(value) = self.get(id) { u64::try_from(*value).ok() } else { None }
    }

    /// A shape, or strides.
    pub fn counts(&self, id: Id) -> Option<Vec<u64>> {
        let items = Some(self.items(id)).filter(|items| items.len() as u64 <= 2 * limits::RANK)?;
        items.iter().map(|&item| self.count(item)).collect()
    }

    pub fn call(&self, id: Id) -> Option<&Call> {
        if let Object::Call(call) = self.get(id) { Some(call) } else { None }
    }

    /// A field of a small object, such as a dataclass. A large one is not searched.
    pub fn field(&self, call: &Call, key: &str) -> Option<Id> {
        let state = call.state.filter(|&state| matches!(self.get(state), Object::Dict(ids) if ids.len() <= 32))?;
        self.entry(state, key)
    }

    /// The length of a `bytes`, for when nothing else gives it.
    pub fn byte_count(&self, files: &Files, id: Id) -> Result<u64> {
        let encoded = self.call(id).and_then(|call| self.items(call.arguments).first().copied());
        Ok(match self.get(encoded.unwrap_or(id)) {
            Object::Bytes(data) => data.size(),
            Object::Text(text) if encoded.is_some() => text.chars().count() as u64,
            Object::Text(text) => text.len() as u64,
            Object::Latin1(data) => {
                let mut letters = 0;
                files.scan(data, &mut |_, chunk| {
                    letters += chunk.iter().filter(|byte| !(0x80..0xc0).contains(*byte)).count() as u64;
                    Ok(())
                })?;
                letters
            }
            _ => 0,
        })
    }

    /// The object that holds a `bytes` or a `bytearray`, and the bytes themselves if there are `size` of them.
    pub fn bytes(&self, mut id: Id, size: u64) -> Option<(Id, Data)> {
        let mut is_encoded = false;
        // A `bytearray` may be made of a call that encodes text.
        for _ in 0..2 {
            let Some(call) = self.call(id) else { break };
            is_encoded = self.text(call.callee) == Some(ENCODE);
            match self.items(call.arguments).first() {
                Some(&argument) => id = argument,
                None => return (size == 0).then_some((id, Data::Inline(Vec::new()))),
            }
        }
        let data = match self.get(id) {
            Object::Bytes(data) if data.size() == size => (**data).clone(),
            Object::Latin1(data) if (data.size() / 2..=data.size()).contains(&size) => {
                Data::Decoded { of: data.clone(), encoding: Encoding::Latin1, size }
            }
            Object::Text(text) if text.len() as u64 / 2 > size => return None,
            Object::Text(text) if is_encoded => Data::Inline(text.chars().map(|letter| letter as u8).collect()),
            Object::Text(text) => Data::Inline(text.as_bytes().into()),
            _ => return None,
        };
        (data.size() == size).then_some((id, data))
    }

    /// The items of a list, also of one made by a call such as `set([...])` or `torch.Size((...))`.
    pub fn items(&self, id: Id) -> &[Id] {
        let list =
            |id| if let Object::List(items) | Object::Tuple(items) = self.get(id) { items.as_slice() } else { &[] };
        match self.get(id) {
            Object::Call(call) if call.items.is_empty() => {
                list(call.arguments).first().map_or(&[], |&first| list(first))
            }
            Object::Call(call) => &call.items,
            _ => list(id),
        }
    }

    /// The entries of a dict or of any of its subclasses.
    pub fn pairs(&self, id: Id) -> Vec<(Id, Id)> {
        let alternating = |ids: &[Id]| ids.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        match self.get(id) {
            Object::Dict(ids) => alternating(ids),
            // Python 2 passes an OrderedDict its entries as a list of pairs.
            Object::Call(call)
                if call.pairs.is_empty() && self.text(call.callee) == Some("collections.OrderedDict") =>
            {
                self.items(id).iter().filter_map(|&pair| self.items(pair).first_chunk().map(|&[k, v]| (k, v))).collect()
            }
            Object::Call(call) => alternating(&call.pairs),
            _ => Vec::new(),
        }
    }

    pub fn entry(&self, dict: Id, key: &str) -> Option<Id> {
        self.pairs(dict).into_iter().find(|&(candidate, _)| self.text(candidate) == Some(key)).map(|(_, value)| value)
    }
}
