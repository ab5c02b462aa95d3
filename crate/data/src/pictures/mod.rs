//! Examples from folders of pictures. The caller decodes each file; it is resized here and stored once, as bytes.

mod folders;
mod resizing;

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::dataset::{Examples, Expected, Inputs, PictureRecipe, Targets, Task};
use weightroom_core::shapes::{count, spell};

use crate::classes::Labels;
use crate::fingerprint::{self, mix, mix_bytes};
use crate::input::Request;
use crate::parts::{Parts, no_examples};
use crate::sets::{self, TRAIN};
use crate::summary::{self, PREVIEW_EXAMPLES, Sizes};
use crate::text::{plural, value_key};
use crate::{Loaded, Options, Schema, Skipped, invalid};
use folders::Placed;
pub use resizing::{Picture, Resizer, thumbnail, thumbnail_shape};

/// Wasm has 4 GiB, and training needs its share.
const MAX_PICTURE_BYTES: usize = 3 << 29;
/// For a new model, which is small.
const DEFAULT_SHAPE: [usize; 3] = [3, 64, 64];

/// A picture that is to be read.
struct Planned {
    /// Among all the paths, counted through train, dev and test.
    index: usize,
    path: String,
    set: usize,
    /// Its row in that set's targets.
    row: usize,
}

/// Plans the classes and sets from the paths alone, so that each picture can go straight to its place.
pub struct PictureReader {
    name: String,
    options: Options,
    resizer: Resizer,
    /// Its sets have the targets of every planned picture, and no inputs.
    parts: Parts,
    planned: Vec<Planned>,
    /// For each set: the pixels so far, the rows that they belong to, and a hash of their files.
    read: [(Vec<u8>, Vec<usize>, u64); 3],
}

impl PictureReader {
    /// `paths` has the pictures given as train, dev and test, with "/" between folders. `strays` counts other files.
    pub fn new(
        paths: [Vec<String>; 3],
        strays: usize,
        options: &Options,
        known: Option<&Schema>,
        expected: &Expected,
    ) -> Result<Self> {
        let request = Request::new(options, known, expected)?;
        let resizer = resizer(&request)?;
        let task = task(&request)?;
        let name = folders::name(&paths[TRAIN]);
        let mut parts = Parts { shape: resizer.shape().to_vec(), ..Parts::default() };
        parts.schema.task = task;
        parts.schema.picture = Some(resizer.recipe);
        if strays > 0 {
            parts.notes.push(format!("Ignored for not being pictures: {}.", plural(strays, "file")));
        }
        let mut placed = folders::place(paths, task != Task::Input, &mut parts.notes, &mut parts.skipped)?;
        if placed.len().saturating_mul(count(&parts.shape)) > MAX_PICTURE_BYTES {
            return Err(invalid(format!(
                "{} of {} take over 1.5 GiB, too much for a tab. Use fewer, or a smaller size (shape).",
                plural(placed.len(), "picture"),
                spell(&parts.shape)
            )));
        }
        mix_classes(&mut placed);
        let planned = plan(placed, &mut parts, &request)?;
        parts.notes.push(resizer.describe());
        Ok(Self { name, options: request.options, resizer, parts, planned, read: Default::default() })
    }

    /// The pictures to read, in order, as positions among all the paths. The training set comes first.
    pub fn order(&self) -> Vec<usize> {
        self.planned.iter().map(|planned| planned.index).collect()
    }

    pub fn resizer(&self) -> &Resizer {
        &self.resizer
    }

    /// Adds the picture at `position` in [`Self::order`]. `file` is what it was decoded from.
    pub fn add(&mut self, position: usize, file: &[u8], picture: &Picture) -> Result<()> {
        let &Planned { set, row, .. } = self.planned(position)?;
        let resized = self.resizer.resize(picture)?;
        let (pixels, rows, hash) = &mut self.read[set];
        if pixels.is_empty() {
            // Growing would hold the old and the new copy at once.
            pixels.reserve_exact(self.parts.sets[set].as_ref().map_or(0, |set| set.count) * resized.len());
        }
        pixels.extend(resized);
        rows.push(row);
        *hash = mix_bytes(*hash, file);
        Ok(())
    }

    pub fn skip(&mut self, position: usize, reason: String) -> Result<()> {
        let file = self.planned(position)?.path.clone();
        self.parts.skipped.push(Skipped { file, reason });
        Ok(())
    }

    fn planned(&self, position: usize) -> Result<&Planned> {
        self.planned.get(position).ok_or_else(|| invalid(format!("There is no picture {position}.")))
    }

    /// Whether enough has been read for [`Self::first_look`].
    pub fn has_sample(&self) -> bool {
        self.read[TRAIN].1.len() >= PREVIEW_EXAMPLES
    }

    /// The pictures so far, with a summary that counts every planned one.
    pub fn first_look(self) -> Result<Loaded> {
        let planned = self.parts.sets.clone().map(|set| set.unwrap_or_else(|| no_examples(true, false)));
        let mut loaded = self.finish()?;
        let [train, dev, test] = &planned;
        loaded.summary.sizes = Sizes { train: train.count, dev: dev.count, test: test.count };
        loaded.summary.classes = summary::count_among(&loaded.dataset, [train, dev, test]);
        Ok(loaded)
    }

