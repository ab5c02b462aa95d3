//! Arithmetic on two values, either of which may be repeated along some axes.

use weightroom_core::shapes::count;
use weightroom_graph::function::Arithmetic;

use super::reduce;
use super::{Forward, Operator, Pass};
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

#[derive(Clone, Debug)]
pub struct Zip {
    pub arithmetic: Arithmetic,
    /// Of one example of each input, with equally many axes.
    pub shapes: [Vec<usize>; 2],
}

impl<B: Device> Operator<B> for Zip {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let arithmetic = self.arithmetic;
        let with_batch =
            |side: usize| [&[length(&inputs[side]) / count(&self.shapes[side])], &self.shapes[side][..]].concat();
        let broadcast = Broadcast::new(&with_batch(0), &with_batch(1));
        let output = broadcast.apply::<B>(arithmetic, &inputs[0], &inputs[1]);
        let operands = (arithmetic != Arithmetic::Add).then(|| [inputs[0].clone(), inputs[1].clone()]);
        Forward::new(output, move |gradient, wanted| {
            let of_side = |side: usize| {
                let repeated = match &operands {
                    Some([left, right]) => {
                        let kernel = Combine { arithmetic, broadcast: &broadcast, result: 1 + side };
                        B::compute(&kernel, &[left, right, &gradient], length(&gradient))
                    }
                    None => gradient.clone(),
                };
                broadcast.sum_repeats::<B>(side, repeated)
            };
            (0..2).map(|side| wanted[side].then(|| of_side(side))).collect()
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    length: usize,
    /// In each input. Zero where that input is repeated.
    strides: [usize; 2],
}

/// The output's axes, innermost first. Neighbours that repeat the same inputs are joined.
#[derive(Clone, Debug)]
pub struct Broadcast(Vec<Axis>);

impl Broadcast {
    pub fn new(left: &[usize], right: &[usize]) -> Self {
        let mut axes: Vec<Axis> = Vec::new();
        let mut sizes = [1, 1];
        for (&left, &right) in left.iter().zip(right).rev().filter(|(left, right)| **left > 1 || **right > 1) {
            let lengths = [left, right];
            let strides = [0, 1].map(|side| if lengths[side] == 1 { 0 } else { sizes[side] });
            let repeats = |strides: [usize; 2]| strides.map(|stride| stride == 0);
            match axes.last_mut() {
                Some(inner) if repeats(inner.strides) == repeats(strides) => inner.length *= left.max(right),
                _ => axes.push(Axis { length: left.max(right), strides }),
            }
            sizes = [sizes[0] * left, sizes[1] * right];
        }
        if axes.is_empty() {
            axes.push(Axis { length: 1, strides: [1, 1] });
        }
        Self(axes)
    }

    pub fn apply<B: Device>(&self, arithmetic: Arithmetic, left: &Tensor<B>, right: &Tensor<B>) -> Tensor<B> {
        let size = self.0.iter().map(|axis| axis.length).product();
        B::compute(&Combine { arithmetic, broadcast: self, result: 0 }, &[left, right, left], size)
    }

    /// Takes a gradient in the output's shape to that of one input.
    fn sum_repeats<B: Device>(&self, side: usize, mut gradient: Tensor<B>) -> Tensor<B> {
        let mut inner = 1;
        for axis in &self.0 {
            if axis.strides[side] == 0 {
                gradient = reduce::sum::<B>(gradient, axis.length, inner);
            } else {
                inner *= axis.length;
            }
        }
        gradient
    }

    /// Where the innermost run numbered `run` begins in each input.
    fn starts(&self, mut run: usize) -> [usize; 2] {
        let mut starts = [0, 0];
        for axis in &self.0[1..] {
            starts = [0, 1].map(|side| starts[side] + run % axis.length * axis.strides[side]);
            run /= axis.length;
        }
        starts
    }
}

/// Takes both inputs and the output's gradient, which the value itself does not read.
struct Combine<'a> {
    arithmetic: Arithmetic,
    broadcast: &'a Broadcast,
    /// Which of what [`evaluate`] gives. A slope is multiplied by the gradient.
    result: usize,
}

/// The value, and its slope for each input.
#[inline(always)]
fn evaluate(arithmetic: Arithmetic, left: f32, right: f32) -> [f32; 3] {
    let choose = |takes_left: bool| match takes_left {
        _ if left == right => [left, 0.5, 0.5],
        true => [left, 1.0, 0.0],
        false => [right, 0.0, 1.0],
    };
    match arithmetic {
        Arithmetic::Add => [left + right, 1.0, 1.0],
        Arithmetic::Subtract => [left - right, 1.0, -1.0],
        Arithmetic::Multiply => [left * right, right, left],
        Arithmetic::Divide => [left / right, 1.0 / right, -left / right / right],
        Arithmetic::Maximum => choose(left > right || left.is_nan()),
        Arithmetic::Minimum => choose(left < right || left.is_nan()),
        Arithmetic::Equal => [f32::from(left == right), 0.0, 0.0],
        Arithmetic::Greater => [f32::from(left > right), 0.0, 0.0],
        Arithmetic::Mask if right == 0.0 => [0.0; 3],
        Arithmetic::Mask => [left, 1.0, 0.0],
        Arithmetic::Prelu if left > 0.0 => [left, 1.0, 0.0],
        Arithmetic::Prelu => [left * right, right, left],
    }
}

impl Combine<'_> {
    fn combine_run(&self, [left, right]: [&[f32]; 2], output: &mut [f32]) {
        let triples = output.iter_mut().zip(left).zip(right).map(|((output, &left), &right)| (output, left, right));
        // The common cases have loops of their own, which the compiler can vectorise.
        match (self.arithmetic, self.result) {
            (Arithmetic::Add, 0) => triples.for_each(|(output, left, right)| *output = left + right),
            (Arithmetic::Multiply, 0) => triples.for_each(|(output, left, right)| *output = left * right),
            (Arithmetic::Multiply, side) => output.copy_from_slice(&[right, left][side - 1][..output.len()]),
            (other, result) => triples.for_each(|(output, left, right)| *output = evaluate(other, left, right)[result]),
        }
    }
}

