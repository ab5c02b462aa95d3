//! Convolutions over a series or an image.

use weightroom_graph::layers::{Conv, Depthwise, Pad};
use weightroom_graph::window::{Axes, Extent, Padding};
use weightroom_graph::{Fault, Kind};

use super::activation::activate;
use super::dense::{BIAS, KERNEL};
use crate::draft::Place;
use crate::keras::config::Config;
use crate::keras::store::Key;
use crate::keras::tensor::{IMAGE, Tensor, Translated, in_order};
use crate::keras::translator::{Binding, Call, Translator};
use crate::view::Move;

/// The input of a layer that slides along one or two axes, as ours takes it: an image with its channels first, or a
/// series as Keras has it.
pub struct Spatial {
    pub axes: Axes,
    pub input: Tensor,
    pub channels: usize,
    /// Our layer's option.
    pub channels_last: Option<bool>,
}

impl Spatial {
    pub fn new(to: &mut Translator, call: &Call) -> Result<Self, Fault> {
        let axes = if call.config.class.contains("1D") { Axes::One } else { Axes::Two };
        let (order, channel_axis) = match (axes, call.config.is_channels_first()) {
            (Axes::One, true) => (in_order(2), 0),
            (Axes::One, false) => (in_order(2), 1),
            (Axes::Two, true) => (in_order(3), 0),
            (Axes::Two, false) => (IMAGE.to_vec(), 2),
        };
        let input = to.arrange(call.input()?, &order)?;
        let channels = input.shape[channel_axis];
        Ok(Self { axes, input, channels, channels_last: (channel_axis == 1).then_some(true) })
    }

    /// What a layer made of the input.
    pub fn output(&self, to: &Translator, place: Place) -> Tensor {
        to.tensor_in(place, &self.input.order)
    }

    pub fn pick<T>(&self, for_series: T, for_image: T) -> T {
        if self.axes == Axes::One { for_series } else { for_image }
    }

    /// Keras's kernels are [...window, in, out], or [...window, out, in] if transposed. Ours are the reverse.
    fn kernel_move(&self) -> Move {
        Move::Permute(self.pick(vec![2, 1, 0], vec![3, 2, 0, 1]))
    }

    /// A depthwise kernel is [...window, channels, multiplier].
    fn depthwise_moves(&self, layer: &Depthwise) -> Result<[Move; 2], Fault> {
        let size = layer.kernel.pair(self.axes, 1)?;
        let filters = self.channels.saturating_mul(layer.multiplier.unwrap_or(1));
        Ok([Move::Reshape([self.pick(&size[1..], &size), &[1, filters]].concat()), self.kernel_move()])
    }

    /// The input and padding of a convolution. One that has no padding takes over that of a ZeroPadding2D before it.
    fn padded_input(&self, to: &Translator, config: &Config) -> Result<(Place, Option<Padding>), Fault> {
        let padding = padding(config)?;
        if let (None, Axes::Two) = (padding, self.axes)
            && let Some((Kind::Pad(Pad { amounts, mode: None, value: None }), unpadded)) =
                to.draft.step(self.input.place)
            && let [rows, columns] = amounts[..]
            && rows.iter().chain(&columns).all(|&amount| amount >= 0)
        {
            let [before, after] = [0, 1].map(|end| Extent::from([rows[end] as usize, columns[end] as usize]));
            return Ok((unpadded, Some(ends(before, after))));
        }
        Ok((self.input.place, padding))
    }
}

fn ends(before: Extent, after: Extent) -> Padding {
    if before == after { Padding::Each(before) } else { Padding::Uneven { before, after } }
}

pub fn padding(config: &Config) -> Result<Option<Padding>, Fault> {
    match config.get("padding").as_str() {
        None | Some("valid") => Ok(None),
        Some("same") => Ok(Some(Padding::Same)),
        Some("causal") => Ok(Some(Padding::Causal)),
        Some(_) => Err(config.unusable("padding")),
    }
}

fn unless_one(config: &Config, key: &str) -> Result<Option<Extent>, Fault> {
    Ok(config.extent(key)?.filter(|&extent| extent != Extent::All(1)))
}

fn count_unless_one(config: &Config, key: &str) -> Result<Option<usize>, Fault> {
    if config.get(key).is_null() { Ok(None) } else { Ok(Some(config.whole(key)?).filter(|&count| count != 1)) }
}

fn conv_options(config: &Config, spatial: &Spatial, padding: Option<Padding>) -> Result<Conv, Fault> {
    Ok(Conv {
        filters: config.whole("filters")?,
        kernel: config.required_extent("kernel_size")?,
        stride: unless_one(config, "strides")?,
        bias: config.only_if_false("use_bias"),
        padding,
        dilation: unless_one(config, "dilation_rate")?,
        groups: count_unless_one(config, "groups")?,
        output_padding: None,
        channels_last: spatial.channels_last,
    })
}

