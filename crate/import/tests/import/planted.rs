//! A random model, data whose labels are drawn from its outputs, and its variables as each framework stores them.

use serde_json::json;
use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, Examples, Inputs, Targets, Task, feature_axis};
use weightroom_core::model::Normalize;
use weightroom_core::random::Random;
use weightroom_core::shapes::count;
use weightroom_core::spread::Spread;
use weightroom_core::state::{Source, State, Variable};
pub use weightroom_engine::predict_on_cpu as forward;
use weightroom_graph::{Kind, Layer, Model, Part, expand};
use weightroom_import::{Hints, Imported, import};

use crate::variable;

const EXAMPLES: usize = 600;
/// The deviation of each logit, which is about a trained model's.
const CONFIDENCE: f64 = 6.0;

pub struct Planted {
    pub model: Model,
    pub state: State,
    pub data: Dataset,
}

/// Words such as `conv:FILTERS:KERNEL:PADDING:STRIDE` and `dense:UNITS`. Layers are named `l` and their position.
fn layer(position: usize, word: &str) -> Layer {
    let name = format!("l{position}");
    let parts: Vec<&str> = word.split(':').collect();
    let value = |at: usize| parts.get(at).map(|part| serde_json::from_str(part).unwrap_or(json!(part)));
    let fields = match parts[0] {
        "conv" => {
            json!({ "type": "conv2d", "name": name, "filters": value(1), "kernel": value(2), "padding": value(3), "stride": value(4) })
        }
        "dense" => json!({ "type": "dense", "name": name, "units": value(1) }),
        "bn" => json!({ "type": "batchnorm", "name": name, "epsilon": value(1) }),
        "embedding" => json!({ "type": "embedding", "name": name, "tokens": value(1), "width": value(2) }),
        "lstm" | "gru" | "rnn" => {
            let has = |option: &str| parts.contains(&option).then_some(true);
            json!({ "type": parts[0], "name": name, "units": value(1), "sequences": has("all"), "bidirectional": has("both") })
        }
        "max" | "avg" => json!({ "type": format!("{}pool2d", parts[0]), "size": value(1).unwrap_or(json!(2)) }),
        "mean" => json!({ "type": "globalavgpool", "channelsLast": true }),
        "leaky" => json!({ "type": "leakyrelu", "slope": value(1) }),
        "skip" => json!({ "type": "add", "name": name, "inputs": [format!("l{}", position - 1), value(1)] }),
        "named" => json!({ "type": parts[1], "name": name }),
        kind => json!({ "type": kind }),
    };
    serde_json::from_value(fields).unwrap()
}

/// The same examples in every set.
pub fn dataset(shape: &[usize], inputs: Inputs, targets: Targets, target_shape: &[usize], classes: usize) -> Dataset {
    let values = match &inputs {
        Inputs::Pixels(bytes) => bytes.len(),
        Inputs::Floats(values) => values.len(),
    };
    let task = if classes == 0 { Task::Numbers } else { Task::Classes };
    let set = Examples { inputs, targets, count: values / count(shape) };
    Dataset {
        shape: shape.into(),
        task,
        target_shape: target_shape.into(),
        classes: (0..classes).map(|class| class.to_string()).collect(),
        scaling: None,
        target_scaling: None,
        train: set.clone(),
        dev: set.clone(),
        test: set,
    }
}

impl Planted {
    pub fn new(input: &[usize], stack: &str) -> Self {
        Self::scaled(input, stack, None)
    }

