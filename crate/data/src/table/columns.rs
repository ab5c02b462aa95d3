//! Decides what each column of the training table is for: the label, a number, a category, a pixel or nothing.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::Result;
use weightroom_core::shapes::{count, spell};

use super::number::is_missing;
use super::profile::Profile;
use super::sheet::{Sheet, default_name};
use crate::classes::look_like_classes;
use crate::schema::{Feature, TableSchema};
use crate::text::{list, name_key, quote, tidy, value_key, words};
use crate::{Missing, Options, ambiguous, invalid};

const LABEL_NAMES: [&[&str]; 2] = [
    &["label", "labels", "class", "target", "class label"],
    &["y", "species", "variety", "outcome", "diagnosis", "survived", "digit", "category", "output", "result"],
];
const ROW_NUMBER_WORDS: [&str; 8] = ["id", "index", "idx", "row", "no", "nr", "number", "unnamed"];
const MAX_CATEGORIES: usize = 100;
/// A label column is recognised from this many rows.
const SAMPLE_ROWS: usize = 2_000;

/// 0 for a name that nearly always means the label, and 1 for one that often does.
pub fn label_rank(name: &str) -> Option<usize> {
    let key = name_key(name);
    LABEL_NAMES.iter().position(|names| names.contains(&key.as_str()))
}

/// By name, or as "column 3".
pub fn find(columns: &[String], name: &str) -> Option<usize> {
    let key = name_key(name);
    let by_position = || (0..columns.len()).find(|&column| default_name(column) == key);
    columns.iter().position(|column| name_key(column) == key).or_else(by_position)
}

pub fn plan(sheet: &Sheet, profiles: &[Profile], options: &Options, notes: &mut Vec<String>) -> Result<TableSchema> {
    let Sheet { file, columns, .. } = sheet;
    let require = |name: &String, option: &str| {
        let known = list(columns);
        let missing = || invalid(format!("{file} has no column {} ({option}). Its columns are {known}.", quote(name)));
        find(columns, name).ok_or_else(missing)
    };
    let ignored = options.ignore.iter().flatten().map(|name| require(name, "ignore")).collect::<Result<Vec<_>>>()?;
    let chosen = options.label.as_ref().map(|name| require(name, "label")).transpose()?;
    let mut usable = Vec::new();
    for (column, profile) in profiles.iter().enumerate().filter(|(column, _)| !ignored.contains(column)) {
        let name = quote(&columns[column]);
        if Some(column) == chosen || label_rank(&columns[column]) == Some(0) {
            usable.push(column);
        } else if profile.numbers + profile.texts == 0 {
            notes.push(format!("{name} has no values, and is left out."));
        } else if options.ignore.is_none() && numbers_rows(sheet, column, profile) {
            notes.push(format!("{name} only numbers the rows, and is left out."));
        } else {
            usable.push(column);
        }
    }
    let label = chosen.map_or_else(|| guess_label(sheet, profiles, &usable, notes), Ok)?;
    usable.retain(|&column| column != label);

    let mut features = Vec::new();
    for column in usable {
        match profiles[column].is_numeric() {
            true => features.push(Feature { column, categories: Vec::new() }),
            false => {
                features.extend(categories(sheet, column, notes)?.map(|categories| Feature { column, categories }))
            }
        }
    }
    if features.is_empty() {
        return Err(invalid(format!(
            "{file} has no column to learn from besides the label, {}.",
            quote(&columns[label])
        )));
    }
    let mut schema =
        TableSchema { columns: columns.clone(), named: sheet.named, label, features, shape: Vec::new(), pixels: false };
    choose_shape(&mut schema, profiles, options, notes)?;
    Ok(schema)
}

fn numbers_rows(sheet: &Sheet, column: usize, profile: &Profile) -> bool {
    let name = &sheet.columns[column];
    let counts_up = profile.numbers > 2 && profile.increments + 1 == profile.numbers && !profile.has_fractions;
    let words = words(name);
    let is_index = *name == default_name(0) && sheet.named && !profile.has_fractions;
    let is_named_so = name == "#" || words.iter().any(|word| ROW_NUMBER_WORDS.contains(&word.as_str()));
    let is_unique = || distinct(sheet, column).is_ok_and(|(values, rows)| values.len() == rows);
    (counts_up && (is_named_so || (*name == default_name(0) && profile.numbers >= 20 && sheet.columns.len() > 2)))
        || ((is_index || words.last().is_some_and(|word| word == "id") || words == ["unnamed", "0"]) && is_unique())
}

/// The different values among the first rows, and how many rows that was.
fn distinct(sheet: &Sheet, column: usize) -> Result<(BTreeSet<String>, usize)> {
    let keys = sheet.rows().take(SAMPLE_ROWS).map(|record| Ok(value_key(record?.cell(column))));
    let keys = keys.collect::<Result<Vec<_>>>()?;
    let rows = keys.len();
    Ok((keys.into_iter().collect(), rows))
}