fn depthwise_options(config: &Config, spatial: &Spatial, padding: Option<Padding>) -> Result<Depthwise, Fault> {
    // Keras 2 records groups for these layers, and ignores it.
    config.get("groups");
    Ok(Depthwise {
        filters: None,
        kernel: config.required_extent("kernel_size")?,
        multiplier: count_unless_one(config, "depth_multiplier")?,
        stride: unless_one(config, "strides")?,
        bias: config.only_if_false("use_bias"),
        padding,
        dilation: unless_one(config, "dilation_rate")?,
        channels_last: spatial.channels_last,
    })
}

pub fn plain(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let (input, padding) = spatial.padded_input(to, call.config)?;
    let options = conv_options(call.config, &spatial, padding)?;
    let kind = spatial.pick(Kind::Conv1d(options.clone()), Kind::Conv2d(options));
    let bindings = [Binding::new("weight", KERNEL, [spatial.kernel_move()]), Binding::new("bias", BIAS, [])];
    let place = to.weighted(call, kind, &[input], &bindings)?;
    activate(to, call.config, &spatial.output(to, place))
}

pub fn transposed(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let mut options = conv_options(call.config, &spatial, padding(call.config)?)?;
    set_output_size(&mut options, spatial.axes, call.config.extent("output_padding")?)?;
    let kind = spatial.pick(Kind::ConvTranspose1d(options.clone()), Kind::ConvTranspose2d(options));
    let bindings = [Binding::new("weight", KERNEL, [spatial.kernel_move()]), Binding::new("bias", BIAS, [])];
    let place = to.weighted(call, kind, &[spatial.input.place], &bindings)?;
    activate(to, call.config, &spatial.output(to, place))
}

/// Keras fixes the length of a transposed convolution's output, and TensorFlow cuts the full result evenly to it.
fn set_output_size(options: &mut Conv, axes: Axes, output_padding: Option<Extent>) -> Result<(), Fault> {
    let size = options.kernel.pair(axes, 1)?;
    let stride = options.stride.unwrap_or_default().pair(axes, 1)?;
    let dilation = options.dilation.unwrap_or_default().pair(axes, 1)?;
    let span = [0, 1].map(|axis| size[axis].saturating_sub(1).saturating_mul(dilation[axis]).saturating_add(1));
    let extent = |pair: [usize; 2]| if axes == Axes::One { Extent::All(pair[1]) } else { pair.into() };
    let extra = match (options.padding, output_padding) {
        (None, None) => [0, 1].map(|axis| stride[axis].saturating_sub(span[axis])),
        (None, Some(extra)) => extra.pair(axes, 0)?,
        (Some(_), None) => return Ok(()),
        (Some(_), Some(extra)) => {
            let extra = extra.pair(axes, 0)?;
            let margin = span.map(|span| span - span % 2);
            let cut = [0, 1].map(|axis| margin[axis].saturating_sub(extra[axis]));
            options.padding = Some(ends(extent(cut.map(|cut| cut / 2)), extent(cut.map(|cut| cut.div_ceil(2)))));
            [0, 1].map(|axis| extra[axis].saturating_sub(margin[axis]))
        }
    };
    options.output_padding = (extra != [0, 0]).then(|| extent(extra));
    Ok(())
}

pub fn depthwise(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let (input, padding) = spatial.padded_input(to, call.config)?;
    let options = depthwise_options(call.config, &spatial, padding)?;
    let bindings = [
        Binding::new("weight", Key::new(&["depthwise_kernel", "kernel"], 0), spatial.depthwise_moves(&options)?),
        Binding::new("bias", BIAS, []),
    ];
    let kind = spatial.pick(Kind::Depthwise1d(options.clone()), Kind::Depthwise2d(options));
    let place = to.weighted(call, kind, &[input], &bindings)?;
    activate(to, call.config, &spatial.output(to, place))
}

pub fn separable(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let (input, padding) = spatial.padded_input(to, call.config)?;
    let filters = Some(call.config.whole("filters")?);
    let options = Depthwise { filters, ..depthwise_options(call.config, &spatial, padding)? };
    let bindings = [
        Binding::new("depthwise.weight", Key::new(&["depthwise_kernel"], 0), spatial.depthwise_moves(&options)?),
        Binding::new("pointwise.weight", Key::new(&["pointwise_kernel"], 1), [spatial.kernel_move()]),
        Binding::new("pointwise.bias", Key::new(&["bias"], 2), []),
    ];
    let kind = spatial.pick(Kind::Separable1d(options.clone()), Kind::Separable2d(options));
    let place = to.weighted(call, kind, &[input], &bindings)?;
    activate(to, call.config, &spatial.output(to, place))
}
