//! Settles what the file leaves open about its input, by walking the graph for each possibility.

use weightroom_core::shapes::count;
use weightroom_core::state::Source;
use weightroom_core::{Error, Result};
use weightroom_graph::{Expansion, Kind};

use super::{Element, Fault, Flow, StepId, Trace, Traced, Value, check_shape};
use crate::described::{Choices, Described, Obstacle};
use crate::unsupported;

/// For lengths that neither the file nor the data gives.
const USUAL_SIDE: usize = 224;
const USUAL_CHANNELS: usize = 3;
const USUAL_STEPS: usize = 32;

/// The tensor of the source that examples are fed to.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    /// The batch comes first. `None` is a length, or a whole shape, that the file leaves open.
    pub shape: Option<Vec<Option<usize>>>,
    pub element: Element,
}

/// Follows the source's graph from its input. `None` if an obstacle, which it has recorded, keeps it from the output.
pub type Walk<'a> = dyn Fn(&mut Trace, Value) -> Option<Value> + 'a;

/// One example in our layout, and whether the source has its channels last.
#[derive(Clone)]
struct Reading {
    shape: Vec<usize>,
    channels_last: bool,
}

impl Reading {
    /// A model's input has at least one axis.
    fn shape_or_one(&self) -> Vec<usize> {
        if self.shape.is_empty() { vec![1] } else { self.shape.clone() }
    }
}

struct Attempt {
    described: Described,
    mixes_examples: bool,
}

pub fn describe(source: &Source, choices: &Choices, input: &Input, walk: &Walk) -> Described {
    let given = choices.input.as_deref();
    let open_shape = given.map(|given| vec![None; given.len() + 1]);
    let Some((&batch, lengths)) = input.shape.as_ref().or(open_shape.as_ref()).and_then(|shape| shape.split_first())
    else {
        let fault = "is an input whose shape the file does not state. Choose data, which then gives it".into();
        return Described { obstacles: vec![Obstacle { name: input.name.clone(), fault }], ..Described::default() };
    };
    let attempt = |reading: &Reading, batch_size: usize| {
        let trace = || Trace::new(source, reading.shape_or_one(), batch_size);
        let first = attempt(trace(), input, reading, walk);
        if !first.mixes_examples || batch_size == 1 {
            return first;
        }
        // Learned queries that are copied for each example only look mixed, once they share an axis with the heads.
        let second = attempt(Trace { copies_are_examples: true, ..trace() }, input, reading, walk);
        if second.described.obstacles.len() < first.described.obstacles.len() { second } else { first }
    };

    // An open batch is followed with two examples, so that it cannot be taken for another axis of length 1.
    let attempts = readings(lengths, given).into_iter().map(|reading| (attempt(&reading, batch.unwrap_or(2)), reading));
    let cost = |Attempt { described, .. }: &Attempt| (described.obstacles.len(), described.model.layers.len());
    let (first, reading) = attempts.min_by_key(|(attempt, _)| cost(attempt)).expect("there is always a reading");
    let mut described = first.described;
    if batch.is_none() && described.obstacles.is_empty() {
        let larger = attempt(&reading, 3).described;
        if larger.obstacles.is_empty() && (larger.model != described.model || larger.fills != described.fills) {
            let fault = "is an input whose number of examples changes what the model computes".into();
            described.obstacles.push(Obstacle { name: input.name.clone(), fault });
        }
    } else if batch.is_none() && !first.mixes_examples {
        // Many files leave the batch open, but have a batch of one written into a reshape.
        let singles = readings(lengths, given).into_iter().map(|reading| attempt(&reading, 1));
        let single = singles.min_by_key(cost).expect("there is always a reading").described;
        if single.obstacles.len() < described.obstacles.len() {
            described = single;
        }
    }
    described.takes_any_size = lengths.contains(&None);
    described
}

