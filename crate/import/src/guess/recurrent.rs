//! Finds PyTorch's and Keras's recurrent layers among bare weights.

use weightroom_core::state::Source;
use weightroom_graph::Kind;
use weightroom_graph::layers::Recurrent;

use crate::described::Fill;
use crate::names::Name;
use crate::view::{Move, View};

/// More layers than this in a row are not looked for.
const MAX_LAYERS: usize = 16;

#[derive(Clone, Debug)]
pub struct RecurrentUnit {
    /// In the source, and later here.
    pub name: String,
    /// 1 for a simple cell, 3 for a GRU and 4 for an LSTM.
    pub gates: usize,
    pub inputs: usize,
    pub options: Recurrent,
    /// By what follows the layer's name in ours.
    pub fills: Vec<(String, Fill)>,
}

impl RecurrentUnit {
    pub fn kind(&self, options: Recurrent) -> Kind {
        match self.gates {
            1 => Kind::Rnn(options),
            3 => Kind::Gru(options),
            _ => Kind::Lstm(options),
        }
    }

    pub fn outputs(&self) -> usize {
        self.options.units * if self.options.bidirectional == Some(true) { 2 } else { 1 }
    }
}

/// In the order of `arrays`.
pub fn find(source: &Source, names: &[Name], arrays: &[usize]) -> Vec<RecurrentUnit> {
    let finder = Finder { source, names, arrays };
    let starts_layer = |&&at: &&usize| names[at].path.ends_with("weight_hh_l0") || finder.keras_cell(at).is_some();
    let starts = arrays.iter().filter(starts_layer).take(2 * MAX_LAYERS);
    starts.filter_map(|&at| finder.pytorch(at).or_else(|| finder.keras(at))).collect()
}

struct Finder<'a> {
    source: &'a Source,
    names: &'a [Name],
    arrays: &'a [usize],
}

/// The number of gates, if `rows` is a whole cell's.
fn gates(rows: usize, units: usize) -> Option<usize> {
    [1, 3, 4].into_iter().find(|gates| gates * units == rows)
}

impl Finder<'_> {
    fn named(&self, path: &str) -> Option<usize> {
        self.arrays.iter().copied().find(|&at| self.names[at].path == path)
    }

    fn matrix(&self, variable: usize) -> Option<[usize; 2]> {
        self.source.variables[variable].shape[..].try_into().ok()
    }

    /// Its variables have our names already.
    fn pytorch(&self, recurrent_weight: usize) -> Option<RecurrentUnit> {
        let prefix = self.names[recurrent_weight].path.strip_suffix("weight_hh_l0")?;
        let find = |suffix: &str| self.named(&format!("{prefix}{suffix}"));
        let [rows, units] = self.matrix(recurrent_weight)?;
        let [_, inputs] = self.matrix(find("weight_ih_l0")?)?;
        let layers = (0..MAX_LAYERS).take_while(|layer| find(&format!("weight_hh_l{layer}")).is_some()).count();
        let mut fills = Vec::new();
        for ending in (0..layers).flat_map(|layer| [format!("l{layer}"), format!("l{layer}_reverse")]) {
            for suffix in ["weight_ih", "weight_hh", "bias_ih", "bias_hh"].map(|stem| format!("{stem}_{ending}")) {
                if let Some(variable) = find(&suffix) {
                    fills.push((suffix, Fill::Source { variable, view: View::default() }));
                }
            }
        }
        let options = Recurrent {
            units,
            layers: (layers > 1).then_some(layers),
            bidirectional: find("weight_hh_l0_reverse").map(|_| true),
            bias: find("bias_ih_l0").is_none().then_some(false),
            ..Recurrent::default()
        };
        Some(RecurrentUnit {
            name: prefix.trim_end_matches('.').into(),
            gates: gates(rows, units)?,
            inputs,
            options,
            fills,
        })
    }

    /// For a recurrent kernel, its cell's path, and what Keras calls the kernel and the bias there.
    fn keras_cell(&self, variable: usize) -> Option<(&str, [&'static str; 2])> {
        let path = &self.names[variable].path;
        let by_name = path.strip_suffix("/recurrent_kernel").map(|cell| (cell, ["kernel", "bias"]));
        by_name.or(path
            .strip_suffix("/vars/1")
            .filter(|cell| cell.ends_with("cell"))
            .map(|cell| (cell, ["vars/0", "vars/2"])))
    }

    fn keras(&self, recurrent_kernel: usize) -> Option<RecurrentUnit> {
        let (cell, _) = self.keras_cell(recurrent_kernel).filter(|(cell, _)| !cell.contains("/backward"))?;
        let mut unit = self.keras_direction(recurrent_kernel, "l0")?;
        if let Some((layer, _)) = cell.split_once("/forward") {
            let backward = format!("{layer}/backward");
            let is_twin = |&at: &usize| self.keras_cell(at).is_some_and(|(cell, _)| cell.starts_with(&backward));
            unit.fills.extend(self.keras_direction(self.arrays.iter().copied().find(is_twin)?, "l0_reverse")?.fills);
            unit.options.bidirectional = Some(true);
            unit.name = layer.into();
        }
        unit.name = unit.name.rsplit('/').find(|part| !part.contains("cell")).unwrap_or_default().into();
        Some(unit)
    }

    fn keras_direction(&self, recurrent_kernel: usize, ending: &str) -> Option<RecurrentUnit> {
        let (cell, leaves) = self.keras_cell(recurrent_kernel)?;
        let [kernel, bias] = leaves.map(|leaf| self.named(&format!("{cell}/{leaf}")));
        let [units, columns] = self.matrix(recurrent_kernel)?;
        let [inputs, _] = self.matrix(kernel?)?;
        let gates = gates(columns, units)?;

        let mut fills = Vec::new();
        let mut fill = |stem: &str, variable: usize, mut moves: Vec<Move>| {
            // Keras puts a GRU's update gate before its reset gate.
            if gates == 3 {
                moves.push(Move::Take { axis: 0, ranges: vec![[units, 2 * units], [0, units], [2 * units, columns]] });
            }
            fills.push((format!("{stem}_{ending}"), Fill::Source { variable, view: View(moves) }));
        };
        fill("weight_ih", kernel?, vec![Move::Permute(vec![1, 0])]);
        fill("weight_hh", recurrent_kernel, vec![Move::Permute(vec![1, 0])]);
        let has_two_biases = bias.is_some_and(|bias| self.matrix(bias).is_some());
        let row = |row: usize| vec![Move::Take { axis: 0, ranges: vec![[row, row + 1]] }, Move::Reshape(vec![columns])];
        match bias {
            Some(bias) if has_two_biases => {
                fill("bias_ih", bias, row(0));
                fill("bias_hh", bias, row(1));
            }
            Some(bias) => fill("bias_ih", bias, Vec::new()),
            None => {}
        }
        let has_one_bias = bias.is_some() && !has_two_biases;
        let options = Recurrent {
            units,
            bias: bias.is_none().then_some(false),
            recurrent_bias: has_one_bias.then_some(false),
            reset_after: (gates == 3 && has_one_bias).then_some(false),
            ..Recurrent::default()
        };
        Some(RecurrentUnit { name: cell.into(), gates, inputs, options, fills })
    }
}
