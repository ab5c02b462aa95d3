//! TensorFlow Lite: a FlatBuffer in which each constant tensor points at a buffer.

use std::collections::HashSet;

use weightroom_core::Result;
use weightroom_values::DType;

use super::constants::SPARSE_NOTE;
use super::tflite_sparse;
use crate::bytes::{Cursor, Data, Files, TextLayout, little_endian, strings};
use crate::containers::flatbuffer::{Reader, Table};
use crate::containers::zip;
use crate::errors::{damaged, unsupported};
use crate::index::{Index, Quantisation, Variable};
use crate::pile::Context;
use crate::{limits, roles, text};

mod model {
    pub const SUBGRAPHS: u64 = 2;
    pub const DESCRIPTION: u64 = 3;
    pub const BUFFERS: u64 = 4;
    pub const METADATA_BUFFER: u64 = 5;
    pub const METADATA: u64 = 6;
}

mod tensor {
    pub const SHAPE: u64 = 0;
    pub const TYPE: u64 = 1;
    pub const BUFFER: u64 = 2;
    pub const NAME: u64 = 3;
    pub const QUANTIZATION: u64 = 4;
    pub const SPARSITY: u64 = 6;
    pub const EXTERNAL_BUFFER: u64 = 10;
}

mod buffer {
    pub const DATA: u64 = 0;
    pub const OFFSET: u64 = 1;
    pub const SIZE: u64 = 2;
}

mod quantization {
    pub const SCALE: u64 = 2;
    pub const ZERO_POINT: u64 = 3;
    pub const DETAILS_TYPE: u64 = 4;
    pub const QUANTIZED_DIMENSION: u64 = 6;
}

const SUBGRAPH_TENSORS: u64 = 0;
const METADATA_NAME: u64 = 0;
const METADATA_BUFFER: u64 = 1;

/// By their number in `TensorType`.
#[rustfmt::skip]
const DTYPES: [&str; 23] = [
    "f32", "f16", "i32", "u8", "i64", "string", "bool", "i16", "c64", "i8", "f64", "c128", "u64", "resource", "variant",
    "u32", "u16", "i4", "bf16", "i2", "u4", "f8_e4m3", "f8_e5m2",
];

pub fn starts(head: &[u8]) -> bool {
    head.get(4..8) == Some(b"TFL3")
}

struct Model<'a> {
    files: &'a Files,
    reader: Reader<'a>,
    buffers: Vec<Data>,
    used: HashSet<usize>,
    /// About how many bytes the index takes so far.
    spent: u64,
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut reader = Reader::new(Cursor::new(context.files, file));
    let root = reader.root()?;
    let buffers = reader.tables(root, model::BUFFERS)?;
    let buffers = buffers.into_iter().map(|table| read_buffer(&mut reader, table)).collect::<Result<_>>()?;
    let mut model = Model { files: context.files, reader, buffers, used: HashSet::new(), spent: 0 };

    let mut index = Index::new("tflite");
    let mut names = HashSet::new();
    for (graph, subgraph) in model.reader.tables(root, model::SUBGRAPHS)?.into_iter().enumerate() {
        for (number, table) in model.reader.tables(subgraph, SUBGRAPH_TENSORS)?.into_iter().enumerate() {
            if model.reader.number(table, tensor::EXTERNAL_BUFFER, 4)? != 0 {
                let name = model.reader.text(table, tensor::NAME)?;
                context.warn_about(&name, unsupported("its values are kept outside the file"));
            }
            let Some(mut variable) = model.constant(table)? else { continue };
            // The interpreter goes by numbers, so names may be left out or repeat.
            if variable.name.is_empty() || !names.insert(variable.name.clone()) {
                variable.name = format!("{}#{graph}.{number}", variable.name);
            }
            index.push(variable)?;
        }
    }
    model.read_metadata(root, &mut index)?;
    for (number, data) in model.buffers.iter().enumerate().filter(|(number, _)| !model.used.contains(number)) {
        context.unlisted(&format!("buffer {number}"), data.size());
    }
    // Labels and vocabularies are appended as a zip.
    for member in zip::read(context.files, file).map(|archive| archive.members).unwrap_or_default() {
        context.unlisted(&member.name, member.data.size());
    }
    roles::from_names(&mut index.variables, false);
    Ok(index)
}

/// A model of more than 2 GB keeps its buffers after the FlatBuffer. An offset of 1 is a placeholder.
fn read_buffer(reader: &mut Reader, table: Table) -> Result<Data> {
    match reader.number(table, buffer::OFFSET, 8)? {
        0 | 1 => reader.data(table, buffer::DATA),
        offset => {
            let size = reader.number(table, buffer::SIZE, 8)?;
            limits::check(size, limits::ELEMENTS, "the size of a buffer")?;
            Ok(reader.cursor.data.part(offset, size))
        }
    }
}

