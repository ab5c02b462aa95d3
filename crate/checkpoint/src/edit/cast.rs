//! Casting floating-point variables, and counting what that would lose.

use serde::Serialize;
use weightroom_core::Result;
use weightroom_values::{convert, decode};

use crate::bytes::Files;
use crate::errors::invalid;
use crate::index::{Index, Variable};
use crate::view::scan_checked;
use crate::{DType, text};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CastPreview {
    pub count: u64,
    pub bytes_before: f64,
    pub bytes_after: f64,
    pub overflows: u64,
    pub underflows: u64,
    pub variables: Vec<Overflowing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Overflowing {
    pub name: String,
    pub overflows: u64,
}

fn changes(variable: &Variable, to: DType) -> bool {
    variable.dtype.is_float() && variable.dtype != to
}

pub fn cast_target(name: &str) -> Result<DType> {
    let found = [DType::F32, DType::F16, DType::Bf16].into_iter().find(|dtype| dtype.name() == name);
    found.ok_or_else(|| invalid(format!("Cannot cast to {name}. Choose f32, f16 or bf16.")))
}

pub fn cast(index: &Index, to: DType) -> Index {
    let mut variables = index.variables.clone();
    for variable in variables.iter_mut().filter(|variable| changes(variable, to)) {
        variable.data = variable.data.clone().converted(variable.dtype, to, variable.count());
        variable.dtype = to;
    }
    super::edited(index, variables, format!("Cast to {to}"))
}

pub fn preview_cast(files: &Files, index: &Index, to: DType) -> Result<CastPreview> {
    let bytes = |index: &Index| index.variables.iter().map(|variable| variable.data.size() as f64).sum();
    let mut preview =
        CastPreview { bytes_before: bytes(index), bytes_after: bytes(&cast(index, to)), ..Default::default() };
    let changing: Vec<&Variable> = index.variables.iter().filter(|variable| changes(variable, to)).collect();
    preview.count = changing.len() as u64;
    let at_risk = changing
        .into_iter()
        .filter(|variable| variable.damage().is_none() && (to != DType::F32 || variable.dtype == DType::F64));
    let at_risk = at_risk.map(|variable| Ok((variable, variable.elements()?))).collect::<Result<Vec<_>>>()?;
    files.expect(at_risk.iter().map(|(_, (_, data))| data.size()).fold(0, u64::saturating_add));
    for (variable, (dtype, data)) in at_risk {
        let mut overflows = 0;
        scan_checked(files, variable, &data, &mut |_, chunk| {
            decode::blocks(dtype, chunk, &mut |values| {
                let lost = convert::losses(values, to);
                (overflows, preview.underflows) = (overflows + lost.0, preview.underflows + lost.1);
            });
            Ok(())
        })?;
        preview.overflows += overflows;
        preview.variables.extend((overflows > 0).then(|| Overflowing { name: variable.name.clone(), overflows }));
    }
    let names: Vec<&str> = preview.variables.iter().map(|variable| variable.name.as_str()).collect();
    let advice = if to == DType::F16 { " bf16 has the range of f32." } else { "" };
    preview.warning = (preview.overflows > 0).then(|| {
        let (values, names) = (text::counted(preview.overflows, "value"), text::some_of(&names));
        format!("{values} would overflow {to} and become infinite, in {names}.{advice}")
    });
    Ok(preview)
}
