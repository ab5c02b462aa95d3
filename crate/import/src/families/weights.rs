//! The variables of one model within a checkpoint, by their names without the wrapper's prefix.

use std::collections::BTreeMap;

use weightroom_core::state::{Source, SourceVariable};

use crate::torch_modules::{Module, modules};

pub struct Weights<'a> {
    pub source: &'a Source,
    /// Such as `module.` or `state_dict.model.`.
    pub prefix: &'a str,
    /// Positions in the source's variables.
    pub positions: BTreeMap<&'a str, usize>,
    /// Those of a pickled model, which record what names cannot show.
    pub modules: BTreeMap<String, Module>,
}

pub fn is_state(variable: &SourceVariable) -> bool {
    !["slot", "optimizer", "metadata"].contains(&variable.role.as_str())
}

impl<'a> Weights<'a> {
    /// The model that has the variable `anchor`. Of several, it is the first that is not a moving average.
    pub fn find(source: &'a Source, anchor: &str) -> Option<Self> {
        let names =
            source.variables.iter().filter(|variable| is_state(variable)).map(|variable| variable.name.as_str());
        let prefixes = names.filter_map(|name| name.strip_suffix(anchor));
        let prefixes = prefixes.filter(|prefix| prefix.is_empty() || prefix.ends_with(['.', '/']));
        let prefix = prefixes.min_by_key(|prefix| prefix.split(['.', '/', '_']).any(|word| word == "ema"))?;

        let variables = source.variables.iter().enumerate().filter(|(_, variable)| is_state(variable));
        let positions =
            variables.filter_map(|(at, variable)| Some((variable.name.strip_prefix(prefix)?, at))).collect();
        let inside = |module: Module| Some((module.name.strip_prefix(prefix)?.to_string(), module));
        Some(Self { source, prefix, positions, modules: modules(source).into_iter().filter_map(inside).collect() })
    }

    pub fn shape(&self, module: &str, variable: &str) -> Option<&'a [usize]> {
        Some(&self.source.variables[*self.positions.get(format!("{module}.{variable}").as_str())?].shape)
    }

    /// The shape of the module's weight.
    pub fn weight(&self, module: &str) -> Option<&'a [usize]> {
        self.shape(module, "weight")
    }

    /// Whether any variable lies within the module.
    pub fn has(&self, module: &str) -> bool {
        let start = format!("{module}.");
        let from = (std::ops::Bound::Included(start.as_str()), std::ops::Bound::Unbounded);
        self.positions.range::<str, _>(from).next().is_some_and(|(name, _)| name.starts_with(&start))
    }

    /// The modules `{stem}{first}`, `{stem}{first + 1}` and so on, for as long as they exist.
    pub fn series(&self, stem: &str, first: usize) -> Vec<String> {
        (first..).map(|number| format!("{stem}{number}")).take_while(|module| self.has(module)).collect()
    }

    /// The positions in a Sequential of the modules that have a weight of `rank` axes.
    pub fn numbered(&self, sequential: &str, rank: usize) -> Vec<usize> {
        let number =
            |name: &&str| name.strip_prefix(sequential)?.strip_prefix('.')?.strip_suffix(".weight")?.parse().ok();
        let fitting = self.positions.iter().filter(|(_, at)| self.source.variables[**at].shape.len() == rank);
        let mut numbers: Vec<usize> = fitting.filter_map(|(name, _)| number(name)).collect();
        numbers.sort_unstable();
        numbers
    }
}
