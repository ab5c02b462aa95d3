//! The files of one drop, as readers see them. This lies below both `formats` and `open`.

mod context;
pub mod names;

use std::collections::HashMap;

use weightroom_core::Error;

pub use self::context::{Context, RENAMED_FILE, WRONG_PAIR, Wanted};
use crate::bytes::{Data, FileId};
use crate::errors::FETCH_AGAIN;

/// What a file is, by its content. In the order of opening: those that name other files come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Json,
    /// By its row in the table of formats.
    Format(usize),
    Zip,
    Tar,
    /// TensorFlow's text file that names the latest step.
    State,
    LfsPointer,
    WebPage,
    Empty,
    Unknown,
}

impl Kind {
    pub fn is_readable(self) -> bool {
        matches!(self, Self::Json | Self::Format(_) | Self::Zip | Self::Tar)
    }
}

pub struct Item {
    /// For a member of an archive, the archive's.
    pub id: FileId,
    pub path: String,
    pub data: Data,
    pub kind: Kind,
    /// It is part of a checkpoint, or has been reported.
    pub claimed: bool,
}

impl Item {
    /// What went wrong, if a failed download left this in the place of a file.
    pub fn failed_download(&self) -> Option<Error> {
        let name = names::file_name(&self.path);
        let (code, what) = match self.kind {
            Kind::Empty => {
                ("empty", format!("is empty (0 bytes), so the download or save is incomplete. {FETCH_AGAIN}"))
            }
            Kind::LfsPointer => (
                "lfs-pointer",
                "is a Git LFS pointer, not the model itself. Run `git lfs pull`, or use the site's download button."
                    .into(),
            ),
            Kind::WebPage => (
                "web-page",
                "is a web page (HTML), not a model. Download the file again from its direct or \"raw\" link, signing \
                 in if need be."
                    .into(),
            ),
            _ => return None,
        };
        Some(Error::new(code, format!("{name} {what}")))
    }
}

#[derive(Default)]
pub struct Pile {
    pub items: Vec<Item>,
    by_name: HashMap<String, Vec<usize>>,
    by_size: HashMap<u64, Vec<usize>>,
    by_folder: HashMap<String, Vec<usize>>,
}

impl Pile {
    pub fn add(&mut self, item: Item) {
        self.by_name.entry(names::plain(&item.path)).or_default().push(self.items.len());
        self.by_size.entry(item.data.size()).or_default().push(self.items.len());
        self.by_folder.entry(names::folder(&item.path).into()).or_default().push(self.items.len());
        self.items.push(item);
    }

    /// The files that have this file's name, but for accidents.
    pub fn namesakes(&self, path: &str) -> &[usize] {
        self.by_name.get(&names::plain(path)).map_or(&[], Vec::as_slice)
    }
}