/// The likelier comes first.
fn readings(lengths: &[Option<usize>], given: Option<&[usize]>) -> Vec<Reading> {
    let mut layouts = vec![(lengths.to_vec(), false)];
    if let &[rows, columns, channels] = lengths {
        let is_few = |length: Option<usize>| length.is_some_and(|length| length <= 4);
        let is_likelier = !is_few(rows) && is_few(channels) || rows.is_none() && channels.is_some();
        layouts.insert(usize::from(!is_likelier), (vec![channels, rows, columns], true));
    }
    let fits = |ours: &[Option<usize>], given: &[usize]| {
        ours.len() == given.len() && ours.iter().zip(given).all(|(own, given)| own.is_none_or(|own| own == *given))
    };
    if let Some(given) =
        given.filter(|given| lengths.contains(&None) && layouts.iter().any(|(ours, _)| fits(ours, given)))
    {
        layouts.retain(|(ours, _)| fits(ours, given));
        return layouts
            .into_iter()
            .map(|(_, channels_last)| Reading { shape: given.to_vec(), channels_last })
            .collect();
    }
    let usual = |axis: usize| match (lengths.len(), axis) {
        (3, 0) => USUAL_CHANNELS,
        (3, _) => USUAL_SIDE,
        _ => USUAL_STEPS,
    };
    let reading = |(ours, channels_last): (Vec<Option<usize>>, bool)| {
        let shape = ours.iter().enumerate().map(|(axis, length)| length.unwrap_or(usual(axis))).collect();
        Reading { shape, channels_last }
    };
    layouts.into_iter().map(reading).collect()
}

fn attempt(mut trace: Trace, input: &Input, reading: &Reading, walk: &Walk) -> Attempt {
    let shape = reading.shape_or_one();
    let batch_size = trace.batch_size;
    let expansion = Expansion::new(&shape).ok().filter(|_| check_shape(&[&[batch_size], &shape[..]].concat()).is_ok());
    let Some(mut expansion) = expansion else {
        trace.obstruct(&input.name, "is an input that is empty, or too large for a tab".into());
        return Attempt {
            described: Described { obstacles: trace.obstacles, ..Described::default() },
            mixes_examples: false,
        };
    };
    let mut flow = Flow { element: input.element, ..Flow::whole(0, &reading.shape) }.with_batch_first(batch_size);
    if reading.channels_last {
        flow = flow.permuted(&[0, 2, 3, 1]);
    }

    let mut output = None;
    match walk(&mut trace, flow.into()).map(|value| trace.output(&value)) {
        Some(Ok(step)) => output = Some(step),
        Some(Err(fault)) => trace.obstruct("the output", fault),
        None if trace.obstacles.is_empty() => trace.obstruct("the output", "is not computed by the graph".into()),
        None => {}
    }
    let furthest = trace.steps.iter().rposition(|step| step.per_example).unwrap_or(0);
    let mut described = trace.emit(output.unwrap_or(furthest));
    for (index, layer) in described.model.layers.iter().enumerate() {
        if let Err(fault) = expansion.push(layer) {
            trace.obstruct(layer.name().unwrap_or(&format!("layer {}", index + 1)), fault.into());
            described.model.layers.truncate(index);
            break;
        }
    }
    described.model.input = Some(shape);
    described.model.channels_last = reading.channels_last.then_some(true);
    described.obstacles = trace.obstacles;
    described.warnings.splice(0..0, trace.warnings);
    Attempt { described, mixes_examples: trace.mixes_examples }
}

impl Trace<'_> {
    /// The step that gives `value` in the source's layout, without the batch.
    fn output(&mut self, value: &Value) -> Traced<StepId> {
        let flow = self.flow(value)?;
        if !self.steps[flow.step].per_example {
            return Err(Fault::from("does not depend on the input"));
        }
        let batch_axis = flow.batch.map_or(0, |batch| batch.axis);
        // The examples may have an axis of their own anywhere. If they share one, each must lie in one piece.
        if let Some(batch) = flow.batch.filter(|_| !flow.axes[batch_axis].is_empty())
            && count(&flow.lengths()[..=batch_axis]) != batch.inner
        {
            return Err(Fault::MixesExamples);
        }
        let frame: Vec<usize> =
            (0..flow.axes.len()).filter(|&axis| axis != batch_axis || !flow.axes[axis].is_empty()).collect();
        let ending: Option<(Kind, Flow)> =
            self.without_ending(&flow).filter(|_| frame.last() == flow.axes.len().checked_sub(1).as_ref());
        match ending {
            Some((kind, before)) => {
                let step = self.arrange(&before, &frame)?;
                self.layer(kind, &[step])
            }
            None => self.arrange(&flow, &frame),
        }
    }
}

/// The position of the output to train.
pub fn chosen_output(outputs: &[String], choices: &Choices) -> Result<usize> {
    match &choices.output {
        _ if outputs.is_empty() => Err(unsupported("The graph has no output, so there is nothing to train.")),
        None => Ok(0),
        Some(wanted) => outputs.iter().position(|output| output == wanted).ok_or_else(|| {
            let message = format!("The model has no output \"{wanted}\". Choose one of: {}.", outputs.join(", "));
            Error::new("invalid-setting", message)
        }),
    }
}
