//! Follows a [`Data`] recipe to its bytes, through a block cache, in bounded memory.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use weightroom_core::{Error, Result};
use weightroom_values::checksum::{self, Kind};
use weightroom_values::{DType, convert};

use super::checks::Checks;
use super::data::overlaps;
use super::streams::Streams;
use super::{Data, FileId, Span, gather, narrow};
use crate::containers::zip;
use crate::errors::{damaged, incomplete};
use crate::index::Index;
use crate::limits;

/// Bytes that a scan holds at a time. A multiple of every element width.
pub const CHUNK: u64 = 8 << 20;
/// In a browser any read up to this size costs the same.
const BLOCK: u64 = 64 << 10;
const BLOCKS_KEPT: usize = 24;
const LARGEST_BLOCK: u64 = 1 << 20;

/// The outside world: files by number, and someone to tell how far the work is.
pub trait Host: Send + Sync {
    fn size(&self, file: FileId) -> u64;
    /// Fills all of `out` or fails.
    fn read(&self, file: FileId, offset: u64, out: &mut [u8]) -> Result<()>;
    fn progress(&self, _done: u64, _total: u64) {}
}

struct Block {
    file: FileId,
    offset: u64,
    bytes: Vec<u8>,
}

/// Lives for one operation, so that nothing cached outlasts a change to a file.
pub struct Files {
    pub(crate) host: Arc<dyn Host>,
    blocks: RefCell<Vec<Block>>,
    /// Files whose fingerprint is still to be compared, on their first read.
    unconfirmed: RefCell<HashMap<FileId, (u32, String)>>,
    pub(super) streams: Streams,
    pub(super) checks: Checks,
    progress: Cell<(u64, u64)>,
}

impl Files {
    pub fn new(host: Arc<dyn Host>) -> Self {
        let (blocks, unconfirmed, streams, checks, progress) = Default::default();
        Self { host, blocks, unconfirmed, streams, checks, progress }
    }

    /// Reads fail from now on if a file of `index` is no longer what was opened.
    pub fn watch(&self, index: &Index) {
        let fingerprints = index.files.iter().map(|file| (file.id, (file.fingerprint, file.path.clone())));
        self.unconfirmed.borrow_mut().extend(fingerprints);
    }

    pub fn whole(&self, file: FileId) -> Data {
        Data::File(Span { file, offset: 0, size: self.host.size(file) })
    }

    pub(crate) fn fingerprint(&self, file: FileId) -> Result<u32> {
        let whole = self.whole(file);
        let ends = [self.head(&whole, 4096)?, self.tail(&whole, 4096)?];
        Ok(checksum::of(Kind::Castagnoli, &ends.concat()))
    }

    pub(crate) fn expect(&self, total: u64) {
        self.progress.set((0, total));
    }

    /// How many bytes the whole operation reads.
    pub(crate) fn expected(&self) -> u64 {
        self.progress.get().1
    }

    pub(crate) fn advance(&self, amount: u64) {
        let (done, total) = self.progress.get();
        self.progress.set((done.saturating_add(amount), total));
        self.host.progress(done.saturating_add(amount).min(total), total);
    }

    pub(crate) fn head(&self, data: &Data, most: u64) -> Result<Vec<u8>> {
        self.bytes(data, 0, most.min(data.size()))
    }

    pub(crate) fn tail(&self, data: &Data, most: u64) -> Result<Vec<u8>> {
        self.bytes(data, data.size().saturating_sub(most), most.min(data.size()))
    }

    /// The caller bounds `size`.
    pub(crate) fn bytes(&self, data: &Data, offset: u64, size: u64) -> Result<Vec<u8>> {
        within(data, offset, size)?;
        let mut bytes = vec![0; size as usize];
        self.read(data, offset, &mut bytes)?;
        Ok(bytes)
    }

