//! However a run's work is cut up, it has the same bits.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::json;
use weightroom_core::settings::Settings;
use weightroom_engine::{Helpers, Mailbox, help, on_cpu, set_helpers};

use crate::support::{file_of, model, train, trainer, try_trainer};

#[derive(Clone, Default)]
struct Memory(Rc<RefCell<Vec<f32>>>);

impl Mailbox for Memory {
    fn write(&self, at: usize, values: &[f32]) {
        self.0.borrow_mut()[at..][..values.len()].copy_from_slice(values);
    }

    fn read(&self, at: usize, values: &mut [f32]) {
        values.copy_from_slice(&self.0.borrow()[at..][..values.len()]);
    }
}

/// They work when they are waited for, and every fifth time they fail.
struct Pretend {
    mailboxes: Vec<Memory>,
    shares: Cell<usize>,
}

impl Helpers for Pretend {
    fn ready(&self) -> usize {
        self.mailboxes.len()
    }

    fn mailbox(&self, helper: usize, length: usize) -> Option<Box<dyn Mailbox>> {
        self.mailboxes[helper].0.replace(vec![f32::NAN; length]);
        Some(Box::new(self.mailboxes[helper].clone()))
    }

    fn wake(&self, _: usize) {}

    fn wait(&self, helper: usize) -> bool {
        self.shares.set(self.shares.get() + 1);
        let works = !self.shares.get().is_multiple_of(5);
        if works {
            help(&self.mailboxes[helper]);
        }
        works
    }
}

#[test]
fn training_has_the_same_bits_with_any_number_of_helpers() {
    let layers = json!([
        { "type": "resize", "scales": [2, 2] },
        { "type": "conv2d", "name": "direct", "filters": 32, "kernel": 7, "padding": 3 },
        { "type": "conv2d", "name": "winograd", "filters": 72, "kernel": 3, "padding": 1 },
        { "type": "relu" },
        { "type": "conv2d", "name": "pointwise", "filters": 126, "kernel": 1 },
        { "type": "conv2d", "name": "pooled", "filters": 10, "kernel": 2 },
        { "type": "maxpool2d", "size": 2 },
        { "type": "flatten" },
        { "type": "dense", "name": "fc", "units": 3 },
    ]);
    let files = [0, 1, 2, 6].map(|count| {
        let helpers =
            Rc::new(Pretend { mailboxes: (0..count).map(|_| Memory::default()).collect(), shares: Cell::new(0) });
        set_helpers(Some(helpers.clone()));
        let mut trainer =
            try_trainer(model(layers.clone()), Settings { batch_size: 29, ..Settings::default() }).unwrap();
        train(&mut trainer, 2);
        assert_eq!(helpers.shares.get() >= 10, count > 0, "{} shares for {count} helpers", helpers.shares.get());
        file_of(&mut trainer)
    });
    assert!(files.iter().all(|file| *file == files[0]));
}

#[test]
fn running_ahead_of_the_losses_changes_nothing() {
    let settings = Settings { dev_every: 7, ..Settings::default() };
    let mut waiting = trainer(settings.clone());
    train(&mut waiting, 17);
    let mut ahead = trainer(settings);
    while ahead.run().step < 17 {
        on_cpu(ahead.run_ahead(3)).unwrap();
    }
    assert_eq!(ahead.run().history.train().len(), 14);
    assert!(file_of(&mut ahead) == file_of(&mut waiting));
}
