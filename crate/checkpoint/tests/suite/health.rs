//! Each kind of damage is found where it was planted in a sound model, and nothing is found without it.

use weightroom_checkpoint::view::{self, FindingKind, Severity};

use crate::disk::Disk;
use crate::fixtures::{essential, floats, open};

/// Names, shapes and values.
struct Model(Vec<(&'static str, Vec<u64>, Vec<f32>)>);

impl Model {
    fn sound() -> Self {
        let shapes: [(&str, &[u64]); 11] = [
            ("conv1.weight", &[16, 3, 3, 3]),
            ("conv2.weight", &[64, 16, 3, 3]),
            ("dense/kernel", &[40, 24]),
            ("fc.weight", &[10, 64]),
            ("fc.bias", &[10]),
            ("norm.running_var", &[16]),
            ("optimizer.fc.bias.exp_avg_sq", &[10]),
            ("token_embedding.weight", &[50, 8]),
            ("bn1.weight", &[16]),
            ("bn2.weight", &[64]),
            ("bn3.weight", &[24]),
        ];
        let mut state = 1u32;
        let mut noise = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) as f32 / 16_777_216.0 - 0.5
        };
        let tensor = |(name, shape): (&'static str, &[u64])| {
            let is_positive = name.ends_with("_var") || name.ends_with("_sq");
            let values = (0..shape.iter().product()).map(|_: u64| 0.1 * noise() + f32::from(is_positive));
            (name, shape.to_vec(), values.collect())
        };
        Self(shapes.map(tensor).into())
    }

    fn with(mut self, name: &str, change: impl Fn(&mut [f32])) -> Self {
        change(&mut self.0.iter_mut().find(|tensor| tensor.0 == name).unwrap().2);
        self
    }

    fn examined(&self) -> view::Examination {
        let tensors: Vec<_> = self.0.iter().map(|(name, shape, values)| (*name, &shape[..], &values[..])).collect();
        let disk = Disk::open(floats("model.safetensors", &tensors));
        view::examine(&disk.files(), disk.first())
    }
}

fn assert_finds(name: &str, change: impl Fn(&mut [f32]), kind: FindingKind, index: Option<&[u64]>) {
    let findings = Model::sound().with(name, change).examined().findings;
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!((finding.variable.as_str(), finding.kind, finding.severity), (name, kind, Severity::Damage));
    assert_eq!(finding.index.as_deref(), index);
}

#[test]
fn a_sound_model_has_no_findings() {
    let examination = Model::sound().examined();
    assert!(examination.findings.is_empty() && examination.problems.is_empty(), "{examination:#?}");
    for case in ["mnist-keras-cnn", "mnist-pytorch-cnn", "mnist-tf1-mlp", "tf2-keras3-adam", "pytorch-training"] {
        let disk = open(case);
        let findings = view::examine(&disk.files(), disk.first()).findings;
        assert!(findings.iter().all(|finding| finding.severity == Severity::Remark), "{case}: {findings:#?}");
    }
}

#[test]
fn dead_and_duplicated_units_are_found_in_either_layout() {
    const FILTER: usize = 16 * 3 * 3;
    let zeroed = |values: &mut [f32]| values[5 * FILTER..7 * FILTER].fill(0.0);
    assert_finds("conv2.weight", zeroed, FindingKind::DeadUnits, Some(&[5, 0, 0, 0]));
    let copied = |values: &mut [f32]| values.copy_within(..2 * FILTER, 9 * FILTER);
    assert_finds("conv2.weight", copied, FindingKind::DuplicateUnits, Some(&[9, 0, 0, 0]));
    let zeroed = |values: &mut [f32]| values.chunks_mut(24).for_each(|row| row[3..6].fill(0.0));
    assert_finds("dense/kernel", zeroed, FindingKind::DeadUnits, Some(&[0, 3]));
    let copied = |values: &mut [f32]| values.chunks_mut(24).for_each(|row| row.copy_within(..2, 20));
    assert_finds("dense/kernel", copied, FindingKind::DuplicateUnits, Some(&[0, 20]));
    assert_finds("fc.weight", |values| values.fill(0.0), FindingKind::DeadUnits, None);
}

