//! Collects the declarations of some types and of all that they hold.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

pub struct Declarations {
    config: Config,
    /// The Rust name and the declaration, by TypeScript name.
    found: BTreeMap<String, (&'static str, String)>,
}

impl Declarations {
    pub fn new() -> Self {
        // serde-wasm-bindgen gives 64-bit integers as numbers.
        Self { config: Config::new().with_large_int("number"), found: BTreeMap::new() }
    }

    pub fn text(&self) -> String {
        let declarations: Vec<&str> = self.found.values().map(|(_, text)| text.as_str()).collect();
        declarations.join("\n\n")
    }
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Numbers, lists and the like have no declaration.
        if T::output_path().is_none() {
            return;
        }
        let (name, rust_name) = (T::ident(&self.config), std::any::type_name::<T::WithoutGenerics>());
        if let Some((other, _)) = self.found.get(&name) {
            assert_eq!(*other, rust_name, "two types are both called {name}: give one ts(rename)");
            return;
        }
        let text = format!("{}export {}", T::docs().unwrap_or_default(), T::decl(&self.config));
        self.found.insert(name, (rust_name, text));
        T::visit_dependencies(self);
    }
}
