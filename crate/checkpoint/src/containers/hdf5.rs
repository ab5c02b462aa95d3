//! The datasets and text attributes of an HDF5 file, with as much as survives of a truncated one.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use hdf5_reader::error::Error as LibraryError;
use hdf5_reader::group::Group;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::layout::DataLayout;
use hdf5_reader::{ByteOrder, Dataset, Datatype, Hdf5File, OpenOptions, Storage, StorageBuffer, StringSize};
use weightroom_core::{Error, Result};
use weightroom_values::DType;

use crate::bytes::{Data, Files, TextLayout, strings};
use crate::errors::{damaged, incomplete};
use crate::index::Variable;
use crate::limits;

pub const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

/// MATLAB puts a block of its own first.
pub fn starts(head: &[u8]) -> bool {
    [0, 512].iter().any(|&at| head.get(at..).is_some_and(|rest| rest.starts_with(MAGIC)))
}

#[derive(Default)]
pub struct Contents {
    pub variables: Vec<Variable>,
    /// Text attributes by `group path@name`; the root's path is empty.
    pub attributes: HashMap<String, Vec<String>>,
    /// Attributes that are arrays of numbers, each with its size in bytes.
    pub arrays: Vec<(String, u64)>,
    /// Why some of the file is not listed.
    pub loss: Option<Error>,
}

impl Contents {
    pub fn attribute(&self, group: &str, name: &str) -> &[String] {
        self.attributes.get(&format!("{group}@{name}")).map_or(&[], Vec::as_slice)
    }
}

struct Source {
    files: Mutex<Files>,
    data: Data,
    /// A failure of the host, which the library would turn into text.
    failure: Mutex<Option<Error>>,
}

impl Storage for Source {
    fn len(&self) -> u64 {
        self.data.size()
    }

    fn read_range(&self, offset: u64, size: usize) -> std::result::Result<StorageBuffer, LibraryError> {
        if size as u64 > limits::DECODED_BYTES {
            return Err(LibraryError::OffsetOutOfBounds(offset));
        }
        let bytes = self.files.lock().expect("one thread").bytes(&self.data, offset, size as u64);
        bytes.map(StorageBuffer::from_vec).map_err(|error| {
            if error.code == "file-changed" {
                *self.failure.lock().expect("one thread") = Some(error);
            }
            LibraryError::OffsetOutOfBounds(offset)
        })
    }
}

type Outcome<T> = std::result::Result<T, LibraryError>;

fn with_file<T>(files: &Files, data: &Data, work: impl FnOnce(&Hdf5File) -> Outcome<T>) -> Result<T> {
    let files = Mutex::new(Files::new(files.host.clone()));
    let source = Arc::new(Source { files, data: data.clone(), failure: Mutex::default() });
    let options = OpenOptions::default().with_max_read_bytes(limits::DECODED_BYTES as usize).with_chunk_cache_bytes(0);
    let outcome = Hdf5File::from_storage_with_options(source.clone(), options).and_then(|file| work(&file));
    let failure = source.failure.lock().expect("one thread").take();
    failure.map_or_else(|| outcome.map_err(translate), Err)
}

fn translate(error: LibraryError) -> Error {
    match error {
        LibraryError::Context { source, .. } => translate(*source),
        LibraryError::OffsetOutOfBounds(_) | LibraryError::UnexpectedEof { .. } => {
            incomplete("its HDF5 structure points past the end of the file")
        }
        LibraryError::UnsupportedFilter(_) => Error::new("unsupported", format!("HDF5 reports: {error}")),
        other => damaged(format!("HDF5 reports: {other}")),
    }
}

pub fn read_whole(files: &Files, data: &Data, path: &str) -> Result<Vec<u8>> {
    with_file(files, data, |file| file.dataset(path)?.read_raw_bytes())
}

pub fn read(files: &Files, data: &Data) -> Result<Contents> {
    with_file(files, data, |file| {
        let mut walk = Walk { file, data, contents: Contents::default(), seen: HashSet::new(), text_bytes: 0 };
        if let Err(error) = walk.group(&file.root_group()?, "", 0) {
            walk.contents.loss = Some(error);
        }
        if file.superblock().eof_address > data.size() {
            let (have, need) = (data.size(), file.superblock().eof_address);
            walk.contents.loss = Some(incomplete(format!("it has {have} of its {need} bytes")));
        }
        Ok(walk.contents)
    })
}

struct Walk<'a> {
    file: &'a Hdf5File,
    data: &'a Data,
    contents: Contents,
    seen: HashSet<u64>,
    text_bytes: u64,
}

