//! Writes HDF5 in one pass: every header first, then the values of each dataset in one piece.

use std::collections::HashMap;

use hdf5_reader::checksum::jenkins_lookup3;
use weightroom_core::Result;

use super::writer::{Writer, record};
use crate::containers::hdf5::MAGIC;
use crate::index::Variable;
use crate::{DType, limits, text};

const NOWHERE: u64 = u64::MAX;
/// The heap of texts follows the superblock.
const HEAP: u64 = 48;
const SMALLEST_HEAP: usize = 4096;
/// A message's size is a u16.
const ATTRIBUTE_BYTES: usize = 60_000;

const DATASPACE: u8 = 1;
const LINK_INFO: u8 = 2;
const DATATYPE: u8 = 3;
const FILL_VALUE: u8 = 5;
const LINK: u8 = 6;
const LAYOUT: u8 = 8;
const GROUP_INFO: u8 = 10;
const ATTRIBUTE: u8 = 12;

pub fn datatype(dtype: DType) -> Option<Vec<u8>> {
    let (bytes, bits) = (dtype.width() as u64, dtype.width() as u64 * 8);
    let integer = |signed: bool| record(&[0x10, u8::from(signed) << 3, 0, 0], &[(bytes, 4), (0, 2), (bits, 2)]);
    let float = |exponent: u64| {
        let (mantissa, bias) = (bits - 1 - exponent, (1 << (exponent - 1)) - 1);
        let fields = [(bytes, 4), (0, 2), (bits, 2), (mantissa, 1), (exponent, 1), (0, 1), (mantissa, 1), (bias, 4)];
        record(&[0x11, 0x20, bits as u8 - 1, 0], &fields)
    };
    Some(match dtype {
        DType::F16 => float(5),
        DType::F32 => float(8),
        DType::F64 => float(11),
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => integer(true),
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => integer(false),
        // As h5py and Keras write them: an enumeration, and two opaque bytes.
        DType::Bool => [&[0x18, 2, 0, 0, 1, 0, 0, 0], &integer(true)[..], b"FALSE\0\0\0TRUE\0\0\0\0\0\x01"].concat(),
        DType::Bf16 => record(&[0x15, 0, 0, 0], &[(2, 4)]),
        _ => return None,
    })
}

/// A name is a path, which must be well formed and must not lead through another dataset.
pub fn refuses_name(name: &str, is_taken: &dyn Fn(&str) -> bool) -> bool {
    name.contains('\0')
        || name.split('/').count() as u64 > limits::NESTING
        || name.split('/').any(|part| matches!(part, "" | "."))
        || name.match_indices('/').any(|(at, _)| is_taken(&name[..at]))
}

fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [&record(&[kind], &[(body.len() as u64, 2), (0, 1)]), body].concat()
}

fn dataspace(shape: &[u64]) -> Vec<u8> {
    let lengths: Vec<_> = shape.iter().map(|&length| (length, 8)).collect();
    record(&[2, shape.len() as u8, 0, u8::from(!shape.is_empty())], &lengths)
}

fn attribute(name: &str, datatype: &[u8], shape: &[u64], value: &[u8]) -> Vec<u8> {
    let space = dataspace(shape);
    let sizes = [name.len() + 1, datatype.len(), space.len()].map(|size| (size as u64, 2));
    message(ATTRIBUTE, &[&record(&[3, 0], &sizes)[..], &[0], name.as_bytes(), &[0], datatype, &space, value].concat())
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(jenkins_lookup3(&bytes).to_le_bytes());
    bytes
}

/// The attributes of groups, by path. The root's is empty.
#[derive(Default)]
pub struct Attributes {
    messages: HashMap<String, Vec<u8>>,
    heap: Vec<u8>,
    texts: u64,
}

impl Attributes {
    /// Of variable length, which h5py reads as a `str` and which may be of any size.
    fn text_message(&mut self, name: &str, text: &str) -> Vec<u8> {
        let length = text.len() as u64;
        self.texts += 1;
        self.heap.extend(record(b"", &[(self.texts, 2), (0, 6), (length, 8)]));
        self.heap.extend(text.as_bytes());
        self.heap.resize(self.heap.len().next_multiple_of(8), 0);
        let mut kind = record(&[0x19, 1, u8::from(!text.is_ascii()), 0], &[(16, 4)]);
        kind.extend(datatype(DType::U8).unwrap_or_default());
        attribute(name, &kind, &[], &record(b"", &[(length, 4), (HEAP, 8), (self.texts, 4)]))
    }

    fn add(&mut self, group: &str, message: Vec<u8>) {
        self.messages.entry(group.into()).or_default().extend(message);
    }

    pub fn text(&mut self, group: &str, name: &str, text: &str) {
        let message = self.text_message(name, text);
        self.add(group, message);
    }

