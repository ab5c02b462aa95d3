//! Casting floating-point variables, and counting what that would lose.

use serde::{Deserialize, Serialize};
use weightroom_core::Result;
use weightroom_values::{convert, decode};

use crate::bytes::{Data, Files};
use crate::errors::invalid;
use crate::index::{Index, SlotKind, Variable};
use crate::view::scan_checked;
use crate::{DType, text};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct CastOptions {
    /// Leave slots and optimizer values as they are. Default: cast them too.
    pub keep_optimizer_state: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct CastPreview {
    /// Variables whose dtype changes.
    pub count: u64,
    pub bytes_before: f64,
    pub bytes_after: f64,
    /// Finite values that become infinite, and others that become zero.
    pub overflows: u64,
    pub underflows: u64,
    /// Those that overflow, and those that underflow.
    pub variables: Vec<Losses>,
    pub underflowing: Vec<Losses>,
    /// Present if there is either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "CastLosses"))]
pub struct Losses {
    pub name: String,
    pub overflows: u64,
    pub underflows: u64,
}

impl CastOptions {
    fn changes(self, variable: &Variable, to: DType) -> bool {
        let is_kept = self.keep_optimizer_state && variable.role().is_optimizer_state();
        let is_float = variable.dtype.is_float() && variable.dtype != to;
        !is_kept && (is_float || variable.dequantised().is_some())
    }
}

/// The values that a variable stands for, and their type.
fn real_values(variable: &Variable) -> (DType, Data) {
    variable.dequantised().map_or_else(|| (variable.dtype, variable.data.clone()), |values| (DType::F32, values))
}

pub fn cast_target(name: &str) -> Result<DType> {
    let found = [DType::F32, DType::F16, DType::Bf16].into_iter().find(|dtype| dtype.name() == name);
    found.ok_or_else(|| invalid(format!("Cannot cast to {name}. Choose f32, f16 or bf16.")))
}

pub fn cast(index: &Index, to: DType) -> Index {
    cast_with(index, to, CastOptions::default())
}

pub fn cast_with(index: &Index, to: DType, options: CastOptions) -> Index {
    let mut variables = index.variables.clone();
    for variable in variables.iter_mut().filter(|variable| options.changes(variable, to)) {
        let (from, data) = real_values(variable);
        variable.data = if from == to { data } else { data.converted(from, to, variable.count()) };
        variable.dtype = to;
        variable.meaning.quantisation = None;
    }
    let keeps_some = options.keep_optimizer_state && variables.iter().any(|it| it.role().is_optimizer_state());
    let subject = if keeps_some { "all but the optimizer state " } else { "" };
    super::edited(index, variables, format!("Cast {subject}to {to}"))
}

pub fn preview_cast(files: &Files, index: &Index, to: DType, options: CastOptions) -> Result<CastPreview> {
    let bytes = |index: &Index| index.variables.iter().map(|variable| variable.data.size() as f64).sum();
    let changing: Vec<&Variable> = index.variables.iter().filter(|variable| options.changes(variable, to)).collect();
    let mut preview = CastPreview {
        count: changing.len() as u64,
        bytes_before: bytes(index),
        bytes_after: bytes(&cast_with(index, to, options)),
        ..Default::default()
    };
    let mut at_risk = Vec::new();
    for variable in changing {
        if variable.damage().is_none() && (to != DType::F32 || variable.dtype == DType::F64) {
            let values = variable.dequantised().map_or_else(|| variable.elements(), |data| Ok((DType::F32, data)))?;
            at_risk.push((variable, values));
        }
    }
    files.expect(at_risk.iter().map(|(_, (_, data))| data.size()).fold(0, u64::saturating_add));
    let mut loses_second_moments = false;
    for (variable, (dtype, data)) in at_risk {
        let mut losses = Losses { name: variable.name.clone(), overflows: 0, underflows: 0 };
        scan_checked(files, variable, &data, &mut |_, chunk| {
            decode::blocks(dtype, chunk, &mut |values| {
                let (overflows, underflows) = convert::losses(values, to);
                losses.overflows += overflows;
                losses.underflows += underflows;
            });
            Ok(())
        })?;
        preview.overflows += losses.overflows;
        preview.underflows += losses.underflows;
        if losses.overflows > 0 {
            preview.variables.push(losses.clone());
        }
        if losses.underflows > 0 {
            let slot = variable.meaning.slot.as_ref();
            loses_second_moments |= slot.is_some_and(|slot| slot.kind == SlotKind::SecondMoment);
            preview.underflowing.push(losses);
        }
    }
    preview.warning = warning(&preview, to, loses_second_moments);
    Ok(preview)
}

fn warning(preview: &CastPreview, to: DType, loses_second_moments: bool) -> Option<String> {
    let names = |losses: &[Losses]| text::some_of(&losses.iter().map(|it| it.name.as_str()).collect::<Vec<_>>());
    let mut sentences = Vec::new();
    if preview.overflows > 0 {
        let values = text::counted(preview.overflows, "value");
        sentences.push(format!("{values} would overflow {to} and become infinite, in {}.", names(&preview.variables)));
    }
    if preview.underflows > 0 {
        let values = text::counted(preview.underflows, "value");
        sentences.push(format!("{values} would underflow {to} and become zero, in {}.", names(&preview.underflowing)));
    }
    if loses_second_moments {
        sentences.push(
            "Some are second moments, which the optimizer divides by, so do not resume training from the result: leave \
             the optimizer state as it is."
                .into(),
        );
    }
    if to == DType::F16 && !sentences.is_empty() {
        sentences.push("bf16 has the range of f32.".into());
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
