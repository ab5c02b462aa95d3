//! The tree table: filtered, grouped by name, sorted, with slots under their weight.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::explain;
use super::model::Layouts;
use super::outline::Total;
use crate::formats::object_graph::stem;
use crate::index::{Index, Role, Variable};
use crate::text;

const DEEPEST: usize = 24;

#[derive(Default, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ListQuery", optional_fields))]
pub struct Query {
    pub filter: String,
    /// `auto` (the default) is a glob if the filter has `*` or `?`, else text. Names and labels both match.
    #[cfg_attr(feature = "types", ts(type = r#""auto" | "text" | "glob" | "regex""#))]
    pub syntax: String,
    /// Default: all.
    pub roles: Option<Vec<Role>>,
    /// Only these variables, for a "Problems" or "Selected" chip.
    pub only: Option<Vec<String>>,
    /// Siblings are sorted; default `name`, in natural order. `file` is the order of `variables`, and
    /// `model` that of `order`.
    #[cfg_attr(feature = "types", ts(type = r#""name" | "file" | "model" | "role" | "dtype" | "values" | "bytes""#))]
    pub sort: String,
    /// Positions in `variables`, as an `Overview` gives them.
    pub order: Option<Vec<usize>>,
    pub descending: bool,
    /// No groups and no nesting: every row at depth 0, with its full label.
    pub flat: bool,
}

/// One line of the tree table, in display order with everything expanded.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Row<'a> {
    /// Unique and the same under any query, so it can key the set of collapsed rows.
    pub id: String,
    pub depth: usize,
    /// What to print: the part of the label below the parent row.
    pub text: &'a str,
    /// An index into `variables`; absent for a group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<usize>,
    /// For a variable: "weight", "1st moment", "moving average", "counter".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    /// For a weight, as in its `Description`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// For a block of layers with the names and shapes of one beside it: that block's `text`. Never with a filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<&'a str>,
    /// The rows inside this one are those after it, up to but not including `rows[end]`. A weight holds its slots.
    pub end: usize,
    pub count: u64,
    pub values: u64,
    /// Those of `values` that are in weights, and so not in buffers or optimizer state.
    pub parameters: u64,
    pub bytes: u64,
}

/// A group's totals cover all that is listed inside it; a variable's cover itself only.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Listing<'a> {
    pub rows: Vec<Row<'a>>,
    pub total: Total,
}

#[derive(Default)]
struct Node<'a> {
    /// For a group, the start of its labels, with the separator.
    label: &'a str,
    variable: Option<usize>,
    /// The first variable inside, which stands for a group when sorting.
    first: usize,
    total: Total,
    parameters: u64,
    children: Vec<usize>,
}