    /// All of something that describes tensors, with its checksum verified.
    pub(crate) fn header(&self, data: &Data) -> Result<Vec<u8>> {
        limits::check(data.size(), limits::HEADER_BYTES, "the size of its header")?;
        let bytes = self.bytes(data, 0, data.size())?;
        if self.intact(data, 0)? == Some(false) { Err(damaged("its header fails its checksum")) } else { Ok(bytes) }
    }

    /// Hands over all of `data` in order, a chunk at a time, and counts that as progress.
    pub(crate) fn scan(&self, data: &Data, visit: &mut dyn FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let size = data.size();
        let mut buffer = vec![0; size.min(CHUNK) as usize];
        let mut offset = 0;
        while offset < size {
            let chunk = &mut buffer[..(size - offset).min(CHUNK) as usize];
            self.read(data, offset, chunk)?;
            visit(offset, chunk)?;
            offset += chunk.len() as u64;
            self.advance(chunk.len() as u64);
        }
        Ok(())
    }

    /// The range of a file that holds exactly these bytes, if there is one.
    pub(crate) fn locate(&self, data: &Data) -> Result<Option<Span>> {
        let narrow = |span: Span, offset: u64, size| Span { offset: span.offset + offset, size, ..span };
        Ok(match data {
            Data::File(span) => Some(*span),
            Data::Checked { of, .. } => self.locate(of)?,
            Data::Part { of, offset, size } => self.locate(of)?.map(|span| narrow(span, *offset, *size)),
            Data::Member { archive, header, size } => {
                self.locate(&archive.part(zip::data_offset(self, archive, *header)?, *size))?
            }
            _ => None,
        })
    }

    /// `offset` and the length of `out` are whole elements.
    pub(crate) fn read(&self, data: &Data, offset: u64, out: &mut [u8]) -> Result<()> {
        within(data, offset, out.len() as u64)?;
        match data {
            _ if out.is_empty() => {}
            Data::File(span) => self.read_file(span.file, span.offset + offset, out)?,
            Data::Inline(bytes) => out.copy_from_slice(&bytes[offset as usize..][..out.len()]),
            Data::Absent { why, .. } => return Err(why.error()),
            Data::Part { of, offset: base, .. } => self.read(of, base + offset, out)?,
            Data::Text { of, .. } => self.read(of, offset, out)?,
            Data::Joined(parts) => {
                let mut filled = 0;
                for (part, at, size) in overlaps(parts, offset, out.len() as u64) {
                    self.read(part, at, &mut out[filled..][..size as usize])?;
                    filled += size as usize;
                }
            }
            Data::Member { archive, header, .. } => {
                self.read(archive, zip::data_offset(self, archive, *header)?.saturating_add(offset), out)?;
            }
            Data::Inflated { .. } | Data::Decoded { .. } | Data::Hdf5 { .. } | Data::Scattered { .. } => {
                self.read_decoded(data, offset, out)?;
            }
            Data::Checked { of, kind, .. } => {
                self.read(of, offset, out)?;
                self.checks.observe(data, *kind, offset, out);
            }
            Data::Swapped { of, width } => {
                self.read(of, offset, out)?;
                convert::swap_bytes(out, usize::from(*width));
            }
            Data::Strided { of, width, shape, strides } => {
                gather::strided(self, of, usize::from(*width), shape, strides, offset, out)?;
            }
            Data::Sliced { width, shape, slices } => {
                gather::sliced(self, slices, usize::from(*width), shape, offset, out)?
            }
            Data::Blended { parts, terms, divisor, to, .. } => {
                let first = offset / to.width() as u64;
                let count = out.len() / to.width();
                let mut blend = weightroom_values::blend::Blend::new(count);
                for (part, term) in parts.iter().zip(terms) {
                    let (dtype, bytes) = self.unquantised(part, term.dtype, first, count as u64)?;
                    blend.add(dtype, &bytes, f64::from_bits(term.weight));
                }
                blend.finish(f64::from_bits(*divisor), *to, out);
            }
            Data::Dequantised { of, from, channels, run } => {
                let first = offset / 4;
                let (_, integers) = self.unquantised(of, *from, first, out.len() as u64 / 4)?;
                weightroom_values::affine::dequantise(*from, &integers, first, *run, channels, out);
            }
            Data::Shifted { of, from, zero_points, run } => {
                let first = offset / 4;
                let (_, integers) = self.unquantised(of, *from, first, out.len() as u64 / 4)?;
                narrow::shift(*from, &integers, first, *run, zero_points, out);
            }
            Data::Converted { of, from, to, affine, .. } => {
                let width = to.width() as u64;
                let (from, source) = self.unquantised(of, *from, offset / width, out.len() as u64 / width)?;
                convert::cast(from, &source, *to, out, &|values| {
                    if let Some([scale, shift]) = affine.map(|bits| bits.map(f64::from_bits)) {
                        values.iter_mut().for_each(|value| *value = *value * scale + shift);
                    }
                });
            }
        }
        Ok(())
    }

