//! Steps that only stand for values: a view of one of the source's variables, or a constant.

use weightroom_core::shapes::count;
use weightroom_graph::Kind;

use super::flow::axis_of;
use super::{Constant, Element, Flow, Step, StepId, Trace, Traced, Value, check_shape};
use crate::view::{Move, View};

/// A larger variable is never copied into a constant. It stays a layer, and so does what is computed from it.
const MAX_FOLDED: usize = 1 << 21;

/// What a front end knows about a tensor that the file stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Learning {
    Learns,
    /// The file does not say, and it looks like a weight. The user is told if that is all there is to go by.
    Likely,
    /// The file does not say. It learns only where a layer takes it as its weight or bias.
    AsWeight,
    Fixed,
}

#[derive(Clone, Debug)]
pub(super) enum Table {
    Variable { index: usize, view: View, learning: Learning },
    Constant(Constant),
}

impl Trace<'_> {
    /// The source's variable at `index`.
    pub fn variable(&mut self, index: usize, learning: Learning) -> Traced {
        let shape = self.source.variables[index].shape.clone();
        check_shape(&shape)?;
        if count(&shape) == 0 {
            return Ok(Constant::new(shape, Vec::new(), Element::Real).into());
        }
        let step = self.table(Table::Variable { index, view: View::default(), learning }, shape.clone())?;
        Ok(Flow::whole(step, &shape).into())
    }

    pub(super) fn table(&mut self, table: Table, shape: Vec<usize>) -> Traced<StepId> {
        self.push(Step { table: Some(table), ..Step::new(Kind::Identity, shape) })
    }

    pub(super) fn learning(&self, value: &Value) -> Option<Learning> {
        let Value::Flow(flow) = value else { return Some(Learning::Fixed) };
        match self.steps[flow.step].table.as_ref()? {
            Table::Variable { learning, .. } => Some(*learning),
            Table::Constant(_) => Some(Learning::Fixed),
        }
    }

    /// Its values, if they are at hand and it is not known or thought to learn.
    pub fn constant(&mut self, value: &Value) -> Option<Constant> {
        matches!(self.learning(value)?, Learning::AsWeight | Learning::Fixed).then(|| self.stored(value))?
    }

    /// The values that the file gives it, whether it learns or not.
    pub fn stored(&mut self, value: &Value) -> Option<Constant> {
        let flow = match value {
            Value::Constant(constant) => return Some(constant.clone()),
            Value::Flow(flow) if flow.batch.is_none() => flow,
            Value::Flow(_) => return None,
        };
        let values = match self.steps[flow.step].table.clone()? {
            Table::Constant(constant) => constant.values,
            Table::Variable { index, view, .. } => {
                let variable = &self.source.variables[index];
                if variable.values.len() > MAX_FOLDED {
                    return None;
                }
                self.spend(variable.values.len()).ok()?;
                let values = view.apply(&variable.shape, &variable.values)?;
                values.into_iter().map(f64::from).collect::<Vec<_>>().into()
            }
        };
        let shape = flow.shape();
        self.spend(count(&shape)).ok()?;
        let factors = flow.axes.concat();
        let table = Constant { shape: vec![values.len()], values, element: flow.element };
        Some(Constant { shape, ..table.strided(factors.iter().map(|factor| (factor.length, factor.stride)).collect()) })
    }

    /// An operand that sets an operator up, such as its axes.
    pub fn setting(&mut self, value: &Value) -> Traced<Constant> {
        let setting = self.stored(value).ok_or("has a setting, such as a size or a bound, that is not a constant")?;
        self.spend(setting.values.len())?;
        Ok(setting)
    }

    pub fn integers(&mut self, value: &Value) -> Traced<Vec<i64>> {
        Ok(self.setting(value)?.integers())
    }

    pub fn number(&mut self, value: &Value) -> Traced<f64> {
        self.setting(value)?.uniform().ok_or_else(|| "has several numbers where one is expected".into())
    }

    /// The number that a constant has everywhere.
    pub fn uniform(&mut self, value: &Value) -> Option<f64> {
        let constant = self.constant(value)?;
        self.spend(constant.values.len() / 8).ok()?;
        constant.uniform()
    }

    /// A constant as a flow. What it only repeats is stored once.
    pub(super) fn flow(&mut self, value: &Value) -> Traced<Flow> {
        let mut constant = match value {
            Value::Flow(flow) => return Ok(flow.clone()),
            Value::Constant(constant) if constant.values.is_empty() => return Err("gets an empty tensor".into()),
            Value::Constant(constant) => constant.clone(),
        };
        self.spend(constant.values.len())?;
        let shape = constant.shape.clone();
        for (axis, &length) in shape.iter().enumerate() {
            if length > 1 && constant.repeats_along(axis) {
                constant = constant.taken(axis, &[0]);
            }
        }
        let kept = constant.shape.clone();
        let mut flow = Flow::whole(self.table(Table::Constant(constant), kept.clone())?, &kept);
        for axis in (0..shape.len()).filter(|&axis| kept[axis] == 1) {
            flow.axes[axis] = axis_of(shape[axis], 0);
        }
        Ok(Flow { element: value.element(), ..flow })
    }

    /// The table at `step` after a move. `None` if the step is not a table.
    pub(super) fn moved_table(&mut self, step: StepId, next: Move) -> Traced<Option<StepId>> {
        let Some(table) = self.steps[step].table.clone() else { return Ok(None) };
        let shape = View(vec![next.clone()]).shape(&self.steps[step].shape).ok_or("moves values out of range")?;
        let table = match table {
            Table::Variable { index, view, learning } => {
                Table::Variable { index, view: followed(view, next, &self.source.variables[index].shape), learning }
            }
            Table::Constant(constant) => {
                self.spend(count(&shape))?;
                Table::Constant(match next {
                    Move::Reshape(shape) => Constant { shape, ..constant },
                    Move::Permute(order) => constant.permuted(&order),
                    Move::Take { axis, ranges } => constant.taken(axis, &positions_in(&ranges)),
                })
            }
        };
        if let Table::Variable { view, .. } = &table {
            self.spend(
                view.0.iter().map(|step| if let Move::Take { ranges, .. } = step { ranges.len() } else { 8 }).sum(),
            )?;
        }
        self.table(table, shape).map(Some)
    }

    /// Slices of one variable that are joined again, as when an exporter reorders gates, are one view of it.
    pub(super) fn joined_table(&mut self, parts: &[StepId], along: usize) -> Traced<Option<StepId>> {
        let mut whole = None;
        let mut positions = Vec::new();
        for &part in parts {
            let Some(Table::Variable { index, view, learning }) = &self.steps[part].table else { return Ok(None) };
            let Some((Move::Take { axis, ranges }, before)) = view.0.split_last() else { return Ok(None) };
            let own = (*index, before.to_vec(), *learning);
            if *axis != along || *whole.get_or_insert(own.clone()) != own {
                return Ok(None);
            }
            positions.extend(positions_in(ranges));
            self.spend(self.steps[part].shape[along])?;
        }
        let (Some((index, moves, learning)), Some(ranges)) = (whole, distinct_ranges(&positions)) else {
            return Ok(None);
        };
        let view = View(moves);
        let shape = view.shape(&self.source.variables[index].shape).ok_or("moves values out of range")?;
        let step = self.table(Table::Variable { index, view, learning }, shape)?;
        self.moved_table(step, Move::Take { axis: along, ranges })
    }
}

