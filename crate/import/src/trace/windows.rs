//! Convolutions and pooling. Their values are [batch, channels, ...], and their weights are in PyTorch's layout.

use weightroom_graph::Kind;
use weightroom_graph::layers::{Conv, Pool};
use weightroom_graph::op::Pooling;
use weightroom_graph::window::{Extent, Padding};

use super::{Trace, Traced, Value, misfit, unless};

/// The padding of a window.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ends {
    /// Enough to keep the size, with the odd row or column at the end.
    Same,
    /// [before, after] for each axis.
    Given(Vec<[usize; 2]>),
}

/// Each list has a number for each axis that it slides along.
#[derive(Clone, Debug)]
pub struct Window {
    pub size: Vec<usize>,
    pub stride: Vec<usize>,
    pub dilation: Vec<usize>,
    pub ends: Ends,
}

impl Window {
    pub fn check(&self, value: &Value) -> Traced<()> {
        let axes = value.rank().saturating_sub(2);
        if !(1..=2).contains(&axes) {
            return Err(format!("slides along {axes} axes, and only 1D and 2D windows can be trained").into());
        }
        let ends = if let Ends::Given(ends) = &self.ends { ends.len() } else { axes };
        let lists = [&self.size, &self.stride, &self.dilation];
        let is_sound =
            |list: &&Vec<usize>| list.len() == axes && list.iter().all(|number| (1..=1 << 15).contains(number));
        if ends != axes || !lists.iter().all(is_sound) {
            return Err("has a kernel, strides or padding that do not fit its input".into());
        }
        Ok(())
    }

    /// How far it reaches along `axis`.
    pub fn span(&self, axis: usize) -> usize {
        (self.size[axis] - 1) * self.dilation[axis] + 1
    }

    /// The length that a transposed convolution makes of `length`, before its padding is cut off.
    pub fn spread(&self, axis: usize, length: usize) -> usize {
        length.saturating_sub(1).saturating_mul(self.stride[axis]).saturating_add(self.span(axis))
    }

    fn padding(&self, axes: &[usize]) -> Option<Padding> {
        let Ends::Given(ends) = &self.ends else { return Some(Padding::Same) };
        let [before, after] = [0, 1].map(|end| extent(&Vec::from_iter(ends.iter().map(|ends| ends[end])), axes));
        if before == after {
            unless(0.into(), before).map(Padding::Each)
        } else {
            Some(Padding::Uneven { before, after })
        }
    }

    fn is_idle(&self, axis: usize) -> bool {
        self.size[axis] == 1
            && self.stride[axis] == 1
            && self.padding(&[axis]).is_none_or(|padding| padding == Padding::Same)
    }
}

fn extent(numbers: &[usize], axes: &[usize]) -> Extent {
    [numbers[axes[0]], numbers[axes[axes.len() - 1]]].into()
}

/// Makes a layer from the window's axes that it slides along, and whether its channels come last.
type Sliding<'a> = dyn Fn(&[usize], Option<bool>) -> Kind + 'a;

impl Trace<'_> {
    /// `output_padding` makes it a transposed convolution.
    pub fn convolve(
        &mut self,
        value: &Value,
        (weight, bias): (&Value, Option<&Value>),
        window: &Window,
        groups: usize,
        output_padding: Option<&[usize]>,
    ) -> Traced {
        window.check(value)?;
        let shape = weight.shape();
        if shape.get(2..) != Some(&window.size) || output_padding.is_some_and(|extra| extra.len() != window.size.len())
        {
            return Err(misfit(&value.shape(), &shape));
        }
        let mut variables = vec![("weight", weight)];
        variables.extend(self.unless_neutral(bias, 0.0).map(|bias| ("bias", bias)));
        self.slide(value, window, &variables, &|axes, channels_last| {
            let options = Conv {
                filters: if output_padding.is_some() { shape[1].saturating_mul(groups) } else { shape[0] },
                kernel: extent(&window.size, axes),
                stride: unless(1.into(), extent(&window.stride, axes)),
                bias: unless(true, variables.len() == 2),
                padding: window.padding(axes),
                dilation: unless(1.into(), extent(&window.dilation, axes)),
                groups: unless(1, groups),
                output_padding: output_padding.and_then(|extra| unless(0.into(), extent(extra, axes))),
                channels_last,
            };
            match (output_padding, axes.len()) {
                (None, 1) => Kind::Conv1d(options),
                (None, _) => Kind::Conv2d(options),
                (Some(_), 1) => Kind::ConvTranspose1d(options),
                (Some(_), _) => Kind::ConvTranspose2d(options),
            }
        })
    }

    pub fn pool(&mut self, value: &Value, window: &Window, pooling: Pooling, ceil: bool) -> Traced {
        window.check(value)?;
        self.slide(value, window, &[], &|axes, channels_last| {
            let size = extent(&window.size, axes);
            let padding = window.padding(axes);
            let counts_by_default = padding != Some(Padding::Same);
            let count_padding = unless(counts_by_default, pooling == Pooling::Mean);
            let options = Pool {
                size,
                stride: unless(size, extent(&window.stride, axes)),
                padding,
                dilation: unless(1.into(), extent(&window.dilation, axes)),
                ceil: unless(false, ceil),
                count_padding: count_padding.filter(|_| pooling != Pooling::Max && (padding.is_some() || ceil)),
                channels_last,
            };
            match (pooling, axes.len()) {
                (Pooling::Max, 1) => Kind::Maxpool1d(options),
                (Pooling::Max, _) => Kind::Maxpool2d(options),
                (_, 1) => Kind::Avgpool1d(options),
                _ => Kind::Avgpool2d(options),
            }
        })
    }

    fn slide(&mut self, value: &Value, window: &Window, variables: &[(&str, &Value)], kind: &Sliding) -> Traced {
        let result = self.for_each_row(std::slice::from_ref(value), 0, &|trace, rows| {
            let flow = &rows[0];
            // TensorFlow slides along a series by making it an image of one row.
            let mut axes: Vec<usize> = (0..window.size.len()).collect();
            let idle = axes.iter().position(|&axis| window.is_idle(axis) && flow.axes[axis + 2].is_empty());
            if let Some(idle) = idle.filter(|_| axes.len() == 2 && trace.steps[flow.step].shape.len() == 2) {
                axes.remove(idle);
            }
            let mut frame: Vec<usize> = [1].into_iter().chain(axes.iter().map(|axis| axis + 2)).collect();
            let channels_last = frame.len() == 2 && trace.frame(flow, &frame) == [frame[1], frame[0]];
            if channels_last {
                frame.reverse();
            }
            let input = trace.arrange(flow, &frame)?;
            let slots = variables.iter().map(|(suffix, value)| trace.slot(suffix, value)).collect::<Traced<_>>()?;
            let step = trace.layer_with(kind(&axes, unless(false, channels_last)), &[input], slots)?;
            Ok(trace.framed(step, &frame, flow))
        })?;
        let flow = self.flow(&result)?;
        self.checked(flow)
    }

    /// Leaves out the ones or zeros that an exporter gives an operator in place of a scale or a bias.
    pub fn unless_neutral<'v>(&mut self, value: Option<&'v Value>, neutral: f64) -> Option<&'v Value> {
        value.filter(|value| self.uniform(value) != Some(neutral))
    }
}
