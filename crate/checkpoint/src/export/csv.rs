//! Writes one small tensor as CSV: a line for each run of its last axis, or for each value of a vector.

use weightroom_core::Result;
use weightroom_values::decode;

use super::numpy::file_names;
use super::writer::Writer;
use crate::index::Variable;
use crate::view::{scan_checked, strings_checked};
use crate::{DType, text};

pub fn write(writer: &mut Writer, variable: &Variable) -> Result<()> {
    let (dtype, mut cells) = (variable.dtype, Vec::new());
    if dtype == DType::String {
        cells.extend(strings_checked(writer.files, variable)?.iter().map(|item| quote(&text::lossy(item))));
    } else {
        scan_checked(writer.files, variable, &variable.data, &mut |_, chunk| {
            cells.extend(chunk.chunks(dtype.width()).map(|element| decode::text(dtype, element)));
            Ok(())
        })?;
    }
    let columns = if let [_, .., last] = variable.shape[..] { last.max(1) as usize } else { 1 };
    writer.begin(&file_names(std::slice::from_ref(variable), "csv")[0], 0)?;
    cells.chunks(columns).try_for_each(|line| writer.bytes(format!("{}\n", line.join(",")).as_bytes()))
}

/// A leading apostrophe keeps a spreadsheet from running the text as a formula.
fn quote(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}
