//! Turns the steps that the output needs into layers, and says where each of their variables comes from.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::shapes::count;
use weightroom_graph::layers::{self, Permute, Reshape, Take};
use weightroom_graph::{INPUT, Kind, Layer};

use super::table::{Table, positions_in};
use super::{Learning, Step, StepId, Trace, names};
use crate::described::{Described, Fill};
use crate::view::{Move, View};

/// A constant with more values is a fixed variable, so that the list of layers stays short.
const MAX_LISTED: usize = 16;
/// Of a warning that lists tensors.
const MAX_NAMED: usize = 6;

/// A position in the model's layers. `None` is its input.
type Place = Option<usize>;

/// What the user should know about a tensor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Note {
    TakenForWeight,
    TakenForConstant,
    Merged,
}

const NOTES: [(Note, &str); 3] = [
    (Note::TakenForWeight, "The file does not say what learns. These were taken for weights that do"),
    (Note::TakenForConstant, "The file does not say what learns. These were taken for constants"),
    (
        Note::Merged,
        "Exporters store equal tensors once, so these untrained ones may be shared by layers that were not meant to",
    ),
];

struct Emitter<'a> {
    trace: &'a Trace<'a>,
    described: Described,
    /// For each layer, the name that it gets if it needs one.
    proposals: Vec<String>,
    taken_names: BTreeSet<String>,
    places: BTreeMap<StepId, Place>,
    /// For each of the source's variables, our variables that hold a view of it: the view, the layer and the suffix.
    owners: BTreeMap<usize, Vec<(View, usize, String)>>,
    /// The source's variables that some layer takes as a weight or a bias.
    in_slots: BTreeSet<usize>,
    /// Those with views that overlap without being the same. Each is one variable, and layers make the views.
    entangled: BTreeSet<usize>,
    /// With the name of the tensor that each is about.
    notes: BTreeSet<(Note, &'a str)>,
}

impl Trace<'_> {
    /// The layers that lead to `output`.
    pub(super) fn emit(&self, output: StepId) -> Described {
        let mut needed = BTreeSet::from([output]);
        for (id, step) in self.steps.iter().enumerate().rev() {
            if needed.contains(&id) {
                needed.extend(step.inputs.iter().chain(step.slots.iter().map(|(_, slot)| slot)));
            }
        }
        let mut emitter = Emitter {
            trace: self,
            described: Described::default(),
            proposals: Vec::new(),
            taken_names: BTreeSet::from([INPUT.into()]),
            places: BTreeMap::from([(0, None)]),
            owners: BTreeMap::new(),
            in_slots: BTreeSet::new(),
            entangled: BTreeSet::new(),
            notes: BTreeSet::new(),
        };
        emitter.survey(&needed);
        for &id in needed.iter().filter(|&&id| id != 0 && self.steps[id].table.is_none()) {
            emitter.step(id);
        }
        if output == 0 {
            emitter.push(Kind::Identity, &[None], String::new());
        }
        emitter.finish()
    }
}

fn is_statistic(suffix: &str) -> bool {
    suffix.starts_with("running_")
}

fn finite(value: f32) -> f32 {
    value.clamp(f32::MIN, f32::MAX)
}

impl<'a> Emitter<'a> {
    fn variable_at(&self, step: StepId) -> Option<(usize, &'a View, Learning)> {
        match &self.trace.steps[step].table {
            Some(Table::Variable { index, view, learning }) => Some((*index, view, *learning)),
            _ => None,
        }
    }

    fn survey(&mut self, needed: &BTreeSet<StepId>) {
        let mut views: BTreeMap<usize, Vec<&View>> = BTreeMap::new();
        for &id in needed {
            let step = &self.trace.steps[id];
            let weights = step.slots.iter().filter(|(suffix, _)| !is_statistic(suffix)).map(|&(_, slot)| slot);
            let taken: Vec<usize> = weights.clone().filter_map(|slot| Some(self.variable_at(slot)?.0)).collect();
            self.in_slots.extend(taken);
            for (index, view, _) in weights.chain(step.inputs.iter().copied()).filter_map(|used| self.variable_at(used))
            {
                let known = views.entry(index).or_default();
                if !known.contains(&view) {
                    known.push(view);
                }
            }
        }
        for (index, views) in views {
            if views.len() > 1 && overlap(&views, &self.trace.source.variables[index].shape) {
                self.entangled.insert(index);
            }
        }
    }

