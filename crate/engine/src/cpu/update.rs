//! The optimizers' update rules, as PyTorch defines them.

use crate::ops::Update;

/// A moment whose weight gets no gradient decays into the denormal numbers, which x86 is very slow at.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

pub fn apply(op: &Update, parameters: &mut [f32], gradient: &[f32], moments: &mut [&mut [f32]]) {
    let &Update { split, first, second, epsilon, decay, shrink, .. } = op;
    for (part, range) in [0..split, split..parameters.len()].into_iter().enumerate() {
        let (rate, correction) = (op.rates[part], op.corrections[part]);
        let pairs = parameters[range.clone()].iter_mut().zip(&gradient[range.clone()]);
        match moments {
            [] => pairs.for_each(|(weight, gradient)| *weight = flush(*weight - rate * (gradient + decay * *weight))),
            [velocities] => {
                for ((weight, gradient), velocity) in pairs.zip(&mut velocities[range]) {
                    *velocity = flush(first * *velocity + gradient + decay * *weight);
                    *weight = flush(*weight - rate * *velocity);
                }
            }
            [means, squares, ..] => {
                let moments = means[range.clone()].iter_mut().zip(&mut squares[range]);
                for ((weight, gradient), (mean, square)) in pairs.zip(moments) {
                    let gradient = gradient + decay * *weight;
                    *mean = flush(*mean + first * (gradient - *mean));
                    *square = flush(*square + second * (gradient * gradient - *square));
                    *weight = flush(*weight * shrink - rate * *mean / (square.sqrt() * correction + epsilon));
                }
            }
        }
    }
}
