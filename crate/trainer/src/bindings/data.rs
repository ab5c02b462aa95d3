//! Training data, loaded before there is a model.

mod encoder;
mod pictures;

use wasm_bindgen::prelude::*;
use weightroom_core::Result;
use weightroom_core::dataset::Expected;
use weightroom_data::{Content, File, Files, Loaded, NamedArray, Options, Schema};

use super::{Outcome, bytes_field, field, from_js, items, to_js};
pub use encoder::Encoder;
use weightroom_run::other_data::{self, DataFile};
use weightroom_run::{DataRecord, file};

#[wasm_bindgen]
pub struct Data {
    #[wasm_bindgen(skip)]
    pub loaded: Loaded,
    #[wasm_bindgen(skip)]
    pub is_own: bool,
    #[wasm_bindgen(skip)]
    pub files: Vec<DataFile>,
}

/// What the run in a checkpoint's `metadata` was trained on.
fn saved_data(metadata: JsValue) -> Result<Option<DataRecord>> {
    let metadata: Option<file::Metadata> = from_js(metadata, "invalid-argument", "The checkpoint's metadata")?;
    Ok(file::read_run(&metadata.unwrap_or_default())?.map(|run| run.data))
}

/// What decides how files are read.
struct Reading {
    options: Options,
    known: Option<Schema>,
    expected: Expected,
}

impl Reading {
    /// The run in the context's `metadata`, if any, lends its columns and classes.
    fn new(options: JsValue, context: &JsValue) -> Result<Self> {
        let expected: Option<Expected> =
            from_js(field(context, "expected"), "invalid-argument", "What the model expects")?;
        let options = from_js(options, "invalid-data", "A data option")?;
        let new_head = field(context, "newHead").is_truthy();
        let schema = saved_data(field(context, "metadata"))?.and_then(|record| record.schema);
        let known = schema.map(|schema| other_data::lend(schema, &options, new_head));
        Ok(Self { options, known, expected: expected.unwrap_or_default() })
    }
}

fn named_array(array: JsValue) -> Result<NamedArray> {
    let text = |name| field(&array, name).as_string().unwrap_or_default();
    Ok(NamedArray {
        name: text("name"),
        dtype: text("dtype"),
        shape: from_js(field(&array, "shape"), "invalid-data", "An array's shape")?,
        bytes: bytes_field(&array, "bytes").unwrap_or_default(),
        strings: items(&field(&array, "strings")).iter().filter_map(JsValue::as_string).collect(),
    })
}

fn data_file(file: JsValue) -> Result<File> {
    let content = match bytes_field(&file, "bytes") {
        Some(bytes) => Content::Bytes(bytes),
        None => Content::Arrays(items(&field(&file, "arrays")).into_iter().map(named_array).collect::<Result<_>>()?),
    };
    Ok(File { name: field(&file, "name").as_string().unwrap_or_default(), content })
}

impl Data {
    fn own(loaded: Loaded) -> Self {
        Self { loaded, is_own: true, files: Vec::new() }
    }
}

#[wasm_bindgen]
impl Data {
    /// Throws if the run in `metadata` was trained on files of the user's.
    #[wasm_bindgen(js_name = requireNoFiles)]
    pub fn require_no_files(metadata: JsValue) -> Outcome<()> {
        match saved_data(metadata)? {
            Some(record) if record.schema.is_some() => Err(record.required().into()),
            _ => Ok(()),
        }
    }

    pub fn mnist(train_images: &[u8], train_labels: &[u8], test_images: &[u8], test_labels: &[u8]) -> Outcome<Data> {
        Ok(Self {
            loaded: weightroom_data::mnist([train_images, train_labels, test_images, test_labels])?,
            is_own: false,
            files: Vec::new(),
        })
    }

    /// `data` is a `ReadData` of data-files.ts, with tables or arrays, and `context` a `DataContext` of data-load.ts.
    pub fn read(data: JsValue, context: JsValue) -> Outcome<Data> {
        let Reading { options, known, expected } = Reading::new(field(&data, "options"), &context)?;
        let list = |split| items(&field(&data, split)).into_iter().map(data_file).collect::<Result<Vec<_>>>();
        let files = Files { train: list("train")?, dev: list("dev")?, test: list("test")? };
        Ok(Self::own(weightroom_data::load(files, &options, known.as_ref(), &expected)?))
    }

    /// `files` is a JSON list of the `DataFile`s that it was read from.
    #[wasm_bindgen(js_name = setFiles)]
    pub fn set_files(&mut self, files: &str) {
        self.files = serde_json::from_str(files).expect("the worker's own JSON");
    }

    pub fn summary(&self) -> JsValue {
        to_js(&self.loaded.summary)
    }
}
