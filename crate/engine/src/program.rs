//! What lowering gives: operators to run in order, and the tensors that they start from.

use crate::device::Device;
use crate::operators::Operator;
use crate::packing::Packing;

/// A position in [`Program::values`].
pub type ValueId = usize;
/// A position in [`Program::blocks`].
pub type BlockId = usize;

pub const INPUT: ValueId = 0;

pub enum Origin<B: Device> {
    Input,
    Block(BlockId),
    Constant(Vec<f32>),
    Computed(Step<B>),
}

pub struct Step<B: Device> {
    pub operator: Box<dyn Operator<B>>,
    pub inputs: Vec<ValueId>,
    /// For a batch norm, the block of its running statistics.
    pub statistics: Option<BlockId>,
    /// Whether it draws random numbers in training.
    pub is_random: bool,
}

pub struct Value<B: Device> {
    pub origin: Origin<B>,
    /// For one example, or for all if the batch shares it.
    pub length: usize,
    pub per_example: bool,
}

impl<B: Device> Value<B> {
    pub fn inputs(&self) -> &[ValueId] {
        match &self.origin {
            Origin::Computed(step) => &step.inputs,
            _ => &[],
        }
    }
}

/// One or two variables of one layer that share a tensor. Each is a position in the graph's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockPlan {
    pub first: usize,
    pub second: Option<usize>,
    /// The count of batches that goes with running statistics.
    pub counter: Option<usize>,
    pub packing: Packing,
}

pub struct Program<B: Device> {
    /// Each comes after those that it is computed from.
    pub values: Vec<Value<B>>,
    pub blocks: Vec<BlockPlan>,
    pub output: ValueId,
}

/// The values to compute on the way from one to another.
pub struct Route {
    pub start: ValueId,
    pub end: ValueId,
    /// In order, without `start`.
    pub values: Vec<ValueId>,
    /// For each value of the program, the last one on the route that reads it.
    pub last_reader: Vec<ValueId>,
}

impl<B: Device> Program<B> {
    pub fn route(&self, start: ValueId, end: ValueId) -> Route {
        let mut last_reader = vec![0; self.values.len()];
        last_reader[end] = usize::MAX;
        let mut values = Vec::new();
        for id in (0..=end).rev().filter(|&id| id != start) {
            if last_reader[id] > 0 {
                values.push(id);
                self.values[id].inputs().iter().for_each(|&input| last_reader[input] = last_reader[input].max(id));
            }
        }
        values.reverse();
        Route { start, end, values, last_reader }
    }

    /// For each value, whether it is computed from one for which `is_source` holds.
    pub fn downstream(&self, is_source: impl Fn(&Value<B>) -> bool) -> Vec<bool> {
        let mut reached: Vec<bool> = Vec::new();
        for value in &self.values {
            reached.push(is_source(value) || value.inputs().iter().any(|&input| reached[input]));
        }
        reached
    }

    /// The last value that all of the output comes through, and that is the same in every epoch, so that it can be kept
    /// for each example. `None` if reaching it takes no variables, and so little time.
    pub fn features(&self, learns: impl Fn(BlockId) -> bool) -> Option<ValueId> {
        let changes = self.downstream(|value| match &value.origin {
            Origin::Block(block) => learns(*block),
            Origin::Computed(step) => step.is_random,
            Origin::Input | Origin::Constant(_) => false,
        });
        let uses_variables = self.downstream(|value| matches!(value.origin, Origin::Block(_)));
        let route = self.route(INPUT, self.output);
        let mut needed_until = route.last_reader[INPUT];
        let mut found = None;
        for &id in route.values.iter().filter(|&&id| self.values[id].per_example) {
            let is_only_way = needed_until <= id;
            if is_only_way && !changes[id] && uses_variables[id] {
                found = Some(id);
            }
            needed_until = needed_until.max(route.last_reader[id]);
        }
        found
    }
}