/// `regex` is the host's test for the filter, and is used only with that syntax.
pub fn list<'a>(index: &'a Index, query: &Query, regex: &dyn Fn(&str) -> bool) -> Listing<'a> {
    let variables = &index.variables;
    let places = places(variables.len(), query);
    let mut listed = filter(index, query, regex);
    text::sort(&mut listed, |&a, &b| places[a].cmp(&places[b]));
    let mut nodes = vec![Node::default()];
    let leaf = |at: usize, label| Node {
        label,
        variable: Some(at),
        first: at,
        total: Total::of(&variables[at]),
        parameters: if variables[at].role() == Role::Weight { variables[at].count() } else { 0 },
        children: Vec::new(),
    };
    let holders: HashSet<&str> = listed
        .iter()
        .map(|&at| &variables[at])
        .filter(|held| held.meaning.owner.is_none())
        .map(|held| held.name.as_str())
        .collect();
    let nests = |at: &usize| {
        !query.flat && variables[*at].meaning.owner.as_deref().is_some_and(|owner| holders.contains(owner))
    };
    let (slots, others): (Vec<usize>, Vec<usize>) = listed.iter().copied().partition(nests);

    let (mut groups, mut placed) = (HashMap::new(), HashMap::new());
    for at in others {
        let (label, mut chain) = (variables[at].label(), vec![0]);
        let ends = label.match_indices(if label.contains('/') { '/' } else { '.' }).map(|(end, _)| end + 1);
        for prefix in
            ends.filter(|&end| !query.flat && end > 1 && end < label.len()).take(DEEPEST).map(|end| &label[..end])
        {
            let group = *groups.entry(prefix).or_insert(nodes.len());
            if group == nodes.len() {
                nodes.push(Node { label: prefix, first: at, ..Node::default() });
                nodes[chain[chain.len() - 1]].children.push(group);
            }
            chain.push(group);
        }
        let node = attach(&mut nodes, &chain, chain[chain.len() - 1], leaf(at, label));
        placed.insert(variables[at].name.as_str(), (node, chain));
    }
    for at in slots {
        let meaning = &variables[at].meaning;
        let (owner, chain) = &placed[meaning.owner.as_deref().unwrap_or_default()];
        let word = meaning.slot.as_ref().map(|slot| slot.name.as_str()).filter(|word| !word.is_empty());
        attach(&mut nodes, chain, *owner, leaf(at, word.unwrap_or(variables[at].label())));
    }
    let forms = forms(&nodes, variables);
    let mut tree =
        Tree { variables, query, places, layouts: Layouts::new(index), nodes: &nodes, forms, rows: Vec::new() };
    tree.children(0, 0, 0);
    Listing { rows: tree.rows, total: nodes[0].total }
}

/// Where each variable stands in the order that the query asks for, or else in the file.
fn places(count: usize, query: &Query) -> Vec<usize> {
    let Some(order) = query.order.as_ref().filter(|_| query.sort == "model") else { return (0..count).collect() };
    let mut places = vec![usize::MAX; count];
    for (place, &at) in order.iter().enumerate().filter(|(_, at)| **at < count) {
        places[at] = place;
    }
    places
}

/// For each node, a hash of the names and shapes inside it, in any order.
fn forms(nodes: &[Node], variables: &[Variable]) -> Vec<u64> {
    let mut forms = vec![0u64; nodes.len()];
    // A node comes after its parent.
    for (number, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.variable.is_none()) {
        for &child in &node.children {
            let shape = nodes[child].variable.map(|at| &variables[at].shape);
            let mut hasher = DefaultHasher::new();
            (&nodes[child].label[node.label.len()..], shape, forms[child]).hash(&mut hasher);
            forms[number] = forms[number].wrapping_add(hasher.finish());
        }
    }
    forms
}

fn attach<'a>(nodes: &mut Vec<Node<'a>>, groups: &[usize], parent: usize, leaf: Node<'a>) -> usize {
    for &group in groups {
        nodes[group].total.add(leaf.total);
        nodes[group].parameters = nodes[group].parameters.saturating_add(leaf.parameters);
    }
    let number = nodes.len();
    nodes[parent].children.push(number);
    nodes.push(leaf);
    number
}

fn filter(index: &Index, query: &Query, regex: &dyn Fn(&str) -> bool) -> Vec<usize> {
    let wanted = query.filter.to_lowercase();
    let is_glob =
        query.syntax == "glob" || (matches!(query.syntax.as_str(), "" | "auto") && wanted.contains(['*', '?']));
    let glob = WildMatch::new(&wanted);
    let matches = |name: &str| match () {
        () if query.syntax == "regex" => regex(name),
        () if is_glob => glob.matches(&name.to_lowercase()),
        () => name.to_lowercase().contains(&wanted),
    };
    let only: Option<HashSet<&str>> = query.only.as_ref().map(|names| names.iter().map(String::as_str).collect());
    let shown = |variable: &Variable| {
        let mut others = [stem(&variable.name), variable.label()].into_iter().filter(|name| *name != variable.name);
        query.roles.as_ref().is_none_or(|roles| roles.contains(&variable.role()))
            && only.as_ref().is_none_or(|only| only.contains(variable.name.as_str()))
            && (wanted.is_empty() || matches(&variable.name) || others.any(matches))
    };
    (0..index.variables.len()).filter(|&at| shown(&index.variables[at])).collect()
}

