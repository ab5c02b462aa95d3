//! A convolution's backward pass, which visits only the outputs whose gradient is not zero.

use super::Linear;
use super::image::PaddedImage;
use crate::LANES;
use crate::cpu::simd;
use crate::cpu::sparse::{List, Term};

/// The gradient of one example's output, and the window that each value came from.
struct Outputs<'a> {
    gradient: &'a [f32],
    winners: &'a [f32],
    sites: &'a [usize],
    area: usize,
}

/// Calls `visit` for each example. `winners` is empty without pooling.
#[inline(always)]
fn for_each_example(op: &Linear, [gradient, winners]: [&[f32]; 2], mut visit: impl FnMut(usize, Outputs)) {
    let sites = PaddedImage::new(op).sites(op);
    let unpooled = vec![0.0; if op.pool > 1 { 0 } else { op.outputs() }];
    for (index, gradient) in gradient.chunks_exact(op.outputs()).enumerate() {
        let winners = if op.pool > 1 { &winners[index * op.outputs()..][..op.outputs()] } else { &unpooled };
        visit(index, Outputs { gradient, winners, sites: &sites, area: op.pool * op.pool });
    }
}

/// A filter's gradient is the sum of the windows that it won at, each times its output's gradient.
#[inline(never)]
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
pub fn weight_gradient(op: &Linear, input: &[f32], outputs: [&[f32]; 2], result: &mut [f32]) {
    let mut image = PaddedImage::new(op);
    let runs = image.runs(op);
    let (run, padded_run) = (runs.length, runs.padded_length());
    let filter_length = runs.starts.len() * padded_run;
    let starts: Vec<usize> =
        (0..filter_length).step_by(LANES).map(|at| runs.starts[at / padded_run] + at % padded_run).collect();
    let mut filters = vec![0.0; op.filters * filter_length];
    let mut terms = vec![Term::default(); op.outputs() / op.filters + 1];

    for_each_example(op, outputs, |index, outputs| {
        image.fill(&input[index * op.inputs()..][..op.inputs()]);
        let last_site = outputs.sites[outputs.sites.len() - 1];
        for (filter, filter_sums) in filters.chunks_exact_mut(filter_length).enumerate() {
            let count = windows_won(op, &outputs, filter, &mut terms);
            // SAFETY: each offset is a site, and the last site is the largest.
            let list = unsafe { List::new(&terms[..count], last_site) };
            if padded_run < 4 * LANES {
                list.add_scattered(filter_sums, &image.values, &starts);
                continue;
            }
            for (run_sums, &start) in filter_sums.chunks_exact_mut(padded_run).zip(&runs.starts) {
                list.add_rows(run_sums, &image.values[start..]);
            }
        }
    });
    for row in 0..runs.starts.len() {
        let to = &mut result[row * run * op.width()..];
        simd::transpose([op.filters, run], (&filters[row * padded_run..], filter_length), (to, op.width()));
    }
}

/// Fills `terms` and returns their number. It has no branch on the data, which could not be predicted.
#[inline(never)]
fn windows_won(op: &Linear, outputs: &Outputs, filter: usize, terms: &mut [Term]) -> usize {
    let (mut count, mut at) = (0, filter);
    for cell in outputs.sites.chunks_exact(outputs.area) {
        let factor = outputs.gradient[at];
        terms[count] = Term { offset: cell[outputs.winners[at].to_bits() as usize] as u32, factor };
        count += usize::from(factor.to_bits() << 1 != 0);
        at += op.filters;
    }
    count
}

/// A window's gradient is the sum of the filters that won there, each times its output's gradient.
#[inline(never)]
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
pub fn input_gradient(op: &Linear, parameters: &[f32], outputs: [&[f32]; 2], result: &mut [f32]) {
    let mut image = PaddedImage::new(op);
    let runs = image.runs(op);
    let (run, padded_run) = (runs.length, runs.padded_length());
    let filter_length = runs.starts.len() * padded_run;
    // The zeros that round each row up are added to values just past the window, which changes nothing.
    let mut filters = vec![0.0; op.filters * filter_length];
    for row in 0..runs.starts.len() {
        let from = &parameters[row * run * op.width()..];
        simd::transpose([run, op.filters], (from, op.width()), (&mut filters[row * padded_run..], filter_length));
    }

    let area = op.pool * op.pool;
    let capacity = op.filters + 1;
    let mut terms = vec![Term::default(); area * capacity];
    let mut counts = vec![0; area];
    for_each_example(op, outputs, |index, outputs| {
        image.values.fill(0.0);
        let pixels = outputs.gradient.chunks_exact(op.filters).zip(outputs.winners.chunks_exact(op.filters));
        for (cell, (gradient, winners)) in outputs.sites.chunks_exact(area).zip(pixels) {
            for (filter, (&factor, winner)) in gradient.iter().zip(winners).enumerate() {
                let winner = winner.to_bits() as usize;
                terms[winner * capacity + counts[winner]] = Term { offset: (filter * filter_length) as u32, factor };
                counts[winner] += usize::from(factor.to_bits() << 1 != 0);
            }
            for ((&site, count), terms) in cell.iter().zip(&mut counts).zip(terms.chunks_exact(capacity)) {
                let terms = &terms[..std::mem::take(count)];
                if terms.is_empty() {
                    continue;
                }
                // SAFETY: each offset is the start of a filter.
                let list = unsafe { List::new(terms, (op.filters - 1) * filter_length) };
                for (row, start) in runs.starts.iter().enumerate() {
                    let sums = &mut image.values[site + start..][..padded_run];
                    list.add_rows(sums, &filters[row * padded_run..]);
                }
            }
        }
        image.copy_to(&mut result[index * op.inputs()..][..op.inputs()]);
    });
}
