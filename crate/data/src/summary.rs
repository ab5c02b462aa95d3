//! What the preview shows, including the fitted scaling. `DataSummary` in web/api/trainer/data-types.ts describes it.

use serde::Serialize;
use weightroom_core::dataset::{Dataset, Examples};
use weightroom_core::model::Normalize;
use weightroom_core::shapes::count;

use crate::text::list;
use crate::{Scaling, Schema};

const PREVIEW_EXAMPLES: usize = 12;
/// Images whose values stay within this have been scaled already.
const SCALED_LIMIT: f64 = 8.0;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub name: String,
    pub shape: Vec<usize>,
    pub classes: Vec<Class>,
    pub sizes: Sizes,
    pub given: Given,
    pub label: String,
    pub columns: Vec<Column>,
    pub features: Vec<Feature>,
    pub scaling: Scaling,
    pub preview: Vec<Example>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Class {
    pub name: String,
    pub train: usize,
    pub dev: usize,
    pub test: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Sizes {
    pub train: usize,
    pub dev: usize,
    pub test: usize,
}

/// The sets that came from the files, and not from a split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Given {
    pub dev: bool,
    pub test: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "use")]
    pub used_as: &'static str,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Feature {
    pub name: String,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub std: f64,
    pub offset: f64,
    pub scale: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Example {
    pub label: String,
    pub values: Vec<f32>,
}

impl Summary {
    pub(crate) fn new(name: String, dataset: &Dataset, schema: &Schema, label: String, mut notes: Vec<String>) -> Self {
        let is_image = dataset.shape.len() == 3;
        let names = match &schema.table {
            Some(table) if !is_image => table.input_names(),
            _ => (1..=dataset.shape[0])
                .map(|n| format!("{} {n}", if is_image { "channel" } else { "feature" }))
                .collect(),
        };
        let spreads = dataset.spreads();
        let scaled = is_image && spreads.iter().all(|spread| spread.max.max(-spread.min) <= SCALED_LIMIT);
        let scaling = schema.options.scaling.unwrap_or(if scaled { Scaling::None } else { Scaling::Standard });
        let mut features = Vec::new();
        for (name, spread) in names.into_iter().zip(spreads) {
            let (offset, scale) = match scaling {
                Scaling::Standard => (spread.mean, spread.std),
                Scaling::Minmax => (spread.min, spread.max - spread.min),
                Scaling::None => (0.0, 1.0),
            };
            let scale = if spread.min < spread.max && (scale as f32).is_normal() { scale } else { 1.0 };
            let (min, max, mean, std) = (spread.min, spread.max, spread.mean, spread.std);
            features.push(Feature { name, min, max, mean, std, offset, scale });
        }
        let constant: Vec<_> = features.iter().filter(|it| it.min == it.max).map(|feature| &feature.name).collect();
        if !constant.is_empty() {
            notes.push(format!("Nothing can be learnt from what is constant in training: {}.", list(&constant)));
        }
        let [train, dev, test] = [&dataset.train, &dataset.dev, &dataset.test].map(|set| set.count);
        Self {
            name,
            shape: dataset.shape.clone(),
            classes: count_classes(dataset),
            sizes: Sizes { train, dev, test },
            given: Given::default(),
            label,
            columns: columns(schema),
            features,
            scaling,
            preview: (0..train.min(PREVIEW_EXAMPLES)).map(|row| example(dataset, row)).collect(),
            notes,
        }
    }

    pub(crate) fn normalize(&self) -> Option<Normalize> {
        let (mean, std) = self.features.iter().map(|feature| (feature.offset, feature.scale)).unzip();
        (self.scaling != Scaling::None).then_some(Normalize { mean, std })
    }
}

pub fn count_classes(dataset: &Dataset) -> Vec<Class> {
    let mut classes: Vec<_> =
        dataset.classes.iter().map(|name| Class { name: name.clone(), ..Class::default() }).collect();
    dataset.train.targets.classes().iter().for_each(|&class| classes[class as usize].train += 1);
    dataset.dev.targets.classes().iter().for_each(|&class| classes[class as usize].dev += 1);
    dataset.test.targets.classes().iter().for_each(|&class| classes[class as usize].test += 1);
    classes
}

fn columns(schema: &Schema) -> Vec<Column> {
    let Some(table) = &schema.table else { return Vec::new() };
    let mut columns: Vec<_> =
        table.columns.iter().map(|name| Column { name: name.clone(), used_as: "ignored" }).collect();
    table.features.iter().for_each(|feature| columns[feature.column].used_as = "feature");
    columns[table.label].used_as = "label";
    columns
}

fn example(dataset: &Dataset, row: usize) -> Example {
    let Examples { inputs, targets, .. } = &dataset.train;
    let width = count(&dataset.shape);
    Example {
        label: dataset.classes[targets.classes()[row] as usize].clone(),
        values: inputs.floats(row * width..(row + 1) * width),
    }
}