/// `view` and then `next`, in as few moves as come easily, so that equal views look equal.
fn followed(mut view: View, mut next: Move, source: &[usize]) -> View {
    let joined = match (view.0.last(), &next) {
        (Some(Move::Reshape(_)), Move::Reshape(_)) => Some(next.clone()),
        (Some(Move::Permute(first)), Move::Permute(second)) => {
            Some(Move::Permute(second.iter().map(|&axis| first[axis]).collect()))
        }
        (Some(Move::Take { axis: first_axis, ranges: first }), Move::Take { axis, ranges }) if first_axis == axis => {
            let first = positions_in(first);
            let positions: Vec<usize> = positions_in(ranges).into_iter().map(|position| first[position]).collect();
            distinct_ranges(&positions).map(|ranges| Move::Take { axis: *axis, ranges })
        }
        _ => None,
    };
    if let Some(joined) = joined {
        view.0.pop();
        next = joined;
    }
    let shape = view.shape(source).unwrap_or_default();
    let is_idle = match &next {
        Move::Reshape(new) => *new == shape,
        Move::Permute(order) => order.is_sorted(),
        Move::Take { axis, ranges } => ranges[..] == [[0, shape[*axis]]],
    };
    if is_idle { view } else { view.then(next) }
}

pub(super) fn positions_in(ranges: &[[usize; 2]]) -> Vec<usize> {
    ranges.iter().flat_map(|&[start, end]| start..end).collect()
}

/// `None` if a position comes twice, since such a view could not be written back.
pub(super) fn distinct_ranges(positions: &[usize]) -> Option<Vec<[usize; 2]>> {
    let runs = positions.chunk_by(|before, after| before + 1 == *after);
    let ranges: Vec<[usize; 2]> = runs.map(|run| [run[0], run[0] + run.len()]).collect();
    let mut sorted = ranges.clone();
    sorted.sort_unstable();
    sorted.windows(2).all(|pair| pair[0][1] <= pair[1][0]).then_some(ranges)
}