    /// A list too long for one attribute is split into `name0`, `name1` and so on, as Keras does.
    pub fn list(&mut self, group: &str, name: &str, items: &[&str]) {
        let width = items.iter().map(|item| item.len()).fold(1, usize::max);
        let is_utf8 = items.iter().any(|item| !item.is_ascii());
        let kind = record(&[0x13, 1 | u8::from(is_utf8) << 4, 0, 0], &[(width as u64, 4)]);
        for (number, piece) in items.chunks((ATTRIBUTE_BYTES / width).max(1)).enumerate() {
            let name = if piece.len() == items.len() { name.into() } else { format!("{name}{number}") };
            let padded: Vec<u8> =
                piece.iter().flat_map(|item| item.bytes().chain(std::iter::repeat(0)).take(width)).collect();
            self.add(group, attribute(&name, &kind, &[piece.len() as u64], &padded));
        }
    }

    fn finished_heap(&self) -> Vec<u8> {
        let used = 16 + self.heap.len();
        let size = (used + 16).max(SMALLEST_HEAP);
        let free = record(b"", &[(0, 8), ((size - used) as u64, 8)]);
        let mut heap = [&record(b"GCOL", &[(1, 4), (size as u64, 8)])[..], &self.heap, &free].concat();
        heap.resize(size, 0);
        heap
    }
}

/// All that lies between the superblock and the values.
struct Headers<'a> {
    attributes: &'a Attributes,
    names_bf16: &'a [u8],
    bytes: Vec<u8>,
    /// Where the next dataset's values go.
    values: u64,
}

impl Headers<'_> {
    fn object(&mut self, messages: &[u8]) -> u64 {
        let address = HEAP + self.bytes.len() as u64;
        self.bytes.extend(with_checksum([&record(b"OHDR\x02\x02", &[(messages.len() as u64, 4)]), messages].concat()));
        address
    }

    fn dataset(&mut self, Variable { dtype, shape, data, .. }: &Variable) -> u64 {
        let address = if data.size() == 0 { NOWHERE } else { self.values };
        self.values = self.values.saturating_add(data.size());
        let messages = [
            message(DATASPACE, &dataspace(shape)),
            message(DATATYPE, &datatype(*dtype).unwrap_or_default()),
            message(FILL_VALUE, &[3, 0x0a]),
            message(LAYOUT, &record(&[3, 1], &[(address, 8), (data.size(), 8)])),
            if *dtype == DType::Bf16 { self.names_bf16.into() } else { Vec::new() },
        ];
        self.object(&messages.concat())
    }

    /// `variables` are sorted, and their names start with `prefix`, which is empty or ends with a slash.
    fn group<'v>(&mut self, prefix: &str, variables: &[&'v Variable]) -> u64 {
        let member = |variable: &'v Variable| variable.name[prefix.len()..].split('/').next().unwrap_or_default();
        let mut messages = message(LINK_INFO, &record(&[0, 0], &[(NOWHERE, 8), (NOWHERE, 8)]));
        messages.extend(message(GROUP_INFO, &[0, 0]));
        for below in variables.chunk_by(|a, b| member(a) == member(b)) {
            let name = member(below[0]);
            let address = match below[0].name.get(..=prefix.len() + name.len()) {
                Some(inner) => self.group(inner, below),
                None => self.dataset(below[0]),
            };
            let head = record(&[1, 0x11, 1], &[(name.len() as u64, 2)]);
            messages.extend(message(LINK, &[&head, name.as_bytes(), &address.to_le_bytes()].concat()));
        }
        messages.extend(self.attributes.messages.get(prefix.trim_end_matches('/')).into_iter().flatten());
        self.object(&messages)
    }
}

pub fn write(writer: &mut Writer, file: &str, variables: &[Variable], mut attributes: Attributes) -> Result<()> {
    let mut sorted: Vec<&Variable> = variables.iter().collect();
    text::sort(&mut sorted, |a, b| a.name.cmp(&b.name));
    let names_bf16 = &attributes.text_message("dtype", "bfloat16");
    let lay_out = |values| {
        let mut headers = Headers { attributes: &attributes, names_bf16, bytes: attributes.finished_heap(), values };
        (headers.group("", &sorted), headers)
    };
    // The headers' size does not depend on the addresses in them.
    let start = HEAP + lay_out(0).1.bytes.len() as u64;
    let (root, Headers { bytes, values: end, .. }) = lay_out(start);
    writer.begin(file, end)?;
    let superblock = record(MAGIC, &[(2, 1), (8, 1), (8, 1), (0, 1), (0, 8), (NOWHERE, 8), (end, 8), (root, 8)]);
    writer.bytes(&with_checksum(superblock))?;
    writer.bytes(&bytes)?;
    sorted.iter().try_for_each(|variable| writer.tensor(variable, &variable.data, None))
}
