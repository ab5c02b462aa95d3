//! Everything that looks at a checkpoint. None of it knows a file format.

mod compare;
mod explain;
mod health;
mod list;
mod model;
mod outline;
mod preview;
mod scan;
mod timeline;

pub use compare::{Difference, Prefixes, compare, prefixes};
pub use explain::{Description, describe};
pub use health::{Examination, Finding, FindingKind, Severity, examine};
pub use list::{Listing, Query, list};
pub use model::{OrderBasis, Overview, overview};
pub use outline::{Listed, Summary, outline};
pub use preview::{Heatmap, Tiles, Window, grid, heatmap, tiles};
pub use scan::{Stats, read, read_many, read_strings, stats, verify};
pub(crate) use scan::{scan_checked, strings_checked};
pub use timeline::{Timeline, timeline};
