//! Registers each kernel's backward function with burn's autodiff.

use burn::backend::Autodiff;
use burn::backend::TensorMetadata;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients as Graph;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;

use crate::ops::{Activation, BatchNorm, Dropout, Linear, Pooling};
use crate::{BatchNormTrace, Gradients, Kernels, LinearTrace, Tensor, Wanted};

/// A tensor in burn's graph.
pub type Tracked<B> = FloatTensor<Autodiff<B>>;

/// A layer without parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stateless {
    Pool(Pooling),
    Activate(Activation),
    Dropout(Dropout),
    Transpose { rows: usize },
}

impl Stateless {
    pub fn forward<B: Kernels>(&self, input: Tensor<B>) -> Tensor<B> {
        match *self {
            Self::Pool(op) => B::pool(&op, &input),
            Self::Activate(op) => B::activate(op, input),
            Self::Dropout(op) => B::drop_out(op, input),
            Self::Transpose { rows } => B::transpose_examples(rows, input),
        }
    }
}

impl<B: Kernels> Backward<B, 1> for Stateless {
    type State = Tensor<B>;

    fn backward(self, ops: Ops<Self::State, 1>, graph: &mut Graph, _: &mut Checkpointer) {
        let (input, gradient) = (ops.state, graph.consume::<B>(&ops.node));
        let [Some(parent)] = ops.parents else { return };
        let gradient = match self {
            Self::Pool(op) => B::pool_backward(&op, input, gradient),
            Self::Activate(op) => B::activate_backward(op, input, gradient),
            Self::Dropout(op) => B::drop_out(op, gradient),
            Self::Transpose { rows } => B::transpose_examples(input.shape()[1] / rows, gradient),
        };
        graph.register::<B>(parent.id, gradient);
    }
}

impl<B: Kernels> Backward<B, 2> for Linear {
    type State = LinearTrace<B>;

    fn backward(self, ops: Ops<Self::State, 2>, graph: &mut Graph, _: &mut Checkpointer) {
        propagate::<B, _>(ops, graph, |trace, gradient, wanted| B::linear_backward(&self, trace, gradient, wanted));
    }
}

impl<B: Kernels> Backward<B, 2> for BatchNorm {
    type State = BatchNormTrace<Tensor<B>>;

    fn backward(self, ops: Ops<Self::State, 2>, graph: &mut Graph, _: &mut Checkpointer) {
        propagate::<B, _>(ops, graph, |trace, gradient, wanted| B::normalize_backward(&self, trace, gradient, wanted));
    }
}

/// The root of a graph. The loss kernel has already worked out its gradient, which is the state.
#[derive(Debug)]
struct Loss;

impl<B: Kernels> Backward<B, 1> for Loss {
    type State = Tensor<B>;

    fn backward(self, ops: Ops<Self::State, 1>, graph: &mut Graph, _: &mut Checkpointer) {
        if let [Some(logits)] = ops.parents {
            graph.register::<B>(logits.id, ops.state);
        }
    }
}

/// Computes only the gradients that burn tracks, so a frozen layer or a first layer skips one.
fn propagate<B: Kernels, Trace>(
    ops: Ops<Trace, 2>,
    graph: &mut Graph,
    backward: impl FnOnce(Trace, Tensor<B>, Wanted) -> Gradients<Tensor<B>>,
) {
    let [input, parameters] = ops.parents;
    let wanted = Wanted { input: input.is_some(), parameters: parameters.is_some() };
    let gradients = backward(ops.state, graph.consume::<B>(&ops.node), wanted);
    for (parent, gradient) in [input.zip(gradients.input), parameters.zip(gradients.parameters)].into_iter().flatten() {
        graph.register::<B>(parent.id, gradient);
    }
}

fn record<B: Kernels, Op: Backward<B, N>, const N: usize>(
    op: Op,
    parents: [&Tracked<B>; N],
    state: Op::State,
    output: Tensor<B>,
) -> Tracked<B> {
    match op.prepare::<NoCheckpointing>(parents.map(|parent| parent.node())).compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish(state, output),
        OpsKind::UnTracked(step) => step.finish(output),
    }
}

pub fn stateless<B: Kernels>(op: Stateless, input: &Tracked<B>) -> Tracked<B> {
    let output = op.forward::<B>(input.primitive().clone());
    record::<B, _, 1>(op, [input], input.primitive().clone(), output)
}

pub fn linear<B: Kernels>(op: Linear, input: &Tracked<B>, parameters: &Tracked<B>) -> Tracked<B> {
    let trace = B::linear_forward(&op, input.primitive().clone(), parameters.primitive().clone());
    let output = trace.output.clone();
    record::<B, _, 2>(op, [input, parameters], trace, output)
}

/// With `learning`, normalises by the batch and updates `running`; otherwise normalises by `running`.
pub fn batch_norm<B: Kernels>(
    op: BatchNorm,
    input: &Tracked<B>,
    parameters: &Tracked<B>,
    running: &mut Tensor<B>,
    learning: bool,
) -> Tracked<B> {
    let trace = BatchNormTrace {
        statistics: if learning { B::batch_statistics(&op, input.primitive(), running) } else { running.clone() },
        input: input.primitive().clone(),
        parameters: parameters.primitive().clone(),
        from_batch: learning,
    };
    let output = B::normalize(&op, &trace);
    record::<B, _, 2>(op, [input, parameters], trace, output)
}

/// Writes the loss to `losses[slot]` and runs burn's backward pass from it.
pub fn backpropagate<B: Kernels>(logits: &Tracked<B>, labels: &[u32], losses: &mut Tensor<B>, slot: usize) -> Graph {
    let gradient = B::cross_entropy(logits.primitive(), labels, losses, slot);
    record::<B, _, 1>(Loss, [logits], gradient, losses.clone()).backward()
}
