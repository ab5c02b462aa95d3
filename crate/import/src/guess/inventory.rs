//! Groups a checkpoint's variables into layers, and refuses those that belong to no layer that can be trained here.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::Result;
use weightroom_core::model::Normalize;
use weightroom_core::shapes::count;
use weightroom_core::state::Source;
use weightroom_graph::Part;
use weightroom_values::DType;

use super::obstacles::{self, is_vector};
use super::sequence::Sequence;
use super::unit::{Unit, UnitKind};
use crate::described::Obstacle;
use crate::names::{Framework, Name, common_prefix, words};
use crate::unsupported;

/// A chain of more layers than this is not guessed.
const MAX_UNITS: usize = 128;
const NORM_PARTS: [Part; 4] = [Part::Weight, Part::Bias, Part::RunningMean, Part::RunningVar];
/// Keys under which PyTorch code stores a model, and which `load_state_dict` does not expect.
const WRAPPERS: [&str; 6] = ["model", "state", "dict", "module", "net", "orig"];

pub struct Inventory<'a> {
    pub source: &'a Source,
    pub framework: Framework,
    /// One for each of the source's variables.
    pub names: Vec<Name>,
    /// Any embedding and recurrent layers, which come before the units.
    pub sequence: Sequence,
    /// In the order that the file suggests.
    pub units: Vec<Unit>,
    /// Vectors that look like biases, but whose names do not say whose.
    pub loose: Vec<usize>,
    /// An input scaling that is stored with the weights.
    pub stored_scaling: Option<Normalize>,
    /// What the names of all layers start with.
    pub prefix: String,
    /// Each variable's place in the order that the file suggests.
    pub ranks: Vec<usize>,
}

impl<'a> Inventory<'a> {
    /// With `may_be_embedding`, a first weight that has no bias is taken for an embedding, whatever its name.
    pub fn new(source: &'a Source, may_be_embedding: bool, warnings: &mut Vec<String>) -> Result<Self> {
        let names: Vec<Name> = source.variables.iter().map(Name::of).collect();
        let order = model_variables(source, &names);
        let mut ranks = vec![0; names.len()];
        order.iter().enumerate().for_each(|(rank, &at)| ranks[at] = rank);
        let (mut arrays, scalars): (Vec<usize>, Vec<usize>) = order.into_iter().partition(|&at| is_array(source, at));
        obstacles::check_size(source, &arrays)?;
        let sequence = Sequence::take(source, &names, &mut arrays, may_be_embedding);
        let mut inventory = Self {
            source,
            framework: Framework::of(source),
            names,
            sequence,
            units: Vec::new(),
            loose: Vec::new(),
            stored_scaling: None,
            prefix: String::new(),
            ranks,
        };
        let mut obstacles = obstacles::in_variables(source, &inventory.names, &arrays);
        inventory.take_scaling(&mut arrays, &scalars);
        let counts = scalars.iter().filter(|&&at| inventory.names[at].part == Some(Part::NumBatchesTracked));
        let mut groups: BTreeMap<Vec<String>, Vec<usize>> = BTreeMap::new();
        for &at in arrays.iter().chain(counts) {
            groups.entry(inventory.names[at].layer.clone()).or_default().push(at);
        }
        let kernels = inventory.find_kernels(&arrays);
        let scopes = kernels.iter().chain(&inventory.sequence.variables).map(|&at| inventory.names[at].scope.as_str());
        inventory.prefix = common_prefix(&scopes.collect::<Vec<_>>()).into();
        for group in groups.into_values() {
            obstacles.extend(inventory.add_group(group, &kernels).err());
        }
        if !obstacles.is_empty() {
            return Err(obstacles::refusal(source, &obstacles));
        }
        if kernels.is_empty() {
            return Err(unsupported(
                "This checkpoint has no dense or convolution weights, so there is no model to train.",
            ));
        }
        if inventory.units.len() + inventory.loose.len() > MAX_UNITS {
            let fact = format!(
                "This checkpoint has only weights, and over {MAX_UNITS} layers, too many to guess their order."
            );
            return Err(unsupported(format!("{fact} {}", inventory.framework.how_to_describe())));
        }
        inventory.loose.sort_by_key(|&at| inventory.ranks[at]);
        inventory.find_unnamed_norms();
        inventory.drop_outsiders(warnings);
        inventory.units.sort_by_key(|unit| unit.rank);
        inventory.name_units();
        Ok(inventory)
    }