    fn learns(&self, index: usize, learning: Learning) -> bool {
        match learning {
            Learning::Learns | Learning::Likely => true,
            Learning::AsWeight => self.in_slots.contains(&index),
            Learning::Fixed => false,
        }
    }

    fn source_name(&self, index: usize) -> &'a str {
        self.trace.aliases.get(&index).unwrap_or(&self.trace.source.variables[index].name)
    }

    fn push(&mut self, kind: Kind, inputs: &[Place], proposal: String) -> usize {
        let position = self.proposals.len();
        let mut layer = Layer::from(kind);
        if !inputs.is_empty() && inputs != [position.checked_sub(1)] {
            layer.inputs =
                Some(inputs.iter().map(|place| place.map_or(INPUT.into(), |place| self.name(place))).collect());
        }
        self.described.model.layers.push(layer);
        self.proposals.push(proposal);
        position
    }

    /// Names the layer at `position`, if it has no name yet.
    fn name(&mut self, position: usize) -> String {
        let layer = &mut self.described.model.layers[position];
        if let Some(name) = &layer.name {
            return name.clone();
        }
        let proposal = self.proposals[position].replace("optimizer", "Optimizer");
        let numbered = |number: usize| match (proposal.is_empty(), number) {
            (true, _) => format!("{}_{number}", layer.kind.type_name()),
            (false, 1) => proposal.clone(),
            (false, _) => format!("{proposal}_{number}"),
        };
        let name = (1..).map(numbered).find(|name| !self.taken_names.contains(name)).expect("numbers do not run out");
        self.taken_names.insert(name.clone());
        layer.name = Some(name.clone());
        name
    }

    fn step(&mut self, id: StepId) {
        let step = &self.trace.steps[id];
        let weights = || step.slots.iter().filter(|(suffix, _)| !is_statistic(suffix));
        let is_fixed = |slot: StepId| matches!(self.variable_at(slot), Some((_, _, Learning::Fixed)));
        let is_frozen = weights().next().is_some() && weights().all(|&(_, slot)| is_fixed(slot));
        let inputs: Vec<Place> = step.inputs.iter().map(|&input| self.place(input)).collect();
        if let Some(owner) = self.sole_owner(step) {
            step.slots.iter().for_each(|&(_, slot)| self.note_if_merged(slot));
            let position = self.push(step.kind.clone(), &inputs, String::new());
            self.described.model.layers[position].shares = Some(self.name(owner));
            self.places.insert(id, Some(position));
            return;
        }

        let mut tied = BTreeMap::new();
        for (suffix, slot) in weights() {
            let is_own = |&(index, _, learning): &(usize, &View, Learning)| {
                !self.entangled.contains(&index) && (is_frozen || self.learns(index, learning))
            };
            if self.variable_at(*slot).filter(is_own).is_none() {
                let place = self.place(*slot).expect("a slot is not the input");
                tied.insert(suffix.clone(), self.name(place));
            }
        }
        let position = self.push(step.kind.clone(), &inputs, self.proposal(step));
        self.places.insert(id, Some(position));
        for (suffix, slot) in &step.slots {
            if is_statistic(suffix) {
                self.statistic(position, suffix, *slot);
            } else if let Some((index, view, _)) = self.variable_at(*slot).filter(|_| !tied.contains_key(suffix))
                && let Some(earlier) = self.own(position, suffix, index, view)
            {
                tied.insert(suffix.clone(), earlier);
                self.note_if_merged(*slot);
            }
        }
        if is_frozen {
            let name = self.name(position);
            self.described.frozen.push(name);
        }
        if !step.slots.is_empty() || matches!(step.kind, Kind::Unknown(_)) {
            self.name(position);
        }
        self.described.model.layers[position].tied = Some(tied).filter(|tied| !tied.is_empty());
    }

    fn proposal(&self, step: &Step) -> String {
        let mut variables = step.slots.iter().filter_map(|&(_, slot)| self.variable_at(slot));
        match variables.find_map(|(index, ..)| names::layer_of(self.source_name(index))) {
            Some(layer) => layer.into(),
            None if matches!(step.kind, Kind::Unknown(_)) || !step.slots.is_empty() || step.scope.is_empty() => {
                step.scope.clone()
            }
            None => format!("{}.{}", step.scope, step.kind.type_name()),
        }
    }

    fn owner(&self, index: usize, view: &View) -> Option<(usize, &str)> {
        let found = self.owners.get(&index)?.iter().find(|(owned, ..)| owned == view);
        found.map(|(_, position, suffix)| (*position, &suffix[..]))
    }

    /// The earlier layer that owns all the step's variables, under the same suffixes.
    fn sole_owner(&self, step: &Step) -> Option<usize> {
        let mut owners = step.slots.iter().map(|(suffix, slot)| {
            let (index, view, _) = self.variable_at(*slot)?;
            self.owner(index, view).filter(|(_, owned)| owned == suffix).map(|(position, _)| position)
        });
        let first = owners.next()??;
        let is_alike =
            std::mem::discriminant(&self.described.model.layers[first].kind) == std::mem::discriminant(&step.kind);
        (is_alike && owners.all(|owner| owner == Some(first))).then_some(first)
    }

    /// Makes a view a variable of the layer at `position`, or gives the name of the variable that it is already.
    fn own(&mut self, position: usize, suffix: &str, index: usize, view: &View) -> Option<String> {
        if let Some((owner, owned)) = self.owner(index, view).map(|(owner, owned)| (owner, owned.to_string())) {
            return Some(format!("{}.{owned}", self.name(owner)));
        }
        self.fill(position, suffix, Fill::Source { variable: index, view: view.clone() });
        self.owners.entry(index).or_default().push((view.clone(), position, suffix.into()));
        None
    }

    fn fill(&mut self, position: usize, suffix: &str, fill: Fill) {
        let name = format!("{}.{suffix}", self.name(position));
        self.described.fills.insert(name, fill);
    }

    /// Running statistics cannot be tied. Where an exporter has stored equal ones once, each gets a copy.
    fn statistic(&mut self, position: usize, suffix: &str, slot: StepId) {
        match self.variable_at(slot) {
            Some((index, view, _)) if !self.owners.contains_key(&index) && !self.in_slots.contains(&index) => {
                self.own(position, suffix, index, view);
            }
            _ => {
                self.note_if_merged(slot);
                let fill = self.copy_of(slot);
                self.fill(position, suffix, fill);
            }
        }
    }

    /// For a table that a second layer uses. Exporters store equal tensors once, which an untrained model has many of.
    fn note_if_merged(&mut self, slot: StepId) {
        let Some((index, ..)) = self.variable_at(slot) else { return };
        let values = &self.trace.source.variables[index].values;
        if values.len() > 1 && values.iter().all(|&value| value == values[0]) {
            self.notes.insert((Note::Merged, self.source_name(index)));
        }
    }

    /// A table's values, if they are at hand.
    fn copy_of(&self, step: StepId) -> Fill {
        match self.trace.steps[step].table.as_ref().expect("a table") {
            Table::Constant(constant) => {
                Fill::Values(constant.values.iter().map(|&value| finite(value as f32)).collect())
            }
            Table::Variable { index, view, .. } => {
                let variable = &self.trace.source.variables[*index];
                match view.apply(&variable.shape, &variable.values) {
                    Some(values) => Fill::Values(values.into_iter().map(finite).collect()),
                    None => Fill::Source { variable: *index, view: view.clone() },
                }
            }
        }
    }

    /// Where a step's layer is. A table gets its layer when it is first read.
    fn place(&mut self, id: StepId) -> Place {
        if let Some(&place) = self.places.get(&id) {
            return place;
        }
        let shape = &self.trace.steps[id].shape;
        let position = match self.variable_at(id) {
            Some((index, view, learning)) if self.learns(index, learning) => {
                if learning == Learning::Likely && !self.in_slots.contains(&index) {
                    self.notes.insert((Note::TakenForWeight, self.source_name(index)));
                }
                self.learning_table(index, view, shape)
            }
            Some((index, view, learning)) => {
                if learning == Learning::AsWeight {
                    self.notes.insert((Note::TakenForConstant, self.source_name(index)));
                }
                let has_infinity = self.trace.source.variables[index].values.iter().any(|value| value.is_infinite());
                let fill =
                    if has_infinity { self.copy_of(id) } else { Fill::Source { variable: index, view: view.clone() } };
                self.fixed_table(shape, fill, names::table_of(self.source_name(index)))
            }
            None => self.fixed_table(shape, self.copy_of(id), String::new()),
        };
        self.places.insert(id, Some(position));
        Some(position)
    }

    fn fixed_table(&mut self, shape: &[usize], fill: Fill, proposal: String) -> usize {
        let shape = shape.to_vec();
        match fill {
            Fill::Values(values) if values.len() <= MAX_LISTED => {
                self.push(Kind::Constant(layers::Constant { shape, values }), &[], proposal)
            }
            _ => {
                let position = self.push(Kind::Variable(layers::Table { shape, fixed: Some(true) }), &[], proposal);
                self.fill(position, "values", fill);
                position
            }
        }
    }

    fn learning_table(&mut self, index: usize, view: &View, shape: &[usize]) -> usize {
        if !self.entangled.contains(&index) {
            return self.variable_layer(index, view, shape);
        }
        let mut position = self.variable_layer(index, &View::default(), &self.trace.source.variables[index].shape);
        let options = |numbers: &[usize]| numbers.iter().map(|&number| number as i32).collect();
        for step in &view.0 {
            let kind = match step {
                Move::Reshape(shape) => Kind::Reshape(Reshape { shape: options(shape) }),
                Move::Permute(order) => Kind::Permute(Permute { order: order.clone() }),
                Move::Take { axis, ranges } => {
                    Kind::Take(Take { axis: *axis as i32, positions: options(&positions_in(ranges)), drop_axis: None })
                }
            };
            position = self.push(kind, &[Some(position)], String::new());
        }
        position
    }

    fn variable_layer(&mut self, index: usize, view: &View, shape: &[usize]) -> usize {
        let owner = self.owner(index, view).map(|(position, _)| position);
        if let Some(owner) = owner.filter(|&owner| self.described.model.layers[owner].kind.is_source()) {
            return owner;
        }
        let kind = Kind::Variable(layers::Table { shape: shape.to_vec(), fixed: None });
        let position = self.push(kind, &[], names::table_of(self.source_name(index)));
        let earlier = self.own(position, "weight", index, view);
        self.described.model.layers[position].tied =
            earlier.map(|earlier| BTreeMap::from([("weight".into(), earlier)]));
        position
    }

    fn finish(mut self) -> Described {
        for (note, sentence) in NOTES {
            let noted = self.notes.iter().filter(|(other, _)| *other == note);
            let mut names: Vec<String> = noted.map(|(_, name)| format!("\"{name}\"")).collect();
            if names.len() > MAX_NAMED {
                names[MAX_NAMED - 1] = format!("and {} more", names.len() - MAX_NAMED + 1);
                names.truncate(MAX_NAMED);
            }
            if !names.is_empty() {
                self.described.warnings.push(format!("{sentence}: {}.", names.join(", ")));
            }
        }
        self.described
    }
}

/// Whether two of the views hold the same value of a variable. It may say so wrongly, which only costs layers.
fn overlap(views: &[&View], shape: &[usize]) -> bool {
    const MAX_WORK: usize = 1 << 27;
    let counts = views.iter().map(|view| view.shape(shape).map_or(0, |shape| count(&shape)));
    let moves: usize = views.iter().map(|view| view.0.len()).sum();
    if counts.fold(0, usize::saturating_add) > count(shape) || count(shape).saturating_mul(moves) > MAX_WORK {
        return true;
    }
    let places: Vec<u32> = (0..count(shape) as u32).collect();
    let mut is_held = vec![false; places.len()];
    let mut held = views.iter().flat_map(|view| view.apply(shape, &places).unwrap_or_default());
    held.any(|place| std::mem::replace(&mut is_held[place as usize], true))
}
