//! Softmax cross-entropy and its gradient, in one pass.

use crate::ops::SMALLEST_GRADIENT;

pub fn cross_entropy(logits: &[f32], labels: &[u32]) -> (f32, Vec<f32>) {
    let share = 1.0 / labels.len() as f32;
    let mut gradient = logits.to_vec();
    let mut total = 0.0;
    for (row, &label) in gradient.chunks_exact_mut(logits.len() / labels.len()).zip(labels) {
        let largest = row.iter().fold(row[0], |largest, &logit| if logit > largest { logit } else { largest });
        let margin = largest - row[label as usize];
        row.iter_mut().for_each(|value| *value = (*value - largest).exp());
        let sum: f32 = row.iter().sum();
        total += f64::from(sum.ln() + margin);
        row[label as usize] -= sum;
        let scale = share / sum;
        for value in row {
            *value = if (*value * scale).abs() < SMALLEST_GRADIENT { 0.0 } else { *value * scale };
        }
    }
    ((total / labels.len() as f64) as f32, gradient)
}
