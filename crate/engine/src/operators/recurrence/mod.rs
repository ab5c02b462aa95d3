//! Runs a recurrent cell along a sequence. Each step is a dense product of the last output, and one kernel for the gates.

mod gates;

use weightroom_graph::function::Arithmetic;
use weightroom_graph::op::{Cell, CellKind};

use self::gates::{GATES, Gates};
use super::concat::Columns;
use super::linear::{Linear, Wanted};
use super::map::{self, EVALUATE};
use super::zip::Broadcast;
use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// Takes the projected inputs [examples, steps, gates], the parameters of [`product`](Self::product), and the initial
/// state. If `masked`, each step's gates are followed by one more value, which is zero for a step to skip.
#[derive(Clone, Copy, Debug)]
pub struct Recurrence {
    pub cell: Cell,
    pub steps: usize,
    pub masked: bool,
}

/// Takes the projected inputs, the product and the state. Gives the next state, and writes it to the output too.
struct StepForward(Recurrence, usize);

/// Takes the same, and the next state's gradient. Writes the step's part of the projected inputs' gradient, and gives
/// the product's gradient, and that of the state apart from what goes through the product.
struct StepBackward(Recurrence, usize);

/// A state's whole gradient: what the next step left, what came through its product, and the output's at a step.
struct Carry {
    op: Recurrence,
    /// `None` for the initial state, which is not in the output.
    step: Option<usize>,
    /// False after the last step.
    has_next: bool,
}

impl Recurrence {
    pub fn product(cell: &Cell) -> Linear {
        Linear::dense(cell.units, cell.kind.gates() * cell.units, true)
    }

    fn gates(&self) -> usize {
        self.cell.kind.gates() * self.cell.units
    }

    fn state(&self) -> usize {
        self.cell.kind.states() * self.cell.units
    }

    /// Where an example's step begins among the projected inputs.
    fn projected_at(&self, example: usize, step: usize) -> usize {
        (example * self.steps + step) * (self.gates() + usize::from(self.masked))
    }

    fn skips(&self, projected: &[f32]) -> bool {
        self.masked && projected[self.gates()] == 0.0
    }
}

impl<B: Device> Operator<B> for Recurrence {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let (op, projected, parameters) = (*self, inputs[0].clone(), &inputs[1]);
        let linear = Self::product(&op.cell);
        let mut state = inputs[2].clone();
        let mut output = B::allocate(length(&state) * op.steps, &state);
        let mut history = Vec::with_capacity(op.steps);
        for step in 0..op.steps {
            let last_output = Columns { of: op.state(), start: 0, width: op.cell.units }.take::<B>(&state);
            let trace = B::linear_forward(&linear, last_output, parameters.clone());
            let mut next = B::allocate(length(&state), &state);
            B::launch(&StepForward(op, step), &[&projected, &trace.output, &state], &mut [&mut next, &mut output]);
            history.push((std::mem::replace(&mut state, next), trace));
        }

        Forward::new(output, move |gradient, wanted| {
            let state_length = length(&gradient) / op.steps;
            let carry = |step: Option<usize>, next: &Option<[Tensor<B>; 2]>| {
                let [direct, through_product] = next.as_ref().map_or([&gradient; 2], <[_; 2]>::each_ref);
                B::compute(
                    &Carry { op, step, has_next: next.is_some() },
                    &[direct, through_product, &gradient],
                    state_length,
                )
            };
            let mut of_projected = B::allocate(length(&projected), &projected);
            let mut of_parameters = None;
            let mut from_next = None;
            for (step, (state, trace)) in history.into_iter().enumerate().rev() {
                let carried = carry(Some(step), &from_next);
                let mut of_product = B::allocate(length(&trace.output), &state);
                let mut of_state = B::allocate(state_length, &state);
                let results = &mut [&mut of_projected, &mut of_product, &mut of_state];
                B::launch(&StepBackward(op, step), &[&projected, &trace.output, &state, &carried], results);
                let found =
                    B::linear_backward(&linear, trace, of_product, Wanted { input: true, parameters: wanted[1] });
                from_next = Some([of_state, found.input.expect("it was wanted")]);
                of_parameters = [of_parameters, found.parameters].into_iter().flatten().reduce(add::<B>);
            }
            vec![Some(of_projected), of_parameters, wanted[2].then(|| carry(None, &from_next))]
        })
    }

    fn work(&self) -> usize {
        self.gates() / self.cell.kind.states()
    }
}

fn add<B: Device>(left: Tensor<B>, right: Tensor<B>) -> Tensor<B> {
    Broadcast::new(&[length(&left)], &[length(&right)]).apply::<B>(Arithmetic::Add, &left, &right)
}

impl Recurrence {
    fn launch(&self, shader: Shader, step: usize, state_length: usize) -> Launch {
        let (activation, activation_options) = map::encode(self.cell.activation);
        let (gate, gate_options) = map::encode(self.cell.gate_activation);
        Launch::threads(shader, state_length / self.cell.kind.states())
            .constant("GATES", self.cell.kind.gates())
            .constant("STATES", self.cell.kind.states())
            .constant("MASKED", self.masked.into())
            .constant("ACTIVATION", activation)
            .constant("GATE", gate)
            .number("units", self.cell.units)
            .number("steps", self.steps)
            .number("step", step)
            .floats("activation", activation_options)
            .floats("gate", gate_options)
    }
}

