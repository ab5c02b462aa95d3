//! A batch's loss and its gradient, in one pass.

use weightroom_core::dataset::Targets;
use weightroom_graph::objective::Loss;

use crate::cpu::simd;
use crate::device::Kernel;
use crate::launch::{GROUP, Launch, Shader, TEAMS, team_for};

/// Losses stay on the device for up to this many steps, since each read stalls a GPU.
pub const LOSS_SLOTS: usize = 512;
/// A slot holds this many parts of one loss, so that as many workgroups can share the work.
pub const PARTS: usize = 256;
/// Smaller gradients become zero. Left alone they turn into denormal numbers, which x86 is very slow at.
const SMALLEST_GRADIENT: f32 = 1e-12;

/// Takes the outputs, and what one of each is in its target's own units, as a list that repeats. The loss is reported in
/// those units, and its gradient is not. Gives their gradient, and writes the loss to a slot of the losses.
pub struct LossKernel<'a> {
    pub loss: Loss,
    /// Outputs at each position.
    pub width: usize,
    /// Classes, which only cross-entropy takes, are one for each position. Values are one for each output.
    pub targets: &'a Targets,
    pub slot: usize,
}

impl LossKernel<'_> {
    /// How many outputs one term of the mean covers.
    fn row(&self) -> usize {
        if self.loss == Loss::CrossEntropy { self.width } else { 1 }
    }

    /// The loss of one position. `slopes` comes as a copy of its logits.
    fn cross_entropy(&self, position: usize, slopes: &mut [f32]) -> f32 {
        let largest = simd::largest(slopes);
        let (margin, mass) = match self.targets {
            Targets::Classes(classes) => (largest - slopes[classes[position] as usize], 1.0),
            Targets::Values(values) => {
                let targets = &values[position * self.width..][..self.width];
                (simd::sum_pairs(targets, slopes, |target, logit| target * (largest - logit)), simd::sum(targets))
            }
        };
        simd::decay(slopes, largest);
        let sum: f32 = slopes.iter().sum();
        slopes.iter_mut().for_each(|value| *value *= mass / sum);
        match self.targets {
            Targets::Classes(classes) => slopes[classes[position] as usize] -= 1.0,
            Targets::Values(values) => simd::add_scaled(slopes, &values[position * self.width..], -1.0),
        }
        mass * sum.ln() + margin
    }
}

impl Kernel for LossKernel<'_> {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let [gradient, losses] = outputs else { unreachable!("two outputs") };
        gradient.copy_from_slice(inputs[0]);
        let terms = gradient.len() / self.row();
        let mut total = 0.0;
        for (at, row) in gradient.chunks_exact_mut(self.row()).enumerate() {
            let term = match (self.loss.of_each_output(), self.targets) {
                (Some(of_output), Targets::Values(targets)) => {
                    let [value, slope] = of_output(row[0], targets[at]);
                    let unit = inputs[1][at % inputs[1].len()];
                    let reported = if unit == 1.0 { value } else { of_output(row[0] * unit, targets[at] * unit)[0] };
                    row[0] = slope;
                    reported
                }
                _ => self.cross_entropy(at, row),
            };
            total += f64::from(term);
        }
        let share = 1.0 / terms as f32;
        for slope in gradient.iter_mut() {
            *slope = if (*slope * share).abs() < SMALLEST_GRADIENT { 0.0 } else { *slope * share };
        }
        losses[self.slot * PARTS] = (total / terms as f64) as f32;
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        let terms = lengths[0] / self.row();
        let (has_classes, table) = match self.targets {
            Targets::Classes(classes) => (true, &classes[..]),
            Targets::Values(values) => (false, bytemuck::cast_slice(values)),
        };
        Launch::groups(SHADER, (terms * team_for(self.row())).div_ceil(GROUP).min(PARTS))
            .in_teams(terms, self.row())
            .constant("LOSS", self.loss as usize)
            .constant("WIDTH", self.row())
            .constant("HAS_CLASSES", has_classes.into())
            .constant("PARTS", PARTS)
            .number("units", lengths[1])
            .number("slot", self.slot)
            .float("smallest", SMALLEST_GRADIENT)
            .table(table.iter().copied())
    }
}

const SHADER: Shader = Shader { name: "loss", reads: &["outputs", "units"], writes: &["gradient", "losses"], source: &[TEAMS, "
fn target_of(at: u32) -> f32 {
    if HAS_CLASSES == 1u {
        return f32(info.table[at / WIDTH] == at % WIDTH);
    }
    return bitcast<f32>(info.table[at]);
}

fn set_slope(at: u32, slope: f32) {
    let share = slope / f32(info.rows);
    gradient[at] = select(share, 0.0, abs(share) < info.smallest);
}

// Each thread of the team gives the row's loss.
fn cross_entropy(share: Share, local: u32) -> f32 {
    var largest = LOWEST;
    for (var at = share.first; at < share.end; at += TEAM) {
        largest = max(largest, outputs[at]);
    }
    largest = team_max(local, largest);
    var parts = vec3f();
    for (var at = share.first; at < share.end; at += TEAM) {
        parts += vec3f(exp(outputs[at] - largest), target_of(at), target_of(at) * (largest - outputs[at]));
    }
    let sum = team_sum(local, parts.x);
    let mass = team_sum(local, parts.y);
    let margin = team_sum(local, parts.z);
    for (var at = share.first; at < share.end; at += TEAM) {
        set_slope(at, mass * exp(outputs[at] - largest) / sum - target_of(at));
    }
    // log() need not pass NaN on, so an impossible sum is added as it is.
    return mass * log(sum) + margin + select(sum, 0.0, sum <= f32(WIDTH) + 1.0);
}

// The value and the slope. The cases are in the order of Loss.
fn of_output(x: f32, y: f32) -> vec2f {
    let error = x - y;
    switch LOSS {
        case 1u {
            let small = decayed(-abs(x));
            return vec2f(max(x, 0.0) - x * y + log(1.0 + small), select(small, 1.0, x >= 0.0) / (1.0 + small) - y);
        }
        case 2u { return vec2f(error * error, 2.0 * error); }
        case 3u { return vec2f(abs(error), sign(error)); }
        default { return select(vec2f(abs(error) - 0.5, sign(error)), vec2f(0.5 * error * error, error), abs(error) < 1.0); }
    }
}

fn run(group: u32, local: u32) {
    var total = 0.0;
    for (var turn = group; turn * (GROUP / TEAM) < info.rows; turn += info.count) {
        let share = share_of(turn, local);
        let term = share.row;
        if LOSS == 0u {
            total += select(0.0, cross_entropy(share, local), local % TEAM == 0u && term < info.rows);
        } else if term < info.rows {
            let unit = units[term % info.units];
            total += of_output(outputs[term] * unit, target_of(term) * unit).x;
            set_slope(term, of_output(outputs[term], target_of(term)).y);
        }
    }
    total = group_sum(local, total);
    if local == 0u {
        losses[info.slot * PARTS + group] = total / f32(info.rows);
    }
    // The first workgroup also clears the parts that no workgroup fills.
    for (var part = info.count + local; group == 0u && part < PARTS; part += GROUP) {
        losses[info.slot * PARTS + part] = 0.0;
    }
}"] };
