//! Other threads, which take shares of a job.
//!
//! Stable Rust cannot build wasm whose own memory is shared. So each helper is an instance with a memory of its own,
//! and a share goes to it and comes back through a mailbox.

use std::cell::RefCell;
use std::rc::Rc;

use crate::operators::linear::cpu::{Job, JobInputs, JobOutputs};

/// Memory that a helper and the engine both reach. Positions count values.
pub trait Mailbox {
    fn write(&self, at: usize, values: &[f32]);
    fn read(&self, at: usize, values: &mut [f32]);
}

pub trait Helpers {
    /// How many can take a share now. Being asked is the sign that they are worth starting.
    fn ready(&self) -> usize;
    /// `None` if it cannot hold that many values.
    fn mailbox(&self, helper: usize, length: usize) -> Option<Box<dyn Mailbox>>;
    /// Has the helper call [`help`] with its mailbox.
    fn wake(&self, helper: usize);
    /// Waits for it. False if it failed, or had not begun and now never will.
    fn wait(&self, helper: usize) -> bool;
}

thread_local!(static HELPERS: RefCell<Option<Rc<dyn Helpers>>> = const { RefCell::new(None) });

/// From now on, the engine on this thread shares its work with these.
pub fn set_helpers(helpers: Option<Rc<dyn Helpers>>) {
    HELPERS.set(helpers);
}

/// The helpers, and how many `threads` there are with this one, unless it is alone.
pub fn up_to(threads: usize) -> Option<(Rc<dyn Helpers>, usize)> {
    if threads < 2 {
        return None;
    }
    let helpers = HELPERS.with_borrow(Clone::clone)?;
    let threads = threads.min(helpers.ready() + 1);
    (threads > 1).then_some((helpers, threads))
}

/// A message is the job's words, the lengths of the four inputs and the two outputs, and the inputs. The answer is the
/// outputs, in its place. One more word keeps the inputs at a multiple of eight bytes, which V8 copies far faster.
const HEADER: usize = Job::WORDS + 7;
const _: () = assert!(HEADER.is_multiple_of(2));

/// This thread takes the first share, and any that a helper did not do.
pub fn run_shares(helpers: &dyn Helpers, job: &Job, shares: Vec<(JobInputs, JobOutputs)>) {
    let mut mailboxes = vec![None];
    for (helper, (inputs, outputs)) in shares[1..].iter().enumerate() {
        mailboxes.push(send(helpers, helper, job, inputs, outputs));
    }
    for (index, ((inputs, outputs), mailbox)) in shares.into_iter().zip(mailboxes).enumerate() {
        match mailbox {
            Some(mailbox) if helpers.wait(index - 1) => {
                mailbox.read(0, outputs[0]);
                mailbox.read(outputs[0].len(), outputs[1]);
            }
            _ => job.run(inputs, outputs, &mut None),
        }
    }
}

fn send(
    helpers: &dyn Helpers,
    helper: usize,
    job: &Job,
    inputs: &JobInputs,
    outputs: &JobOutputs,
) -> Option<Box<dyn Mailbox>> {
    let input_lengths = inputs.map(<[f32]>::len);
    let output_lengths = [outputs[0].len(), outputs[1].len()];
    let message_length = HEADER + input_lengths.iter().sum::<usize>();
    let mailbox = helpers.mailbox(helper, message_length.max(output_lengths[0] + output_lengths[1]))?;

    let words = [&job.to_words()[..], &input_lengths, &output_lengths].concat();
    let header: Vec<f32> = words.into_iter().map(|word| f32::from_bits(word as u32)).collect();
    mailbox.write(0, &header);
    let mut at = HEADER;
    for input in inputs {
        mailbox.write(at, input);
        at += input.len();
    }
    helpers.wake(helper);
    Some(mailbox)
}

/// Does the share that is in the mailbox, and leaves its outputs there.
pub fn help(mailbox: &dyn Mailbox) {
    let mut header = [0.0; HEADER];
    mailbox.read(0, &mut header);
    let [words @ .., parameters, input, gradient, winners, first, second, _] =
        header.map(|word| word.to_bits() as usize);
    let mut message = vec![0.0; parameters + input + gradient + winners];
    mailbox.read(HEADER, &mut message);
    let mut rest = &message[..];
    let inputs = [parameters, input, gradient, winners].map(|length| rest.split_off(..length).expect("its length"));

    let mut answer = vec![0.0; first + second];
    Job::from_words(words).run(inputs, answer.split_at_mut(first).into(), &mut None);
    mailbox.write(0, &answer);
}
