//! What the viewer gives and takes.

use ts_rs::TypeVisitor;
use weightroom_checkpoint::{DescriptionKind, PlainValue, edit, export, view};

pub fn visit(types: &mut impl TypeVisitor) {
    types.visit::<DescriptionKind>();
    types.visit::<PlainValue>();
    types.visit::<view::Listed>();
    types.visit::<view::Summary>();
    types.visit::<view::Query>();
    types.visit::<view::Listing>();
    types.visit::<view::Stats>();
    types.visit::<view::Description>();
    types.visit::<view::Examination>();
    types.visit::<view::Overview>();
    types.visit::<view::Timeline>();
    types.visit::<view::Window>();
    types.visit::<view::Difference>();
    types.visit::<view::Prefixes>();
    types.visit::<edit::AverageOptions>();
    types.visit::<edit::RenameOptions>();
    types.visit::<edit::RenamePreview>();
    types.visit::<edit::CastOptions>();
    types.visit::<edit::CastPreview>();
    types.visit::<edit::MergeOptions>();
    types.visit::<edit::MergePreview>();
    types.visit::<export::Format>();
    types.visit::<export::Options>();
    types.visit::<export::Plan>();
}