#[test]
fn impossible_and_lone_values_are_found() {
    assert_finds("fc.weight", |values| values[64 + 2] = 900.0, FindingKind::Outlier, Some(&[1, 2]));
    assert_finds("fc.weight", |values| values[3] = f32::NAN, FindingKind::NotFinite, Some(&[0, 3]));
    assert_finds("fc.bias", |values| values[3] = f32::INFINITY, FindingKind::NotFinite, Some(&[3]));
    for name in ["norm.running_var", "optimizer.fc.bias.exp_avg_sq"] {
        assert_finds(name, |values| values[4] = -0.5, FindingKind::NegativeVariance, Some(&[4]));
    }
}

#[test]
fn a_layer_of_another_scale_is_found_and_its_neighbours_are_not_blamed() {
    for name in ["conv1.weight", "dense/kernel", "token_embedding.weight"] {
        for factor in [1000.0, 0.001] {
            assert_finds(name, |values| values.iter_mut().for_each(|value| *value *= factor), FindingKind::Scale, None);
        }
    }
}

#[test]
fn a_norm_is_blamed_only_for_dwarfing_all_others() {
    let scaled = |factor: f32| move |values: &mut [f32]| values.iter_mut().for_each(|value| *value *= factor);
    assert_finds("bn2.weight", scaled(1000.0), FindingKind::Scale, None);
    assert!(Model::sound().with("bn2.weight", scaled(0.001)).examined().findings.is_empty());
}

#[test]
fn what_sound_models_have_is_passed_over_or_ranks_below_damage() {
    let padded = Model::sound().with("token_embedding.weight", |values| values[..8].fill(0.0));
    let padded = padded.with("token_embedding.weight", |values| values.iter_mut().for_each(|value| *value *= 50.0));
    assert!(padded.examined().findings.is_empty());
    let model = padded
        .with("conv1.weight", |values| values[..54].iter_mut().for_each(|value| *value *= 1e-9))
        .with("norm.running_var", |values| values[0] = 1e5)
        .with("fc.weight", |values| values[0] = 900.0);
    let found: Vec<_> = model.examined().findings.iter().map(|finding| (finding.kind, finding.severity)).collect();
    let remarks = [FindingKind::DeadUnits, FindingKind::F16Range].map(|kind| (kind, Severity::Remark));
    assert_eq!(found, [(FindingKind::Outlier, Severity::Damage), remarks[0], remarks[1]]);
}

#[test]
fn the_same_pass_gives_figures_and_checks_the_file() {
    let disk = Disk::open(floats("a.safetensors", &[("w", &[4], &[0.0, -4.0, 2.0, 2.0])]));
    let figures = view::examine(&disk.files(), disk.first()).figures.remove(0);
    assert_eq!([figures.std, figures.largest, figures.zero_share, figures.typical], [6f64.sqrt(), 4.0, 0.25, 2.0]);
    assert_eq!([figures.histogram[0], figures.histogram[16], figures.histogram[23]], [1, 1, 2]);

    let mut files = essential("tf1-adam");
    *files.iter_mut().find(|file| file.0.contains(".data-")).unwrap().1.last_mut().unwrap() ^= 1;
    let disk = Disk::open(files);
    let problems = view::examine(&disk.files(), disk.first()).problems;
    assert!(problems.iter().any(|problem| problem.code == "checksum"), "{problems:?}");
}

#[test]
fn masks_tables_and_biases_of_two_axes_are_not_taken_for_damaged_layers() {
    let causal = (0..64).map(|at| if at % 8 > at / 8 { -100.0 } else { 0.0 }).collect();
    let mut model = Model::sound();
    model.0.push(("block.attn_mask", vec![8, 8], causal));
    model.0.push(("gru/bias", vec![2, 12], vec![0.0; 24]));
    model.0.push(("val_83", vec![1, 1, 8, 8], vec![0.0; 64]));
    let tensors: Vec<_> = model.0.iter().map(|(name, shape, values)| (*name, &shape[..], &values[..])).collect();
    let disk = Disk::open(floats("model.safetensors", &tensors));
    let found_in = |format: &str| -> Vec<String> {
        let mut index = disk.first().clone();
        index.format = format.into();
        view::examine(&disk.files(), &index).findings.into_iter().map(|finding| finding.variable).collect()
    };
    assert_eq!(found_in("safetensors"), ["val_83"]);
    assert_eq!(found_in("onnx"), [""; 0]);
}
