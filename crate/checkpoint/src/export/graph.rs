//! Rebuilds a TF2 object graph from the paths of the variables that are being written.

use std::collections::HashMap;

use crate::containers::protobuf::Message;
use crate::formats::object_graph::{ATTRIBUTES, SLOT, path_of, unescape};
use crate::index::{Role, Variable};

/// A tree of objects, except that one variable can hang from several.
struct Graph<'a> {
    nodes: Vec<Message>,
    children: HashMap<(usize, &'a str), usize>,
}

impl<'a> Graph<'a> {
    fn add(&mut self, node: usize, field: u64, record: Message) {
        self.nodes[node] = std::mem::take(&mut self.nodes[node]).message(field, record);
    }

    fn new_node(&mut self) -> usize {
        self.nodes.push(Message::default());
        self.nodes.len() - 1
    }

    /// The child of that name, which is `target` or a new node if there is none yet.
    fn child(&mut self, parent: usize, name: &'a str, target: Option<usize>) -> usize {
        if let Some(&existing) = self.children.get(&(parent, name)) {
            return existing;
        }
        let child = target.unwrap_or_else(|| self.new_node());
        self.children.insert((parent, name), child);
        self.add(parent, 1, Message::default().number(1, child as u64).bytes(2, unescape(name).as_bytes()));
        child
    }

    fn node_at(&mut self, path: &'a str, target: Option<usize>) -> usize {
        let mut parts = path.split('/');
        let last = parts.next_back().unwrap_or_default();
        let parent = parts.fold(0, |parent, name| self.child(parent, name, None));
        if path.is_empty() { 0 } else { self.child(parent, last, target) }
    }

    fn hold(&mut self, node: usize, variable: &Variable) {
        let attribute = variable.name.rsplit_once(ATTRIBUTES).map_or("", |(_, attribute)| attribute);
        let full_name = variable.meaning.full_name.as_deref().unwrap_or_default();
        let record = Message::default().bytes(1, attribute.as_bytes()).bytes(2, full_name.as_bytes());
        self.add(node, 2, record.bytes(3, variable.name.as_bytes()));
    }
}

/// Every variable has a TF2 key.
pub fn build(variables: &[&Variable]) -> Vec<u8> {
    let mut graph = Graph { nodes: vec![Message::default()], children: HashMap::new() };
    let restored = variables.iter().copied().filter(|variable| variable.role() != Role::Metadata);
    let (slots, others): (Vec<&Variable>, Vec<&Variable>) = restored.partition(|variable| variable.name.contains(SLOT));
    let (mut nodes, mut claims) = (HashMap::new(), HashMap::new());
    for variable in &others {
        let node = graph.node_at(path_of(&variable.name).unwrap_or_default(), None);
        graph.hold(node, variable);
        nodes.insert(variable.name.as_str(), node);
        variable.meaning.paths.iter().for_each(|path| *claims.entry(path).or_insert(0) += 1);
    }
    // Keys come first, and after a merge a path that two variables claim is left to neither.
    for variable in &others {
        for path in variable.meaning.paths.iter().filter(|path| claims[path] == 1) {
            graph.node_at(path, Some(nodes[variable.name.as_str()]));
        }
    }
    // A slot without its weight has no place in the graph; it can still be read by its key.
    for variable in slots {
        let owner = variable.meaning.owner.as_deref().and_then(|owner| nodes.get(owner));
        let Some((&owner, slot)) = owner.zip(variable.meaning.slot.as_ref()) else { continue };
        let node = graph.new_node();
        graph.hold(node, variable);
        for holder in &slot.holders {
            let record =
                Message::default().number(1, owner as u64).bytes(2, slot.name.as_bytes()).number(3, node as u64);
            let optimizer = graph.node_at(holder, None);
            graph.add(optimizer, 3, record);
        }
    }
    graph.nodes.into_iter().fold(Message::default(), |all, node| all.message(1, node)).0
}
