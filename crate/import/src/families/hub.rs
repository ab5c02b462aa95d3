//! What a config.json of timm or transformers, and a preprocessor_config.json, say about a model's pictures.

use serde::Deserialize;
use serde_json::{Map, Value};
use weightroom_core::dataset::Interpolation;
use weightroom_core::model::Normalize;
use weightroom_core::state::{DescriptionKind, Source};

/// The settings of all such files in one map.
pub struct Hub(Map<String, Value>);

impl Hub {
    pub fn new(source: &Source) -> Self {
        let mut settings = Map::new();
        for file in source.descriptions.iter().filter(|file| file.kind == DescriptionKind::Config) {
            let Ok(Value::Object(fields)) = serde_json::from_slice(&file.bytes) else { continue };
            // timm's older files have these at the top.
            settings.extend(fields.get("pretrained_cfg").and_then(Value::as_object).cloned().unwrap_or_default());
            settings.extend(fields);
        }
        Self(settings)
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        T::deserialize(self.0.get(key)?).ok()
    }

    /// Rows and columns.
    pub fn size(&self) -> Option<[usize; 2]> {
        let timm = self.get("input_size").map(|[_, rows, columns]: [usize; 3]| [rows, columns]);
        timm.or_else(|| ["crop_size", "size", "image_size"].into_iter().find_map(|key| self.sides(key)))
    }

    fn sides(&self, key: &str) -> Option<[usize; 2]> {
        let size = self.0.get(key)?;
        let length = |value: &Value| usize::deserialize(value).ok();
        let square = length(size).or(length(&size["shortest_edge"])).map(|side| [side, side]);
        square.or_else(|| Some([length(&size["height"])?, length(&size["width"])?]))
    }

    pub fn crop_fraction(&self) -> Option<f64> {
        let by_sizes = || Some(self.sides("crop_size")?[0] as f64 / self.sides("size")?[0] as f64);
        self.get("crop_pct").or_else(by_sizes).filter(|fraction| *fraction > 0.0 && *fraction <= 1.0)
    }

    pub fn stretches(&self) -> bool {
        self.get("crop_mode") == Some("squash")
    }

    pub fn interpolation(&self) -> Option<Interpolation> {
        // transformers has Pillow's numbers.
        self.get("interpolation").or(match self.get("resample") {
            Some(0) => Some(Interpolation::Nearest),
            Some(2) => Some(Interpolation::Bilinear),
            Some(3) => Some(Interpolation::Bicubic),
            _ => None,
        })
    }

    pub fn normalize(&self) -> Option<Normalize> {
        if self.get("do_normalize") == Some(false) {
            return Some(Normalize { mean: vec![0.0], std: vec![1.0] });
        }
        let mean = self.get("mean").or_else(|| self.get("image_mean"))?;
        Some(Normalize { mean, std: self.get("std").or_else(|| self.get("image_std"))? })
    }

    /// Empty unless each of the `outputs` has a name.
    pub fn classes(&self, outputs: usize) -> Vec<String> {
        let name = |output: usize| {
            let names = self.0.get("id2label").or(self.0.get("label_names"))?;
            Some(names.get(output).or(names.get(output.to_string()))?.as_str()?.to_string())
        };
        let names: Option<Vec<String>> = (0..outputs).map(name).collect();
        names.filter(|_| name(outputs).is_none()).unwrap_or_default()
    }
}