    /// `count` elements from `first` on, as stored, or as f32 if they are quantised.
    fn unquantised(&self, data: &Data, dtype: DType, first: u64, count: u64) -> Result<(DType, Vec<u8>)> {
        let DType::Quantised(kind) = dtype else {
            let width = dtype.width() as u64;
            return Ok((dtype, self.bytes(data, first * width, count * width)?));
        };
        let skipped = first % kind.block();
        let stored = |count| kind.bytes(count).unwrap_or_default();
        let blocks =
            self.bytes(data, stored(first - skipped), stored((skipped + count).next_multiple_of(kind.block())))?;
        let mut values = kind.dequantise(&blocks).ok_or_else(|| damaged("its quantised blocks do not decode"))?;
        values.truncate((skipped + count) as usize * 4);
        values.drain(..skipped as usize * 4);
        Ok((DType::F32, values))
    }

    fn read_file(&self, file: FileId, offset: u64, out: &mut [u8]) -> Result<()> {
        self.confirm(file)?;
        let end = offset + out.len() as u64;
        if out.len() as u64 > BLOCK {
            return self.host.read(file, offset, out);
        }
        let mut blocks = self.blocks.borrow_mut();
        let reaches = |block: &Block, position: u64| {
            block.file == file && block.offset <= offset && position <= block.offset + block.bytes.len() as u64
        };
        let block = match blocks.iter().rposition(|block| reaches(block, end)) {
            Some(position) => blocks.remove(position),
            None => {
                // Reading on from a cached block doubles the size, so that many small tensors cost few reads.
                let previous = blocks.iter().rfind(|block| reaches(block, offset));
                let wanted = previous.map_or(BLOCK, |block| (2 * block.bytes.len() as u64).clamp(BLOCK, LARGEST_BLOCK));
                let start = offset - offset % 4096;
                let mut bytes = vec![0; ((start + wanted).min(self.host.size(file)).max(end) - start) as usize];
                self.host.read(file, start, &mut bytes)?;
                Block { file, offset: start, bytes }
            }
        };
        out.copy_from_slice(&block.bytes[(offset - block.offset) as usize..][..out.len()]);
        if blocks.len() == BLOCKS_KEPT {
            blocks.remove(0);
        }
        blocks.push(block);
        Ok(())
    }

    /// Fails if the file is no longer the one that was opened.
    pub(crate) fn confirm(&self, file: FileId) -> Result<()> {
        let Some((expected, path)) = self.unconfirmed.borrow_mut().remove(&file) else { return Ok(()) };
        let failure = match self.fingerprint(file) {
            Ok(found) if found == expected => return Ok(()),
            Ok(_) => Error::new("file-changed", format!("{path} has changed since it was opened. Open it again.")),
            Err(error) => error,
        };
        self.unconfirmed.borrow_mut().insert(file, (expected, path));
        Err(failure)
    }
}

fn within(data: &Data, offset: u64, size: u64) -> Result<()> {
    match offset.checked_add(size) {
        Some(end) if end <= data.size() => Ok(()),
        _ => Err(incomplete("it ends before all that it describes")),
    }
}
