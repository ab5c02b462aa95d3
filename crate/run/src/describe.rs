//! What a checkpoint's model is, and whether it can be trained, as far as can be told without data or an engine.

use serde::Serialize;
use serde_with::skip_serializing_none;
use weightroom_core::dataset::PictureRecipe;
use weightroom_core::state::Source;
use weightroom_core::{Error, Result};
use weightroom_graph::outline::{Outline, outline};
use weightroom_graph::{Model, expand};
use weightroom_import::Choices;

use crate::file;
use crate::status::{LayerInfo, layer_infos};

/// Something that cannot be trained here.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Obstacle {
    /// The layer or node, as the source names it.
    pub name: String,
    /// Follows the name, as in "is a 3D convolution".
    pub fault: String,
    /// Whether the option `standIns` settles it.
    pub stand_in: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct ModelSummary {
    /// Absent for bare weights, whose layers can only be guessed, with data. With obstacles it may be partial.
    pub model: Option<Model>,
    /// Absent until the shape of the input is known.
    pub outline: Option<Outline>,
    /// One for each of the model's layers, if there is an outline.
    pub layers: Vec<LayerInfo>,
    /// Such as "ResNet-18", where the model was known by its weights' names.
    pub family: Option<String>,
    /// Every output of the source. The option `output` chooses one.
    pub outputs: Vec<String>,
    pub obstacles: Vec<Obstacle>,
    /// What `createTrainer` would reject with.
    #[cfg_attr(feature = "types", ts(optional, type = "{ code: string, message: string }"))]
    pub refusal: Option<Error>,
    pub picture: Option<PictureRecipe>,
    pub warnings: Vec<String>,
}

/// Only small variables need their values.
pub fn describe(source: &Source, choices: &Choices) -> Result<ModelSummary> {
    let mut summary = ModelSummary { model: file::read_model(&source.metadata)?, ..ModelSummary::default() };
    let mut frozen = Vec::new();
    if summary.model.is_some() {
        frozen.extend(file::read_run(&source.metadata)?.into_iter().flat_map(|run| run.frozen.into_keys()));
    } else {
        summary.refusal = weightroom_import::obstacles(source, choices);
        // A description that cannot be read at all is the refusal.
        if let Ok(Some(described)) = weightroom_import::describe(source, choices) {
            summary.model = Some(described.model);
            summary.family = described.family;
            summary.outputs = described.outputs;
            for weightroom_import::Obstacle { name, fault } in described.obstacles {
                summary.obstacles.push(Obstacle { stand_in: described.needs_stand_in.contains(&name), name, fault });
            }
            summary.picture = described.picture;
            summary.warnings = described.warnings;
            frozen = described.frozen;
        }
    }
    if let Some(model) = &summary.model
        && let Ok(graph) = expand(model)
    {
        summary.layers = layer_infos(model, &graph, |layer| !frozen.iter().any(|name| name == layer));
        summary.outline = Some(outline(model, &graph));
    }
    Ok(summary)
}