impl Walk<'_> {
    fn group(&mut self, group: &Group, path: &str, depth: u64) -> Result<()> {
        limits::check(depth, limits::NESTING, "the nesting of its groups")?;
        if !self.seen.insert(group.address()) {
            return Ok(());
        }
        let attributes = group.attributes().map_err(|error| self.contents.loss = Some(translate(error)));
        for attribute in attributes.unwrap_or_default() {
            let number = || attribute.read_as_f64().map(|number| vec![number.to_string()]);
            if let Ok(texts) = attribute.read_strings().or_else(|_| number()) {
                self.spend(path.len() + texts.iter().map(String::len).sum::<usize>())?;
                self.contents.attributes.insert(format!("{path}@{}", attribute.name), texts);
            } else if attribute.raw_data.len() > 128 {
                self.spend(path.len() + attribute.name.len())?;
                self.contents.arrays.push((format!("{path}@{}", attribute.name), attribute.raw_data.len() as u64));
            }
        }
        let (groups, datasets) = group.members().unwrap_or_else(|error| {
            self.contents.loss = Some(translate(error));
            let names = self.member_names(group).unwrap_or_default();
            let groups = names.iter().filter_map(|name| group.group(name).ok()).collect();
            (groups, names.iter().filter_map(|name| group.dataset(name).ok()).collect())
        });
        let below = |name: &str| if path.is_empty() { name.to_string() } else { format!("{path}/{name}") };
        for dataset in datasets {
            self.spend(path.len() + dataset.name().len())?;
            match self.variable(&dataset, below(dataset.name())) {
                Ok(variable) => self.contents.variables.push(variable),
                Err(error) => self.contents.loss = Some(error),
            }
            limits::check(self.contents.variables.len() as u64, limits::VARIABLES, "the number of variables")?;
        }
        groups.iter().try_for_each(|inner| self.group(inner, &below(inner.name()), depth + 1))
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.text_bytes += bytes as u64;
        limits::check(self.text_bytes, limits::TEXT_BYTES, "the total length of its names and attributes")
    }

    /// The library lists a group only if every member is whole. The names alone are in the group's heap.
    fn member_names(&self, group: &Group) -> Option<Vec<String>> {
        let header = self.file.get_or_parse_header(group.address()).ok()?;
        let heap = header.messages.iter().find_map(|message| match message {
            HdfMessage::SymbolTable(table) => Some(table.heap_address),
            _ => None,
        })?;
        let storage = self.file.storage();
        let heap = hdf5_reader::local_heap::LocalHeap::parse_at_storage(
            storage,
            heap,
            group.offset_size(),
            group.length_size(),
        );
        let heap = heap.ok()?;
        let bytes = storage.read_range(heap.data_segment_address, heap.data_segment_size.min(1 << 20) as usize).ok()?;
        let mut seen = HashSet::new();
        let names = bytes.split(|&byte| byte == 0).filter_map(|name| str::from_utf8(name).ok());
        Some(names.filter(|name| !name.is_empty() && seen.insert(*name)).map(String::from).collect())
    }

    fn variable(&mut self, dataset: &Dataset, path: String) -> Result<Variable> {
        // A null dataspace (`h5py.Empty`) has a scalar's shape and no value.
        let is_null = dataset.shape().is_empty() && dataset.num_elements().is_ok_and(|count| count == 0);
        let shape = if is_null { vec![0] } else { dataset.shape().to_vec() };
        let count = Variable::count_of(&shape)?;
        let (dtype, order) = element_type(dataset);
        if matches!(dataset.dtype(), Datatype::VarLen { .. })
            && count <= limits::VARIABLES
            && let Ok(items) = dataset.read_strings()
        {
            let mut bytes = Vec::new();
            items.iter().for_each(|item| strings::put_prefixed(&mut bytes, item.as_bytes()));
            self.spend(bytes.len())?;
            return Variable::new(path, DType::String, shape, Data::Inline(bytes).text(TextLayout::Prefixed));
        }
        let width = dataset.raw_element_size().map_err(translate)? as u64;
        let size = count.saturating_mul(width);
        limits::check(size, limits::ELEMENTS, "the size of a dataset")?;
        let header = self.file.get_or_parse_header(dataset.address()).map_err(translate)?;
        let contiguous = header.messages.iter().find_map(|message| match message {
            HdfMessage::DataLayout(message) => match message.layout {
                // All ones is the address of a dataset that was never written, which reads as its fill value.
                DataLayout::Contiguous { address, .. } if address != u64::MAX => Some(address),
                _ => None,
            },
            _ => None,
        });
        let mut data = match contiguous {
            Some(address) => self.data.part(address.saturating_add(self.file.superblock().base_address), size),
            None if is_null => Data::Inline(Vec::new()),
            None => Data::Hdf5 { file: Box::new(self.data.clone()), path: path.clone(), size },
        };
        if order == ByteOrder::BigEndian {
            data = data.swapped(dtype);
        }
        if dtype == DType::String {
            data = data.text(TextLayout::Padded { width, wide: false });
        }
        Variable::new(path, dtype, shape, data)
    }
}

fn element_type(dataset: &Dataset) -> (DType, ByteOrder) {
    let sized = |letter: &str, bytes: u32| DType::parse(&format!("{letter}{}", bytes * 8));
    let dtype = match dataset.dtype() {
        Datatype::FloatingPoint { size, byte_order } => return (sized("f", (*size).into()), *byte_order),
        Datatype::FixedPoint { size, signed, byte_order } => {
            return (sized(if *signed { "i" } else { "u" }, (*size).into()), *byte_order);
        }
        Datatype::Enum { members, .. } if members.len() == 2 && members[0].value.len() == 1 => DType::Bool,
        Datatype::Compound { size: size @ (8 | 16), fields }
            if fields.iter().map(|field| &field.name).eq(["r", "i"]) =>
        {
            sized("c", *size)
        }
        Datatype::String { size: StringSize::Fixed(_), .. } => DType::String,
        // Keras stores bfloat16 as two opaque bytes, and names the type in an attribute.
        Datatype::Opaque { size: 2, .. }
            if dataset.attribute("dtype").and_then(|name| name.read_string()).is_ok_and(|name| name == "bfloat16") =>
        {
            DType::Bf16
        }
        _ => DType::opaque("hdf5_other"),
    };
    (dtype, ByteOrder::LittleEndian)
}