    pub fn finish(mut self) -> Result<Loaded> {
        if let (true, Some(Skipped { file, reason })) = (self.read[TRAIN].1.is_empty(), self.parts.skipped.last()) {
            let fault = format!("No training picture could be read, {file} among them");
            return Err(invalid(format!("{fault}. {reason} Save the pictures as JPEG, PNG or WebP.")));
        }
        let mut hashes = [0; 3];
        for (index, (pixels, rows, hash)) in self.read.into_iter().enumerate() {
            hashes[index] = hash;
            if let Some(set) = &mut self.parts.sets[index] {
                *set = Examples { inputs: Inputs::Pixels(pixels), ..sets::select(set, &rows) };
            }
        }
        let expected = Expected::default();
        let mut loaded =
            self.parts.finish(self.name, Request { options: self.options, known: None, expected: &expected })?;
        // Of the files and not their pixels, which another browser may decode a little differently.
        let recipe = self.resizer.hash();
        loaded.fingerprint =
            fingerprint::of_targets_and(&loaded.dataset, |hash, set, _| mix(mix(hash, recipe), hashes[set]));
        Ok(loaded)
    }
}

/// Each of its settings is the user's, else the saved run's, else the model's.
pub fn resizer(request: &Request) -> Result<Resizer> {
    let Request { options, known, expected } = request;
    let recorded = known.and_then(|known| known.picture).or(expected.picture);
    let input = expected.input.as_deref().and_then(|input| <[usize; 3]>::try_from(input).ok());
    let [channels, rows, columns] = match (options.shape.as_deref(), recorded) {
        (Some(&[channels, rows, columns]), _) => [channels, rows, columns],
        (Some(shape), _) => {
            return Err(invalid(format!("Pictures need a shape such as 3x64x64, not {} (shape).", spell(shape))));
        }
        (None, Some(PictureRecipe { size: [rows, columns], .. })) => [input.unwrap_or(DEFAULT_SHAPE)[0], rows, columns],
        (None, None) => input.unwrap_or(DEFAULT_SHAPE),
    };
    let recipe = PictureRecipe {
        size: [rows, columns],
        crop_fraction: options.crop_fraction.or(recorded.map(|recipe| recipe.crop_fraction)).unwrap_or(1.0),
        interpolation: options.interpolation.or(recorded.map(|recipe| recipe.interpolation)).unwrap_or_default(),
        stretch: options.stretch.or(recorded.map(|recipe| recipe.stretch)).unwrap_or_default(),
    };
    Resizer::new(channels, recipe)
}

fn task(request: &Request) -> Result<Task> {
    match request.task(request.known.filter(|known| known.picture.is_some())) {
        Some(Task::Numbers) | None if request.gives_its_input() => Ok(Task::Input),
        Some(Task::Numbers) => Err(invalid(
            "Folders of pictures give classes, not numbers. Choose another task (task), or give arrays in an .npz file.",
        )),
        Some(task) => Ok(task),
        None if request.outputs() == Some(1) => Ok(Task::Labels),
        None => Ok(Task::Classes),
    }
}

/// Lets the classes take turns, in an order that does not depend on the order of the files or the name of their root.
fn mix_classes(placed: &mut [Placed]) {
    placed.sort_by_cached_key(|picture| (picture.set, value_key(&picture.class), picture.within_class.clone()));
    let mut seen = BTreeMap::new();
    let turn = |picture: &Placed| {
        let earlier: &mut usize = seen.entry((picture.set, value_key(&picture.class))).or_default();
        *earlier += 1;
        *earlier
    };
    let turns: Vec<usize> = placed.iter().map(turn).collect();
    for (picture, turn) in placed.iter_mut().zip(turns) {
        picture.turn = turn;
    }
    placed.sort_by_key(|picture| (picture.set, picture.turn));
}

/// Gives `parts` the classes and each set's targets, and returns the pictures set by set.
fn plan(placed: Vec<Placed>, parts: &mut Parts, request: &Request) -> Result<Vec<Planned>> {
    let has_classes = parts.schema.task != Task::Input;
    let mut labels = Labels::new(true);
    for picture in &placed {
        let set = parts.sets[picture.set].get_or_insert_with(|| no_examples(true, has_classes));
        if let Targets::Classes(ids) = &mut set.targets {
            ids.push(labels.id(&picture.class, &|| picture.path.clone())?);
        }
        set.count += 1;
    }
    if has_classes {
        labels.own_order = folders::class_order(&placed);
        parts.labels = Some(labels);
        parts.label_names = vec!["folder".into()];
    }
    parts.name_outputs(request)?;

    let homes = sets::split(parts, &request.options);
    let mut rows = [0; 3];
    let mut planned = Vec::new();
    for (position, Placed { index, path, set, .. }) in placed.into_iter().enumerate() {
        let set = homes.get(position).copied().unwrap_or(set);
        planned.push(Planned { index, path, set, row: rows[set] });
        rows[set] += 1;
    }
    planned.sort_by_key(|planned| planned.set);
    Ok(planned)
}
