//! Interprets a pickle as data. A call is recorded with its arguments and never made.

use std::collections::HashMap;

use weightroom_core::{Error, Result};

use crate::bytes::{Cursor, little_endian};
use crate::errors::{damaged, unsupported};
use crate::{limits, text};

/// A position in [`Pickle::objects`]. Objects refer to each other by these, so cycles and depth cost nothing.
pub type Id = u32;

pub enum Object {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Box<str>),
    /// Their content is never needed.
    Bytes,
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

#[derive(Default)]
struct Machine {
    pickle: Pickle,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

fn malformed() -> Error {
    damaged("its pickle is malformed")
}

/// Reads one pickle and leaves the cursor after it.
pub fn read(cursor: &mut Cursor) -> Result<Pickle> {
    let (mut machine, start) = (Machine::default(), cursor.position());
    loop {
        match cursor.byte()? {
            b'.' => return Ok(Pickle { root: machine.pop()?, ..machine.pickle }),
            opcode => machine.step(opcode, cursor)?,
        }
        limits::check(cursor.position() - start, limits::HEADER_BYTES, "the size of its pickle")?;
        let largest =
            machine.pickle.objects.len().max(machine.stack.len() + machine.marks.len()).max(machine.memo.len());
        limits::check(largest as u64, limits::OBJECTS, "the number of objects in its pickle")?;
    }
}

fn line(cursor: &mut Cursor) -> Result<String> {
    let mut bytes = Vec::new();
    loop {
        match cursor.byte()? {
            b'\n' => return Ok(text::lossy(&bytes)),
            byte => bytes.push(byte),
        }
        limits::check(bytes.len() as u64, limits::NAME_BYTES, "the length of a name")?;
    }
}

/// Bytes after their length, which is `width` bytes wide.
fn counted<'a>(cursor: &'a mut Cursor, width: u64) -> Result<&'a [u8]> {
    let length = cursor.number(width)?;
    cursor.take(length)
}

/// Two's complement. One too long to hold, such as a random generator's state, loses its high bytes.
fn integer(bytes: &[u8]) -> Object {
    let sign = bytes.last().map_or(0, |&last| i128::from(last as i8) >> 7);
    Object::Int(bytes.iter().rev().fold(sign, |value, &byte| value << 8 | i128::from(byte)))
}

fn unicode(bytes: &[u8]) -> Object {
    Object::Text(text::lossy(bytes).into())
}

impl Machine {
    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(malformed)
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(malformed)
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<Id>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or_else(malformed)?))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().ok_or_else(malformed)?;
        self.pop_last(self.stack.len().checked_sub(mark).ok_or_else(malformed)?)
    }

    fn call(&mut self) -> Result<Object> {
        let (arguments, callee) = (self.pop()?, self.pop()?);
        Ok(Object::Call(Box::new(Call { callee, arguments, state: None, pairs: Vec::new(), items: Vec::new() })))
    }

    /// Opcodes that make an object.
    fn step(&mut self, opcode: u8, cursor: &mut Cursor) -> Result<()> {
        let object = match opcode {
            b'N' => Object::None,
            0x88 | 0x89 => Object::Bool(opcode == 0x88),
            b'K' => Object::Int(cursor.number(1)?.into()),
            b'M' => Object::Int(cursor.number(2)?.into()),
            b'J' => integer(cursor.take(4)?),
            0x8a => integer(counted(cursor, 1)?),
            0x8b => integer(counted(cursor, 4)?),
            b'I' | b'L' => match line(cursor)?.trim_end_matches('L') {
                flag @ ("00" | "01") => Object::Bool(flag == "01"),
                digits => Object::Int(digits.parse().map_err(|_| malformed())?),
            },
            b'G' => Object::Float(f64::from_bits(little_endian(cursor.take(8)?).swap_bytes())),
            b'U' | 0x8c => unicode(counted(cursor, 1)?),
            b'T' | b'X' => unicode(counted(cursor, 4)?),
            0x8d => unicode(counted(cursor, 8)?),
            b'C' => counted(cursor, 1).map(|_| Object::Bytes)?,
            b'B' => counted(cursor, 4).map(|_| Object::Bytes)?,
            0x8e | 0x96 => counted(cursor, 8).map(|_| Object::Bytes)?,
            b']' | 0x8f => Object::List(Vec::new()),
            b'l' | 0x91 => Object::List(self.pop_to_mark()?),
            b')' => Object::Tuple(Vec::new()),
            b't' => Object::Tuple(self.pop_to_mark()?),
            0x85..=0x87 => Object::Tuple(self.pop_last(usize::from(opcode - 0x84))?),
            b'}' => Object::Dict(Vec::new()),
            b'd' => Object::Dict(self.pop_to_mark()?),
            b'c' => Object::Global(format!("{}.{}", line(cursor)?, line(cursor)?).into()),
            0x93 => {
                let (name, module) = (self.pop()?, self.pop()?);
                let part = |id| self.pickle.text(id).filter(|text| text.len() <= 255).ok_or_else(malformed);
                Object::Global(format!("{}.{}", part(module)?, part(name)?).into())
            }
            b'Q' => Object::Persistent(self.pop()?),
            b'R' | 0x81 => self.call()?,
            0x92 => self.pop().and_then(|_keywords| self.call())?,
            _ => return self.rearrange(opcode, cursor),
        };
        self.stack.push(self.pickle.objects.len() as Id);
        self.pickle.objects.push(object);
        Ok(())
    }

    /// Opcodes that move or fill objects.
    fn rearrange(&mut self, opcode: u8, cursor: &mut Cursor) -> Result<()> {
        match opcode {
            0x80 => cursor.skip(1)?,
            0x95 => cursor.skip(8)?,
            b'(' => self.marks.push(self.stack.len()),
            b'0' => drop(self.pop()?),
            b'1' => drop(self.pop_to_mark()?),
            b'2' => self.stack.push(self.top()?),
            b'q' | b'r' => drop(self.memo.insert(cursor.number(if opcode == b'q' { 1 } else { 4 })?, self.top()?)),
            0x94 => drop(self.memo.insert(self.memo.len() as u64, self.top()?)),
            b'h' | b'j' => {
                let key = cursor.number(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or_else(malformed)?);
            }
            b'a' | b'e' | 0x90 | b's' | b'u' | b'b' => {
                let added = match opcode {
                    b'a' | b'b' => self.pop_last(1)?,
                    b's' => self.pop_last(2)?,
                    _ => self.pop_to_mark()?,
                };
                let target = self.top()? as usize;
                match (&mut self.pickle.objects[target], opcode) {
                    (Object::Call(call), b'b') => call.state = Some(added[0]),
                    (Object::Call(call), b's' | b'u') => call.pairs.extend(added),
                    (Object::Call(call), _) => call.items.extend(added),
                    (Object::Dict(ids), b's' | b'u') | (Object::List(ids), b'a' | b'e' | 0x90) => ids.extend(added),
                    _ => return Err(malformed()),
                }
            }
            b'F' | b'S' | b'V' | b'P' | b'p' | b'g' | b'i' | b'o' | 0x82..=0x84 | 0x97 | 0x98 => {
                return Err(unsupported(format!(
                    "its pickle uses opcode {opcode:#x}, which torch.save does not write"
                )));
            }
            _ => return Err(malformed()),
        }
        Ok(())
    }
}
