//! Writes a model as the Python source of an `nn.Module` whose `state_dict` has exactly the model's variables.

mod functions;
mod helpers;
mod modules;
mod python;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::model::Normalize;
use weightroom_core::{Error, Result};

use self::python::{float, is_attribute, joined, string};
use crate::objective::Outputs;
use crate::{Fault, Graph, Kind, Layer, Model, expand};

const IMPORTS: &str = "import torch\nimport torch.nn.functional as F\nfrom torch import Tensor, nn\n";
/// What `forward` calls the model's input, once it is scaled.
const INPUTS: &str = "inputs";

/// The source of a file that defines `Model`, and `CLASSES` if there are any. `model.input` must be set.
pub fn module(model: &Model, classes: &[String]) -> Result<String> {
    let graph = expand(model)?;
    let mut script = Script::new(model, &graph);
    if let Some(normalize) = &model.normalize {
        script.add_scaling("input", normalize, if graph.input_shape().len() == 3 { ".view(-1, 1, 1)" } else { "" });
        script.forward.push("x = (x - self.input_mean) / self.input_std".into());
    }
    if script.is_input_kept() {
        script.forward.push(format!("{INPUTS} = x"));
    }
    for (index, layer) in model.layers.iter().enumerate() {
        script.add_layer(index).map_err(|fault| {
            let message =
                format!("{} {fault}, so it cannot be written for PyTorch. Export ONNX instead.", layer.label(index));
            Error::new("unsupported-model", message)
        })?;
    }
    if let Some(denormalize) = &model.denormalize {
        script.add_scaling("output", denormalize, "");
        script.forward.push("x = x * self.output_std + self.output_mean".into());
    }
    Ok(script.finish(classes))
}

/// One input of a layer, in `forward`.
#[derive(Clone)]
struct Operand<'a> {
    text: String,
    /// Of one example. The Python value has the batch before it.
    shape: &'a [usize],
}

/// A layer, with all that its Python depends on.
struct Step<'a> {
    layer: &'a Layer,
    inputs: Vec<Operand<'a>>,
    output: &'a [usize],
    /// The layer's own operators.
    nodes: &'a [crate::Node],
}

impl Step<'_> {
    fn input(&self) -> &Operand<'_> {
        &self.inputs[0]
    }
}

/// The statements of `forward` for one layer, without their `x = `. Each but the first may read `x`.
type Lines = std::result::Result<Vec<String>, Fault>;

struct Script<'a> {
    model: &'a Model,
    graph: &'a Graph,
    /// The local variables of the layers whose outputs are read later than in the next layer, by position.
    kept: BTreeMap<usize, String>,
    helpers: BTreeSet<&'static str>,
    constructor: Vec<String>,
    forward: Vec<String>,
}

impl<'a> Script<'a> {
    fn new(model: &'a Model, graph: &'a Graph) -> Self {
        let mut kept = BTreeMap::new();
        for (index, (layer, nodes)) in model.layers.iter().zip(&graph.layers).enumerate() {
            let distant = nodes.sources.iter().flatten().copied().filter(|&source| source + 1 != index);
            let tied = layer.tied.iter().flatten().filter_map(|(_, name)| position(model, name));
            for source in distant.chain(tied) {
                let name = model.layers[source].name().unwrap_or_default().replace('.', "_");
                let name = format!("{name}_out");
                let is_free = is_attribute(&name) && !kept.values().any(|taken| *taken == name);
                kept.entry(source).or_insert(if is_free { name } else { format!("out_{}", source + 1) });
            }
        }
        Self { model, graph, kept, helpers: BTreeSet::new(), constructor: Vec::new(), forward: Vec::new() }
    }

    fn is_input_kept(&self) -> bool {
        let reads_input = self.graph.layers.iter().skip(1).any(|layer| layer.sources.contains(&None));
        reads_input || self.model.layers.iter().any(|layer| layer.kind.is_source())
    }

    /// These buffers stay out of the `state_dict`.
    fn add_scaling(&mut self, end: &str, Normalize { mean, std }: &Normalize, view: &str) {
        for (name, values) in [("mean", mean), ("std", std)] {
            let tensor = format!("torch.tensor([{}]){view}", joined(values.iter().map(|&value| float(value))));
            self.constructor.push(format!("self.register_buffer(\"{end}_{name}\", {tensor}, persistent=False)"));
        }
    }

    fn add_layer(&mut self, index: usize) -> std::result::Result<(), Fault> {
        let graph = self.graph;
        let nodes = &graph.layers[index];
        let operand = |&source: &Option<usize>| match source {
            None => Operand { text: if index == 0 { "x" } else { INPUTS }.into(), shape: graph.input_shape() },
            Some(source) => {
                let text = if source + 1 == index { "x".into() } else { self.kept[&source].clone() };
                Operand { text, shape: &graph.layers[source].output }
            }
        };
        let step = Step {
            layer: &self.model.layers[index],
            inputs: nodes.sources.iter().map(operand).collect(),
            output: &nodes.output,
            nodes: &graph.nodes[nodes.nodes.clone()],
        };
        let mut lines = functions::write(self, &step)?;
        if let Some(name) = self.kept.get(&index) {
            let last = lines.pop().unwrap_or_else(|| "x".into());
            lines.push(format!("{name} = {last}"));
        }
        self.forward.extend(lines.iter().filter(|line| *line != "x").map(|line| format!("x = {line}")));
        Ok(())
    }

