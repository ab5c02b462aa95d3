//! Records each operator's backward rule on burn's tape, which orders the backward pass and sums the gradients of
//! branches.

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{self, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;

use crate::device::{Device, Tensor};
use crate::operators::Backward;

/// A tensor on burn's tape.
pub type Tracked<B> = FloatTensor<Autodiff<B>>;

struct Recorded<B: Device>(Backward<B>);

impl<B: Device> std::fmt::Debug for Recorded<B> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an operator")
    }
}

impl<B: Device, const N: usize> ops::Backward<B, N> for Recorded<B> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        // Only what burn tracks is wanted, so a frozen layer or a first layer skips a gradient.
        let wanted = ops.parents.each_ref().map(Option::is_some);
        let found = self.0(gradients.consume::<B>(&ops.node), &wanted);
        for (parent, gradient) in ops.parents.into_iter().zip(found) {
            if let Some(parent) = parent {
                gradients.register::<B>(parent.id, gradient.expect("a wanted gradient"));
            }
        }
    }
}

pub fn record<B: Device>(inputs: &[&Tracked<B>], output: Tensor<B>, backward: Backward<B>) -> Tracked<B> {
    match *inputs {
        [a] => record_with([a], output, backward),
        [a, b] => record_with([a, b], output, backward),
        [a, b, c] => record_with([a, b, c], output, backward),
        _ => unreachable!("an operator has one to three inputs"),
    }
}

fn record_with<B: Device, const N: usize>(
    inputs: [&Tracked<B>; N],
    output: Tensor<B>,
    backward: Backward<B>,
) -> Tracked<B> {
    let prepared =
        ops::Backward::<B, N>::prepare::<NoCheckpointing>(Recorded(backward), inputs.map(|input| input.node()));
    match prepared.compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish((), output),
        OpsKind::UnTracked(step) => step.finish(output),
    }
}

/// Runs the backward pass from `output`, whose gradient the loss has worked out. `root` is any small tensor: burn
/// starts from ones in its shape, which nothing reads.
pub fn backpropagate<B: Device>(output: &Tracked<B>, gradient: Tensor<B>, root: Tensor<B>) -> Gradients {
    record::<B>(&[output], root, Box::new(|_, _| vec![Some(gradient)])).backward()
}
