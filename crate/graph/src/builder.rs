//! Adds operators to a graph, and holds the rule for each one's shape.

use weightroom_core::shapes::{count, spell};

use crate::Fault;
use crate::function::{Arithmetic, Function};
use crate::graph::{Graph, Node, NodeId};
use crate::limits::{MAX_ACTIVATION, MAX_AXES, MAX_NODES, MAX_VALUES};
use crate::model::Layer;
use crate::op::{Op, Reduction};
use crate::resampling::Resampling;
use crate::variable::{Initial, Part, VariableSpec};

pub type Built = Result<NodeId, Fault>;

/// Expands one layer.
pub struct Builder<'a> {
    pub graph: &'a mut Graph,
    pub layer: &'a Layer,
    /// The output of the earlier layer that has a name.
    pub output_of: &'a dyn Fn(&str) -> Option<NodeId>,
}

impl Builder<'_> {
    pub fn shape(&self, node: NodeId) -> Vec<usize> {
        self.graph.nodes[node].shape.clone()
    }

    /// Where the layer stands in the model.
    pub fn position(&self) -> usize {
        self.graph.layers.len()
    }

    pub fn add(&mut self, op: Op, inputs: &[NodeId], shape: Vec<usize>) -> Built {
        let per_example = inputs.iter().any(|&input| self.graph.nodes[input].per_example);
        let limit = if per_example { MAX_ACTIVATION } else { MAX_VALUES };
        if count(&shape) > limit {
            return Err(format!("takes the model past {limit} values, too many for a tab. Shrink it."));
        }
        if count(&shape) == 0 {
            return Err(format!("gives no values, since its shape is {}. Change its options.", spell(&shape)));
        }
        if shape.iter().filter(|&&length| length > 1).count() > MAX_AXES {
            return Err(format!("gives values with more than {MAX_AXES} axes. Join some of them."));
        }
        if self.graph.nodes.len() >= MAX_NODES {
            return Err(format!("takes the model past {MAX_NODES} operators. Use fewer layers."));
        }
        self.graph.nodes.push(Node { op, inputs: inputs.to_vec(), shape, per_example });
        Ok(self.graph.nodes.len() - 1)
    }

    /// An operator that keeps the shape of its first input.
    pub fn keeping_shape(&mut self, op: Op, inputs: &[NodeId]) -> Built {
        self.add(op, inputs, self.shape(inputs[0]))
    }

    /// The layer's only variable of that part.
    pub fn part(&mut self, part: Part, shape: &[usize], initial: Initial) -> Built {
        self.variable(part.suffix(), part, shape, initial)
    }

    /// A new variable, unless the layer takes this one from elsewhere.
    pub fn variable(&mut self, suffix: &str, part: Part, shape: &[usize], initial: Initial) -> Built {
        let tie = self.layer.tied.as_ref().and_then(|tied| tied.get(suffix).cloned());
        if let Some(source) = tie.or_else(|| Some(format!("{}.{suffix}", self.layer.shares.as_ref()?))) {
            return self.borrow(&source, part, shape);
        }
        let layer = self.layer.name().filter(|name| !name.is_empty()).ok_or("needs a name.")?;
        let name = format!("{layer}.{suffix}");
        if self.find_variable(&name).is_some() {
            return Err(format!("has a variable \"{name}\", as an earlier layer has. Rename one."));
        }
        let node = self.add(Op::Variable(self.graph.variables.len()), &[], shape.to_vec())?;
        self.graph.variables.push(VariableSpec { name, layer: layer.into(), part, shape: shape.to_vec(), initial });
        Ok(node)
    }

    fn find_variable(&self, name: &str) -> Option<NodeId> {
        let index = self.graph.variables.iter().position(|variable| variable.name == name)?;
        self.graph.nodes.iter().position(|node| node.op == Op::Variable(index))
    }

    fn borrow(&self, source: &str, part: Part, shape: &[usize]) -> Built {
        let Some(id) = self.find_variable(source).or_else(|| (self.output_of)(source)) else {
            return Err(format!("takes a variable from \"{source}\", but no earlier variable or layer has that name."));
        };
        let node = &self.graph.nodes[id];
        if node.per_example {
            return Err(format!("takes a variable from \"{source}\", which depends on the input. Name a variable."));
        }
        if node.shape != shape {
            let [wanted, found] = [shape, &node.shape].map(spell);
            return Err(format!("needs a {wanted} variable, but \"{source}\" is {found}. Change one to fit."));
        }
        let found_part = match node.op {
            Op::Variable(index) => self.graph.variables[index].part,
            _ => Part::Fixed,
        };
        let is_statistic = |part: Part| !part.is_trained() && part != Part::Fixed;
        let shares_whole_layer = found_part == part && self.layer.shares.is_some() && self.layer.tied.is_none();
        if (is_statistic(part) || is_statistic(found_part)) && !shares_whole_layer {
            return Err("can take running statistics only by sharing a whole batch norm. Use shares.".into());
        }
        Ok(id)
    }

    pub fn constant(&mut self, shape: &[usize], values: Vec<f32>) -> Built {
        if values.len() != count(shape) {
            return Err(format!(
                "has {} values for the shape {}. Give one for each place.",
                values.len(),
                spell(shape)
            ));
        }
        self.add(Op::Constant(values), &[], shape.to_vec())
    }

    pub fn filled(&mut self, shape: &[usize], value: f32) -> Built {
        // The size is checked before anything is allocated.
        let node = self.add(Op::Constant(Vec::new()), &[], shape.to_vec())?;
        self.graph.nodes[node].op = Op::Constant(vec![value; count(shape)]);
        Ok(node)
    }

    pub fn map(&mut self, function: Function, input: NodeId) -> Built {
        self.keeping_shape(Op::Map(function), &[input])
    }

    pub fn scale(&mut self, input: NodeId, factor: f32) -> Built {
        self.map(Function::Affine { factor, offset: 0.0 }, input)
    }

    /// Broadcasts as NumPy does.
    pub fn zip(&mut self, arithmetic: Arithmetic, left: NodeId, right: NodeId) -> Built {
        let shape = broadcast(&self.shape(left), &self.shape(right))?;
        let left = self.with_rank(left, shape.len())?;
        let right = self.with_rank(right, shape.len())?;
        self.add(Op::Zip(arithmetic), &[left, right], shape)
    }

    /// `then` where `condition` is not zero, and `otherwise` elsewhere.
    pub fn choose(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> Built {
        let zero = self.filled(&[], 0.0)?;
        let opposite = self.zip(Arithmetic::Equal, condition, zero)?;
        let then = self.zip(Arithmetic::Mask, then, condition)?;
        let otherwise = self.zip(Arithmetic::Mask, otherwise, opposite)?;
        self.zip(Arithmetic::Add, then, otherwise)
    }

    /// Repeats axes of length 1 until the value has at least `shape`.
    pub fn repeat(&mut self, input: NodeId, shape: &[usize]) -> Built {
        if self.shape(input) == shape {
            return Ok(input);
        }
        let zeros = self.filled(shape, 0.0)?;
        self.zip(Arithmetic::Add, input, zeros)
    }

    fn with_rank(&mut self, input: NodeId, rank: usize) -> Built {
        let shape = self.shape(input);
        self.reshape(input, &[vec![1; rank - shape.len()], shape].concat())
    }

    pub fn reshape(&mut self, input: NodeId, shape: &[usize]) -> Built {
        let old = self.shape(input);
        if old == shape {
            return Ok(input);
        }
        if count(&old) != count(shape) {
            return Err(format!("cannot make {} values into {}. Change its shape.", spell(&old), spell(shape)));
        }
        self.add(Op::Reshape, &[input], shape.to_vec())
    }

    pub fn permute(&mut self, input: NodeId, order: &[usize]) -> Built {
        let shape = self.shape(input);
        if order.len() != shape.len() || !(0..shape.len()).all(|axis| order.contains(&axis)) {
            return Err(format!(
                "gets {} values, so its order must list {} axes, each once.",
                spell(&shape),
                shape.len()
            ));
        }
        if order.is_sorted() {
            return Ok(input);
        }
        self.add(Op::Permute(order.to_vec()), &[input], order.iter().map(|&axis| shape[axis]).collect())
    }

    pub fn move_axis(&mut self, input: NodeId, from: usize, to: usize) -> Built {
        let mut order: Vec<usize> = (0..self.shape(input).len()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.permute(input, &order)
    }

    /// An axis of `input`, where -1 is the last.
    pub fn axis(&self, input: NodeId, axis: i32) -> Result<usize, Fault> {
        let shape = self.shape(input);
        let rank = shape.len() as i32;
        if !(-rank..rank).contains(&axis) {
            return Err(format!("gets {} values, which have no axis {axis}. Choose another axis.", spell(&shape)));
        }
        Ok(axis.rem_euclid(rank) as usize)
    }

    pub fn resample(&mut self, input: NodeId, axis: usize, resampling: Resampling) -> Built {
        let mut shape = self.shape(input);
        if resampling.is_identity(shape[axis]) {
            return Ok(input);
        }
        shape[axis] = resampling.0.len();
        self.add(Op::Resample { axis, resampling }, &[input], shape)
    }

    pub fn pick(&mut self, input: NodeId, axis: usize, positions: impl IntoIterator<Item = usize>) -> Built {
        self.resample(input, axis, Resampling::picking(positions.into_iter().map(Some)))
    }

    pub fn concat(&mut self, inputs: &[NodeId], axis: usize) -> Built {
        let (first, second) = match inputs {
            [only] => return Ok(*only),
            _ => inputs.split_at(inputs.len() / 2),
        };
        let first = self.concat(first, axis)?;
        let second = self.concat(second, axis)?;
        let (mut shape, other) = (self.shape(first), self.shape(second));
        let agrees = |index: usize| index == axis || shape[index] == other[index];
        if shape.len() != other.len() || axis >= shape.len() || !(0..shape.len()).all(agrees) {
            let [first, second] = [&shape[..], &other].map(spell);
            return Err(format!("cannot join {first} and {second} along axis {axis}. Their other axes must be equal."));
        }
        shape[axis] += other[axis];
        self.add(Op::Concat { axis }, &[first, second], shape)
    }

    pub fn reduce(&mut self, input: NodeId, axes: &[usize], reduction: Reduction, keep_axes: bool) -> Built {
        let shape = self.shape(input);
        let axes: Vec<usize> = (0..shape.len()).filter(|axis| axes.contains(axis)).collect();
        let kept = (0..shape.len()).map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] }).collect();
        let others: Vec<usize> = (0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
        let reduced = self.add(Op::Reduce { axes, reduction }, &[input], kept)?;
        if keep_axes { Ok(reduced) } else { self.reshape(reduced, &others) }
    }

    /// Broadcasts the leading axes.
    pub fn matmul(&mut self, left: NodeId, right: NodeId) -> Built {
        let shapes = [self.shape(left), self.shape(right)];
        let misfit = || format!("cannot multiply {} by {}. Change one to fit.", spell(&shapes[0]), spell(&shapes[1]));
        let (left_leading, &[rows, inner]) = shapes[0].split_last_chunk().ok_or_else(misfit)?;
        let (right_leading, &[right_inner, columns]) = shapes[1].split_last_chunk().ok_or_else(misfit)?;
        if inner != right_inner {
            return Err(misfit());
        }
        let leading = broadcast(left_leading, right_leading)?;
        let stacked = |matrix: [usize; 2]| [&leading[..], &matrix].concat();
        let left = self.repeat(left, &stacked([rows, inner]))?;
        let right = self.repeat(right, &stacked([inner, columns]))?;
        self.add(Op::MatMul, &[left, right], stacked([rows, columns]))
    }

    pub fn dense(&mut self, input: NodeId, weight: NodeId, bias: Option<NodeId>) -> Built {
        let mut shape = self.shape(input);
        shape.pop();
        shape.push(self.shape(weight)[0]);
        let inputs: Vec<NodeId> = [input, weight].into_iter().chain(bias).collect();
        self.add(Op::Dense, &inputs, shape)
    }
}

fn broadcast(left: &[usize], right: &[usize]) -> Result<Vec<usize>, Fault> {
    let rank = left.len().max(right.len());
    let length = |shape: &[usize], axis: usize| (axis + shape.len()).checked_sub(rank).map_or(1, |axis| shape[axis]);
    let joined = |axis: usize| match (length(left, axis), length(right, axis)) {
        (1, other) | (other, 1) => Ok(other),
        (first, second) if first == second => Ok(first),
        _ => Err(format!("cannot combine {} with {}. Make their shapes equal.", spell(left), spell(right))),
    };
    (0..rank).map(joined).collect()
}
