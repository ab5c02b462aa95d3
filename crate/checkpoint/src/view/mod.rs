//! Everything that looks at a checkpoint. None of it knows a file format.

mod compare;
mod explain;
mod list;
mod outline;
mod preview;
mod scan;

pub use compare::{Difference, compare};
pub use explain::{Description, describe};
pub use list::{Listing, Query, list};
pub use outline::{Listed, Summary, outline};
pub use preview::{Heatmap, Tiles, Window, grid, heatmap, tiles};
pub use scan::{Stats, read, read_strings, stats, verify};
pub(crate) use scan::{scan_checked, strings_checked};
