//! The shape of a model's input, in Keras's layout and in ours.

use serde_json::Value;
use weightroom_core::shapes::count;

use super::config::{Config, whole};
use super::tensor::{IMAGE, in_order, permuted};

/// Stand-ins for lengths that a config leaves open, until the data settles them.
const USUAL_SIDE: usize = 224;
const USUAL_STEPS: usize = 256;

pub struct Input {
    /// As ours takes it. It is an image where the data is one, and the model only reshapes it at first.
    pub shape: Vec<usize>,
    /// Our axis `i` is axis `order[i]` of the examples in Keras's layout.
    pub order: Vec<usize>,
    /// Some length is only a stand-in.
    pub is_open: bool,
}

impl Input {
    /// `start` is the model's input layer, or else its first. `data` is in our layout. `None` if neither has a shape.
    pub fn new(model: &Config, start: &Config, data: Option<&[usize]>) -> Option<Self> {
        let channels_first = mentions_channels_first(model.options);
        let order_of = |rank: usize| if rank == 3 && !channels_first { IMAGE.to_vec() } else { in_order(rank) };
        let lengths = recorded(model, start).or_else(|| Some(vec![None; data?.len()]))?;
        let order = order_of(lengths.len());

        let resized = resized_to(model).filter(|_| lengths.len() == 3 && !channels_first);
        let given = data.filter(|data| data.len() == lengths.len());
        let mut is_open = false;
        let mut stated = vec![0; lengths.len()];
        for (ours, &axis) in order.iter().enumerate() {
            let known =
                lengths[axis].or(given.map(|data| data[ours])).or(resized.and_then(|size| size.get(axis).copied()));
            is_open |= known.is_none();
            stated[axis] = known.unwrap_or(if lengths.len() == 3 { USUAL_SIDE } else { USUAL_STEPS });
        }

        if let Some(image @ [_, _, _]) = data
            && stated.len() < 3
            && count(image) == count(&stated)
            && starts_by_reshaping(model)
        {
            return Some(Self { shape: image.to_vec(), order: order_of(3), is_open });
        }
        Some(Self { shape: permuted(&stated, &order), order, is_open })
    }
}

/// Versions keep the shape in different places. A Sequential model may begin with another model.
fn recorded(model: &Config, start: &Config) -> Option<Vec<Option<usize>>> {
    let shapes = [
        &start.options["batch_shape"],
        &start.options["batch_input_shape"],
        &start.entry["build_config"]["input_shape"],
        &model.options["build_input_shape"],
        &model.entry["build_config"]["input_shape"],
    ];
    match shapes.into_iter().find_map(|shape| shape.as_array()?.get(1..)) {
        Some([]) => Some(vec![Some(1)]),
        Some(lengths) => Some(lengths.iter().map(whole).collect()),
        None => recorded(start, &Config::new(start.layers()?.first()?)),
    }
}

fn mentions_channels_first(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(mentions_channels_first),
        Value::Object(fields) => {
            value["data_format"] == "channels_first" || fields.values().any(mentions_channels_first)
        }
        _ => false,
    }
}

/// The first layer that does more than scale values or add noise.
fn first_layer<'a>(model: &Config<'a>) -> Option<Config<'a>> {
    let is_idle = |class: &str| matches!(class, "InputLayer" | "Rescaling" | "Dropout" | "GaussianNoise");
    let first = model.layers()?.iter().map(Config::new).find(|layer| !is_idle(layer.class))?;
    if first.layers().is_some() { first_layer(&first) } else { Some(first) }
}

fn starts_by_reshaping(model: &Config) -> bool {
    first_layer(model).is_some_and(|layer| matches!(layer.class, "Flatten" | "Reshape"))
}

fn resized_to(model: &Config) -> Option<[usize; 2]> {
    let layer = first_layer(model).filter(|layer| layer.class == "Resizing")?;
    Some([whole(&layer.options["height"])?, whole(&layer.options["width"])?])
}