fn guess_label(sheet: &Sheet, profiles: &[Profile], usable: &[usize], notes: &mut Vec<String>) -> Result<usize> {
    let ranked = |rank| usable.iter().copied().filter(move |&column| label_rank(&sheet.columns[column]) == Some(rank));
    let names = |columns: &[usize]| list(&columns.iter().map(|&column| &sheet.columns[column]).collect::<Vec<_>>());
    let unsure = |why: String| ambiguous(format!("{}: {why}. Choose the label column (label).", sheet.file));
    match ranked(0).collect::<Vec<_>>()[..] {
        [] => {}
        [column] => return Ok(column),
        ref several => return Err(unsure(format!("{} could each be the label", names(several)))),
    }
    // The number of classes, if the column looks like classes.
    let classes = |column: usize| {
        let (values, rows) = distinct(sheet, column).ok()?;
        let repeats = values.len() < rows || rows < 4;
        let fits = values.len() > 1 && repeats && look_like_classes(values.len(), rows);
        (fits && !profiles[column].has_fractions).then_some(values.len())
    };
    let is_text = |column: usize| !profiles[column].is_numeric();
    let by_name = ranked(1).rfind(|&column| classes(column).is_some());
    let by_place = || {
        let (&first, &last) = (usable.first()?, usable.last()?);
        let only_text = || match usable.iter().filter(|&&it| is_text(it) && classes(it).is_some()).collect::<Vec<_>>()[..]
        {
            [&column] => Some(column),
            _ => None,
        };
        match (classes(first), classes(last)) {
            // The last pixel of a picture is nearly always dark, and so has few values too.
            (Some(_), Some(_)) if usable.len() > 256 && profiles[last].max > profiles[first].max => Some(first),
            (Some(few), Some(many)) if !is_text(last) && (many > 2 * few && many > 10) => Some(first),
            (Some(_), Some(_)) if is_text(first) && !is_text(last) && profiles[last].max > 10.0 => Some(first),
            (_, Some(_)) => Some(last),
            (Some(_), None) => Some(first),
            (None, None) => only_text(),
        }
    };
    let label = by_name.or_else(by_place).ok_or_else(|| {
        let why = "no column is named like a label, and neither the first nor the last looks like classes";
        unsure(format!("{why} (Weightroom trains classifiers, not regression). The columns are {}", names(usable)))
    })?;
    notes.push(format!("{} looks like the label. If it is not, choose another column.", names(&[label])));
    Ok(label)
}

/// The values of a text column, or `None` for free text such as names and dates.
fn categories(sheet: &Sheet, column: usize, notes: &mut Vec<String>) -> Result<Option<Vec<String>>> {
    let name = quote(&sheet.columns[column]);
    let mut values = BTreeMap::new();
    let (mut cells, mut measures, mut first_measure) = (0, 0, None);
    for record in sheet.rows() {
        let record = record?;
        let cell = record.cell(column);
        if !cell.is_empty() {
            cells += 1;
            values.entry(value_key(cell)).or_insert_with(|| tidy(cell));
        }
        let is_date = cell.matches(['-', '/', ':', '.']).count() >= 2 || cell.contains(':');
        if !is_missing(cell) && !is_date && cell.trim_start_matches(['-', '<', '>', '~']).starts_with(char::is_numeric)
        {
            measures += 1;
            first_measure.get_or_insert_with(|| format!("{}: {}", sheet.place(record.row, column), quote(cell)));
        }
        if values.len() > MAX_CATEGORIES {
            break;
        }
    }
    if values.len() <= MAX_CATEGORIES && values.len() * 2 <= cells {
        let values: Vec<String> = values.into_values().collect();
        notes.push(format!("{name} is text, and is given to the model as 0 or 1 for {}.", list(&values)));
        return Ok(Some(values));
    }
    if let Some(fault) = first_measure.filter(|_| measures * 2 > cells) {
        return Err(invalid(format!("{fault} is not a number. Take any units out, or leave the column out (ignore).")));
    }
    notes.push(format!("{name} is text that seldom repeats, and is left out."));
    Ok(None)
}

/// Makes images of rows that are pixels.
fn choose_shape(
    schema: &mut TableSchema,
    profiles: &[Profile],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<()> {
    let inputs = schema.input_names().len();
    let columns = &schema.columns;
    let all = |test: &dyn Fn(&Feature) -> bool| schema.features.iter().all(test);
    let stem =
        |feature: &Feature| name_key(&columns[feature.column]).replace(|letter: char| !letter.is_alphabetic(), "");
    let named_pixels = all(&|feature| ["pixel", "pix", "px"].contains(&stem(feature).as_str()));
    let numbered = all(&|feature| stem(feature) == stem(&schema.features[0]));
    let total =
        |part: fn(&Profile) -> usize| schema.features.iter().map(|it| part(&profiles[it.column])).sum::<usize>();
    // A few cells that are not bytes are slips to report, and no reason to leave every pixel unscaled.
    let bytes = all(&|it| it.categories.is_empty())
        && total(|it| it.non_bytes) <= total(|it| it.numbers) / 1000
        && total(|it| usize::from(it.max > 16.0)) > total(|it| it.non_bytes);
    let in_range = bytes
        || all(&|it| it.categories.is_empty() && profiles[it.column].min >= 0.0 && profiles[it.column].max <= 255.0);
    let side = inputs.isqrt();
    schema.shape = match &options.shape {
        Some(shape) if count(shape) == inputs => shape.clone(),
        Some(shape) => {
            return Err(invalid(format!("The table has {inputs} features, which is not {} (shape).", spell(shape))));
        }
        None if side * side == inputs && side > 1 && (named_pixels || (numbered && in_range && side >= 16)) => {
            vec![1, side, side]
        }
        None => vec![inputs],
    };
    if schema.shape.len() == 3 {
        schema.pixels = bytes && options.missing != Some(Missing::Mean);
        if numbered {
            let numbers =
                |name: &str| name.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
            let place = |feature: Feature| -> ((Vec<u32>, usize), Feature) {
                ((numbers(&columns[feature.column]), feature.column), feature)
            };
            schema.features = schema.features.drain(..).map(place).collect::<BTreeMap<_, _>>().into_values().collect();
        }
        let scaling = if schema.pixels { ", and its pixels are divided by 255" } else { "" };
        notes.push(format!("Each row is a {} image{scaling}.", spell(&schema.shape)));
    }
    Ok(())
}
