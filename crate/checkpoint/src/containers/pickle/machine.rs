//! Follows a pickle's opcodes, and builds a record of what Python would have made.

use std::collections::HashMap;

use weightroom_core::{Error, Result};

use super::numpy::Wrapped;
use super::opcodes::*;
use super::{Call, ENCODE, Id, Object, Pickle};
use crate::bytes::{Cursor, Data, little_endian};
use crate::errors::{damaged, unsupported};
use crate::{limits, text};

/// A longer string that may be binary stays in the file.
const SHORT_STRING: u64 = 1024;

#[derive(Default)]
struct Machine {
    pickle: Pickle,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
    /// Bytes that were passed over unread, and so count towards no limit.
    skipped: u64,
    start: u64,
    /// joblib writes a pickle in the middle of another, but goes no deeper.
    is_inner: bool,
}

fn malformed() -> Error {
    damaged("its pickle is malformed")
}

/// Reads one pickle and leaves the cursor after it.
pub fn read(cursor: &mut Cursor) -> Result<Pickle> {
    let mut machine = Machine { start: cursor.position(), ..Machine::default() };
    let root = machine.run(cursor)?;
    Ok(Pickle { root, ..machine.pickle })
}

fn line(cursor: &mut Cursor, longest: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        match cursor.byte()? {
            b'\n' => return Ok(bytes),
            byte => bytes.push(byte),
        }
        limits::check(bytes.len() as u64, longest, "the length of a line of its pickle")?;
    }
}

fn word(cursor: &mut Cursor) -> Result<String> {
    line(cursor, limits::NAME_BYTES).map(|bytes| text::lossy(&bytes))
}

