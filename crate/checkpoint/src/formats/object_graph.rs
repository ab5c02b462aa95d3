//! TF2's object graph, turned into what each variable needs to rebuild it: its paths, and for a slot its optimizer.

use std::collections::HashMap;

use weightroom_core::Result;

use crate::bytes::{Cursor, Data, Files};
use crate::containers::protobuf::{self, Field};
use crate::errors::damaged;
use crate::index::Variable;
use crate::{limits, roles};

pub const KEY: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";
pub const ATTRIBUTES: &str = "/.ATTRIBUTES/";
pub const VALUE: &str = "/.ATTRIBUTES/VARIABLE_VALUE";
pub const SLOT: &str = "/.OPTIMIZER_SLOT/";
pub const SAVE_COUNTER: &str = "save_counter/.ATTRIBUTES/VARIABLE_VALUE";
/// Shared layers can multiply paths without end; the shortest ones are those that restoring follows.
const PATHS_KEPT: usize = 32;
const HOLDERS_KEPT: usize = 4;

// The fields of a `TrackableObject`.
const CHILDREN: u64 = 1;
const NODE_ATTRIBUTES: u64 = 2;
const SLOT_VARIABLES: u64 = 3;

pub fn escape(component: &str) -> String {
    component.replace('.', "..").replace('/', ".S")
}

pub fn unescape(component: &str) -> String {
    component.split("..").map(|part| part.replace(".S", "/")).collect::<Vec<_>>().join(".")
}

/// The object path within a TF2 key.
pub fn path_of(key: &str) -> Option<&str> {
    key.rsplit_once(ATTRIBUTES).map(|(path, _)| path)
}

/// A key without the ending that marks a TF2 variable.
pub fn stem(key: &str) -> &str {
    key.strip_suffix(VALUE).unwrap_or(key)
}

/// Each of the graph's messages has at most three fields: node numbers and strings.
#[derive(Default)]
struct Record {
    numbers: [usize; 3],
    texts: [String; 3],
}

#[derive(Default)]
struct Node {
    children: Vec<Record>,
    attributes: Vec<Record>,
    slots: Vec<Record>,
}

fn record(cursor: &mut Cursor, message: Field) -> Result<Record> {
    let mut record = Record::default();
    message.fields(cursor, &mut |cursor, field| {
        match (field.number as usize, field.wire) {
            (number @ 1..=3, 0) => record.numbers[number - 1] = usize::try_from(field.value).unwrap_or(usize::MAX),
            (number @ 1..=3, _) => record.texts[number - 1] = field.text(cursor)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(record)
}

fn parse(files: &Files, graph: &Data) -> Result<Vec<Node>> {
    let (mut nodes, mut records) = (Vec::new(), 0);
    protobuf::fields(&mut Cursor::new(files, graph), graph.size(), &mut |cursor, message| {
        let mut node = Node::default();
        message.fields(cursor, &mut |cursor, field| {
            match field.number {
                CHILDREN => node.children.push(record(cursor, field)?),
                NODE_ATTRIBUTES => node.attributes.push(record(cursor, field)?),
                SLOT_VARIABLES => node.slots.push(record(cursor, field)?),
                _ => {}
            }
            records += 1;
            limits::check(records, limits::OBJECTS, "the size of its object graph")
        })?;
        nodes.push(node);
        limits::check(nodes.len() as u64, limits::OBJECTS, "the size of its object graph")
    })?;
    let mut references =
        nodes.iter().flat_map(|node| node.children.iter().chain(&node.slots)).flat_map(|record| record.numbers);
    if references.any(|node| node >= nodes.len()) {
        return Err(damaged("its object graph refers to objects that it lacks"));
    }
    Ok(nodes)
}

/// For each node its loop-free paths from the root, shortest first.
fn paths(nodes: &[Node]) -> Result<Vec<Vec<String>>> {
    let mut paths = vec![Vec::<String>::new(); nodes.len()];
    // A node, which of its paths led there, and the step before it.
    let mut steps = vec![(0, 0, None::<usize>)];
    let (mut next, mut bytes, mut edges) = (0, 0, 0);
    paths.first_mut().into_iter().for_each(|root| root.push(String::new()));
    while let Some(&(node, path, _)) = steps.get(next).filter(|_| !nodes.is_empty()) {
        for Record { numbers: [child, ..], texts: [_, name, _] } in &nodes[node].children {
            edges += 1;
            limits::check(edges, limits::OBJECTS, "the size of its object graph")?;
            let mut behind = std::iter::successors(Some(next), |&step| steps[step].2);
            if paths[*child].len() < PATHS_KEPT && !behind.any(|step| steps[step].0 == *child) {
                let longer = if node == 0 { escape(name) } else { format!("{}/{}", paths[node][path], escape(name)) };
                bytes += longer.len() as u64;
                limits::check(longer.len() as u64, limits::NAME_BYTES, "the length of an object path")?;
                limits::check(bytes, limits::TEXT_BYTES, "the total length of its object paths")?;
                steps.push((*child, paths[*child].len(), Some(next)));
                paths[*child].push(longer);
            }
        }
        next += 1;
    }
    Ok(paths)
}

pub fn apply(files: &Files, graph: &Data, variables: &mut [Variable]) -> Result<()> {
    let nodes = parse(files, graph)?;
    let paths = paths(&nodes)?;
    let mut unseen: HashMap<String, usize> = variables.iter().map(|variable| variable.name.clone()).zip(0..).collect();
    let mut variable_at = vec![None; nodes.len()];
    for (number, node) in nodes.iter().enumerate() {
        // A node with several attributes, such as a lookup table, is found again by its key alone.
        let [Record { texts: [_, full_name, key], .. }] = node.attributes.as_slice() else { continue };
        if let Some(position) = unseen.remove(key) {
            variable_at[number] = Some(position);
            variables[position].meaning.paths = paths[number].clone();
            variables[position].meaning.full_name = Some(full_name.clone()).filter(|name| !name.is_empty());
        }
    }
    let mut holders: HashMap<usize, Vec<String>> = HashMap::new();
    for (optimizer, node) in nodes.iter().enumerate() {
        for Record { numbers: [owner, _, slot], texts: [_, name, _] } in &node.slots {
            let Some(position) = variable_at[*slot] else { continue };
            let owner =
                variable_at[*owner].filter(|&owner| owner != position).map(|owner| variables[owner].name.clone());
            let recorded = variables[position].meaning.full_name.clone().unwrap_or_default();
            let slot = roles::make_slot(&mut variables[position], owner, name, roles::optimizer_in(&recorded));
            let holders = holders.entry(position).or_default();
            holders.extend(paths[optimizer].iter().take(HOLDERS_KEPT - holders.len()).cloned());
            slot.holders = holders.clone();
        }
    }
    Ok(())
}
