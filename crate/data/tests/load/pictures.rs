//! Folders of pictures: their classes and sets, and how each is resized.

use serde_json::{Value, json};
use weightroom_core::Result;
use weightroom_core::dataset::{Inputs, Task};
use weightroom_data::{Encoder, Loaded, Picture, PictureReader};

use crate::{assert_refused, expected, has_note, options, saved};

/// Each picture is one shade: the number in its name. One with no number cannot be decoded.
fn reader(paths: &[String], chosen: Value, model: Value) -> Result<PictureReader> {
    let mut reader = PictureReader::new([paths.into(), vec![], vec![]], 0, &options(chosen), None, &expected(model))?;
    for (position, index) in reader.order().into_iter().enumerate() {
        match paths[index].rsplit('/').next().unwrap().trim_end_matches(".png").parse::<u8>() {
            Ok(shade) => {
                reader.add(position, &[shade], &Picture { rgba: &[shade, shade, shade, 255], width: 1, height: 1 })?
            }
            Err(_) => reader.skip(position, "It is damaged.".into())?,
        }
    }
    Ok(reader)
}

fn folder(paths: &str) -> Result<Loaded> {
    let paths: Vec<String> = paths.split(' ').map(|path| format!("{path}.png")).collect();
    reader(&paths, json!({ "shape": [1, 1, 1] }), json!({}))?.finish()
}

/// As "class train dev test".
fn counts(paths: &str) -> Vec<String> {
    let classes = folder(paths).unwrap().summary.classes;
    classes.iter().map(|it| format!("{} {} {} {}", it.name, it.train, it.dev, it.test)).collect()
}

#[test]
fn folders_name_the_classes_and_the_sets() {
    assert_eq!(counts("cat/1 dog/2 dog/3"), ["cat 1 0 0", "dog 2 0 0"]);
    assert_eq!(counts("my_test/pets/cat/a/1 my_test/pets/cat/b/2 my_test/pets/Dog/3"), ["Dog 1 0 0", "cat 2 0 0"]);
    assert_eq!(counts("p/train/cat/1 p/train/dog/2 p/val/dog/3 p/test/cat/4"), ["cat 1 0 1", "dog 1 1 0"]);
    assert_eq!(counts("seg_train/seg_train/a/1 seg_train/seg_train/b/2 seg_test/seg_test/a/3"), ["a 1 0 1", "b 1 0 0"]);
    assert_eq!(counts("cat/train/1 cat/val/2 dog/train/3"), ["cat 1 1 0", "dog 1 0 0"]);
    assert_eq!(counts("bus/1 car/2 train/3"), ["bus 1 0 0", "car 1 0 0", "train 1 0 0"]);
    assert_eq!(counts("10/1 9/2"), ["9 1 0 0", "10 1 0 0"]);
}

#[test]
fn what_is_left_out_is_said() {
    let loaded = folder("p/extra/1 p/train/cat/1 p/train/cat/torn p/train/dog/2 p/test/7").unwrap();
    let skipped: Vec<_> = loaded.summary.skipped.iter().map(|skipped| skipped.file.as_str()).collect();
    assert_eq!(skipped, ["p/test/7.png", "p/train/cat/torn.png"]);
    assert!(has_note(&loaded, "in no train, val or test folder: 1 picture"));
    assert_eq!(
        (loaded.dataset.train.inputs, loaded.dataset.train.targets.classes()),
        (Inputs::Pixels(vec![1, 2]), &[0, 1][..])
    );
}

#[test]
fn pictures_without_classes_are_refused() {
    assert_refused(folder("1 2"), "invalid-data", &["1.png", "subfolder for each class"]);
    assert_refused(folder("photos/1 photos/2"), "invalid-data", &["one folder, \"photos\""]);
    assert_refused(folder("a/torn b/torn"), "invalid-data", &["No training picture could be read"]);
    assert_refused(folder("train/a/1 train/b/2 val/c/3"), "invalid-data", &["val/c/3.png", "does not occur"]);
}

#[test]
fn a_split_keeps_each_picture_with_its_class() {
    let paths: Vec<String> = (0..40).map(|shade| format!("{}/{shade}.png", ["even", "odd"][shade % 2])).collect();
    let chosen = json!({ "shape": [1, 1, 1], "devFraction": 0.25, "testFraction": 0.1 });
    let dataset = reader(&paths, chosen, json!({})).unwrap().finish().unwrap().dataset;
    for (set, size) in [(dataset.train, 26), (dataset.dev, 10), (dataset.test, 4)] {
        let Inputs::Pixels(shades) = set.inputs else { panic!("pictures are bytes") };
        assert_eq!((shades.len(), shades.capacity()), (size, size));
        assert!(shades.iter().map(|&shade| u32::from(shade % 2)).eq(set.targets.classes().iter().copied()));
    }
}