fn parsed<T: std::str::FromStr>(word: &str) -> Result<T> {
    word.parse().map_err(|_| malformed())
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

/// Python 2 has one type for text and for bytes.
fn old_string(bytes: Vec<u8>) -> Object {
    match String::from_utf8(bytes) {
        Ok(text) => Object::Text(text.into()),
        Err(error) => Object::Bytes(Box::new(Data::Inline(error.into_bytes()))),
    }
}

fn hexadecimal(digits: Option<&[u8]>) -> Result<u32> {
    digits.and_then(|digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()).ok_or_else(malformed)
}

/// The bytes that Python 2's `repr` of a string stands for.
fn unquoted(literal: &[u8]) -> Result<Vec<u8>> {
    let [b'\'' | b'"', inner @ .., _] = literal else { return Err(malformed()) };
    let mut rest = inner;
    let mut bytes = Vec::new();
    loop {
        let (byte, width) = match rest {
            [] => return Ok(bytes),
            [b'\\', b'x', digits @ ..] => (hexadecimal(digits.get(..2))? as u8, 4),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', escaped, ..] => (*escaped, 2),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[width..];
    }
}

/// Python's `raw-unicode-escape`: Latin-1, with `\u` and `\U` escapes.
fn unescaped(mut rest: &[u8]) -> Result<String> {
    let mut text = String::new();
    loop {
        let (code, width) = match rest {
            [] => return Ok(text),
            [b'\\', b'u', digits @ ..] => (hexadecimal(digits.get(..4))?, 6),
            [b'\\', b'U', digits @ ..] => (hexadecimal(digits.get(..8))?, 10),
            [byte, ..] => (u32::from(*byte), 1),
        };
        text.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = &rest[width..];
    }
}

fn call(callee: Id, arguments: Id) -> Object {
    Object::Call(Box::new(Call { callee, arguments, state: None, pairs: Vec::new(), items: Vec::new() }))
}

fn global(cursor: &mut Cursor) -> Result<Object> {
    Ok(Object::Global(format!("{}.{}", word(cursor)?, word(cursor)?).into()))
}

impl Machine {
    fn run(&mut self, cursor: &mut Cursor) -> Result<Id> {
        loop {
            match cursor.byte()? {
                STOP => return self.pop(),
                opcode => self.step(opcode, cursor)?,
            }
            let size = cursor.position() - self.start - self.skipped;
            limits::check(size, limits::HEADER_BYTES, "the size of its pickle")?;
            let largest = self.pickle.objects.len().max(self.stack.len() + self.marks.len()).max(self.memo.len());
            limits::check(largest as u64, limits::OBJECTS, "the number of objects in its pickle")?;
        }
    }

    fn store(&mut self, object: Object) -> Id {
        self.pickle.objects.push(object);
        self.pickle.objects.len() as Id - 1
    }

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

    fn reduce(&mut self) -> Result<Object> {
        let arguments = self.pop()?;
        Ok(call(self.pop()?, arguments))
    }

    fn pass_over(&mut self, cursor: &mut Cursor, length: u64) -> Result<Box<Data>> {
        let data = cursor.pass_over(length)?;
        self.skipped += length;
        Ok(Box::new(data))
    }

    fn bytes(&mut self, cursor: &mut Cursor, width: u64) -> Result<Object> {
        let length = cursor.number(width)?;
        self.pass_over(cursor, length).map(Object::Bytes)
    }

    fn string(&mut self, opcode: u8, cursor: &mut Cursor) -> Result<Object> {
        let length = cursor.number(4)?;
        let is_encoded = self.stack.last().is_some_and(|&callee| self.pickle.text(callee) == Some(ENCODE));
        Ok(match opcode {
            BINSTRING if length > SHORT_STRING => Object::Bytes(self.pass_over(cursor, length)?),
            BINSTRING => old_string(cursor.take(length)?.to_vec()),
            _ if length > SHORT_STRING && is_encoded => Object::Latin1(self.pass_over(cursor, length)?),
            _ => unicode(cursor.take(length)?),
        })
    }

    /// Opcodes that make an object.
    fn step(&mut self, opcode: u8, cursor: &mut Cursor) -> Result<()> {
        let object = match opcode {
            NONE => Object::None,
            NEWTRUE | NEWFALSE => Object::Bool(opcode == NEWTRUE),
            BININT1 => Object::Int(cursor.number(1)?.into()),
            BININT2 => Object::Int(cursor.number(2)?.into()),
            BININT => integer(cursor.take(4)?),
            LONG1 => integer(counted(cursor, 1)?),
            LONG4 => integer(counted(cursor, 4)?),
            INT | LONG => match word(cursor)?.trim_end_matches('L') {
                flag @ ("00" | "01") => Object::Bool(flag == "01"),
                digits => parsed(digits).map(Object::Int).or_else(|_| parsed(digits).map(Object::Float))?,
            },
            FLOAT => Object::Float(parsed(&word(cursor)?)?),
            BINFLOAT => Object::Float(f64::from_bits(little_endian(cursor.take(8)?).swap_bytes())),
            STRING => old_string(unquoted(&line(cursor, limits::HEADER_BYTES)?)?),
            UNICODE => Object::Text(unescaped(&line(cursor, limits::HEADER_BYTES)?)?.into()),
            SHORT_BINSTRING => old_string(counted(cursor, 1)?.to_vec()),
            SHORT_BINUNICODE => unicode(counted(cursor, 1)?),
            BINSTRING | BINUNICODE => self.string(opcode, cursor)?,
            BINUNICODE8 => unicode(counted(cursor, 8)?),
            SHORT_BINBYTES => Object::Bytes(Box::new(Data::Inline(counted(cursor, 1)?.to_vec()))),
            BINBYTES => self.bytes(cursor, 4)?,
            BINBYTES8 | BYTEARRAY8 => self.bytes(cursor, 8)?,
            EMPTY_LIST | EMPTY_SET => Object::List(Vec::new()),
            LIST | FROZENSET => Object::List(self.pop_to_mark()?),
            EMPTY_TUPLE => Object::Tuple(Vec::new()),
            TUPLE => Object::Tuple(self.pop_to_mark()?),
            TUPLE1..=TUPLE3 => Object::Tuple(self.pop_last(usize::from(opcode - TUPLE1) + 1)?),
            EMPTY_DICT => Object::Dict(Vec::new()),
            DICT => Object::Dict(self.pop_to_mark()?),
            GLOBAL => global(cursor)?,
            STACK_GLOBAL => {
                let name = self.pop()?;
                let module = self.pop()?;
                let part = |id| self.pickle.text(id).filter(|text| text.len() <= 255).ok_or_else(malformed);
                Object::Global(format!("{}.{}", part(module)?, part(name)?).into())
            }
            PERSID => Object::Persistent(self.store(Object::Text(word(cursor)?.into()))),
            BINPERSID => Object::Persistent(self.pop()?),
            REDUCE | NEWOBJ => self.reduce()?,
            NEWOBJ_EX => self.pop().and_then(|_keywords| self.reduce())?,
            INST => {
                let arguments = Object::Tuple(self.pop_to_mark()?);
                call(self.store(global(cursor)?), self.store(arguments))
            }
            OBJ => {
                let marked = self.pop_to_mark()?;
                let (class, arguments) = marked.split_first().ok_or_else(malformed)?;
                call(*class, self.store(Object::Tuple(arguments.to_vec())))
            }
            _ => return self.rearrange(opcode, cursor),
        };
        let id = self.store(object);
        self.stack.push(id);
        Ok(())
    }

    /// Opcodes that move or fill objects.
    fn rearrange(&mut self, opcode: u8, cursor: &mut Cursor) -> Result<()> {
        match opcode {
            PROTO => cursor.skip(1)?,
            FRAME => cursor.skip(8)?,
            MARK => self.marks.push(self.stack.len()),
            POP if self.marks.last() == Some(&self.stack.len()) => drop(self.marks.pop()),
            POP => drop(self.pop()?),
            POP_MARK => drop(self.pop_to_mark()?),
            DUP => self.stack.push(self.top()?),
            PUT | BINPUT | LONG_BINPUT | MEMOIZE => drop(self.memo.insert(self.memo_key(opcode, cursor)?, self.top()?)),
            GET | BINGET | LONG_BINGET => {
                let key = self.memo_key(opcode, cursor)?;
                self.stack.push(*self.memo.get(&key).ok_or_else(malformed)?);
            }
            APPEND | APPENDS | ADDITEMS | SETITEM | SETITEMS => self.fill(opcode)?,
            BUILD => self.build(cursor)?,
            EXT1..=EXT4 | NEXT_BUFFER | READONLY_BUFFER => {
                return Err(unsupported("its pickle refers to classes or buffers that were kept outside the file"));
            }
            _ => return Err(malformed()),
        }
        Ok(())
    }

    fn memo_key(&self, opcode: u8, cursor: &mut Cursor) -> Result<u64> {
        match opcode {
            PUT | GET => parsed(&word(cursor)?),
            BINPUT | BINGET => cursor.number(1),
            LONG_BINPUT | LONG_BINGET => cursor.number(4),
            _ => Ok(self.memo.len() as u64),
        }
    }

    fn fill(&mut self, opcode: u8) -> Result<()> {
        let added = match opcode {
            APPEND => self.pop_last(1)?,
            SETITEM => self.pop_last(2)?,
            _ => self.pop_to_mark()?,
        };
        let are_pairs = matches!(opcode, SETITEM | SETITEMS);
        let target = self.top()? as usize;
        match (&mut self.pickle.objects[target], are_pairs) {
            (Object::Call(call), true) => call.pairs.extend(added),
            (Object::Call(call), false) => call.items.extend(added),
            (Object::Dict(ids), true) | (Object::List(ids), false) => ids.extend(added),
            _ => return Err(malformed()),
        }
        Ok(())
    }

    fn build(&mut self, cursor: &mut Cursor) -> Result<()> {
        let state = self.pop()?;
        let target = self.top()?;
        self.call_at(target)?.state = Some(state);
        if let Some(wrapped) = Wrapped::parse(&self.pickle, target) {
            let values = self.values_after(wrapped, cursor)?;
            self.call_at(target)?.items = vec![values];
        }
        Ok(())
    }

    fn call_at(&mut self, id: Id) -> Result<&mut Call> {
        match &mut self.pickle.objects[id as usize] {
            Object::Call(call) => Ok(call),
            _ => Err(malformed()),
        }
    }

    /// joblib interrupts the pickle after it describes an array, and writes the values there.
    fn values_after(&mut self, wrapped: Wrapped, cursor: &mut Cursor) -> Result<Id> {
        let Some(size) = wrapped.size else { return self.inner_pickle(cursor) };
        if wrapped.is_padded {
            let padding = cursor.number(1)?;
            cursor.skip(padding)?;
        }
        let values = Object::Bytes(self.pass_over(cursor, size)?);
        Ok(self.store(values))
    }

    fn inner_pickle(&mut self, cursor: &mut Cursor) -> Result<Id> {
        if self.is_inner {
            return Err(malformed());
        }
        let pickle = std::mem::take(&mut self.pickle);
        let mut inner = Self { pickle, skipped: self.skipped, start: self.start, is_inner: true, ..Self::default() };
        let root = inner.run(cursor)?;
        self.pickle = inner.pickle;
        self.skipped = inner.skipped;
        Ok(root)
    }
}
