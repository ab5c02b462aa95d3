//! Splitting into train, dev and test, and the scaling that is fitted on train.

use weightroom_data::{Options, Scaling};

use crate::{assert_refused, file, load_train, rows, table_with, with_dev};

fn counted(rows: usize) -> String {
    (0..rows).fold("x,label\n".into(), |text, row| text + &format!("{row}.5,{}\n", row % 2))
}

#[test]
fn a_seed_splits_one_file_without_loss_or_overlap() {
    let split = |seed| {
        let loaded = table_with(counted(100), &Options { split_seed: Some(seed), ..Options::default() }).unwrap();
        [&loaded.dataset.train, &loaded.dataset.dev, &loaded.dataset.test].map(|set| rows(&loaded, set).concat())
    };
    assert_eq!(split(1).map(|set| set.len()), [80, 10, 10]);
    let mut all = split(1).concat();
    all.sort_by(f32::total_cmp);
    assert!(all.into_iter().eq((0..100).map(|row| row as f32 + 0.5)));
    assert_eq!(split(1), split(1));
    assert_ne!(split(1), split(2));
}

#[test]
fn a_rare_class_stays_in_training() {
    for seed in 0..20 {
        let options = Options { split_seed: Some(seed), dev_fraction: Some(0.7), ..Options::default() };
        assert_eq!(table_with(counted(10) + "99,2\n", &options).unwrap().summary.classes[2].train, 1);
    }
}

#[test]
fn files_go_to_the_sets_that_their_names_say() {
    let files = [("plants_test.csv", 4), ("plants_train.csv", 10), ("plants-val.csv", 6)];
    let sizes = load_train(files.map(|(name, rows)| file(name, counted(rows))).into(), &Options::default());
    let sizes = sizes.unwrap().summary.sizes;
    assert_eq!((sizes.train, sizes.dev, sizes.test), (10, 6, 4));
}

#[test]
fn scaling_is_fitted_on_the_training_set_alone() {
    let train = "a,b,label\n1,7,x\n5,7,y\n";
    let scaling = with_dev(train, "a,b,label\n900,900,x\n").unwrap().dataset.scaling.unwrap();
    assert_eq!((scaling.mean, scaling.std), (vec![3.0, 7.0], vec![2.0, 1.0]));
    let fit = |scaling| table_with(train, &Options { scaling: Some(scaling), ..Options::default() }).unwrap();
    let minmax = fit(Scaling::Minmax).dataset.scaling.unwrap();
    assert_eq!((minmax.mean, minmax.std), (vec![1.0, 7.0], vec![4.0, 1.0]));
    assert_eq!(fit(Scaling::None).dataset.scaling, None);
}

#[test]
fn impossible_options_are_refused() {
    let refused = |options, part| assert_refused(table_with(counted(4), &options), "invalid-data", &[part]);
    refused(Options { dev_fraction: Some(0.6), test_fraction: Some(0.4), ..Options::default() }, "devFraction");
    refused(Options { dev_fraction: Some(f64::NAN), ..Options::default() }, "devFraction");
    refused(Options { delimiter: Some('é'), ..Options::default() }, "delimiter");
    refused(Options { shape: Some(vec![1, 2, 2]), ..Options::default() }, "(shape)");
    assert_refused(load_train(Vec::new(), &Options::default()), "invalid-data", &["no training file"]);
}
