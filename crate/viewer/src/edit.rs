//! Edits and their previews.

use js_sys::Function;
use wasm_bindgen::prelude::*;
use weightroom_checkpoint::edit::{self, Rule};
use weightroom_core::Error;

use crate::{Index, Outcome, from_json, to_json};

/// `replace` applies the rule to a name, and is used only with the syntax `regex`.
fn with_rule<T>(syntax: &str, from: &str, to: &str, replace: &Function, then: &dyn Fn(&Rule) -> T) -> Outcome<T> {
    let replace = |name: &str| {
        replace.call1(&JsValue::NULL, &name.into()).ok().and_then(|renamed| renamed.as_string()).unwrap_or_default()
    };
    Ok(then(&match syntax {
        "exact" => Rule::Exact { from, to },
        "prefix" => Rule::Prefix { from, to },
        "regex" => Rule::Pattern { replace: &replace, description: format!("/{from}/ to \"{to}\"") },
        _ => return Err(Error::new("invalid-argument", "A rule's syntax is exact, prefix or regex.").into()),
    }))
}

#[wasm_bindgen]
impl Index {
    pub fn select(&self, names: &str) -> Outcome<Index> {
        Ok(Self(edit::select(&self.0, &from_json::<Vec<String>>(names, "The list of names")?)?))
    }

    pub fn remove(&self, names: &str) -> Outcome<Index> {
        Ok(Self(edit::remove(&self.0, &from_json::<Vec<String>>(names, "The list of names")?)?))
    }

    /// `other`'s variable less this one's.
    pub fn difference(&self, other: &Index, name: &str) -> Outcome<Index> {
        Ok(Self(edit::difference(&[self.0.clone(), other.0.clone()], name)?))
    }

    pub fn strip(&self) -> Index {
        Self(edit::strip(&self.0))
    }

    #[wasm_bindgen(js_name = bareStateDict)]
    pub fn bare_state_dict(&self, prefix: Option<String>) -> Outcome<Index> {
        Ok(Self(edit::bare_state_dict(&self.0, prefix.as_deref())?))
    }

    pub fn rename(&self, syntax: &str, from: &str, to: &str, replace: &Function, options: &str) -> Outcome<Index> {
        let options = from_json(options, "The rule")?;
        Ok(Self(with_rule(syntax, from, to, replace, &|rule| edit::rename_with(&self.0, rule, &options))??))
    }

    #[wasm_bindgen(js_name = previewRename)]
    pub fn preview_rename(
        &self,
        syntax: &str,
        from: &str,
        to: &str,
        replace: &Function,
        options: &str,
    ) -> Outcome<String> {
        let options = from_json(options, "The rule")?;
        with_rule(syntax, from, to, replace, &|rule| to_json(&edit::preview_rename(&self.0, rule, &options)))
    }

    pub fn cast(&self, dtype: &str, options: &str) -> Outcome<Index> {
        Ok(Self(edit::cast_with(&self.0, edit::cast_target(dtype)?, from_json(options, "An option of cast")?)))
    }

    #[wasm_bindgen(js_name = previewCast)]
    pub fn preview_cast(&self, dtype: &str, options: &str) -> Outcome<String> {
        let options = from_json(options, "An option of cast")?;
        Ok(to_json(&edit::preview_cast(&self.files(), &self.0, edit::cast_target(dtype)?, options)?))
    }
}

/// The parts of a merge or an average. A list of indexes could cross only by giving them up.
#[wasm_bindgen]
#[derive(Default)]
pub struct Parts(Vec<weightroom_checkpoint::Index>);

#[wasm_bindgen]
impl Parts {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(&mut self, part: &Index) {
        self.0.push(part.0.clone());
    }

    pub fn merge(self, options: &str) -> Outcome<Index> {
        Ok(Index(edit::merge(&self.0, &from_json(options, "An option of merge")?)?))
    }

    pub fn average(self, options: &str) -> Outcome<Index> {
        Ok(Index(edit::average(&self.0, &from_json(options, "An option of average")?)?))
    }

    pub fn timeline(self) -> Outcome<String> {
        let files = crate::host::files();
        self.0.iter().for_each(|part| files.watch(part));
        Ok(to_json(&weightroom_checkpoint::view::timeline(&files, &self.0)?))
    }

    pub fn preview(self, options: &str) -> Outcome<String> {
        Ok(to_json(&edit::preview_merge(&self.0, &from_json(options, "An option of merge")?)?))
    }
}
