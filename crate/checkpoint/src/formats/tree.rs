//! Names the leaves of a MessagePack tree by their paths. Flax and burn differ only in what an array looks like.

use weightroom_core::Result;

use crate::bytes::{Cursor, Data};
use crate::containers::msgpack::{self, Node};
use crate::index::{Index, Variable};
use crate::pile::{Context, names};
use crate::{limits, text};

/// How many of a list of plain numbers are shown.
const SHOWN: u64 = 8;

/// The variable that a node is, if it is one.
pub type Leaf<'a> = dyn Fn(&Cursor, &Node, &str) -> Result<Option<Variable>> + 'a;

pub struct Tree<'a, 'b> {
    pub context: &'a mut Context<'b>,
    pub cursor: &'a Cursor<'a>,
    pub index: Index,
    pub separator: char,
    pub leaf: &'a Leaf<'a>,
    pub text_bytes: u64,
}

pub fn parse(context: &mut Context, file: &Data) -> Result<Node> {
    let mut cursor = Cursor::new(context.files, file);
    let root = msgpack::read(&mut cursor)?;
    context.unlisted("what follows its MessagePack", file.size() - cursor.position());
    Ok(root)
}

impl Tree<'_, '_> {
    pub fn visit(&mut self, node: &Node, name: &str) -> Result<()> {
        self.text_bytes += name.len() as u64;
        limits::check(name.len() as u64, limits::NAME_BYTES, "the length of a name")?;
        limits::check(self.text_bytes, limits::TEXT_BYTES, "the total length of its names")?;
        let own_name = if name.is_empty() { names::stem(self.context.path()) } else { name };
        if let Some(variable) = (self.leaf)(self.cursor, node, own_name)? {
            return self.index.push(variable);
        }
        let separator = self.separator;
        let below = |key: &str| if name.is_empty() { key.into() } else { format!("{name}{separator}{key}") };
        match node {
            Node::Plain(text) => self.index.push_value(name, text),
            Node::Binary(data) | Node::Extension(_, data) => self.context.unlisted(own_name, data.size()),
            Node::Numbers(numbers) => {
                let shown = numbers.first(self.cursor, SHOWN)?;
                self.index.push_value(name, &text::abridged_list(&shown, numbers.count));
                if numbers.count > limits::RANK {
                    self.context.unlisted(own_name, numbers.data(numbers.dtype).size());
                }
            }
            Node::List(items) => {
                for (position, item) in items.iter().enumerate() {
                    self.visit(item, &below(&position.to_string()))?;
                }
            }
            Node::Map(entries) => {
                for (key, value) in entries {
                    self.visit(value, &below(key))?;
                }
            }
        }
        Ok(())
    }
}