impl Kernel for StepForward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let Self(op, step) = *self;
        let [nexts, output] = outputs else { unreachable!("two outputs") };
        let mut gates = Gates::new(&op);
        let states = inputs[2].chunks_exact(op.state()).zip(nexts.chunks_exact_mut(op.state()));
        for (example, (state, next)) in states.enumerate() {
            let projected = &inputs[0][op.projected_at(example, step)..];
            if op.skips(projected) {
                next.copy_from_slice(state);
            } else {
                gates.activate(projected, &inputs[1][example * op.gates()..]);
                gates.advance(state, next);
            }
            output[(example * op.steps + step) * op.state()..][..op.state()].copy_from_slice(next);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "recurrence",
            reads: &["projected", "product", "state"],
            writes: &["next", "output"],
            source: &[
                EVALUATE,
                GATES,
                "
            fn run(thread: u32) {
                let at = locate(thread);
                let gates = activate(at);
                var states = vec2f(gates[0].x, 0.0);
                if GATES == 3u {
                    states.x = gates[2].x + gates[1].x * (state[at.state] - gates[2].x);
                } else if GATES == 4u {
                    states.y = gates[1].x * state[at.state + info.units] + gates[0].x * gates[2].x;
                    states.x = gates[3].x * evaluate(ACTIVATION, info.activation, states.y).x;
                }
                for (var part = 0u; part < STATES; part++) {
                    let value = select(states[part], state[at.state + part * info.units], at.skips);
                    next[at.state + part * info.units] = value;
                    output[at.output + part * info.units] = value;
                }
            }",
            ],
        };
        self.0.launch(SHADER, self.1, lengths[2])
    }
}

impl Kernel for StepBackward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let Self(op, step) = *self;
        let [of_projected, of_products, of_states] = outputs else { unreachable!("three outputs") };
        let mut gates = Gates::new(&op);
        let results = of_products.chunks_exact_mut(op.gates()).zip(of_states.chunks_exact_mut(op.state()));
        for (example, (of_product, of_state)) in results.enumerate() {
            let start = op.projected_at(example, step);
            let product = &inputs[1][example * op.gates()..];
            let [state, carried] = [2, 3].map(|input| &inputs[input][example * op.state()..][..op.state()]);
            if op.skips(&inputs[0][start..]) {
                of_state.copy_from_slice(carried);
                continue;
            }
            gates.activate(&inputs[0][start..], product);
            gates.retreat([product, state, carried], of_product, of_state);
            of_projected[start..][..op.gates()].copy_from_slice(of_product);
            if op.cell.kind == CellKind::Gru {
                let candidates = of_product[2 * op.cell.units..].iter_mut();
                candidates.zip(gates.values(0)).for_each(|(gradient, reset)| *gradient *= reset);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "recurrence backward",
            reads: &["projected", "product", "state", "carried"],
            writes: &["of_projected", "of_product", "of_state"],
            source: &[EVALUATE, GATES, "
            fn run(thread: u32) {
                let at = locate(thread);
                let gates = activate(at);
                let of_output = carried[at.state];
                var of_sums = vec4f(of_output * gates[0].y, 0, 0, 0);
                var of_states = vec2f();
                if GATES == 3u {
                    of_sums.z = of_output * (1.0 - gates[1].x) * gates[2].y;
                    of_sums.y = of_output * (state[at.state] - gates[2].x) * gates[1].y;
                    of_sums.x = of_sums.z * product[at.product + 2u * info.units] * gates[0].y;
                    of_states.x = of_output * gates[1].x;
                } else if GATES == 4u {
                    let old_cell = state[at.state + info.units];
                    let cell = evaluate(ACTIVATION, info.activation, gates[1].x * old_cell + gates[0].x * gates[2].x);
                    let of_cell = carried[at.state + info.units] + of_output * gates[3].x * cell.y;
                    let of_values = vec4f(of_cell * vec3f(gates[2].x, old_cell, gates[0].x), of_output * cell.x);
                    of_sums = of_values * vec4f(gates[0].y, gates[1].y, gates[2].y, gates[3].y);
                    of_states.y = of_cell * gates[1].x;
                }
                for (var gate = 0u; gate < GATES; gate++) {
                    let value = select(of_sums[gate], 0.0, at.skips);
                    of_projected[at.projected + gate * info.units] = value;
                    of_product[at.product + gate * info.units] = value * select(1.0, gates[0].x, GATES == 3u && gate == 2u);
                }
                if MASKED == 1u && thread % info.units == 0u {
                    of_projected[at.projected + GATES * info.units] = 0.0;
                }
                for (var part = 0u; part < STATES; part++) {
                    let position = at.state + part * info.units;
                    of_state[position] = select(of_states[part], carried[position], at.skips);
                }
            }"],
        };
        self.0.launch(SHADER, self.1, lengths[2])
    }
}

impl Kernel for Carry {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (state, units) = (self.op.state(), self.op.cell.units);
        for (example, carried) in outputs[0].chunks_exact_mut(state).enumerate() {
            if self.has_next {
                simd::add(carried, &inputs[0][example * state..]);
                simd::add(&mut carried[..units], &inputs[1][example * units..]);
            }
            if let Some(step) = self.step {
                simd::add(carried, &inputs[2][(example * self.op.steps + step) * state..]);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "recurrence carry",
            reads: &["direct", "through_product", "gradient"],
            writes: &["carried"],
            source: &["
            fn run(at: u32) {
                let example = at / info.state;
                let column = at % info.state;
                var sum = 0.0;
                if info.has_next == 1u {
                    sum = direct[at];
                    if column < info.units {
                        sum += through_product[example * info.units + column];
                    }
                }
                if info.step < info.steps {
                    sum += gradient[(example * info.steps + info.step) * info.state + column];
                }
                carried[at] = sum;
            }"],
        };
        Launch::threads(SHADER, lengths[3])
            .number("state", self.op.state())
            .number("units", self.op.cell.units)
            .number("steps", self.op.steps)
            .number("step", self.step.unwrap_or(self.op.steps))
            .number("has_next", self.has_next.into())
    }
}
