//! The source's variables for one dense, convolution or batch-norm layer.

use std::collections::BTreeMap;

use weightroom_core::shapes::count;
use weightroom_core::state::Source;
use weightroom_graph::{Graph, Kind, Layer, Model, Part};

use crate::described::Fill;
use crate::layout::{Convention, Layout, layouts};
use crate::plan::Fills;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Dense,
    Conv,
    Norm,
}

impl UnitKind {
    pub fn of(layer: &Layer) -> Option<Self> {
        match layer.kind {
            Kind::Dense(_) => Some(Self::Dense),
            Kind::Conv2d(_) => Some(Self::Conv),
            Kind::Batchnorm(_) => Some(Self::Norm),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// The layer's name here.
    pub name: String,
    /// Its name in the source.
    pub scope: String,
    pub kind: UnitKind,
    /// Positions in the source's variables. A kernel comes first.
    pub parts: Vec<(Part, usize)>,
    /// Its place in the order that the file suggests.
    pub rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub inputs: usize,
    pub outputs: usize,
    /// Rows and columns; 1 for all but convolutions.
    pub kernel: [usize; 2],
}

impl Unit {
    pub fn part(&self, wanted: Part) -> Option<usize> {
        self.parts.iter().find(|(part, _)| *part == wanted).map(|&(_, variable)| variable)
    }

    pub fn size(&self, source: &Source, convention: Convention) -> Size {
        let shape = &source.variables[self.part(Part::RunningMean).unwrap_or(self.parts[0].1)].shape;
        let (inputs, outputs, kernel) = match (self.kind, &shape[..]) {
            (UnitKind::Dense, &[inputs, outputs]) if convention.dense_out_last => (inputs, outputs, [1, 1]),
            (UnitKind::Dense, &[outputs, inputs]) => (inputs, outputs, [1, 1]),
            (UnitKind::Conv, &[rows, columns, inputs, outputs]) if convention.conv_out_last => {
                (inputs, outputs, [rows, columns])
            }
            (UnitKind::Conv, &[outputs, inputs, rows, columns]) => (inputs, outputs, [rows, columns]),
            _ => (count(shape), count(shape), [1, 1]),
        };
        Size { inputs, outputs, kernel }
    }
}

/// For each layer that has a unit of its name and kind. Their sizes may not fit.
pub fn fills(model: &Model, graph: &Graph, units: &[Unit], convention: Convention, source: &Source) -> Fills {
    let mut fills = Fills::new();
    for (index, layout) in layouts(model, graph, convention, &BTreeMap::new()).into_iter().enumerate() {
        let layer = &model.layers[index];
        let is_its = |unit: &&Unit| Some(unit.name.as_str()) == layer.name() && Some(unit.kind) == UnitKind::of(layer);
        let Some(unit) = units.iter().find(is_its) else { continue };
        for spec in graph.variables_of(index) {
            let Some(variable) = unit.part(spec.part) else { continue };
            let (shape, mut view) = layout.place(spec, &spec.shape);
            // A view that reorders starts with a reshape, which would hide a kernel of another shape.
            if shape.len() > 1 && shape != source.variables[variable].shape {
                view = Layout { inputs: None, outputs: None, ..layout }.place(spec, &spec.shape).1;
            }
            fills.insert(spec.name.clone(), Fill::Source { variable, view });
        }
    }
    fills
}
