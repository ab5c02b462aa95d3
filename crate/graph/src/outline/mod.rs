//! What the model card draws: a line for each layer, and the blocks that the layers form.

mod blocks;
mod flow;
mod repeats;
mod words;

use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{Graph, Kind, Model, head};
use flow::Flow;

/// Blocks start unfolded for as long as the card has no more rows than this.
const ROWS_AT_FIRST: usize = 20;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    /// One for each layer.
    pub lines: Vec<OutlineLine>,
    /// The outermost blocks, in running order. A layer need not be in one.
    pub blocks: Vec<Block>,
    /// The position of the layer that decides how many outputs the model gives.
    pub head: Option<usize>,
    /// What to unfreeze after the head: the last block before it, and all between the two.
    pub last_block: Option<Block>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct OutlineLine {
    /// Such as "Conv 3×3, stride 2".
    pub words: String,
    /// The positions of the layers that it reads, where -1 is the model's input.
    pub sources: Vec<isize>,
    /// The column down which its output runs to the last layer that reads it. The model's input runs down column 0.
    pub lane: usize,
    /// Whether it has variables of its own that training changes, and so can be frozen.
    pub learns: bool,
}

/// The layers from `start` up to, but not including, `end`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub title: String,
    pub start: usize,
    pub end: usize,
    /// If above 1, it consists of this many parts of the same form.
    pub repeats: usize,
    /// Whether the card first shows it as one row.
    pub folded: bool,
    pub blocks: Vec<Block>,
}

impl Block {
    fn new(title: String, start: usize, end: usize) -> Self {
        Self { title, start, end, repeats: 1, folded: true, blocks: Vec::new() }
    }

    fn len(&self) -> usize {
        self.end - self.start
    }

    fn holds(&self, layer: usize) -> bool {
        (self.start..self.end).contains(&layer)
    }
}

/// `graph` must be what `model` expands into.
pub fn outline(model: &Model, graph: &Graph) -> Outline {
    let flow = Flow::new(model, graph);
    let lanes = flow.lanes();
    let line = |at: usize| OutlineLine {
        words: words::describe(&model.layers[at]),
        sources: graph.layers[at].sources.iter().map(|source| source.map_or(-1, |layer| layer as isize)).collect(),
        lane: lanes[at],
        learns: flow.learns(at),
    };
    let mut blocks = blocks::find(&flow);
    let rows = rows_of(&blocks, model.layers.len());
    unfold(blocks.iter_mut().collect(), rows);
    let head = head::find(model);
    let last_block = head.and_then(|head| last_block(&flow, &blocks, head));
    Outline { lines: (0..model.layers.len()).map(line).collect(), blocks, head, last_block }
}

/// How many rows `layers` layers take if `blocks`, which are among them, are folded.
fn rows_of(blocks: &[Block], layers: usize) -> usize {
    layers - blocks.iter().map(|block| block.len() - 1).sum::<usize>()
}

/// Unfolds one level after another while the whole level fits. Of repeated parts, only the first is unfolded.
fn unfold(level: Vec<&mut Block>, rows: usize) {
    let rows = rows + level.iter().map(|block| rows_of(&block.blocks, block.len())).sum::<usize>();
    if level.is_empty() || rows > ROWS_AT_FIRST {
        return;
    }
    let mut next = Vec::new();
    for block in level {
        block.folded = false;
        let shown = if block.repeats > 1 { 1 } else { block.blocks.len() };
        next.extend(block.blocks.iter_mut().take(shown));
    }
    unfold(next, rows);
}

fn last_block(flow: &Flow, blocks: &[Block], head: usize) -> Option<Block> {
    let is_norm = |at: usize| {
        let kind = &flow.model.layers[at].kind;
        matches!(kind, Kind::Batchnorm(_) | Kind::Layernorm(_) | Kind::Rmsnorm(_) | Kind::Groupnorm(_) | Kind::Prelu(_))
    };
    let last = (0..head).rfind(|&at| flow.learns(at) && !is_norm(at))?;
    let mut found = Block::new(flow.name(last).into(), last, head);
    let mut level = blocks;
    let mut is_in_block = false;
    while let Some(block) = level.iter().find(|block| block.holds(last)) {
        // `layer4.1` is one of a series and so a block in its own right, but `layers.5.mlp` is only a part of one.
        let is_numbered = block.title.ends_with(|last: char| last.is_ascii_digit());
        let is_part = is_in_block && !(is_numbered && block.title.starts_with(&found.title));
        if !block.holds(head) && !is_part {
            found = Block::new(block.title.clone(), block.start, head);
            is_in_block = is_numbered && block.repeats == 1;
        }
        level = &block.blocks;
    }
    Some(found)
}