    pub fn shape(&self, variable: usize) -> &'a [usize] {
        &self.source.variables[variable].shape
    }

    /// A Keras Normalization layer, or a module's `mean` and `std` buffers.
    fn take_scaling(&mut self, arrays: &mut Vec<usize>, scalars: &[usize]) {
        let all = || arrays.iter().chain(scalars).copied();
        let is_own = |name: &Name| {
            !name.has_word(&["running", "moving", "pop", "batch", "bn", "layer"])
                || name.has_word(&["with"]) && !name.has_word(&["moving"])
        };
        let find = |words: &[&str], position: usize| {
            all().find(|&at| match &self.names[at] {
                name if name.position.is_some() => {
                    name.position == Some(position) && name.scope.rsplit('/').next() == Some("normalization")
                }
                name => {
                    is_own(name)
                        && name.has_word(words)
                        && is_vector(self.shape(at))
                        && !name.has_word(&["weight", "bias", "kernel"])
                }
            })
        };
        let deviation = find(&["std", "stddev"], usize::MAX);
        let variance = find(&["variance"], 1);
        let (Some(mean), Some(spread)) = (find(&["mean"], 0), deviation.or(variance)) else { return };
        let is_norm =
            |at: usize| self.names[at].layer == self.names[mean].layer && self.names[at].part == Some(Part::Bias);
        if !all().any(is_norm) {
            let values = |at: usize| self.source.variables[at].values.iter().map(|&value| f64::from(value));
            let std = values(spread).map(|value| if deviation.is_some() { value } else { value.sqrt() }.max(1e-7));
            self.stored_scaling = Some(Normalize { mean: values(mean).collect(), std: std.collect() });
            arrays.retain(|&at| at != mean && at != spread);
        }
    }

    fn find_kernels(&self, arrays: &[usize]) -> BTreeSet<usize> {
        // An unnamed [n, 1] is a column of biases, unless a lone bias shows it to be the weight of a single output.
        let single_output = arrays.iter().any(|&at| count(self.shape(at)) == 1);
        let last_column = arrays
            .iter()
            .rfind(|&&at| self.shape(at).len() == 2 && is_vector(self.shape(at)) && count(self.shape(at)) > 1);
        let is_kernel = |at: &usize| match (self.shape(*at), &self.names[*at]) {
            (shape, _) if !matches!(shape.len(), 2 | 4) => false,
            (shape, _) if !is_vector(shape) => true,
            (_, Name { part: Some(part), .. }) => *part == Part::Weight && !self.names[*at].has_word(&["gamma"]),
            (_, Name { position: Some(position), .. }) => *position == 0,
            _ => single_output && last_column == Some(at),
        };
        arrays.iter().copied().filter(is_kernel).collect()
    }

    /// `group` holds variables whose names speak of one layer.
    fn add_group(&mut self, group: Vec<usize>, kernels: &BTreeSet<usize>) -> std::result::Result<(), Obstacle> {
        let (kernels, mut vectors): (Vec<usize>, Vec<usize>) = group.into_iter().partition(|at| kernels.contains(at));
        let is_keras_norm = |name: &Name| name.scope.rsplit('/').next().is_some_and(|it| it.starts_with("batch_norm"));
        let size = vectors.len();
        let part = |at: usize| match &self.names[at] {
            name @ Name { position: Some(position), .. } if is_keras_norm(name) => {
                // Without both, the one that is left is gamma if it is near 1.
                let is_gamma = size == 3 && *position == 0 && self.mean(at) > 0.5;
                NORM_PARTS.get(if is_gamma { 0 } else { (position + 4).saturating_sub(size) }).copied()
            }
            Name { position: Some(position), .. } => NORM_PARTS[..2].get(*position).copied(),
            name => name.part,
        };
        let mut parts: Vec<(Part, usize)> = vectors.iter().filter_map(|&at| Some((part(at)?, at))).collect();
        let has = |parts: &[(Part, usize)], wanted| parts.iter().any(|(part, _)| *part == wanted);
        if has(&parts, Part::RunningMean) && has(&parts, Part::RunningVar) {
            parts.retain(|&(part, at)| {
                kernels.is_empty() || part != Part::Bias || self.names[at].has_word(&["beta", "offset"])
            });
            vectors.retain(|at| parts.iter().all(|(_, taken)| taken != at));
            self.add_unit(UnitKind::Norm, parts);
        } else if let Some(&(_, at)) = parts.iter().find(|(part, _)| *part == Part::Weight) {
            let fault = "scales its input without running statistics, as layer norm, group norm and PReLU do";
            return Err(Obstacle { name: self.names[at].scope.clone(), fault: fault.into() });
        }
        for &kernel in &kernels {
            let mut parts = vec![(Part::Weight, kernel)];
            if kernels.len() == 1 && vectors.len() == 1 {
                parts.push((Part::Bias, vectors.remove(0)));
            }
            let kind = if self.shape(kernel).len() == 4 { UnitKind::Conv } else { UnitKind::Dense };
            self.add_unit(kind, parts);
        }
        self.loose.extend(vectors.into_iter().filter(|&at| !self.source.variables[at].shape.is_empty()));
        Ok(())
    }

    fn add_unit(&mut self, kind: UnitKind, parts: Vec<(Part, usize)>) {
        let rank = parts.iter().map(|&(_, at)| self.ranks[at]).min().unwrap_or_default();
        self.units.push(Unit { name: String::new(), scope: self.names[parts[0].1].scope.clone(), kind, parts, rank });
    }

    fn mean(&self, variable: usize) -> f32 {
        let values = &self.source.variables[variable].values;
        values.iter().sum::<f32>() / values.len() as f32
    }

    /// Four unnamed vectors in a row that end in a positive one, after the bias if there is one.
    fn find_unnamed_norms(&mut self) {
        let loose = std::mem::take(&mut self.loose);
        let follows = |&a: &usize, &b: &usize| self.ranks[a] + 1 == self.ranks[b] && self.shape(a) == self.shape(b);
        for mut run in loose.chunk_by(follows).map(<[usize]>::to_vec).collect::<Vec<_>>() {
            let is_positive = |at: usize| self.source.variables[at].values.iter().all(|&value| value >= 0.0);
            if let [.., gamma, beta, mean, variance] = run[..]
                && run.len() <= 5
                && is_positive(variance)
                && self.names[variance].part.is_none()
            {
                let [gamma, beta] = if self.mean(gamma) > self.mean(beta) { [gamma, beta] } else { [beta, gamma] };
                self.add_unit(UnitKind::Norm, NORM_PARTS.into_iter().zip([gamma, beta, mean, variance]).collect());
                run.truncate(run.len() - 4);
            }
            self.loose.append(&mut run);
        }
    }

    /// A training checkpoint may keep a list of losses beside its model.
    fn drop_outsiders(&mut self, warnings: &mut Vec<String>) {
        let is_outside =
            |at: &mut usize| self.names[*at].part.is_none() && !self.names[*at].path.starts_with(&self.prefix);
        if self.framework != Framework::Tensorflow {
            for at in self.loose.extract_if(.., is_outside) {
                warnings.push(format!("\"{}\" is outside the model, and is left out.", self.source.variables[at].name));
            }
        }
    }

    /// The shortest names that tell the layers apart. PyTorch's stay as `load_state_dict` wants them.
    fn name_units(&mut self) {
        if self.framework == Framework::Pytorch {
            let is_wrapper = |part: &&str| words(part).iter().any(|word| WRAPPERS.contains(&word.as_str()));
            self.prefix = self.prefix.split_inclusive('.').take_while(is_wrapper).collect();
        }
        let readable = |unit: &Unit| {
            let label = self.source.variables[unit.parts[0].1].label.as_deref().filter(|label| label.contains('/'));
            let scope = label.map_or_else(|| unit.scope.clone(), |label| Name::parse(label).scope);
            scope.rsplit('/').next().unwrap_or_default().to_string()
        };
        let short: Vec<String> = self.units.iter().map(readable).collect();
        let use_short = self.framework != Framework::Pytorch
            && short.iter().collect::<BTreeSet<_>>().len() == short.len()
            && short.iter().all(|name| name.starts_with(char::is_alphabetic));
        let mut taken = self.sequence.name_layers(&self.prefix);
        for (unit, short) in self.units.iter_mut().zip(short) {
            let mut name =
                if use_short { short } else { unit.scope.strip_prefix(&self.prefix).unwrap_or(&unit.scope).into() };
            if name.is_empty() || name == "weight" || name.starts_with("optimizer") {
                name = "layer".into();
            }
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            unit.name = name;
        }
    }
}

/// The variables that could be the model's, in the order that the file suggests.
pub fn model_variables(source: &Source, names: &[Name]) -> Vec<usize> {
    // Keras 2 saves the tallies of its metrics beside the weights.
    let is_state = |&at: &usize| {
        !["slot", "optimizer", "metadata"].contains(&source.variables[at].role.as_str())
            && !names[at].path.split('/').any(|part| part == "metrics")
    };
    let mut order: Vec<usize> = (0..names.len()).filter(is_state).collect();
    if !["pytorch", "tfjs", "onnx", "npz"].contains(&source.format.as_str()) {
        order.sort_by_cached_key(|&at| (words(&names[at].scope), words(&names[at].path)));
    }
    order
}

pub fn is_array(source: &Source, variable: usize) -> bool {
    let variable = &source.variables[variable];
    !variable.shape.is_empty() && DType::parse(&variable.dtype).is_float()
}
