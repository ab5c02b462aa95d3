//! The tree table: filtered, grouped by name, sorted, with slots under their weight.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::explain;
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
    /// Siblings are sorted; default `name`, in natural order. `file` is the order of `variables`.
    #[cfg_attr(feature = "types", ts(type = r#""name" | "file" | "role" | "dtype" | "values" | "bytes""#))]
    pub sort: String,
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
    /// The rows inside this one are those after it, up to but not including `rows[end]`. A weight holds its slots.
    pub end: usize,
    pub count: u64,
    pub values: u64,
    pub bytes: u64,
}

/// A group's totals cover all that is listed inside it; a variable's cover itself only.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Listing<'a> {
    pub rows: Vec<Row<'a>>,
    pub total: Total,
}

struct Node<'a> {
    /// For a group, the start of its labels, with the separator.
    label: &'a str,
    variable: Option<usize>,
    /// The first variable inside, which stands for a group when sorting.
    first: usize,
    total: Total,
    children: Vec<usize>,
}

/// `regex` is the host's test for the filter, and is used only with that syntax.
pub fn list<'a>(index: &'a Index, query: &Query, regex: &dyn Fn(&str) -> bool) -> Listing<'a> {
    let listed = filter(index, query, regex);
    let variables = &index.variables;
    let mut nodes = vec![Node { label: "", variable: None, first: 0, total: Total::default(), children: Vec::new() }];
    let leaf = |at: usize, label| Node {
        label,
        variable: Some(at),
        first: at,
        total: Total::of(&variables[at]),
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
        for prefix in ends.filter(|&end| !query.flat && end < label.len()).take(DEEPEST).map(|end| &label[..end]) {
            let group = *groups.entry(prefix).or_insert(nodes.len());
            if group == nodes.len() {
                nodes.push(Node { variable: None, total: Total::default(), ..leaf(at, prefix) });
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
    let mut tree = Tree { variables, query, nodes: &nodes, rows: Vec::new() };
    tree.children(0, 0, 0);
    Listing { rows: tree.rows, total: nodes[0].total }
}

fn attach<'a>(nodes: &mut Vec<Node<'a>>, groups: &[usize], parent: usize, leaf: Node<'a>) -> usize {
    groups.iter().for_each(|&group| nodes[group].total.add(leaf.total));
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
    nodes: &'b [Node<'a>],
    rows: Vec<Row<'a>>,
}

impl Tree<'_, '_> {
    fn compare(&self, a: &Node, b: &Node) -> Ordering {
        let (first, second) = (&self.variables[a.first], &self.variables[b.first]);
        let order = match self.query.sort.as_str() {
            "file" => a.first.cmp(&b.first),
            "role" => first.role().cmp(&second.role()),
            "dtype" => text::natural(first.dtype.name(), second.dtype.name()),
            "values" => a.total.values.cmp(&b.total.values),
            "bytes" => a.total.bytes.cmp(&b.total.bytes),
            _ => text::natural(a.label, b.label),
        };
        (if self.query.descending { order.reverse() } else { order }).then_with(|| text::natural(a.label, b.label))
    }

    /// `shown` is how much of their labels the parent's row already gives.
    fn children(&mut self, parent: usize, depth: usize, shown: usize) {
        let (nodes, children) = (self.nodes, &self.nodes[parent].children);
        for at in text::order_by(children.len(), &|a, b| self.compare(&nodes[children[a]], &nodes[children[b]])) {
            // A group of one is folded into its only member.
            let mut number = children[at];
            while let (None, &[only]) = (nodes[number].variable, nodes[number].children.as_slice()) {
                number = only;
            }
            let Node { label, variable, total: Total { count, values, bytes }, .. } = nodes[number];
            let (id, text) = match variable {
                Some(variable) => (format!("v{variable}"), &label[shown..]),
                None => (format!("g{label}"), &label[shown..label.len() - 1]),
            };
            let (kind, row) = (variable.map(|variable| explain::kind(&self.variables[variable])), self.rows.len());
            self.rows.push(Row { id, depth, text, variable, kind, end: 0, count, values, bytes });
            self.children(number, depth + 1, if variable.is_some() { 0 } else { label.len() });
            self.rows[row].end = self.rows.len();
        }
    }
}
