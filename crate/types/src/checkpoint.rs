//! What the viewer gives and takes.

use ts_rs::TypeVisitor;

pub fn visit(_types: &mut impl TypeVisitor) {}