#[test]
fn the_fingerprint_is_of_the_files_and_not_their_order_or_root() {
    let fingerprint = |paths| folder(paths).unwrap().fingerprint;
    assert_eq!(fingerprint("a/1 a/2 b/3"), fingerprint("copy/b/3 copy/a/2 copy/a/1"));
    assert_ne!(fingerprint("a/1 a/2 b/3"), fingerprint("a/1 a/2 b/4"));
    assert_ne!(fingerprint("a/1 a/2 b/3"), fingerprint("a/1 b/2 b/3"));
}

#[test]
fn the_model_gives_the_size_and_the_task_unless_the_user_does() {
    let paths = ["cat/1.png".to_string(), "dog/2.png".into()];
    let picture = json!({ "size": [96, 128], "cropFraction": 0.875, "interpolation": "bicubic" });
    let model = json!({ "input": [3, 96, 128], "output": [1], "picture": picture });
    let loaded = reader(&paths, json!({}), model.clone()).unwrap().finish().unwrap();
    assert_eq!((&loaded.summary.shape, &loaded.summary.preview_shape), (&vec![3, 96, 128], &vec![3, 48, 64]));
    assert_eq!((loaded.dataset.task, loaded.dataset.train.targets.values()), (Task::Labels, &[0.0, 1.0][..]));
    let form = Encoder::new(Some(&saved(&loaded)), &expected(json!({ "input": [3, 96, 128] }))).unwrap().form();
    assert_eq!(form.picture, expected(model.clone()).picture);

    let chosen = reader(&paths, json!({ "shape": [3, 8, 8], "cropFraction": 1 }), model).unwrap().finish().unwrap();
    assert_eq!(chosen.summary.picture.map(|recipe| (recipe.size, recipe.crop_fraction)), Some(([8, 8], 1.0)));
    let many: Vec<String> = (0..200).map(|number| format!("{}/{number}.png", number % 2)).collect();
    let outcome = reader(&many, json!({ "shape": [3, 2048, 2048] }), json!({})).and_then(PictureReader::finish);
    assert_refused(outcome, "invalid-data", &["200 pictures", "(shape)"]);
}

fn resized(picture: &Picture, channels: usize, recipe: Value) -> Vec<u8> {
    let input = json!([channels, recipe["size"][0], recipe["size"][1]]);
    let encoder = Encoder::new(None, &expected(json!({ "input": input, "picture": recipe }))).unwrap();
    encoder.resizer().unwrap().resize(picture).unwrap()
}

/// The right values are torchvision's, from `Resize(4, interpolation)` and `CenterCrop(3)` on a Pillow image.
#[test]
fn resizing_agrees_with_torchvision() {
    let rgba: Vec<u8> = (0..11 * 19).flat_map(|at| [(at * at % 160 + 40) as u8, 0, 0, 255]).collect();
    let cases = [
        ("nearest", [76, 140, 169, 49, 89, 140, 121, 145, 104]),
        ("bilinear", [115, 118, 114, 91, 107, 128, 85, 103, 106]),
        ("bicubic", [118, 120, 112, 91, 107, 134, 83, 105, 104]),
    ];
    for (interpolation, right) in cases {
        let recipe = json!({ "size": [3, 3], "cropFraction": 0.75, "interpolation": interpolation });
        let red = &resized(&Picture { rgba: &rgba, width: 19, height: 11 }, 3, recipe)[..9];
        assert!(red.iter().zip(right).all(|(ours, right)| ours.abs_diff(right) <= 1), "{interpolation}: {red:?}");
    }
}

#[test]
fn transparent_is_white_and_any_proportions_work() {
    let recipe = json!({ "size": [224, 224], "cropFraction": 0.875, "interpolation": "bilinear" });
    let shade = |pixel: [u8; 4], width, height| {
        let rgba = pixel.repeat(width * height);
        resized(&Picture { rgba: &rgba, width, height }, 1, recipe.clone())[999]
    };
    assert_eq!(shade([0, 0, 0, 0], 2, 2), 255);
    assert_eq!(shade([255, 0, 0, 255], 30_000, 1), 76);
}
