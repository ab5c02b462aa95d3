//! Findings about single values: those that cannot be, and those that stand alone.

use weightroom_values::profile::Profile;

use super::{Finding, FindingKind, is_learned, mentions, place, rounded};
use crate::index::{Role, SlotKind, Variable};
use crate::{DType, text};

/// Up to this many values can be outliers together.
const MOST_OUTLIERS: usize = 4;
/// Among fewer values, there is no crowd to stand out from.
const FEWEST_VALUES: u64 = 16;
/// How many times the next largest magnitude an outlier is.
const OUTLIER: f64 = 12.0;
const DAMAGING_OUTLIER: f64 = 50.0;
const LARGEST_F16: f64 = 65504.0;
/// Anything smaller rounds to zero.
const SMALLEST_F16: f64 = 3e-8;

pub fn findings(variable: &Variable, profile: &Profile, typical: f64) -> impl Iterator<Item = Finding> {
    let found = [
        not_finite(variable, profile),
        negative_variance(variable, profile),
        outlier(variable, profile),
        outside_f16(variable, profile, typical),
    ];
    found.into_iter().flatten()
}

fn is_variance(variable: &Variable) -> bool {
    variable.role() == Role::Buffer && mentions(variable, &["running_var", "moving_variance"])
}

fn not_finite(variable: &Variable, profile: &Profile) -> Option<Finding> {
    let first = profile.first_nan.or(profile.first_inf)?;
    let counts = [(profile.nan, "NaN"), (profile.inf, "infinite value")].into_iter().filter(|(count, _)| *count > 0);
    let counts = text::joined(counts.map(|(count, noun)| text::counted(count, noun)), " and ");
    // Masks, a quantiser's ranges and a best score are all made of infinities on purpose.
    let may_be_meant =
        profile.nan == 0 && matches!(variable.role(), Role::Buffer | Role::Metadata) && !is_variance(variable);
    let advice = match may_be_meant {
        true => "That is usual in a mask or a starting value, and otherwise means that something overflowed.",
        false => {
            "These spread to all that is computed from them. Training diverged or a cast overflowed: try an earlier checkpoint."
        }
    };
    let message = format!("has {counts}, the first at {}. {advice}", place(variable, first));
    Some(Finding::new(variable, FindingKind::NotFinite, !may_be_meant, message).at(variable, first))
}

fn negative_variance(variable: &Variable, profile: &Profile) -> Option<Finding> {
    let first = profile.first_negative?;
    let is_second_moment = variable.meaning.slot.as_ref().is_some_and(|slot| slot.kind == SlotKind::SecondMoment);
    let (what, advice) = if is_variance(variable) {
        (
            "variance",
            "Predicting takes its square root, which gives NaN. Recompute the statistics, or try an earlier checkpoint.",
        )
    } else if is_second_moment {
        ("mean of squares", "The next training step takes its square root, which gives NaN. Strip the optimizer state.")
    } else {
        return None;
    };
    let (least, place) = (rounded(profile.min), place(variable, first));
    let message = format!("is a {what}, but is negative at {place} and goes down to {least}. {advice}");
    Some(Finding::new(variable, FindingKind::NegativeVariance, true, message).at(variable, first))
}

fn outlier(variable: &Variable, profile: &Profile) -> Option<Finding> {
    if !is_learned(variable) || profile.count < FEWEST_VALUES {
        return None;
    }
    let gaps = profile.largest.windows(2).take(MOST_OUTLIERS).map(|pair| (pair[0].0 / pair[1].0).abs());
    let (count, gap) = (1..).zip(gaps).filter(|(_, gap)| *gap >= OUTLIER).last()?;
    let (value, position) = profile.largest[0];
    let rest = profile.largest[count].0.abs();
    let others = if count > 1 {
        format!(", and {} nearly as far out", text::counted(count as u64 - 1, "other"))
    } else {
        String::new()
    };
    let message = format!(
        "has a value of {} at {}{others}, while the rest are within ±{}. One such value can swamp a layer's output and \
         spoil quantisation. Compare it with an earlier checkpoint: a flipped bit or one bad step does this.",
        rounded(value),
        place(variable, position),
        rounded(rest),
    );
    Some(Finding::new(variable, FindingKind::Outlier, gap >= DAMAGING_OUTLIER, message).at(variable, position))
}

fn outside_f16(variable: &Variable, profile: &Profile, typical: f64) -> Option<Finding> {
    if !(is_learned(variable) || is_variance(variable)) || variable.dtype == DType::F16 {
        return None;
    }
    let &(value, position) = profile.largest.first()?;
    let what = if value.abs() > LARGEST_F16 {
        format!("has {} at {}, which f16 would make infinite", rounded(value), place(variable, position))
    } else if typical > 0.0 && typical < SMALLEST_F16 && variable.shape.len() > 1 {
        format!("has values of around {}, which f16 would make zero", rounded(typical))
    } else {
        return None;
    };
    let message = format!("{what}. That matters only if you cast it or run it in f16: use bf16 instead.");
    Some(Finding::new(variable, FindingKind::F16Range, false, message).at(variable, position))
}
