//! A run's checkpoints are put in order and followed, and the first step with planted damage is the one named.

use weightroom_checkpoint::view::{self, Timeline};

use crate::disk::{Disk, Folder};
use crate::fixtures::{floats, open};

/// Two layers of noise, which `change` may alter at each step. The files' names sort against their steps.
fn run(change: impl Fn(usize, &mut [f32])) -> Timeline {
    let noise = |seed: usize| (0..64).map(move |at| ((seed + at * at) as f32).sin() / 10.0);
    let checkpoint = |(step, name): (usize, &str)| {
        let mut second: Vec<f32> = noise(2).map(|value| value + step as f32 / 1000.0).collect();
        change(step, &mut second);
        let first: Vec<f32> = noise(1).collect();
        let number = [step as f32 * 100.0];
        floats(name, &[("fc1.weight", &[8, 8], &first), ("fc2.weight", &[8, 8], &second), ("step", &[], &number)])
    };
    let names = ["d.safetensors", "a.safetensors", "e.safetensors", "b.safetensors", "c.safetensors"];
    followed(names.into_iter().enumerate().flat_map(checkpoint).collect())
}

fn followed(files: Folder) -> Timeline {
    let disk = Disk::open(files);
    view::timeline(&disk.files(), &disk.opened.checkpoints).unwrap()
}

fn numbers(timeline: &Timeline) -> Vec<u64> {
    timeline.steps.iter().map(|step| step.number).collect()
}

#[test]
fn norms_and_movements_are_exact() {
    let at = |name, values: &[f32]| floats(name, &[("w", &[2], values)]);
    let files = [at("run-10.safetensors", &[6.0, 8.0]), at("run-9.safetensors", &[3.0, 4.0])].concat();
    let timeline = followed(files);
    assert_eq!(numbers(&timeline), [9, 10]);
    assert_eq!(timeline.basis, "Ordered by the number in each one's name.");
    let [Some(first), Some(second)] = &timeline.tracks[0].points[..] else { panic!("{timeline:?}") };
    assert!((first.norm - 5.0).abs() < 1e-12 && (second.norm - 10.0).abs() < 1e-12);
    assert_eq!((first.movement, second.movement, second.range), (None, Some(0.5), [6.0, 8.0]));
}

#[test]
fn a_sound_run_has_no_trouble_even_if_a_layer_starts_at_zero() {
    let timeline = run(|_, _| {});
    assert_eq!((numbers(&timeline), timeline.first_trouble), (vec![0, 100, 200, 300, 400], None));
    let from_zero = run(|step, values| values.iter_mut().for_each(|value| *value *= step as f32 / 4.0));
    assert_eq!(from_zero.first_trouble, None, "{:?}", from_zero.steps);

    let disk = open("tf1-estimator-folder");
    let timeline = view::timeline(&disk.files(), &disk.opened.checkpoints).unwrap();
    assert_eq!((numbers(&timeline), timeline.first_trouble), (vec![50, 100], None));
    assert_eq!(timeline.basis, "Ordered by the value of global_step in each.");
}

#[test]
fn the_first_step_with_each_kind_of_trouble_is_named() {
    type Damage = fn(&mut [f32]);
    let damages: [(Damage, &str); 5] = [
        (|values| values[3] = f32::NAN, "1 NaN"),
        (|values| values[3] = 900.0, "a value of 900"),
        (|values| values[..16].fill(0.0), "2 of its 8 rows"),
        (|values| values.iter_mut().for_each(|value| *value *= 12.0), "may be diverging"),
        (|values| values.iter_mut().for_each(|value| *value /= 12.0), "It was reset"),
    ];
    for (damage, words) in damages {
        // The run recovers, as it does after a rollback.
        let timeline = run(|step, values| {
            if step == 2 || step == 3 {
                damage(values)
            }
        });
        assert_eq!(timeline.first_trouble, Some(2), "{words}");
        let trouble = &timeline.steps[2].troubles[0];
        assert_eq!(trouble.variable.as_deref(), Some("fc2.weight"));
        assert!(trouble.message.contains(words), "{}", trouble.message);
    }
    let creeping = run(|step, values| values.iter_mut().for_each(|value| *value *= 3f32.powi(step as i32)));
    assert_eq!(creeping.first_trouble, Some(3));
}

#[test]
fn a_missing_variable_leaves_a_gap_and_a_stranger_is_refused() {
    let [kept, added] = ["a", "b"].map(|name| (name, &[1][..], &[1.0][..]));
    let grown = followed([floats("1.safetensors", &[kept]), floats("2.safetensors", &[kept, added])].concat());
    assert_eq!(grown.tracks[1].points.iter().map(Option::is_some).collect::<Vec<_>>(), [false, true]);

    let disk = Disk::open([floats("1.safetensors", &[kept]), floats("2.safetensors", &[added])].concat());
    assert_eq!(view::timeline(&disk.files(), &disk.opened.checkpoints).unwrap_err().code, "mismatch");
    assert_eq!(view::timeline(&disk.files(), &disk.opened.checkpoints[..1]).unwrap_err().code, "invalid-argument");
}