    /// Images are pixels, and features lie between -1 and 1.
    pub fn scaled(input: &[usize], stack: &str, normalize: Option<Normalize>) -> Self {
        let mut random = Random::new(0, stack, 0);
        let values = 0..EXAMPLES * count(input);
        let layers: Vec<Layer> = stack.split(' ').enumerate().map(|(position, word)| layer(position, word)).collect();
        let model = Model { layers, input: Some(input.into()), normalize, ..Model::default() };
        let graph = expand(&model).unwrap();
        let inputs = match (input.len(), graph.vocabulary()) {
            (_, Some(tokens)) => Inputs::Floats(values.clone().map(|_| random.below(tokens as u32) as f32).collect()),
            (3, _) => Inputs::Pixels(values.clone().map(|_| random.below(256) as u8).collect()),
            _ => Inputs::Floats(values.clone().map(|_| random.signed_unit()).collect()),
        };
        let floats = inputs.floats(values);
        let state = plant(&model, &floats, &mut random);
        let logits = forward(&model, &state, &floats).unwrap();
        let (&width, positions) = graph.output_shape().split_last().unwrap();
        let labels = logits.chunks(width).map(|logits| draw(logits, &mut random)).collect();
        Self { model, state, data: dataset(input, inputs, Targets::Classes(labels), positions, width.max(2)) }
    }

    /// Makes the model's outputs, times `unit`, its targets.
    pub fn with_numbers(mut self, unit: f32) -> Self {
        let inputs = self.data.dev.inputs.clone();
        let outputs = forward(&self.model, &self.state, &inputs.floats(0..EXAMPLES * count(&self.data.shape))).unwrap();
        let width = outputs.len() / EXAMPLES;
        let targets = Targets::Values(outputs.into_iter().map(|output| output * unit).collect());
        self.data = dataset(&self.data.shape, inputs, targets, &[width], 0);
        self
    }

    pub fn with_few_examples(mut self) -> Self {
        self.data.dev.count = 128;
        self.data.train.count = 1;
        self
    }

    /// Gives each example another's label.
    pub fn with_unrelated_labels(mut self) -> Self {
        for set in [&mut self.data.train, &mut self.data.dev] {
            set.targets = Targets::Classes(set.targets.classes().iter().rev().copied().collect());
        }
        self
    }

    pub fn import(&self, source: &Source) -> Result<Imported> {
        self.import_with(source, Hints::default())
    }

    pub fn import_with(&self, source: &Source, hints: Hints) -> Result<Imported> {
        import(source, &self.data, hints, &mut forward)
    }

    /// Imports `source`, and checks that the result computes what the planted model does.
    #[track_caller]
    pub fn assert_recovered(&self, source: &Source) -> Imported {
        let imported = self.import(source).unwrap();
        self.assert_same_logits(&imported);
        imported
    }

    #[track_caller]
    pub fn assert_same_logits(&self, imported: &Imported) {
        let inputs = self.data.dev.inputs.floats(0..16 * count(&self.data.shape));
        let found = forward(&imported.model, &imported.state, &inputs).unwrap();
        let expected = forward(&self.model, &self.state, &inputs).unwrap();
        let is_close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3);
        assert!(is_close, "{:?}\n{:?}", imported.model, imported.report.assumptions);
    }

    pub fn pytorch(&self) -> Source {
        let specs = expand(&self.model).unwrap().variables.into_iter();
        let variables =
            specs.map(|spec| variable(&spec.name, &spec.shape, self.state[&spec.name].value.values.clone()));
        Source { format: "pytorch".into(), variables: variables.collect(), ..Source::default() }
    }

    /// `name` gets a variable's number, its layer's name, and Keras's word for it.
    pub fn tensorflow(&self, name: impl Fn(usize, &str, &str) -> String) -> Source {
        let mut variables = Vec::new();
        // For each input of the next layer, in TensorFlow's order, its position here.
        let mut order: Option<Vec<usize>> = None;
        let graph = expand(&self.model).unwrap();
        for (index, (layer, shape)) in self.model.layers.iter().zip(&graph.layers).enumerate() {
            if let (Kind::Flatten, &[channels, rows, columns]) = (&layer.kind, &shape.input[..]) {
                let area = rows * columns;
                order = Some((0..channels * area).map(|at| at % channels * area + at / channels).collect());
            }
            let is_norm = matches!(layer.kind, Kind::Batchnorm(_));
            for spec in graph.variables_of(index).iter().filter(|spec| spec.part != Part::NumBatchesTracked) {
                let ours = &self.state[&spec.name].value.values;
                let input = |at: usize| order.as_ref().map_or(at, |order| order[at]);
                let (shape, position): (Vec<usize>, &dyn Fn(usize) -> usize) = match spec.shape[..] {
                    [o, i, k, _] => (vec![k, k, i, o], &move |at| (at % o * i + at / o % i) * k * k + at / o / i),
                    [o, i] => (vec![i, o], &move |at| at % o * i + input(at / o)),
                    _ => (spec.shape.clone(), &|at| if is_norm { input(at) } else { at }),
                };
                let word = match spec.part {
                    Part::Weight => ["kernel", "gamma"][usize::from(is_norm)],
                    Part::Bias => ["bias", "beta"][usize::from(is_norm)],
                    Part::RunningMean => "moving_mean",
                    _ => "moving_variance",
                };
                let values = (0..ours.len()).map(|at| ours[position(at)]).collect();
                variables.push(variable(&name(variables.len(), layer.name().unwrap(), word), &shape, values));
            }
            order = order.filter(|_| !matches!(layer.kind, Kind::Dense(_)));
        }
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        Source { format: "tf-bundle".into(), variables, ..Source::default() }
    }

    pub fn scoped(&self) -> Source {
        self.tensorflow(|_, layer, word| format!("{layer}/{word}"))
    }

    pub fn bare(&self) -> Source {
        self.tensorflow(|number, _, _| if number == 0 { "Variable".into() } else { format!("Variable_{number}") })
    }
}

