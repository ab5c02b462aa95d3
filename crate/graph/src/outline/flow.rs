//! Which values are alive between one layer and the next.

use std::collections::BTreeSet;

use crate::{Graph, Model, Part};

/// A value is the model's input, which is number 0, or a layer's output, which is the layer's position plus 1.
type Value = usize;

pub struct Flow<'a> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    /// For each value, the position of the last layer that reads it.
    last_readers: Vec<Option<usize>>,
    /// How many values of the main stream are alive before each layer, and after the last.
    widths: Vec<usize>,
}

fn values_read(graph: &Graph, layer: usize) -> impl Iterator<Item = Value> + Clone {
    graph.layers[layer].sources.iter().map(|source| source.map_or(0, |position| position + 1))
}

impl<'a> Flow<'a> {
    pub fn new(model: &'a Model, graph: &'a Graph) -> Self {
        let layers = graph.layers.len();
        let mut last_readers = vec![None; layers + 1];
        for layer in 0..layers {
            values_read(graph, layer).for_each(|value| last_readers[value] = Some(layer));
        }
        last_readers[layers] = Some(layers);
        let mut flow = Self { model, graph, last_readers, widths: Vec::new() };
        flow.widths = flow.count_widths();
        flow
    }

    pub fn len(&self) -> usize {
        self.graph.layers.len()
    }

    pub fn learns(&self, layer: usize) -> bool {
        self.graph.variables_of(layer).iter().any(|variable| variable.part != Part::Fixed)
    }

    pub fn name(&self, layer: usize) -> &'a str {
        self.model.layers[layer].name().unwrap_or_default()
    }

    /// For each value, whether it is in the main stream. Tables and masks are not: they may run beside every block.
    fn main_stream(&self) -> Vec<bool> {
        let mut is_learned = vec![false; self.len() + 1];
        let mut is_main = vec![false; self.len() + 1];
        for layer in 0..self.len() {
            let read = values_read(self.graph, layer);
            let reads_learned = read.clone().any(|value| is_learned[value]);
            let per_example = self.graph.nodes[self.graph.layers[layer].result].per_example;
            is_learned[layer + 1] = per_example && (reads_learned || self.learns(layer));
            is_main[layer + 1] = is_learned[layer + 1];
            if per_example && !reads_learned {
                read.for_each(|value| is_main[value] = true);
            }
        }
        is_main
    }

    fn count_widths(&self) -> Vec<usize> {
        let is_main = self.main_stream();
        let mut ending = vec![0; self.len() + 1];
        let mut widths = Vec::new();
        let mut alive = 0;
        for (value, last_reader) in self.last_readers.iter().enumerate() {
            if let Some(reader) = last_reader.filter(|_| is_main[value]) {
                alive += 1;
                ending[reader] += 1;
            }
            widths.push(alive);
            alive -= ending[value];
        }
        widths
    }

    /// Whether no branch is open just before `layer`.
    pub fn is_cut(&self, layer: usize) -> bool {
        self.widths[layer] <= 1
    }

    /// Where a block starts whose first learning layer is `first`: the last narrowest point since the one before it.
    pub fn start_around(&self, first: usize) -> usize {
        let earliest = (0..first).rfind(|&layer| self.learns(layer)).map_or(0, |layer| layer + 1);
        (earliest..=first).rev().min_by_key(|&point| self.widths[point].max(1)).unwrap_or(first)
    }

    /// Where a block ends whose last learning layer is `last`: the first narrowest point before the next one.
    pub fn end_around(&self, last: usize) -> usize {
        let latest = (last + 1..self.len()).find(|&layer| self.learns(layer)).unwrap_or(self.len());
        let narrowest = (last + 1..=latest).min_by_key(|&point| self.widths[point].max(1)).unwrap_or(latest);
        self.past_activations(narrowest)
    }

    /// Moves `end` past the layers that only finish what came before, such as an activation or a dropout.
    pub fn past_activations(&self, mut end: usize) -> usize {
        let finishes = |layer: usize| {
            let nodes = &self.graph.layers[layer];
            let follows = values_read(self.graph, layer).eq([layer]) && self.last_readers[layer] == Some(layer);
            follows && nodes.input == nodes.output && !self.learns(layer) && self.model.layers[layer].shares.is_none()
        };
        while end < self.len() && finishes(end) {
            end += 1;
        }
        end
    }

    /// For each layer, the leftmost column that no other value runs down when it gives its output.
    pub fn lanes(&self) -> Vec<usize> {
        let mut lanes = vec![0];
        let mut free = BTreeSet::new();
        let mut opened = 1;
        for layer in 0..self.len() {
            let ended = values_read(self.graph, layer).filter(|&value| self.last_readers[value] == Some(layer));
            let ended: BTreeSet<usize> = ended.map(|value| lanes[value]).collect();
            free.extend(&ended);
            // A layer stays in the lane of what it reads, so that a chain is drawn straight.
            let lane = ended.first().or(free.first()).copied().unwrap_or(opened);
            opened = opened.max(lane + 1);
            if self.last_readers[layer + 1].is_some() {
                free.remove(&lane);
            } else {
                free.insert(lane);
            }
            lanes.push(lane);
        }
        lanes.split_off(1)
    }
}
