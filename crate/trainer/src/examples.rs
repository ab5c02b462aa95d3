//! A data set's examples on the device, and what a frozen base has made of them.

use serde::Deserialize;
use weightroom_core::dataset::{Dataset, Examples, Inputs};
use weightroom_engine::{Batch, Device, Network, Pick};

/// Features are kept only if those of all the examples are at most this many values.
const MAX_CACHED_VALUES: usize = 80_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    #[serde(skip)]
    Train,
    Dev,
    Test,
}

pub struct Sets<B: Device> {
    pub dataset: Dataset,
    /// By [`Split`].
    stored: [B::Stored; 3],
}

impl<B: Device> Sets<B> {
    pub fn new(dataset: Dataset, device: &B::Device) -> Self {
        let stored = [&dataset.train, &dataset.dev, &dataset.test].map(|set| B::store(&set.inputs, device));
        Self { dataset, stored }
    }

    pub fn of(&self, split: Split) -> &Examples {
        match split {
            Split::Train => &self.dataset.train,
            Split::Dev => &self.dataset.dev,
            Split::Test => &self.dataset.test,
        }
    }

    pub fn inputs(&self, split: Split) -> (&Inputs, &B::Stored) {
        (&self.of(split).inputs, &self.stored[split as usize])
    }

    pub fn batch<'a>(&'a self, split: Split, picks: &'a [Pick]) -> Batch<'a, B> {
        let (inputs, stored) = self.inputs(split);
        Batch::Examples { inputs, stored, picks }
    }
}

/// Each example's features, computed when it is first needed. They do not depend on the batch that it came in, so a
/// run goes the same way whenever they were computed.
pub struct Features {
    /// By [`Split`], and then by example. Empty where not computed yet.
    known: [Vec<Box<[f32]>>; 3],
    length: usize,
}

impl Features {
    /// `None` if the model has no frozen base, or its features would take too much memory.
    pub fn new<B: Device>(network: &Network<B>, data: &Dataset) -> Option<Self> {
        let length = network.feature_length()?;
        let counts = [&data.train, &data.dev, &data.test].map(|set| set.count);
        let fits = length.saturating_mul(counts.iter().sum()) <= MAX_CACHED_VALUES;
        fits.then(|| Self { known: counts.map(|count| vec![Box::default(); count]), length })
    }

    /// The picks must be plain.
    pub fn missing(&self, split: Split, picks: &[Pick]) -> Vec<Pick> {
        picks.iter().copied().filter(|pick| self.known[split as usize][pick.example as usize].is_empty()).collect()
    }

    pub fn insert(&mut self, split: Split, picks: &[Pick], computed: &[f32]) {
        for (pick, features) in picks.iter().zip(computed.chunks_exact(self.length)) {
            self.known[split as usize][pick.example as usize] = features.into();
        }
    }

    /// None of the picks may be missing.
    pub fn of(&self, split: Split, picks: &[Pick]) -> Vec<f32> {
        let each: Vec<&[f32]> = picks.iter().map(|pick| &*self.known[split as usize][pick.example as usize]).collect();
        each.concat()
    }
}

/// The stored values of some examples, each of `length`.
pub fn copy_of(inputs: &Inputs, length: usize, examples: impl Iterator<Item = usize>) -> Inputs {
    let ranges = examples.map(|example| example * length..(example + 1) * length);
    match inputs {
        Inputs::Pixels(bytes) => Inputs::Pixels(Vec::from_iter(ranges.map(|range| &bytes[range])).concat()),
        Inputs::Floats(values) => Inputs::Floats(Vec::from_iter(ranges.map(|range| &values[range])).concat()),
    }
}
