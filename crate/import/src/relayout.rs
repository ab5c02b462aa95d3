//! Variables that have been given a model's names, but may still be laid out as TensorFlow lays them out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weightroom_core::metadata::MODEL;
use weightroom_core::state::{Source, SourceVariable};
use weightroom_graph::{Graph, Model, VariableSpec};

use crate::layout::{Convention, layouts};
use crate::origin::Origin;
use crate::view::View;

/// "pytorch": dense weights are [out, in], as they are here. "tensorflow": they are [in, out], convolution kernels are
/// [rows, columns, in, out], and images are flattened with their channels last. "auto": as the shapes show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum WeightLayout {
    Auto,
    Pytorch,
    Tensorflow,
}

/// One of a model's variables that TensorFlow lays out in another way.
pub struct Difference<'a> {
    pub spec: &'a VariableSpec,
    /// The shape that TensorFlow gives it.
    pub shape: Vec<usize>,
    view: View,
}

/// Leaves out the variables whose layout the model's `origin` knows.
pub fn differences<'a>(model: &Model, graph: &'a Graph, origin: Option<&Origin>) -> Vec<Difference<'a>> {
    let mut differences = Vec::new();
    for (index, layout) in layouts(model, graph, Convention::TENSORFLOW, &BTreeMap::new()).into_iter().enumerate() {
        for spec in graph.variables_of(index) {
            let (shape, view) = layout.place(spec, &spec.shape);
            if !view.only_reshapes() && !origin.is_some_and(|origin| origin.lays_out(&spec.name)) {
                differences.push(Difference { spec, shape, view });
            }
        }
    }
    differences
}

impl Difference<'_> {
    fn shape_in<'s>(&self, source: &'s Source) -> Option<&'s Vec<usize>> {
        source.variables.iter().find(|variable| variable.name == self.spec.name).map(|variable| &variable.shape)
    }

    /// Whether the source has the variable in a shape that fits either layout, as a square one does.
    pub fn fits_both_ways(&self, source: &Source) -> bool {
        self.shape == self.spec.shape && self.shape_in(source) == Some(&self.shape)
    }
}

/// The layout that the source's shapes or its format show. `None` if they show neither, or both.
pub fn evident(differences: &[Difference], source: &Source) -> Option<WeightLayout> {
    let mut has_ours = false;
    let mut has_theirs = false;
    for difference in differences.iter().filter(|difference| difference.shape != difference.spec.shape) {
        let found = difference.shape_in(source);
        has_ours |= found == Some(&difference.spec.shape);
        has_theirs |= found == Some(&difference.shape);
    }
    let is_like_ours = source.metadata.contains_key(MODEL) || source.format == "pytorch";
    match (has_ours, has_theirs) {
        (true, false) => Some(WeightLayout::Pytorch),
        (false, true) => Some(WeightLayout::Tensorflow),
        (false, false) if is_like_ours => Some(WeightLayout::Pytorch),
        _ => None,
    }
}

/// Brings the variables that have TensorFlow's shapes, and their slots, to our layout. Returns the variables' names.
pub fn convert(differences: &[Difference], source: &mut Source) -> Vec<String> {
    let mut converted = Vec::new();
    for Difference { spec, shape, view } in differences {
        let is_its = |variable: &&mut SourceVariable| *variable.owner.as_ref().unwrap_or(&variable.name) == spec.name;
        for variable in source.variables.iter_mut().filter(is_its).filter(|variable| variable.shape == *shape) {
            let Some(values) = view.apply(shape, &variable.values) else { continue };
            variable.values = values;
            variable.shape.clone_from(&spec.shape);
            if variable.owner.is_none() {
                converted.push(spec.name.clone());
            }
        }
    }
    converted
}
