//! One module of a pickled PyTorch model: its class, and the plain attributes that it was made with.

use serde::Deserialize;
use serde_json::Value;
use weightroom_core::state::Source;
use weightroom_graph::Fault;
use weightroom_graph::window::{Extent, Padding};

#[derive(Deserialize)]
pub struct Module {
    /// What the names of its variables start with.
    pub name: String,
    /// With its package, as in `torch.nn.modules.linear.Linear`.
    pub(super) class: String,
    #[serde(default)]
    pub attributes: Value,
}

/// Each comes before those inside it. Empty for a file that holds no pickled module.
pub fn modules(source: &Source) -> Vec<Module> {
    source.metadata.get("torch_modules").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

impl Module {
    /// The name of a class of `torch.nn`. `None` for any other.
    pub fn torch_class(&self) -> Option<&str> {
        self.class.strip_prefix("torch.nn.")?.rsplit('.').next()
    }

    pub fn is_sequential(&self) -> bool {
        self.torch_class() == Some("Sequential") || self.class == "torchvision.ops.misc.Conv2dNormActivation"
    }

    pub fn variable_name(&self, own: &str) -> String {
        if self.name.is_empty() { own.into() } else { format!("{}.{own}", self.name) }
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        T::deserialize(&self.attributes[key]).ok()
    }

    pub fn require<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<T, Fault> {
        self.get(key).ok_or_else(|| self.unusable(key))
    }

    pub fn unusable(&self, key: &str) -> Fault {
        format!("has {key} = {}, which is not supported", self.attributes[key])
    }

    /// A number, or a tuple of them.
    pub fn list(&self, key: &str) -> Result<Vec<i32>, Fault> {
        self.get(key).map_or_else(|| self.require(key), |only: i32| Ok(vec![only]))
    }

    pub fn extent(&self, key: &str) -> Result<Extent, Fault> {
        let lengths: Result<Vec<usize>, _> = self.list(key)?.into_iter().map(usize::try_from).collect();
        match lengths.as_deref() {
            Ok(&[all]) => Ok(all.into()),
            Ok(&[rows, columns]) => Ok([rows, columns].into()),
            _ => Err(self.unusable(key)),
        }
    }

    /// `None` if it is absent or has its `usual` value.
    pub fn extent_unless(&self, key: &str, usual: Extent) -> Result<Option<Extent>, Fault> {
        if self.attributes[key].is_null() {
            return Ok(None);
        }
        Ok(Some(self.extent(key)?).filter(|&extent| extent != usual))
    }

    pub fn padding(&self) -> Result<Option<Padding>, Fault> {
        match self.get("padding") {
            Some("same") => Ok(Some(Padding::Same)),
            Some("valid") => Ok(None),
            _ => Ok(self.extent_unless("padding", 0.into())?.map(Padding::Each)),
        }
    }
}
