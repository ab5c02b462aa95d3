//! A training run as plain data: how it starts, how it is saved, edited and scored. No engine and no browser.

pub mod describe;
pub mod drawing;
pub mod edits;
pub mod export;
pub mod file;
pub mod history;
pub mod other_data;
pub mod restore;
mod run;
pub mod scoring;
pub mod start;
pub mod status;
pub mod targets;
pub mod validate;
pub mod variables;

pub use run::{DataRecord, ImportRecord, Position, Run, Saved, SettingsPatch};
