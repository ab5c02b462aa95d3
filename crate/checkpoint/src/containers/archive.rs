//! A list of named files: a zip, a tar, or a folder that one was unpacked into.

use crate::bytes::Data;

pub struct Member {
    pub name: String,
    pub data: Data,
}

#[derive(Default)]
pub struct Archive {
    pub members: Vec<Member>,
    /// The end is lost, and the last member may be cut short.
    pub truncated: bool,
    /// It is a zip whose writer left the checksums at zero.
    pub lacks_checksums: bool,
}

impl Archive {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.name.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&Data> {
        self.members.iter().find(|member| member.name == name).map(|member| &member.data)
    }
}
