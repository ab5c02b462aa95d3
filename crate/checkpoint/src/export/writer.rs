//! Streams files to an [`Output`], by reference where large ranges of a source go out unchanged.

use serde::Serialize;
use weightroom_core::Result;
use weightroom_values::checksum::Hasher;

use super::zip::Zip;
use crate::bytes::{Data, FileId, Files, Span};
use crate::index::Variable;
use crate::view::scan_checked;

/// A smaller export is copied whole, so that it stays readable whatever happens to its source.
const COPIED_WHOLE: u64 = 64 << 20;
const SMALLEST_REFERENCE: u64 = 256 << 10;
const BUFFER: usize = 1 << 20;

/// Little-endian numbers, each with its width.
pub fn record(signature: &[u8], fields: &[(u64, usize)]) -> Vec<u8> {
    signature
        .iter()
        .copied()
        .chain(fields.iter().flat_map(|&(value, width)| value.to_le_bytes().into_iter().take(width)))
        .collect()
}

pub trait Output {
    /// Starts the next file.
    fn begin(&mut self, name: &str);
    fn write(&mut self, bytes: &[u8]) -> Result<()>;
    /// Whether [`Self::refer`] can take this file. If not, its bytes are read and written.
    fn can_refer(&self, _file: FileId) -> bool {
        true
    }
    /// Appends a range of a source file.
    fn refer(&mut self, span: Span);
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "PlannedFile"))]
pub struct Planned {
    pub name: String,
    pub bytes: f64,
}

pub struct Writer<'a> {
    pub files: &'a Files,
    /// Without one, tensors are counted and not read.
    output: Option<&'a mut dyn Output>,
    pub planned: Vec<Planned>,
    by_reference: bool,
    /// At most one of these two is waiting to go out.
    buffer: Vec<u8>,
    reference: Option<Span>,
    zip: Option<Zip>,
}

impl<'a> Writer<'a> {
    pub fn new(files: &'a Files, output: Option<&'a mut dyn Output>, variables: &[Variable]) -> Self {
        let total = variables.iter().map(|variable| variable.data.size()).fold(0, u64::saturating_add);
        files.expect(total);
        Self {
            files,
            output,
            planned: Vec::new(),
            by_reference: total > COPIED_WHOLE,
            buffer: Vec::new(),
            reference: None,
            zip: None,
        }
    }

    fn position(&self) -> u64 {
        self.planned.last().map_or(0, |file| file.bytes as u64)
    }

    fn count(&mut self, bytes: u64) {
        self.planned.last_mut().into_iter().for_each(|file| file.bytes += bytes as f64);
    }

    /// Starts a file, or a member while a zip is open. `size` need only be an upper bound.
    pub fn begin(&mut self, name: &str, size: u64) -> Result<()> {
        if let Some(mut zip) = self.zip.take() {
            self.bytes(&zip.next_member(name, size, self.position()))?;
            self.zip = Some(zip);
            return Ok(());
        }
        self.flush()?;
        self.planned.push(Planned { name: name.into(), bytes: 0.0 });
        self.output.iter_mut().for_each(|output| output.begin(name));
        Ok(())
    }

    /// A file or a member whose bytes are all at hand.
    pub fn whole(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.begin(name, bytes.len() as u64)?;
        self.bytes(bytes)
    }

    /// All later files go inside this one.
    pub fn begin_zip(&mut self, name: &str) -> Result<()> {
        self.begin(name, 0)?;
        self.zip = Some(Zip::default());
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        if let Some(zip) = self.zip.take() {
            self.bytes(&zip.finish(self.position()))?;
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        let Some(output) = &mut self.output else { return Ok(()) };
        if !self.buffer.is_empty() {
            output.write(&self.buffer)?;
            self.buffer.clear();
        }
        self.reference.take().into_iter().for_each(|span| output.refer(span));
        Ok(())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.count(bytes.len() as u64);
        if self.output.is_none() || bytes.is_empty() {
            return Ok(());
        }
        self.zip.iter_mut().for_each(|zip| zip.hash(bytes));
        if self.reference.is_some() || self.buffer.len() + bytes.len() > BUFFER {
            self.flush()?;
        }
        match &mut self.output {
            Some(output) if bytes.len() > BUFFER => output.write(bytes)?,
            _ => self.buffer.extend(bytes),
        }
        Ok(())
    }

    /// Writes `data`, which is `variable`'s or the whole file around it. Whatever has a checksum is read and verified.
    pub fn tensor(&mut self, variable: &Variable, data: &Data, mut hasher: Option<&mut Hasher>) -> Result<()> {
        if self.output.is_none() {
            self.count(data.size());
            return Ok(());
        }
        let (files, waiting) = (self.files, self.reference);
        let follows =
            |span: &Span| waiting.filter(|last| last.file == span.file && last.offset + last.size == span.offset);
        let span = if self.by_reference { files.locate(data).map_err(|error| variable.explain(error))? } else { None };
        let span = span.filter(|span| self.output.as_ref().is_some_and(|output| output.can_refer(span.file)));
        let span = span.filter(|span| span.size >= SMALLEST_REFERENCE || follows(span).is_some());
        if let Some(span) = span.filter(|_| hasher.is_none() && self.zip.is_none() && !data.has_checksum()) {
            files.confirm(span.file)?;
            files.advance(span.size);
        } else {
            scan_checked(files, variable, data, &mut |_, chunk| {
                hasher.iter_mut().for_each(|hasher| hasher.update(chunk));
                if span.is_none() {
                    return self.bytes(chunk);
                }
                self.zip.iter_mut().for_each(|zip| zip.hash(chunk));
                Ok(())
            })?;
        }
        let Some(span) = span else { return Ok(()) };
        self.count(span.size);
        if follows(&span).is_none() {
            self.flush()?;
        }
        self.reference = Some(follows(&span).map_or(span, |last| Span { size: last.size + span.size, ..last }));
        Ok(())
    }
}
