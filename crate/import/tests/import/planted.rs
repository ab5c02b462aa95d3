//! A random model, data whose labels are drawn from its outputs, and its variables as each framework stores them.

use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, Examples, Inputs};
use weightroom_core::model::{Layer, Model, Normalize, Padding, Pool};
use weightroom_core::random::Random;
use weightroom_core::shapes::{Part, count, infer};
use weightroom_core::spread::Spread;
use weightroom_core::state::{Source, State, Variable};
use weightroom_import::{Hints, Imported, import};

use crate::forward::forward;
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
    let (name, parts) = (format!("l{position}"), word.split(':').collect::<Vec<_>>());
    let number = |at: usize| parts.get(at).and_then(|part| part.parse().ok());
    match parts[0] {
        "conv" => {
            let padding = parts.get(3).map(|_| number(3).map_or(Padding::Same, Padding::Each));
            let (filters, kernel) = (number(1).unwrap(), number(2).unwrap());
            Layer::Conv2d { name, filters, kernel, stride: number(4), bias: None, padding }
        }
        "dense" => Layer::dense(&name, number(1).unwrap()),
        "bn" => Layer::Batchnorm { name, epsilon: parts.get(1).map(|it| it.parse().unwrap()), momentum: None },
        "max" => Layer::maxpool2d(2),
        "avg" => Layer::Avgpool2d(Pool { size: 2, stride: None, padding: None }),
        kind => serde_json::from_value(serde_json::json!({ "type": kind })).unwrap(),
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
        let inputs = match input.len() {
            3 => Inputs::Pixels(values.clone().map(|_| random.below(256) as u8).collect()),
            _ => Inputs::Floats(values.clone().map(|_| random.signed_unit()).collect()),
        };
        let layers = stack.split(' ').enumerate().map(|(position, word)| layer(position, word)).collect();
        let model = Model { layers, input: Some(input.into()), normalize };
        let floats = inputs.floats(values);
        let state = plant(&model, &floats, &mut random);
        let logits = forward(&model, &state, &floats).unwrap();
        let classes = logits.len() / EXAMPLES;
        let labels = logits.chunks(classes).map(|logits| draw(logits, &mut random)).collect();
        let (set, classes) = (Examples { inputs, labels }, (0..classes).map(|class| class.to_string()).collect());
        let data =
            Dataset { shape: input.into(), classes, scaling: None, train: set.clone(), dev: set.clone(), test: set };
        Self { model, state, data }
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
        let specs = infer(&self.model).unwrap().into_iter().flat_map(|shape| shape.variables);
        let variables =
            specs.map(|spec| variable(&spec.name, &spec.shape, self.state[&spec.name].value.values.clone()));
        Source { format: "pytorch".into(), variables: variables.collect(), ..Source::default() }
    }

    /// `name` gets a variable's number, its layer's name, and Keras's word for it.
    pub fn tensorflow(&self, name: impl Fn(usize, &str, &str) -> String) -> Source {
        let mut variables = Vec::new();
        // For each input of the next layer, in TensorFlow's order, its position here.
        let mut order: Option<Vec<usize>> = None;
        for (layer, shape) in self.model.layers.iter().zip(infer(&self.model).unwrap()) {
            if let (Layer::Flatten, &[channels, rows, columns]) = (layer, &shape.input[..]) {
                let area = rows * columns;
                order = Some((0..channels * area).map(|at| at % channels * area + at / channels).collect());
            }
            let is_norm = matches!(layer, Layer::Batchnorm { .. });
            for spec in shape.variables.iter().filter(|spec| spec.part != Part::NumBatchesTracked) {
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
            order = order.filter(|_| !matches!(layer, Layer::Dense { .. }));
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
    for (at, shape) in infer(model).unwrap().iter().enumerate().filter(|(_, shape)| !shape.variables.is_empty()) {
        let spreads = |state: &State, end: usize| {
            let values = forward(&Model { layers: model.layers[..end].to_vec(), ..model.clone() }, state, inputs);
            let values = values.unwrap();
            (0..shape.output[0]).map(|unit| Spread::of_channel(&values, &shape.output, unit)).collect::<Vec<_>>()
        };
        for spec in &shape.variables {
            let middle = f32::from(spec.shape.len() == 1 && spec.part == Part::Weight);
            let values = (0..count(&spec.shape)).map(|_| middle + random.signed_unit() / 2.0).collect();
            state.insert(spec.name.clone(), Variable::new(spec.shape.clone(), values));
        }
        let is_norm = matches!(model.layers[at], Layer::Batchnorm { .. });
        let scale = if at + 1 == model.layers.len() { CONFIDENCE } else { 1.5 };
        for (unit, Spread { mean, std, .. }) in spreads(&state, at + usize::from(!is_norm)).into_iter().enumerate() {
            let mut change = |part: usize, change: &dyn Fn(f64) -> f64| {
                let values = &mut state.get_mut(&shape.variables[part].name).unwrap().value.values;
                let width = values.len() / shape.output[0];
                values[unit * width..][..width].iter_mut().for_each(|value| *value = change((*value).into()) as f32);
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
    let noisy = logits.iter().map(|logit| logit - (-(random.signed_unit() / 2.0 + 0.5).ln()).ln());
    noisy.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
}
