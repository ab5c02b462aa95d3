//! A fixed linear map along one axis.

use std::sync::Arc;

use weightroom_graph::resampling::{Resampling, Tap};

use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// Along the middle axis of [any, input length, `inner`].
#[derive(Clone, Debug)]
pub struct Resample {
    forward: Arc<Resampling>,
    /// Its transpose, which has a list for each input position.
    backward: Arc<Resampling>,
    inner: usize,
}

impl Resample {
    pub fn new(resampling: Resampling, input: usize, inner: usize) -> Self {
        // A slice of the last axis would otherwise be copied value by value.
        let run = (1..=input).rev().find(|&run| input.is_multiple_of(run) && moves_runs(&resampling, run)).unwrap_or(1);
        let of_run = |taps: &Vec<Tap>| taps.iter().map(|tap| Tap { source: tap.source / run, ..*tap }).collect();
        let forward = Resampling(resampling.0.iter().step_by(run).map(of_run).collect());
        Self { backward: forward.transposed(input / run).into(), forward: forward.into(), inner: inner * run }
    }

    fn apply<B: Device>(&self, input: &Tensor<B>) -> Tensor<B> {
        B::compute(self, &[input], length(input) / self.backward.0.len() * self.forward.0.len())
    }
}

/// Whether each `run` neighbouring outputs come in the same way from whole runs of the input.
fn moves_runs(Resampling(positions): &Resampling, run: usize) -> bool {
    let follows_first = |(position, taps): (usize, &Vec<Tap>)| {
        let within = position % run;
        let shifted = |tap: &Tap| Tap { source: tap.source / run * run + within, ..*tap };
        positions[position - within].iter().map(shifted).eq(taps.iter().copied())
    };
    positions.len().is_multiple_of(run) && positions.iter().enumerate().all(follows_first)
}

impl<B: Device> Operator<B> for Resample {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let transposed = Self { forward: self.backward.clone(), backward: self.forward.clone(), inner: self.inner };
        Forward::unary(self.apply::<B>(&inputs[0]), move |gradient| transposed.apply::<B>(&gradient))
    }
}

impl Kernel for Resample {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let blocks = inputs[0].chunks_exact(self.backward.0.len() * self.inner);
        for (input, output) in blocks.zip(outputs[0].chunks_exact_mut(self.forward.0.len() * self.inner)) {
            for (taps, row) in self.forward.0.iter().zip(output.chunks_exact_mut(self.inner)) {
                taps.iter().for_each(|tap| simd::add_scaled(row, &input[tap.source * self.inner..], tap.weight));
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "resample",
            reads: &["input"],
            writes: &["output"],
            source: &["
            // The table says where each position's taps begin and where the last ends, and then lists the taps.
            fn run(at: u32) {
                let position = at / info.inner % info.outputs;
                let start = at / info.inner / info.outputs * info.inputs * info.inner + at % info.inner;
                var sum = 0.0;
                for (var tap = info.table[position]; tap < info.table[position + 1u]; tap += 2u) {
                    sum += input[start + info.table[tap] * info.inner] * bitcast<f32>(info.table[tap + 1u]);
                }
                output[at] = sum;
            }"],
        };
        let positions = &self.forward.0;
        let mut table = vec![positions.len() as u32 + 1];
        for taps in positions {
            table.push(table[table.len() - 1] + 2 * taps.len() as u32);
        }
        table.extend(positions.iter().flatten().flat_map(|tap| [tap.source as u32, tap.weight.to_bits()]));
        Launch::threads(SHADER, lengths[1])
            .number("inputs", self.backward.0.len())
            .number("outputs", positions.len())
            .number("inner", self.inner)
            .table(table)
    }
}