impl Model<'_> {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent += bytes;
        limits::check(self.spent, limits::TEXT_BYTES, "the size of its list of tensors")
    }

    fn buffer(&mut self, table: Table, field: u64) -> Result<Data> {
        let number = self.reader.number(table, field, 4)? as usize;
        self.used.insert(number);
        match self.buffers.get(number) {
            Some(data) => Ok(data.clone()),
            None if number == 0 => Ok(Data::Inline(Vec::new())),
            None => Err(damaged("it refers to a buffer that it lacks")),
        }
    }

    /// Nothing for a tensor that is computed.
    fn constant(&mut self, table: Table) -> Result<Option<Variable>> {
        self.spend(64)?;
        let mut data = self.buffer(table, tensor::BUFFER)?;
        if data.size() == 0 {
            return Ok(None);
        }
        let name = self.reader.text(table, tensor::NAME)?;
        let shape = self.reader.numbers(table, tensor::SHAPE, 4)?;
        let count = Variable::count_of(&shape)?;
        let number = self.reader.number(table, tensor::TYPE, 1)?;
        let known = DTYPES.get(number as usize);
        let dtype = known.map_or_else(|| DType::opaque(&format!("tflite_{number}")), |name| DType::parse(name));
        self.spend(name.len() as u64)?;
        let sparsity = self.reader.table(table, tensor::SPARSITY)?;
        if dtype == DType::String {
            self.spend(data.size())?;
            data = prefixed_strings(&self.files.header(&data)?).ok_or_else(|| damaged("its strings are malformed"))?;
        } else if let Some(sparsity) = sparsity.filter(|_| dtype.width() > 0) {
            let positions = tflite_sparse::positions(&mut self.reader, sparsity, &shape)?;
            self.spend(8 * positions.len() as u64)?;
            let values = data.part(0, (positions.len() * dtype.width()) as u64);
            let positions = Data::Inline(positions.into_iter().flat_map(u64::to_le_bytes).collect());
            data = Data::Scattered {
                parts: Box::new([values, positions]),
                width: dtype.width() as u8,
                shape: vec![count],
            };
        } else if let Some(size) = dtype.bytes(count).filter(|&size| size < data.size()) {
            // The interpreter allows a buffer that is padded.
            data = data.part(0, size);
        }
        let mut variable = Variable::new(name, dtype, shape, data)?;
        variable.meaning.note = sparsity.map(|_| SPARSE_NOTE.into());
        if let Some(parameters) = self.reader.table(table, tensor::QUANTIZATION)? {
            self.add_quantisation(parameters, &mut variable)?;
        }
        Ok(Some(variable))
    }

    fn add_quantisation(&mut self, table: Table, variable: &mut Variable) -> Result<()> {
        if self.reader.number(table, quantization::DETAILS_TYPE, 1)? != 0 {
            variable.meaning.note = Some("These are stored integers, whose scheme of scaling is not read.".into());
            return Ok(());
        }
        let scales = self.reader.numbers(table, quantization::SCALE, 4)?;
        let scales: Vec<f64> = scales.into_iter().map(|bits| f32::from_bits(bits as u32).into()).collect();
        let zero_points = self.reader.numbers(table, quantization::ZERO_POINT, 8)?;
        self.spend(8 * (2 * scales.len() + zero_points.len()) as u64)?;
        if scales.is_empty() || variable.dtype.is_float() {
            return Ok(());
        }
        // One zero point may serve all the channels.
        let mut zero_points: Vec<f64> = zero_points.into_iter().map(|bits| bits as i64 as f64).collect();
        zero_points.resize(scales.len(), zero_points.first().copied().unwrap_or(0.0));
        // Converters have given a bias the axis of its kernel.
        let axis = match variable.shape.len() {
            1 => 0,
            _ => self.reader.number(table, quantization::QUANTIZED_DIMENSION, 4)?,
        };
        let axis = (scales.len() > 1).then_some(axis);
        variable.set_quantisation(Quantisation { scales, zero_points, float_zero_points: false, axis })
    }

    fn read_metadata(&mut self, root: Table, index: &mut Index) -> Result<()> {
        let description = self.reader.text(root, model::DESCRIPTION)?;
        if !description.is_empty() {
            index.metadata.insert("description".into(), description);
        }
        let listed = self.reader.numbers(root, model::METADATA_BUFFER, 4)?;
        self.used.extend(listed.into_iter().map(|number| number as usize));
        for table in self.reader.tables(root, model::METADATA)? {
            let name = self.reader.text(table, METADATA_NAME)?;
            let data = self.buffer(table, METADATA_BUFFER)?;
            self.spend(name.len() as u64 + 64)?;
            let value = match name.as_str() {
                "min_runtime_version" => text::lossy(&self.files.head(&data, 32)?).trim_end_matches('\0').into(),
                _ => format!("<{}>", text::size(data.size())),
            };
            index.metadata.insert(name, value);
        }
        Ok(())
    }
}

/// From a count, where each string starts and where the last ends, and then the text.
fn prefixed_strings(stored: &[u8]) -> Option<Data> {
    let mut words = stored.chunks_exact(4).map(|word| little_endian(word) as usize);
    let count = words.next()?;
    let mut start = words.next()?;
    let mut prefixed = Vec::new();
    for _ in 0..count {
        let end = words.next()?;
        strings::put_prefixed(&mut prefixed, stored.get(start..end)?);
        start = end;
    }
    Some(Data::Inline(prefixed).text(TextLayout::Prefixed))
}
