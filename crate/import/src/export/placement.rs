//! Where in the source each of a model's variables belongs, after whatever edits the model has had.

use std::collections::BTreeMap;

use weightroom_graph::{Graph, Model, Part, VariableSpec};

use super::naming::{Namer, count_in_order};
use crate::layout::{Layout, layouts};
use crate::origin::{Mapped, Origin, Stored};
use crate::plan::without_ones;
use crate::view::View;

/// One variable as the source would have it.
pub struct Placement<'a> {
    pub stored: Stored,
    /// By our slot names.
    pub slots: BTreeMap<String, Stored>,
    /// Our variables that are made of it.
    pub parts: Vec<(&'a VariableSpec, View)>,
    /// It has one output, where ours has two.
    pub single_logit: bool,
}

pub struct Placements<'a> {
    /// In the model's order.
    pub placements: Vec<Placement<'a>>,
    /// The model has all the source's variables in their shapes, and no others.
    pub is_intact: bool,
}

impl<'a> Placements<'a> {
    /// `is_needless` is asked about each variable that the source lacks, and told whether the source has its layer.
    pub fn new(
        origin: &Origin,
        model: &Model,
        graph: &'a Graph,
        is_needless: &dyn Fn(&VariableSpec, bool) -> bool,
    ) -> Self {
        let mut sharers: BTreeMap<&str, usize> = BTreeMap::new();
        for mapped in origin.variables.values() {
            *sharers.entry(&mapped.stored.name).or_default() += 1;
        }
        let mut namer = Namer::new(origin);
        let mut placements: Vec<Placement> = Vec::new();
        let mut kept = 0;
        let mut is_changed = false;
        for (index, layout) in layouts(model, graph, origin.convention, &origin.pinned).into_iter().enumerate() {
            let specs = graph.variables_of(index);
            let sibling = specs.iter().find_map(|spec| origin.variables.get(&spec.name));
            let is_last = graph.layers[index].variables.end == graph.variables.len();
            for spec in specs {
                let mapped = origin.variables.get(&spec.name);
                let is_shared = mapped.is_some_and(|mapped| sharers[mapped.stored.name.as_str()] > 1);
                let placement = mapped.and_then(|mapped| Placement::old(spec, mapped, layout, is_shared, is_last));
                if let Some((mapped, placement)) = mapped.zip(placement) {
                    kept += 1;
                    is_changed |= placement.stored.shape != mapped.stored.shape;
                    match placements.iter_mut().find(|other| is_shared && other.stored.name == placement.stored.name) {
                        Some(whole) => whole.parts.extend(placement.parts),
                        None => placements.push(placement),
                    }
                    continue;
                }
                let is_counted = origin.framework.is_like_pytorch() && sibling.is_none();
                if (spec.part == Part::NumBatchesTracked && !is_counted) || is_needless(spec, sibling.is_some()) {
                    continue;
                }
                is_changed = true;
                let mapped = namer.variable(&model.layers[index], specs, spec, sibling.filter(|_| !is_shared));
                placements.push(Placement::by_convention(spec, &mapped, layout, false));
            }
        }
        let is_intact = !is_changed && kept == origin.variables.len();
        if namer.is_positional && !is_intact {
            count_in_order(&mut placements, origin);
        }
        Self { placements, is_intact }
    }
}

impl<'a> Placement<'a> {
    /// For a variable that the source had. `None` if it was a part of one, and no longer fits there.
    fn old(spec: &'a VariableSpec, mapped: &Mapped, layout: Layout, is_shared: bool, is_last: bool) -> Option<Self> {
        let Some(view) = &mapped.view else {
            let single_logit = mapped.single_logit && is_last && spec.shape.first() == Some(&2);
            return Some(Self::by_convention(spec, mapped, layout, single_logit));
        };
        let old_shape = &mapped.stored.shape;
        if view.shape(old_shape).is_some_and(|shape| without_ones(&shape) == without_ones(&spec.shape)) {
            return Some(Self::new(spec, mapped, old_shape.clone(), view.clone()));
        }
        if is_shared {
            return None;
        }
        Some(match view.resized(old_shape, &spec.shape).filter(|_| layout.image().is_none()) {
            Some((shape, view)) => Self::new(spec, mapped, shape, view),
            None => Self::by_convention(spec, mapped, layout, false),
        })
    }

    fn by_convention(spec: &'a VariableSpec, mapped: &Mapped, layout: Layout, single_logit: bool) -> Self {
        let mut ours = spec.shape.clone();
        if single_logit {
            ours[0] = 1;
        }
        let (mut shape, view) = layout.place(spec, &ours);
        // A bias may be a row or a column.
        let old_shape = &mapped.stored.shape;
        if let [length] = ours[..]
            && old_shape.len() > 1
        {
            shape = vec![1; old_shape.len()];
            shape[old_shape.iter().position(|&old| old > 1).unwrap_or_default()] = length;
        }
        Self { single_logit, ..Self::new(spec, mapped, shape, view) }
    }

    fn new(spec: &'a VariableSpec, mapped: &Mapped, shape: Vec<usize>, view: View) -> Self {
        let stored = Stored { shape, ..mapped.stored.clone() };
        Self { stored, slots: mapped.slots.clone(), parts: vec![(spec, view)], single_logit: false }
    }
}
