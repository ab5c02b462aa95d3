//! The front end for a pickled PyTorch model. Only `nn.Sequential` says in which order its layers run.

mod layers;
mod module;
pub(crate) mod wiring;

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::shapes::count;
use weightroom_core::state::Source;
use weightroom_graph::{Expansion, Kind, Layer};

use self::layers::Call;
pub use self::layers::activation;
pub use self::module::{Module, modules};
use crate::view::View;
use crate::{Choices, Described, Fill, Obstacle};

/// Classes that hold modules without running them in order.
const CONTAINERS: [&str; 4] = ["Module", "ModuleList", "ModuleDict", "DataParallel"];
const VARIABLES: [&str; 5] = ["weight", "bias", "running_mean", "running_var", "num_batches_tracked"];

/// `None` if a class of the user's own decides how the layers connect, or if the variables are not the modules'.
pub fn describe(source: &Source, choices: &Choices) -> Result<Option<Described>> {
    let modules = modules(source);
    let mut steps = Vec::new();
    for module in modules.iter().filter(|module| !module.is_sequential()) {
        match module.torch_class() {
            Some(class) if !CONTAINERS.contains(&class) && !class.ends_with("Loss") => steps.push((module, class)),
            _ => return Ok(None),
        }
    }
    if steps.is_empty() {
        return Ok(None);
    }

    let input = input(&steps, choices);
    let mut chain = Chain {
        variables: source.variables.iter().enumerate().map(|(at, variable)| (variable.name.as_str(), at)).collect(),
        expansion: input.as_deref().map(Expansion::new).transpose()?,
        rank: input.as_ref().map(Vec::len),
        described: Described::default(),
        lacks_variables: false,
    };
    chain.described.model.input = input;
    for (module, class) in steps {
        chain.add(module, class);
    }
    Ok((!chain.lacks_variables || !chain.described.obstacles.is_empty()).then_some(chain.described))
}

/// The data's shape, unless a first dense layer shows that the data is not for this model.
fn input(steps: &[(&Module, &str)], choices: &Choices) -> Option<Vec<usize>> {
    let first = steps.iter().find(|(_, class)| !matches!(*class, "Identity" | "Dropout" | "BatchNorm1d"));
    let features: Option<usize> = first.and_then(|(module, _)| module.get("in_features"));
    let Some(features) = features else { return choices.input.clone() };
    let fits = |shape: &Vec<usize>| count(shape) == features || shape.len() == 2 && shape[1] == features;
    choices.input.clone().filter(fits).or(Some(vec![features]))
}

struct Chain<'a> {
    variables: BTreeMap<&'a str, usize>,
    /// Follows one example for as long as its shape is known.
    expansion: Option<Expansion>,
    rank: Option<usize>,
    described: Described,
    lacks_variables: bool,
}

impl Chain<'_> {
    fn add(&mut self, module: &Module, class: &str) {
        let find = |own: &str| self.variables.get(module.variable_name(own).as_str()).copied();
        let found: Vec<(&str, usize)> = VARIABLES.into_iter().filter_map(|own| Some((own, find(own)?))).collect();
        let has = |wanted: &str| found.iter().any(|(own, _)| *own == wanted);
        let shape = self.expansion.as_ref().map(|expansion| expansion.graph().output_shape());
        let call = Call { module, class, shape, rank: self.rank, has_weight: has("weight"), has_bias: has("bias") };
        let name = if module.name.is_empty() { "layer" } else { &module.name };
        let mut kinds = match layers::translate(&call) {
            Ok(kinds) => kinds,
            Err(fault) => {
                self.described.obstacles.push(Obstacle { name: name.into(), fault });
                self.expansion = None;
                self.rank = None;
                return;
            }
        };

        // Of the layers that a module becomes, the last has its variables.
        let Some(last) = kinds.pop() else { return };
        self.lacks_variables |= required_variable(&last).is_some_and(|own| !has(own));
        for kind in kinds {
            self.push(kind.into());
        }
        self.push(if found.is_empty() { last.into() } else { Layer::named(name, last) });
        for (own, variable) in found {
            self.described.fills.insert(format!("{name}.{own}"), Fill::Source { variable, view: View::default() });
        }
    }

    fn push(&mut self, layer: Layer) {
        let output = self.expansion.as_mut().and_then(|expansion| Some(expansion.push(&layer).ok()?.output.len()));
        if output.is_none() {
            self.expansion = None;
        }
        self.rank = output.or(match &layer.kind {
            Kind::Flatten => Some(1),
            Kind::Conv1d(_) | Kind::ConvTranspose1d(_) | Kind::Embedding(_) => Some(2),
            Kind::Conv2d(_) | Kind::ConvTranspose2d(_) => Some(3),
            Kind::Reshape(reshape) => Some(reshape.shape.len()),
            _ => self.rank,
        });
        self.described.model.layers.push(layer);
    }
}

fn required_variable(kind: &Kind) -> Option<&'static str> {
    match kind {
        Kind::Batchnorm(_) => Some("running_mean"),
        Kind::Dense(_) | Kind::Embedding(_) | Kind::Prelu(_) => Some("weight"),
        Kind::Conv1d(_) | Kind::Conv2d(_) | Kind::ConvTranspose1d(_) | Kind::ConvTranspose2d(_) => Some("weight"),
        _ => None,
    }
}
