//! Giving a saved run its data again, or other data: which files it needs, and what it lends to their reading.

use serde::{Deserialize, Serialize};
use weightroom_core::Error;
use weightroom_data::{Label, Options, Schema};

use crate::DataRecord;

/// A message names this many files.
const NAMED_FILES: usize = 6;

/// One of the files that a run's data was read from, or all the pictures of one set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    /// "training", "dev" or "test".
    pub set: String,
    pub name: String,
    /// Only for telling the user which file has changed. The examples' fingerprint decides whether any has.
    pub checksum: u32,
}

impl DataFile {
    fn title(&self) -> String {
        format!("{} ({} set)", self.name, self.set)
    }
}

fn joined(mut parts: Vec<String>, separator: &str) -> String {
    if parts.len() > NAMED_FILES {
        let more = parts.len() - NAMED_FILES;
        parts.truncate(NAMED_FILES);
        parts.push(format!("{more} more"));
    }
    parts.join(separator)
}

impl DataRecord {
    /// A run of format version 1 knows only the names of its training files.
    fn all_files(&self) -> String {
        match self.files.len() {
            0 | 1 => self.name.clone(),
            _ => joined(self.files.iter().map(DataFile::title).collect(), " and "),
        }
    }

    pub fn required(&self) -> Error {
        let files = self.all_files();
        let message =
            format!("This run was trained on {files}, which a checkpoint does not hold. Give that data again.");
        Error::new("data-required", message)
    }

    /// For when `given` has other examples.
    pub(crate) fn changed(&self, given: &Self) -> Error {
        let message = format!(
            "This run was trained on {}. {}. Give the same data to resume exactly, or choose to go on with the new data \
             (allowNewData).",
            self.all_files(),
            self.difference(given)
        );
        Error::new("data-changed", message)
    }

    fn difference(&self, given: &Self) -> String {
        if self.files.is_empty() || given.files.is_empty() {
            return format!("The examples in {} differ from those, or a dev or test file is missing", given.name);
        }
        let is_among = |file: &DataFile, files: &[DataFile]| {
            files.iter().any(|other| other.set == file.set && other.checksum == file.checksum)
        };
        let mut strangers: Vec<&DataFile> = given.files.iter().filter(|file| !is_among(file, &self.files)).collect();
        let mut faults = Vec::new();
        for file in self.files.iter().filter(|file| !is_among(file, &given.files)) {
            let fault = match strangers.iter().position(|other| other.set == file.set) {
                Some(at) => format!("{}, differs from the one that the run had", strangers.remove(at).name),
                None => format!("{}, is missing", file.name),
            };
            faults.push(format!("The {} file, {fault}", file.set));
        }
        faults.extend(strangers.iter().map(|file| format!("The run did not have {}", file.title())));
        if faults.is_empty() {
            return "The files are the same, but their order or the options for reading them are not".into();
        }
        joined(faults, ". ")
    }
}

/// What a saved run's `schema` has to say about files that are read with `options`. Its inputs always stay, so that
/// each column still reaches the weights that were trained on it. A new head has no use for the old classes.
pub fn lend(mut schema: Schema, options: &Options, new_head: bool) -> Schema {
    if new_head {
        schema.classes.clear();
        schema.negative = None;
        schema.options.classes = None;
    }
    schema.task = options.task.unwrap_or(schema.task);
    let names = match &options.label {
        Some(Label::One(name)) => std::slice::from_ref(name),
        Some(Label::Several(names)) => names,
        None => return schema,
    };
    let Some(table) = schema.table.as_mut().filter(|table| table.named && table.window.is_none()) else {
        return schema;
    };
    let find = |columns: &[String], name: &str| columns.iter().position(|column| column.eq_ignore_ascii_case(name));
    let is_input = |column: usize| table.features.iter().any(|feature| feature.column == column);
    if names.iter().any(|name| find(&table.columns, name).is_some_and(is_input)) {
        return schema;
    }
    let mut labels = Vec::new();
    for name in names {
        labels.push(find(&table.columns, name).unwrap_or_else(|| {
            table.columns.push(name.clone());
            table.columns.len() - 1
        }));
    }
    if let Some((&first, more)) = labels.split_first() {
        table.label = Some(first);
        table.more_labels = more.to_vec();
    }
    schema
}
