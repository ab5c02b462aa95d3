//! What the trainer and the inspector give and take.

use ts_rs::TypeVisitor;
use weightroom_run::{describe, edits, restore, scoring, status};

pub fn visit(types: &mut impl TypeVisitor) {
    types.visit::<weightroom_core::dataset::Expected>();
    types.visit::<weightroom_data::InputForm>();
    types.visit::<weightroom_data::Options>();
    types.visit::<weightroom_data::Predictions>();
    types.visit::<weightroom_data::Summary>();
    types.visit::<weightroom_graph::Kind>();
    types.visit::<weightroom_graph::catalog::LayerKindInfo>();
    types.visit::<weightroom_graph::presets::Preset>();
    types.visit::<weightroom_import::Report>();
    types.visit::<weightroom_import::drawing::Drawing>();
    types.visit::<describe::ModelSummary>();
    types.visit::<edits::FrozenCheck>();
    types.visit::<edits::LayerPlan>();
    types.visit::<restore::Options>();
    types.visit::<restore::Report>();
    types.visit::<scoring::Analysis>();
    types.visit::<status::Advance>();
    types.visit::<status::Glimpse>();
    types.visit::<status::KernelMeasurement>();
    types.visit::<status::RunProgress>();
    types.visit::<status::RunStructure>();
}
