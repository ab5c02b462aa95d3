//! Turns new rows, arrays and pictures into a model's inputs, from what its run saved of the training data.

mod answers;

use serde::Serialize;
use weightroom_core::Result;
use weightroom_core::dataset::{Expected, PictureRecipe, Task};
use weightroom_core::shapes::{count, spell};

use crate::input::Request;
use crate::pictures::{self, Resizer};
use crate::schema::{Feature, TableSchema};
use crate::{Content, File, Options, Picture, Schema, Skipped, arrays, invalid, table, unpack};
pub use answers::{Answer, Predictions};

/// A model with more inputs than this takes them from arrays only.
const MOST_FIELDS: usize = 100_000;

/// What a model can be asked, for drawing a form.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct InputForm {
    /// The cells of a row, in order. Empty for a model that takes images.
    pub fields: Vec<InputField>,
    /// For a series, how many rows one answer needs, earliest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<usize>,
    /// Set if the model can be given pictures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<PictureRecipe>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct InputField {
    pub name: String,
    /// What a text field can be. Empty for a number.
    pub categories: Vec<String>,
    /// If it is left empty, the training set's mean stands in.
    pub optional: bool,
    /// How many numbers the cell holds, with spaces between them. It is nearly always 1.
    pub length: usize,
}

/// New examples, ready for the model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    /// One example after another, unscaled, as a data set has them.
    pub inputs: Vec<f32>,
    pub columns: Vec<String>,
    /// For each example, what to show beside its answer.
    pub cells: Vec<Vec<String>>,
    pub skipped: Vec<Skipped>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct Encoder {
    /// The run's, or one that follows from the model alone.
    schema: Schema,
    is_saved: bool,
    expected: Expected,
    input: Vec<usize>,
}

impl Encoder {
    /// `expected.input` is the model's input. `schema` is `None` where the run had no files of the user's.
    pub fn new(schema: Option<&Schema>, expected: &Expected) -> Result<Self> {
        let is_saved = schema.is_some();
        let task = expected.task.unwrap_or(Task::Numbers);
        let mut schema = schema.cloned().unwrap_or(Schema { task, ..Schema::default() });
        let input = expected.input.clone().or_else(|| Some(schema.table.as_ref()?.shape.clone()));
        let input = input.filter(|input| count(input) > 0);
        let input = input.ok_or_else(|| invalid("The model does not say what shape its input has."))?;
        match &schema.table {
            Some(table) if table.is_consistent() && count(&table.shape) == count(&input) => {}
            Some(_) => return Err(invalid("The columns that were saved with this run do not fit its model.")),
            None => schema.table = plain_table(&input),
        }
        Ok(Self { schema, is_saved, expected: expected.clone(), input })
    }

    pub fn form(&self) -> InputForm {
        let table = self.schema.table.as_ref().filter(|table| table.shape.len() != 3);
        let fields = table.map_or_else(Vec::new, |table| {
            let field = |feature: &Feature| InputField {
                name: table.columns[feature.column].clone(),
                categories: feature.categories.clone(),
                optional: !table.fill.is_empty(),
                length: feature.length.unwrap_or(1),
            };
            table.features.iter().map(field).collect()
        });
        let picture = self.resizer().ok().map(|resizer| resizer.recipe);
        InputForm { fields, window: table.and_then(|table| table.window), picture }
    }

    /// From a cell for each of the form's fields.
    pub fn cells(&self, rows: &[Vec<String>]) -> Result<Rows> {
        table::read_typed(rows, self.table("rows")?, &self.schema.options)
    }

    /// From a table, or from arrays.
    pub fn file(&self, mut file: File) -> Result<Rows> {
        unpack(&mut file)?;
        let File { name, content } = file;
        let arrays = match content {
            Content::Bytes(bytes) => {
                return table::read_file(name, bytes, self.table("a table")?, &self.schema.options);
            }
            Content::Arrays(arrays) => arrays,
        };
        let mut rows = Rows { columns: vec!["example".into()], ..Rows::default() };
        let as_arrays = Schema { table: None, ..self.schema.clone() };
        let request = Request::new(&Options::default(), Some(&as_arrays).filter(|_| self.is_saved), &self.expected)?;
        let (inputs, examples, shape) = arrays::read_inputs(&name, arrays, &request, &mut rows.notes)?;
        if count(&shape) != count(&self.input) || (shape.len() == self.input.len() && shape != self.input) {
            let (found, wanted) = (spell(&shape), spell(&self.input));
            return Err(invalid(format!("{name} has examples of {found}, but the model takes {wanted}.")));
        }
        rows.inputs = inputs.floats(0..examples * count(&shape));
        rows.cells = (0..examples).map(|example| vec![example.to_string()]).collect();
        Ok(rows)
    }

    /// One example, as pixel / 255.
    pub fn picture(&self, picture: &Picture) -> Result<Vec<f32>> {
        Ok(self.resizer()?.resize(picture)?.into_iter().map(|byte| f32::from(byte) / 255.0).collect())
    }

    pub fn resizer(&self) -> Result<Resizer> {
        let shape = match &self.schema.table {
            Some(table) if table.pixels => &table.shape,
            _ => &self.input,
        };
        if shape.len() != 3 {
            return Err(invalid(format!("The model takes {} numbers, not pictures.", spell(shape))));
        }
        let options = Options { shape: Some(shape.clone()), ..Options::default() };
        pictures::resizer(&Request::new(&options, Some(&self.schema), &self.expected)?)
    }

    fn table(&self, given: &str) -> Result<&TableSchema> {
        self.schema.table.as_ref().ok_or_else(|| {
            invalid(format!(
                "The model takes examples of {}, not {given}. Give pictures or arrays.",
                spell(&self.input)
            ))
        })
    }
}

/// A column of numbers for each feature of a model that takes rows or sequences.
fn plain_table(input: &[usize]) -> Option<TableSchema> {
    let (window, width) = match *input {
        [width] => (None, width),
        [steps, width] => (Some(steps), width),
        _ => return None,
    };
    (count(input) <= MOST_FIELDS).then(|| TableSchema {
        columns: (1..=width).map(|number| format!("feature {number}")).collect(),
        features: (0..width).map(|column| Feature { column, ..Feature::default() }).collect(),
        shape: input.to_vec(),
        window,
        ..TableSchema::default()
    })
}

impl Rows {
    /// Adds the rows of another file. Columns are matched by name, and are empty where a file lacks them.
    pub fn append(&mut self, more: Self) {
        for name in &more.columns {
            if !self.columns.contains(name) {
                self.columns.push(name.clone());
                self.cells.iter_mut().for_each(|row| row.push(String::new()));
            }
        }
        let places: Vec<_> = self.columns.iter().map(|name| more.columns.iter().position(|it| it == name)).collect();
        for row in more.cells {
            self.cells
                .push(places.iter().map(|place| place.map_or_else(String::new, |place| row[place].clone())).collect());
        }
        self.inputs.extend(more.inputs);
        self.skipped.extend(more.skipped);
        self.notes.extend(more.notes);
    }
}
