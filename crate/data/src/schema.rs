//! What a run remembers of its data. It is saved in checkpoints, so fields can be added but not changed.

use serde::{Deserialize, Serialize};

use crate::Options;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    pub options: Options,
    pub table: Option<TableSchema>,
    /// In the order of the model's outputs.
    pub classes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TableSchema {
    /// Of the first training file, in its order.
    pub columns: Vec<String>,
    /// Whether those names come from a header.
    pub named: bool,
    /// A position in `columns`.
    pub label: usize,
    /// In the order of the model's inputs.
    pub features: Vec<Feature>,
    pub shape: Vec<usize>,
    /// The cells are bytes, which the model sees divided by 255.
    pub pixels: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// A position in `columns`.
    pub column: usize,
    /// The values of a text column. Empty for numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
}

impl Feature {
    /// The categories that have an input. Of two, the second alone tells them apart.
    pub fn encoded(&self) -> &[String] {
        &self.categories[usize::from(self.categories.len() == 2)..]
    }
}

impl TableSchema {
    pub fn input_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for feature in &self.features {
            let column = &self.columns[feature.column];
            names.extend(feature.categories.is_empty().then(|| column.clone()));
            names.extend(feature.encoded().iter().map(|category| format!("{column} = {category}")));
        }
        names
    }

    /// False for a schema that was edited or damaged in its file.
    pub fn is_consistent(&self) -> bool {
        self.features.iter().map(|feature| feature.column).chain([self.label]).all(|at| at < self.columns.len())
            && matches!(self.shape.len(), 1 | 3)
            && weightroom_core::shapes::count(&self.shape) == self.input_names().len()
    }
}
