//! Descriptions of a model that lie beside its weights, whatever their format.

use weightroom_core::metadata;

use crate::description::{Description, DescriptionKind};
use crate::formats::keras_config;
use crate::index::Index;
use crate::pile::{Context, names};
use crate::text;

const CONFIGS: [&str; 2] = ["config.json", "preprocessor_config.json"];

pub fn add_descriptions(context: &mut Context, index: &mut Index) {
    if matches!(index.format.as_str(), "tf-bundle" | "tf-v1") && index.descriptions.is_empty() {
        add_meta_graph(context, index);
    }
    let describes_itself = index.format == "keras" || index.metadata.contains_key(metadata::FORMAT);
    if !describes_itself && index.descriptions.iter().all(|description| description.kind != DescriptionKind::Config) {
        add_configs(context, index);
    }
}

fn add_configs(context: &mut Context, index: &mut Index) {
    for name in CONFIGS {
        let Some(data) = context.peek(name) else { continue };
        let head = context.files.head(data, 64).unwrap_or_default();
        let is_object = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&head).trim_ascii_start().starts_with(b"{");
        if is_object && keras_config::parse(context.files, data).is_none() {
            context.attach(name);
            index.descriptions.push(Description {
                kind: DescriptionKind::Config,
                name: name.into(),
                data: data.clone(),
            });
        }
    }
}

/// A script often writes the graph only once, so another step's `.meta` serves if this step has none.
fn add_meta_graph(context: &mut Context, index: &mut Index) {
    let own = names::plain(context.path());
    let prefix = match names::Shard::parse(&own) {
        Some(shard) => shard.before.trim_end_matches('-'),
        None => own.strip_suffix(".index").unwrap_or(&own),
    };
    let exact = format!("{prefix}.meta");
    let is_of_this_run = |name: &&str| {
        names::plain(name).strip_suffix(".meta").is_some_and(|other| without_step(other) == without_step(prefix))
    };
    let name = match context.peek(&exact) {
        Some(_) => Some(exact.as_str()),
        None => context.neighbours().filter(is_of_this_run).min(),
    };
    let is_graph = |name: &&str| {
        context.peek(name).is_some_and(|data| context.files.head(data, 1).is_ok_and(|head| head == b"\n"))
    };
    if let Some(item) = name.filter(is_graph).and_then(|name| context.attach(name)) {
        let name = names::file_name(&item.path).into();
        index.descriptions.push(Description { kind: DescriptionKind::TensorflowMeta, name, data: item.data.clone() });
    }
}

fn without_step(prefix: &str) -> &str {
    prefix.rsplit_once('-').filter(|(_, step)| text::is_number(step)).map_or(prefix, |(stem, _)| stem)
}
