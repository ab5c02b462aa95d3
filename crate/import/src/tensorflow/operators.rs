//! Every TensorFlow operator that can be trained. docs/operators.md lists the same.

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{Elu, LeakyRelu};
use weightroom_graph::op::{Pooling, Reduction};

use super::call::Call;
use super::proto::dtype;
use super::{layers, shaping};
use crate::trace::{Constant, Element, Summary, Traced};

pub type Operator = fn(&mut Call) -> Traced;

/// The names of an operator's versions, and what it does.
pub const OPERATORS: &[(&[&str], Operator)] = &[
    (&["Abs"], |call| map(call, Kind::Abs)),
    (&["Add", "AddV2", "AddN"], |call| fold(call, Kind::Add)),
    (&["AvgPool"], |call| layers::pool(call, Pooling::MeanInside)),
    (&["BatchToSpaceND"], shaping::batch_to_space),
    (&["BiasAdd"], |call| layers::add_bias(call, &call.input(0)?, 1)),
    (&["BroadcastTo"], |call| call.sizes(1).and_then(|shape| call.trace.expand(&call.input(0)?, &shape))),
    (&["Cast"], cast),
    (&["Ceil"], |call| call.trace.ceil(&call.input(0)?)),
    (&["ClipByValue"], clip),
    (&["Concat", "ConcatV2"], shaping::concat),
    (&["Conv2D", "_FusedConv2D"], |call| layers::conv(call, false)),
    (&["Conv2DBackpropInput"], layers::conv_transpose),
    (&["Cos"], |call| map(call, Kind::Cos)),
    (&["Cumsum"], layers::cumulative_sum),
    (&["DepthToSpace", "SpaceToDepth"], shaping::trade_depth),
    (&["DepthwiseConv2dNative", "FusedDepthwiseConv2dNative", "_FusedDepthwiseConv2dNative"], |call| {
        layers::conv(call, true)
    }),
    (&["Div", "RealDiv"], |call| fold(call, Kind::Divide)),
    (&["Einsum"], |call| call.trace.einsum(call.text("equation"), &call.inputs)),
    (&["Elu"], |call| map(call, Kind::Elu(Elu::default()))),
    (&["Equal"], |call| fold(call, Kind::Equal)),
    (&["Erf"], |call| map(call, Kind::Erf)),
    (&["Erfc"], |call| map(call, Kind::Erf).and_then(|erf| call.trace.scale(&erf, -1.0, 1.0))),
    (&["Exp"], |call| map(call, Kind::Exp)),
    (&["ExpandDims"], |call| call.integers(1).and_then(|axes| call.trace.unsqueeze(&call.input(0)?, &axes))),
    (&["Fill"], |call| call.sizes(0).and_then(|shape| call.trace.expand(&call.input(1)?, &shape))),
    (&["Floor"], |call| map(call, Kind::Floor)),
    (&["FloorDiv"], floor_divide),
    (&["FloorMod"], |call| call.trace.remainder(&call.input(0)?, &call.input(1)?, false)),
    (&["Gather", "GatherV2", "ResourceGather"], shaping::gather),
    (&["Greater"], |call| fold(call, Kind::Greater)),
    (&["GreaterEqual"], |call| less(call).and_then(|less| call.trace.not(&less))),
    (&["LRN"], layers::local_response_norm),
    (&["LeakyRelu"], |call| map(call, Kind::LeakyRelu(LeakyRelu { slope: Some(call.float("alpha", 0.2)) }))),
    (&["Less"], less),
    (&["LessEqual"], |call| fold(call, Kind::Greater).and_then(|greater| call.trace.not(&greater))),
    (&["Log"], |call| map(call, Kind::Log)),
    (&["LogicalNot"], |call| call.trace.not(&call.input(0)?)),
    (&["MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "_FusedMatMul"], layers::matmul),
    (&["MatrixBandPart"], shaping::band),
    (&["Max", "Any"], |call| layers::reduce(call, Summary::Plain(Reduction::Max))),
    (&["MaxPool"], |call| layers::pool(call, Pooling::Max)),
    (&["Maximum", "LogicalOr"], |call| fold(call, Kind::Maximum)),
    (&["Mean"], |call| layers::reduce(call, Summary::Plain(Reduction::Mean))),
    (&["Min", "All"], |call| layers::reduce(call, Summary::Min)),
    (&["Minimum"], |call| fold(call, Kind::Minimum)),
    (&["Mul", "LogicalAnd"], |call| fold(call, Kind::Multiply)),
    (&["Neg"], |call| call.trace.scale(&call.input(0)?, -1.0, 0.0)),
    (&["NotEqual"], |call| fold(call, Kind::Equal).and_then(|equal| call.trace.not(&equal))),
    (&["OnesLike"], |call| filled_like(call, 1.0)),
    (&["Pack"], shaping::pack),
    (&["Pad", "PadV2", "MirrorPad"], shaping::pad),
    (&["Pow"], |call| call.trace.raise(&call.input(0)?, &call.input(1)?)),
    (&["Prelu"], |call| call.trace.prelu(&call.input(0)?, &call.input(1)?)),
    (&["Prod"], |call| layers::reduce(call, Summary::Product)),
    (&["Range"], |call| call.trace.range(&call.input(0)?, &call.input(1)?, &call.input(2)?)),
    (&["Rank"], |call| whole_number(call, call.input(0)?.rank())),
    (&["Reciprocal"], |call| call.trace.power(&call.input(0)?, -1.0)),
    (&["Relu"], |call| map(call, Kind::Relu)),
    (&["Relu6"], |call| map(call, Kind::Relu6)),
    (&["Reshape"], |call| call.integers(1).and_then(|shape| call.trace.reshape_to_fit(&call.input(0)?, &shape))),
    (&["ResizeBilinear", "ResizeNearestNeighbor"], shaping::resize),
    (&["ReverseV2"], shaping::reverse),
    (&["Rsqrt"], |call| call.trace.power(&call.input(0)?, -0.5)),
    (&["Select", "SelectV2"], select),
    (&["Selu"], |call| map(call, Kind::Selu)),
    (&["Shape"], |call| Ok(Constant::list(&call.input(0)?.shape()).into())),
    (&["Sigmoid"], |call| map(call, Kind::Sigmoid)),
    (&["Sign"], |call| call.trace.sign(&call.input(0)?)),
    (&["Sin"], |call| map(call, Kind::Sin)),
    (&["Size"], |call| whole_number(call, count(&call.input(0)?.shape()))),
    (&["Slice"], shaping::slice),
    (&["Softmax", "LogSoftmax"], layers::softmax),
    (&["Softplus"], |call| map(call, Kind::Softplus)),
    (&["Softsign"], |call| map(call, Kind::Softsign)),
    (&["SpaceToBatchND"], shaping::space_to_batch),
    (&["Split", "SplitV"], shaping::split),
    (&["Sqrt"], |call| call.trace.power(&call.input(0)?, 0.5)),
    (&["Square"], |call| call.trace.power(&call.input(0)?, 2.0)),
    (&["SquaredDifference"], |call| {
        fold(call, Kind::Subtract).and_then(|difference| call.trace.power(&difference, 2.0))
    }),
    (&["Squeeze"], |call| {
        call.trace.squeeze(&call.input(0)?, Some(call.ints("squeeze_dims")).filter(|axes| !axes.is_empty()))
    }),
    (&["StopGradient"], |call| map(call, Kind::Detach)),
    (&["StridedSlice"], shaping::strided_slice),
    (&["Sub"], |call| fold(call, Kind::Subtract)),
    (&["Sum"], |call| layers::reduce(call, Summary::Plain(Reduction::Sum))),
    (&["Tanh"], |call| map(call, Kind::Tanh)),
    (&["Tile"], |call| call.sizes(1).and_then(|repeats| call.trace.tile(&call.input(0)?, &repeats))),
    (&["Transpose"], |call| call.axes(1).and_then(|order| call.trace.transpose(&call.input(0)?, &order))),
    (&["Unpack"], shaping::unpack),
    (&["ZerosLike"], |call| filled_like(call, 0.0)),
];

fn map(call: &mut Call, kind: Kind) -> Traced {
    call.trace.map(kind, &call.input(0)?)
}

fn fold(call: &mut Call, kind: Kind) -> Traced {
    let first = call.input(0)?;
    call.inputs[1..].iter().try_fold(first, |total, input| call.trace.zip(kind.clone(), &total, input))
}

fn less(call: &mut Call) -> Traced {
    call.trace.zip(Kind::Greater, &call.input(1)?, &call.input(0)?)
}

fn cast(call: &mut Call) -> Traced {
    let wanted = dtype(call.node.attribute("DstT").map_or(0, |attribute| attribute.r#type))?;
    call.trace.cast(&call.input(0)?, Element::of(wanted))
}

fn clip(call: &mut Call) -> Traced {
    let (min, max) = (call.number(1)?, call.number(2)?);
    call.trace.clip(&call.input(0)?, min, max)
}

fn floor_divide(call: &mut Call) -> Traced {
    let dividend = call.input(0)?;
    let real = call.trace.cast(&dividend, Element::Real)?;
    let quotient = call.trace.zip(Kind::Divide, &real, &call.input(1)?)?;
    let floor = call.trace.map(Kind::Floor, &quotient)?;
    call.trace.cast(&floor, dividend.element())
}

fn select(call: &mut Call) -> Traced {
    let (mut condition, then) = (call.input(0)?, call.input(1)?);
    // The first version takes one condition for each row.
    if call.node.op == "Select" && condition.rank() == 1 {
        condition = call.trace.unsqueeze(&condition, &Vec::from_iter(1..then.rank() as i64))?;
    }
    call.trace.choose(&condition, &then, &call.input(2)?)
}

fn whole_number(call: &mut Call, number: usize) -> Traced {
    call.trace.reshape(&Constant::list(&[number]).into(), &[])
}

fn filled_like(call: &mut Call, number: f64) -> Traced {
    let like = call.input(0)?;
    call.trace.expand(&Constant::new(Vec::new(), vec![number], like.element()).into(), &like.shape())
}