struct Tree<'a, 'b> {
    variables: &'a [Variable],
    query: &'b Query,
    places: Vec<usize>,
    layouts: Layouts<'a>,
    nodes: &'b [Node<'a>],
    forms: Vec<u64>,
    rows: Vec<Row<'a>>,
}

impl<'a> Tree<'a, '_> {
    fn compare(&self, a: &Node, b: &Node) -> Ordering {
        let (first, second) = (&self.variables[a.first], &self.variables[b.first]);
        let order = match self.query.sort.as_str() {
            "file" | "model" => self.places[a.first].cmp(&self.places[b.first]),
            "role" => first.role().cmp(&second.role()),
            "dtype" => text::natural(first.dtype.name(), second.dtype.name()),
            "values" => a.total.values.cmp(&b.total.values),
            "bytes" => a.total.bytes.cmp(&b.total.bytes),
            _ => text::natural(a.label, b.label),
        };
        (if self.query.descending { order.reverse() } else { order }).then_with(|| text::natural(a.label, b.label))
    }

    /// A group of one is folded into its only member.
    fn shown_for(&self, mut number: usize) -> usize {
        while let (None, &[only]) = (self.nodes[number].variable, self.nodes[number].children.as_slice()) {
            number = only;
        }
        number
    }

    /// A numbered group of layers, and not just one layer. A filter's matches are never hidden in a repeat.
    fn is_block(&self, number: usize) -> bool {
        let Node { label, children, .. } = &self.nodes[number];
        let is_numbered = label.trim_end_matches(['.', '/']).ends_with(|last: char| last.is_ascii_digit());
        let has_layers = children.iter().any(|&child| self.nodes[child].variable.is_none());
        let is_whole = self.query.filter.is_empty() && self.query.only.is_none();
        is_whole && is_numbered && has_layers && self.nodes[self.shown_for(number)].variable.is_none()
    }

    /// For each form of block among these, the one with the lowest number.
    fn originals(&self, siblings: &[usize]) -> HashMap<u64, usize> {
        let mut originals = HashMap::new();
        for &block in siblings.iter().filter(|&&sibling| self.is_block(sibling)) {
            let original = originals.entry(self.forms[block]).or_insert(block);
            if text::natural(self.nodes[block].label, self.nodes[*original].label).is_lt() {
                *original = block;
            }
        }
        originals
    }

    /// `shown` is how much of its label the parent's row already gives.
    fn text(&self, number: usize, shown: usize) -> &'a str {
        let Node { label, variable, .. } = self.nodes[number];
        if variable.is_some() { &label[shown..] } else { &label[shown..label.len() - 1] }
    }

    fn children(&mut self, parent: usize, depth: usize, shown: usize) {
        let nodes = self.nodes;
        let children = &nodes[parent].children;
        let originals = self.originals(children);
        for at in text::order_by(children.len(), &|a, b| self.compare(&nodes[children[a]], &nodes[children[b]])) {
            let child = children[at];
            let original = originals.get(&self.forms[child]).filter(|&&it| it != child && self.is_block(child));
            let number = self.shown_for(child);
            let Node { label, variable, total: Total { count, values, bytes }, parameters, .. } = nodes[number];
            let held = variable.map(|at| &self.variables[at]);
            let row = self.rows.len();
            self.rows.push(Row {
                id: variable.map_or_else(|| format!("g{label}"), |at| format!("v{at}")),
                depth,
                text: self.text(number, shown),
                variable,
                kind: held.map(explain::kind),
                job: held.and_then(|held| self.layouts.job(held)),
                repeats: original.map(|&original| self.text(self.shown_for(original), shown)),
                end: 0,
                count,
                values,
                parameters,
                bytes,
            });
            self.children(number, depth + 1, if variable.is_some() { 0 } else { label.len() });
            self.rows[row].end = self.rows.len();
        }
    }
}