impl Kernel for Combine<'_> {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let inner = self.broadcast.0[0];
        let is_repeated = inner.strides.map(|stride| stride == 0);
        let mut repeated = vec![0.0; if is_repeated.contains(&true) { inner.length } else { 0 }];
        for (run, output) in outputs[0].chunks_exact_mut(inner.length).enumerate() {
            let starts = self.broadcast.starts(run);
            if let Some(side) = is_repeated.iter().position(|&is_repeated| is_repeated) {
                repeated.fill(inputs[side][starts[side]]);
            }
            let operand = |side: usize| if is_repeated[side] { &repeated[..] } else { &inputs[side][starts[side]..] };
            self.combine_run([operand(0), operand(1)], output);
        }
        if self.result > 0 {
            outputs[0].iter_mut().zip(inputs[2]).for_each(|(slope, gradient)| *slope *= gradient);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        let axes = &self.broadcast.0;
        let table = axes.iter().flat_map(|axis| [axis.length, axis.strides[0], axis.strides[1]]);
        Launch::threads(SHADER, lengths[3])
            .constant("ARITHMETIC", self.arithmetic as usize)
            .constant("RESULT", self.result)
            .number("axes", axes.len())
            .table(table.map(|word| word as u32))
    }
}

const SHADER: Shader = Shader {
    name: "zip",
    reads: &["lefts", "rights", "gradient"],
    writes: &["output"],
    source: &["
fn choose(left: f32, right: f32, takes_left: bool) -> vec3f {
    return select(select(vec3f(right, 0, 1), vec3f(left, 1, 0), takes_left), vec3f(left, 0.5, 0.5), left == right);
}

// The cases are in the order of Arithmetic.
fn evaluate(left: f32, right: f32) -> vec3f {
    switch ARITHMETIC {
        case 0u { return vec3f(left + right, 1, 1); }
        case 1u { return vec3f(left - right, 1, -1); }
        case 2u { return vec3f(left * right, right, left); }
        case 3u { return vec3f(left / right, 1.0 / right, -left / right / right); }
        case 4u { return choose(left, right, !(right > left)); }
        case 5u { return choose(left, right, !(left > right)); }
        case 6u { return vec3f(f32(left == right), 0, 0); }
        case 7u { return vec3f(f32(left > right), 0, 0); }
        case 8u { return select(vec3f(left, 1, 0), vec3f(), right == 0.0); }
        default { return select(vec3f(left * right, right, left), vec3f(left, 1, 0), left > 0.0); }
    }
}

fn run(at: u32) {
    var rest = at;
    var sources = vec2u();
    for (var row = 0u; row < 3u * info.axes; row += 3u) {
        sources += rest % info.table[row] * vec2u(info.table[row + 1u], info.table[row + 2u]);
        rest /= info.table[row];
    }
    var result = evaluate(lefts[sources.x], rights[sources.y])[RESULT];
    if RESULT > 0u {
        result *= gradient[at];
    }
    output[at] = result;
}"],
};