/// Each layer is scaled to its inputs, so that no unit is dead and a batch norm's statistics are true.
fn plant(model: &Model, inputs: &[f32], random: &mut Random) -> State {
    let mut state = State::new();
    let graph = expand(model).unwrap();
    for (at, shape) in graph.layers.iter().enumerate().filter(|(_, shape)| !shape.variables.is_empty()) {
        let specs = graph.variables_of(at);
        let width = shape.output[feature_axis(&shape.output)];
        let spreads = |state: &State, end: usize| {
            let values = forward(&Model { layers: model.layers[..end].to_vec(), ..model.clone() }, state, inputs);
            let values = values.unwrap();
            (0..width).map(|unit| Spread::of_channel(&values, &shape.output, unit)).collect::<Vec<_>>()
        };
        for spec in specs {
            let middle = f32::from(spec.shape.len() == 1 && spec.part == Part::Weight);
            let values = (0..count(&spec.shape)).map(|_| middle + random.signed_unit() / 2.0).collect();
            state.insert(spec.name.clone(), Variable::new(spec.shape.clone(), values));
        }
        if !matches!(model.layers[at].kind, Kind::Dense(_) | Kind::Conv2d(_) | Kind::Batchnorm(_)) {
            continue;
        }
        let is_norm = matches!(model.layers[at].kind, Kind::Batchnorm(_));
        let scale = if at + 1 == model.layers.len() { CONFIDENCE } else { 1.5 };
        for (unit, Spread { mean, std, .. }) in spreads(&state, at + usize::from(!is_norm)).into_iter().enumerate() {
            let mut change = |part: usize, change: &dyn Fn(f64) -> f64| {
                let values = &mut state.get_mut(&specs[part].name).unwrap().value.values;
                let row = values.len() / width;
                values[unit * row..][..row].iter_mut().for_each(|value| *value = change((*value).into()) as f32);
            };
            if is_norm {
                change(2, &|_| mean);
                change(3, &|_| std * std);
            } else {
                change(0, &|weight| weight * scale / std.max(0.01));
                change(1, &|bias| (bias - mean) * scale / std.max(0.01) + bias);
            }
        }
    }
    state
}

/// A class with its softmax probability: the largest logit after Gumbel noise.
fn draw(logits: &[f32], random: &mut Random) -> u32 {
    if let [logit] = *logits {
        return draw(&[0.0, logit], random);
    }
    let noisy = logits.iter().map(|logit| logit - (-(random.signed_unit() / 2.0 + 0.5).ln()).ln());
    noisy.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
}
