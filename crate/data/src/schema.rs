//! What a run remembers of its data. It is saved in checkpoints, so fields can be added but not changed, and an added
//! field is written only where it has something to say.

use serde::{Deserialize, Serialize};
use weightroom_core::dataset::{PictureRecipe, Task};
use weightroom_core::shapes::count;

use crate::{Encoding, Options};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    pub options: Options,
    pub table: Option<TableSchema>,
    /// The names of the model's outputs, in their order.
    pub classes: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub task: Task,
    /// Where two classes became one yes-or-no output, the class that "no" stands for.
    #[serde(skip_serializing_if = "is_default")]
    pub negative: Option<String>,
    /// Set where a model had arrays read in another way than they would be without it.
    #[serde(skip_serializing_if = "is_default")]
    pub arrays: Option<ArrayForm>,
    #[serde(skip_serializing_if = "is_default")]
    pub picture: Option<PictureRecipe>,
}

/// How an array stores an example, and what the model is given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArrayForm {
    pub stored: Vec<usize>,
    pub shape: Vec<usize>,
    /// The stored last axis is moved to the front.
    pub channels_last: bool,
    /// The values are bytes, which the model sees divided by 255.
    pub pixels: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TableSchema {
    /// Of the first training file, in its order.
    pub columns: Vec<String>,
    /// Whether those names come from a header.
    pub named: bool,
    /// The first label, as a position in `columns`.
    pub label: Option<usize>,
    /// In the order of the model's inputs.
    pub features: Vec<Feature>,
    pub shape: Vec<usize>,
    /// The cells are bytes, which the model sees divided by 255.
    pub pixels: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub more_labels: Vec<usize>,
    /// The rows in an example of a series.
    #[serde(skip_serializing_if = "is_default")]
    pub window: Option<usize>,
    /// The column that puts the rows of a series in order.
    #[serde(skip_serializing_if = "is_default")]
    pub time: Option<usize>,
    /// What stands in for a missing cell, for each input of a row. Empty unless means are filled in.
    #[serde(skip_serializing_if = "is_default")]
    pub fill: Vec<f32>,
    /// A row of totals was left out.
    #[serde(skip_serializing_if = "is_default")]
    pub skips_totals: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// A position in `columns`.
    pub column: usize,
    /// The values of a text column. Empty for numbers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub categories: Vec<String>,
    /// As the user chose it. Otherwise categories are one-hot, except that two share one input.
    #[serde(default, skip_serializing_if = "is_default")]
    pub encoding: Option<Encoding>,
    /// Subtracted before a number is rounded to 32 bits, which would lose what varies in, say, a Unix time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: f64,
    /// How many numbers a cell holds, if it holds a list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub length: Option<usize>,
}

impl Schema {
    /// The inputs that one row of a table gives, in order. Empty for other data.
    pub fn input_names(&self) -> Vec<String> {
        self.table.as_ref().filter(|table| table.is_consistent()).map_or_else(Vec::new, TableSchema::input_names)
    }

    /// The classes as the labels name them.
    pub(crate) fn all_classes(&self) -> Vec<String> {
        self.negative.iter().chain(&self.classes).cloned().collect()
    }
}

impl Feature {
    /// The categories that have an input of 0 or 1.
    pub fn one_hot(&self) -> &[String] {
        match (self.encoding, self.categories.as_slice()) {
            (Some(Encoding::Number), _) => &[],
            (None, [_, second]) => std::slice::from_ref(second),
            (_, all) => all,
        }
    }

    pub fn inputs(&self) -> usize {
        self.length.unwrap_or(self.one_hot().len().max(1))
    }
}

impl TableSchema {
    pub fn labels(&self) -> Vec<usize> {
        self.label.iter().chain(&self.more_labels).copied().collect()
    }

    /// The inputs that one row gives.
    pub fn width(&self) -> usize {
        self.features.iter().map(Feature::inputs).fold(0, usize::saturating_add)
    }

    pub fn input_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for feature in &self.features {
            let column = &self.columns[feature.column];
            match (feature.length, feature.one_hot()) {
                (Some(length), _) => names.extend((1..=length).map(|number| format!("{column} {number}"))),
                (None, []) if feature.origin > 0.0 => names.push(format!("{column} - {}", feature.origin)),
                (None, []) if feature.origin < 0.0 => names.push(format!("{column} + {}", -feature.origin)),
                (None, []) => names.push(column.clone()),
                (None, categories) => names.extend(categories.iter().map(|category| format!("{column} = {category}"))),
            }
        }
        names
    }

    /// False for a schema that was edited or damaged in its file.
    pub fn is_consistent(&self) -> bool {
        let mut positions = self.features.iter().map(|feature| feature.column).chain(self.labels()).chain(self.time);
        let values = count(&self.shape);
        positions.all(|position| position < self.columns.len())
            && self.features.iter().all(|feature| feature.length.is_none() || feature.categories.is_empty())
            && !self.shape.is_empty()
            && (1..=crate::MAX_BYTES / 64).contains(&values)
            && values == self.width().saturating_mul(self.window.unwrap_or(1))
            && [0, self.width()].contains(&self.fill.len())
    }
}
