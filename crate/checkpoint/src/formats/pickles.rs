//! A file that starts with a pickle: plain, from joblib or PaddlePaddle, or the first part of something of PyTorch's.

use weightroom_core::Result;
use weightroom_values::DType;

use super::torch_tensors::{Storage, Storages};
use super::{pytorch, torch_distributed, torch_objects};
use crate::bytes::{Cursor, Data};
use crate::containers::pickle;
use crate::index::{Index, Role};
use crate::pile::Context;

/// PaddlePaddle adds this key to a `state_dict`, with the internal name of each parameter.
const PADDLE_NAMES: &str = "StructuredToParameterName@@";

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut cursor = Cursor::new(context.files, file);
    let pickle = pickle::read(&mut cursor)?;
    if pytorch::is_legacy_magic(&pickle) {
        return pytorch::read_legacy(context, &mut cursor);
    }
    if torch_distributed::is_metadata(&pickle) {
        return torch_distributed::read(context, &pickle);
    }
    if pickle.ids().any(|id| Storage::parse(&pickle, id).is_some()) {
        return pytorch::read_unzipped(context, &pickle);
    }
    let mut index = torch_objects::index(context, &pickle, &Storages::default(), "")?;
    index.format = "pickle".into();
    context.unlisted("what follows its first pickle", file.size() - cursor.position());
    if pickle.entry(pickle.root, PADDLE_NAMES).is_some() {
        index.values.retain(|value| !value.name.starts_with(PADDLE_NAMES));
        // PaddlePaddle has no u16, and uses NumPy's for bf16.
        for variable in index.variables.iter_mut().filter(|variable| variable.dtype == DType::U16) {
            variable.dtype = DType::Bf16;
            variable.meaning.role = Role::Weight;
        }
    }
    Ok(index)
}
