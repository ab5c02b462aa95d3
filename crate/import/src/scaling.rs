//! The ways in which the source's training code may have scaled its inputs and targets.

use weightroom_core::dataset::{Dataset, Inputs, Task};
use weightroom_core::model::Normalize;
use weightroom_core::spread::Spread;

use crate::judge::Judge;
use crate::plan::Plan;

/// What nearly all code uses for MNIST, in place of the exact figures.
const MNIST: (f64, f64) = (0.1307, 0.3081);
const STANDARDISED: &str = "standardised by the training set's mean and deviation";
const STANDARDISED_MNIST: &str = "standardised by the training set's mean and deviation, as 0.1307 and 0.3081";
const IMAGENET: ([f64; 3], [f64; 3]) = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
/// Values beyond this have not been scaled for a network.
const SCALED_LIMIT: f64 = 16.0;

/// Of targets that were standardised for training.
const TARGET_RARITY: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub struct Scaling {
    /// `None` where the scaling is not ours to choose.
    pub title: Option<&'static str>,
    pub normalize: Option<Normalize>,
    /// Set where the targets are numbers, which may have been scaled.
    pub target_title: Option<&'static str>,
    pub denormalize: Option<Normalize>,
    pub rarity: f64,
}

impl Scaling {
    pub fn apply(&self, plan: &mut Plan) {
        plan.model.normalize.clone_from(&self.normalize);
        plan.rarity += self.rarity;
        if let Some(title) = self.title {
            plan.assume("Input scaling", title);
        }
        if let Some(title) = self.target_title.filter(|_| plan.model.denormalize.is_none()) {
            plan.model.denormalize.clone_from(&self.denormalize);
            plan.assume("Output scaling", title);
        }
    }
}

/// `second` applied after `first`.
fn compose(first: &Normalize, second: &Normalize) -> Normalize {
    let length = [&first.mean, &first.std, &second.mean, &second.std].map(Vec::len).into_iter().max().unwrap_or(1);
    let at = |values: &[f64], index: usize| values.get(index).or(values.first()).copied().unwrap_or(f64::NAN);
    let pair = |index| {
        let std = at(&first.std, index);
        (at(&first.mean, index) + at(&second.mean, index) * std, std * at(&second.std, index))
    };
    let (mean, std) = (0..length).map(pair).unzip();
    Normalize { mean, std }
}

fn uniform(mean: f64, std: f64) -> Normalize {
    Normalize { mean: vec![mean], std: vec![std] }
}

/// The commonest first. `inner` is a scaling that the model itself does, after that of the code. It is the only one
/// unless the scaling of the inputs `is_open`.
pub fn candidates(judge: &Judge, inner: Option<&Normalize>, is_open: bool) -> Vec<Scaling> {
    let data = judge.data;
    let mut scalings = match is_open && data.train.count > 0 {
        true => of_inputs(data, judge.spreads(), inner),
        false => vec![Scaling { normalize: inner.cloned(), ..Scaling::default() }],
    };
    if data.task == Task::Numbers && data.target_scaling.is_some() && judge.scales_inputs && !judge.replaces_head {
        let variants = |scaling: &Scaling| {
            let own_units = Scaling { target_title: Some("the targets' own units"), ..scaling.clone() };
            let standardised = Scaling {
                target_title: Some(STANDARDISED),
                denormalize: data.target_scaling.clone(),
                rarity: scaling.rarity + TARGET_RARITY,
                ..scaling.clone()
            };
            [own_units, standardised]
        };
        scalings = scalings.iter().flat_map(variants).collect();
        scalings.sort_by(|a, b| a.rarity.total_cmp(&b.rarity));
    }
    scalings
}