    /// Whether a layer is an ordinary attribute. One whose name begins another's holds that module too.
    fn is_plain(&self, name: &str) -> bool {
        let start = format!("{name}.");
        is_attribute(name) && !self.graph.variables.iter().any(|spec| spec.layer.starts_with(&start))
    }

    fn reference(&mut self, name: &str) -> String {
        if self.is_plain(name) {
            return format!("self.{name}");
        }
        self.helpers.insert(helpers::PATHS);
        format!("find(self, {})", string(name))
    }

    /// Makes the layer's module, without the variables that it `lacks`, and gives the call of it on `arguments`.
    fn call(
        &mut self,
        step: &Step,
        constructor: impl ToString,
        lacks: &[&str],
        arguments: &str,
    ) -> std::result::Result<String, Fault> {
        let layer = step.layer;
        if let Some(owner) = &layer.shares {
            let original = position(self.model, owner).map(|position| &self.model.layers[position]);
            if original.is_none_or(|original| original.kind != layer.kind || original.tied.is_some())
                || layer.tied.is_some()
            {
                return Err("shares the variables of a layer that has other options".into());
            }
            return Ok(format!("{}({arguments})", self.reference(owner)));
        }
        let constructor = constructor.to_string();
        let Some(name) = layer.name().filter(|name| !name.is_empty()) else {
            return Err("has no name for its module".into());
        };
        if name.split('.').any(|part| part == "training") {
            return Err("has a name that every nn.Module keeps for its mode".into());
        }
        let module = self.reference(name);
        self.constructor.push(match self.is_plain(name) {
            true => format!("{module} = {constructor}"),
            false => format!("attach(self, {}, {constructor})", string(name)),
        });
        self.constructor.extend(lacks.iter().map(|variable| format!("{module}.{variable} = None")));

        let mut borrowed = Vec::new();
        for (variable, source) in layer.tied.iter().flatten() {
            if !matches!(variable.as_str(), "weight" | "bias") || matches!(layer.kind, Kind::Variable(_)) {
                return Err("ties a variable other than its weight or its bias".into());
            }
            self.constructor.push(format!("{module}.{variable} = None"));
            borrowed.push(format!("\"{variable}\": {}", self.tied_value(source)?));
        }
        if borrowed.is_empty() {
            return Ok(format!("{module}({arguments})"));
        }
        Ok(format!("torch.func.functional_call({module}, {{{}}}, ({arguments},))", borrowed.join(", ")))
    }

    /// `source` is a variable, or a layer whose output is the same for every example.
    fn tied_value(&mut self, source: &str) -> std::result::Result<String, Fault> {
        if let Some(spec) = self.graph.variables.iter().find(|spec| spec.name == source) {
            return Ok(format!("{}{}", self.reference(&spec.layer), &spec.name[spec.layer.len()..]));
        }
        let kept = position(self.model, source).and_then(|position| self.kept.get(&position));
        kept.map(|name| format!("{name}[0]")).ok_or_else(|| "ties a variable that it does not have".into())
    }

    fn summary(&self) -> String {
        let input = self.graph.input_shape();
        let inputs = match input {
            _ if self.graph.vocabulary().is_some() => "token ids",
            [_, _, _] => "images, channels first, with pixels divided by 255",
            _ => "values as they are in the data",
        };
        let outputs = match self.model.loss().outputs() {
            Outputs::Classes => "logits, which softmax turns into probabilities",
            Outputs::YesOrNo => "logits, which sigmoid turns into probabilities",
            Outputs::Numbers => "numbers in the targets' own units",
        };
        let [input, output] = [input, self.graph.output_shape()]
            .map(|shape| joined(["batch".into()].into_iter().chain(shape.iter().map(usize::to_string))));
        format!("    \"\"\"Takes [{input}]: {inputs}.\n\n    Gives [{output}]: {outputs}.\n    \"\"\"\n")
    }

    fn finish(self, classes: &[String]) -> String {
        let indented = |lines: &[String]| -> String { lines.iter().map(|line| format!("        {line}\n")).collect() };
        let mut header = String::from(IMPORTS);
        if !classes.is_empty() {
            header += "\nCLASSES = [\n";
            header.extend(classes.iter().map(|class| format!("    {},\n", string(class))));
            header += "]\n";
        }
        let class = format!(
            "class Model(nn.Module):\n{}\n    def __init__(self) -> None:\n        super().__init__()\n{}\n    \
             def forward(self, x: Tensor) -> Tensor:\n{}        return x\n",
            self.summary(),
            indented(&self.constructor),
            indented(&self.forward),
        );
        let parts: Vec<&str> = [header.as_str()].into_iter().chain(self.helpers).chain([class.as_str()]).collect();
        parts.join("\n\n")
    }
}

fn position(model: &Model, name: &str) -> Option<usize> {
    model.layers.iter().position(|layer| layer.name() == Some(name))
}
