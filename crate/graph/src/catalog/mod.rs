//! Every kind of layer, described so that the page can offer and edit it without knowing it.

mod fields;
mod kinds;

use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::Layer;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LayerKindInfo {
    #[serde(rename = "type")]
    pub type_name: &'static str,
    pub title: &'static str,
    /// The heading under which it is offered.
    pub group: &'static str,
    /// A new layer of this kind. If it has variables, its name is a stem to put a number after.
    pub layer: Layer,
    pub least_inputs: usize,
    /// Absent if there is no limit.
    pub most_inputs: Option<usize>,
    pub place: LayerPlace,
    /// Whether people add it by hand. The others only come with an imported model.
    pub offered: bool,
    pub fields: Vec<LayerField>,
}

/// Where a new layer most likely belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum LayerPlace {
    Start,
    /// After the last layer that gives an image or a sequence.
    BeforeFlattening,
    BeforeHead,
    End,
}

/// One option of a layer.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LayerField {
    pub key: &'static str,
    pub label: &'static str,
    pub kind: FieldKind,
    /// The words that a choice or a padding may be.
    pub choices: &'static [&'static str],
    /// What holds if the option is left out. Absent if it is required.
    pub default: Option<FieldDefault>,
    /// Few people change it, so it may be kept out of sight until it is set.
    pub advanced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    Whole,
    Real,
    Flag,
    Choice,
    Text,
    /// One whole number, or two for the rows and the columns.
    Extent,
    /// An extent, one of the choices, or an extent before and one after.
    Padding,
    /// A list of numbers.
    List,
    /// A list of pairs of whole numbers.
    Pairs,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(untagged)]
pub enum FieldDefault {
    Flag(bool),
    Number(f64),
    /// One of the choices, or a few words for a default that depends on something else.
    Words(&'static str),
}

/// In the order in which they are offered.
pub fn catalog() -> Vec<LayerKindInfo> {
    let in_group = |&(group, rows): &(&'static str, &'static [kinds::Row])| rows.iter().map(move |row| row.info(group));
    kinds::GROUPS_OF_KINDS.iter().flat_map(in_group).collect()
}

/// Such as "Batch norm" for `batchnorm`.
pub(crate) fn title(type_name: &str) -> &str {
    let mut rows = kinds::GROUPS_OF_KINDS.iter().flat_map(|(_, rows)| *rows);
    rows.find(|row| row.type_name == type_name).map_or(type_name, |row| row.title)
}