fn of_inputs(data: &Dataset, spreads: &[Spread], inner: Option<&Normalize>) -> Vec<Scaling> {
    let mut options = if data.shape.len() == 3 { for_images(data, spreads) } else { for_tables(data, spreads) };
    if let Some(inner) = inner {
        // The model scales for itself, so it expects whatever comes out near unit size.
        let size = |normalize: &Normalize| {
            let each = spreads.iter().zip(normalize.std.iter().cycle());
            each.map(|(spread, std)| (spread.max - spread.min) / std).fold(1e-9, f64::max)
        };
        for (_, normalize, rarity) in &mut options {
            *normalize = compose(normalize, inner);
            *rarity += 2.0 * (size(normalize).ln().abs() - 2.0).max(0.0);
        }
    }
    options.sort_by(|a, b| a.2.total_cmp(&b.2));
    let least = options[0].2;
    let scaling = |(title, normalize, rarity): (&'static str, Normalize, f64)| {
        let shifts = normalize.mean.iter().any(|mean| mean.abs() > 1e-7);
        let stretches = normalize.std.iter().any(|std| (std - 1.0).abs() > 1e-6);
        let normalize = (shifts || stretches).then_some(normalize);
        Scaling { title: Some(title), normalize, rarity: rarity - least, ..Scaling::default() }
    };
    options.into_iter().map(scaling).collect()
}

/// Each with its title and its rarity.
type Options = Vec<(&'static str, Normalize, f64)>;

fn each(spreads: &[Spread], pair: impl Fn(&Spread) -> (f64, f64)) -> Normalize {
    let usable = |(mean, std): (f64, f64)| (mean, if (std as f32).is_normal() { std } else { 1.0 });
    let (mean, std) = spreads.iter().map(pair).map(usable).unzip();
    Normalize { mean, std }
}

fn for_images(data: &Dataset, spreads: &[Spread]) -> Options {
    let channels = spreads.len() as f64;
    let mean = spreads.iter().map(|spread| spread.mean).sum::<f64>() / channels;
    let square = spreads.iter().map(|spread| spread.std.powi(2) + (spread.mean - mean).powi(2)).sum::<f64>() / channels;
    let overall = Spread { mean, std: square.sqrt(), ..spreads[0] };
    let is_mnist = (mean - MNIST.0).abs() < 3e-4 && (overall.std - MNIST.1).abs() < 3e-4;
    let standard = if is_mnist { uniform(MNIST.0, MNIST.1) } else { each(spreads, |spread| (spread.mean, spread.std)) };
    let is_pixels = matches!(data.train.inputs, Inputs::Pixels(_));
    // What a pixel of 255 is in the data.
    let white = if spreads.iter().any(|spread| spread.max > SCALED_LIMIT) { 255.0 } else { 1.0 };
    let mut options = vec![
        (if is_pixels || white > 1.0 { "pixel / 255" } else { "the values as they are" }, uniform(0.0, white), 0.0),
        (if is_mnist { STANDARDISED_MNIST } else { STANDARDISED }, standard, 1.0),
        ("from -1 to 1", uniform(white / 2.0, white / 2.0), 1.5),
        ("pixels from 0 to 255", uniform(0.0, white / 255.0), 2.0),
        ("from -0.5 to 0.5", uniform(white / 2.0, white), 2.0),
        ("pixel / 255, less the training set's mean", uniform(mean, white), 4.0),
    ];
    if spreads.len() > 1 {
        options.push(("standardised over all channels together", each(&[overall], |it| (it.mean, it.std)), 2.5));
    }
    if spreads.len() == 3 {
        let imagenet = Normalize { mean: IMAGENET.0.into(), std: IMAGENET.1.into() };
        options.push(("standardised as for ImageNet", compose(&uniform(0.0, white), &imagenet), 3.0));
    }
    options
}

fn for_tables(data: &Dataset, spreads: &[Spread]) -> Options {
    let is_scaled = spreads.iter().all(|spread| spread.max.max(-spread.min) <= SCALED_LIMIT);
    let standard = each(spreads, |spread| (spread.mean, spread.std));
    let minmax = each(spreads, |spread| (spread.min, spread.max - spread.min));
    // With no evidence either way, large values get the scaling that the user chose for the data.
    let preferred = |normalize: &Normalize| !is_scaled && data.scaling.as_ref() == Some(normalize);
    let rarities = [if preferred(&standard) { 0.0 } else { 2.0 }, if preferred(&minmax) { 0.0 } else { 3.0 }];
    vec![
        ("the values as they are", uniform(0.0, 1.0), if is_scaled { 0.0 } else { 1.0 }),
        (STANDARDISED, standard, rarities[0]),
        ("from 0 to 1 over the training set", minmax, rarities[1]),
    ]
}
