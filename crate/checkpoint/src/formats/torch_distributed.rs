//! `torch.distributed.checkpoint`: `.metadata` says which chunk of which tensor lies where in the `.distcp` files, and
//! each chunk is what `torch.save` makes of it.

use std::collections::HashMap;

use weightroom_core::{Error, Result};

use super::pytorch::{self, CONTAINER};
use super::slices;
use super::torch_tensors::dtype_named;
use crate::bytes::{Data, Slice};
use crate::containers::pickle::{Id, Pickle};
use crate::errors::{damaged, unsupported};
use crate::index::{Index, Variable};
use crate::pile::{Context, Wanted, names};
use crate::{limits, roles};

/// The saved bytes of each chunk, by its tensor's name and its corner. An object that is not a tensor has no corner.
type Chunks<'a> = HashMap<(&'a str, Vec<u64>), Data>;

pub fn is_metadata(pickle: &Pickle) -> bool {
    let class = pickle.call(pickle.root).and_then(|call| pickle.text(call.callee));
    class.is_some_and(|class| class.starts_with("torch.distributed.") && class.ends_with(".Metadata"))
}

fn malformed() -> Error {
    damaged("its list of tensors is malformed")
}

/// A field of a dataclass.
fn field(pickle: &Pickle, object: Id, name: &str) -> Option<Id> {
    pickle.field(pickle.call(object)?, name)
}

pub fn read(context: &mut Context, pickle: &Pickle) -> Result<Index> {
    let mut chunks = locate_chunks(context, pickle)?;
    let mut index = Index::new("pytorch");
    for (name, described) in pickle.pairs(field(pickle, pickle.root, "state_dict_metadata").ok_or_else(malformed)?) {
        let name = pickle.text(name).ok_or_else(malformed)?;
        if field(pickle, described, "chunks").is_some() {
            index.push(read_tensor(context, pickle, name, described, &mut chunks)?)?;
        } else if let Some(saved) = chunks.remove(&(name, Vec::new())).filter(|data| data.absence().is_none()) {
            let object = pytorch::read_embedded(context, &saved, name)?;
            object.variables.into_iter().try_for_each(|variable| index.push(variable))?;
            object.values.iter().for_each(|value| index.push_value(&value.name, &value.value));
        }
    }
    for ((name, _), data) in chunks {
        context.unlisted(&format!("a chunk of {name}"), data.size());
    }
    roles::from_names(&mut index.variables, false);
    index.metadata.insert(CONTAINER.into(), "distributed".into());
    index.name = names::folder_name(context.path()).into();
    Ok(index)
}

fn locate_chunks<'a>(context: &mut Context, pickle: &'a Pickle) -> Result<Chunks<'a>> {
    let mut files = HashMap::new();
    let mut chunks = Chunks::new();
    for (chunk, place) in pickle.pairs(field(pickle, pickle.root, "storage_data").ok_or_else(malformed)?) {
        if field(pickle, place, "transform_descriptors").is_some_and(|list| !pickle.items(list).is_empty()) {
            return Err(unsupported("its chunks are compressed or encrypted"));
        }
        let text = |object, name| {
            let text = field(pickle, object, name).and_then(|id| pickle.text(id));
            text.filter(|text| text.len() as u64 <= limits::NAME_BYTES).ok_or_else(malformed)
        };
        let number = |name| field(pickle, place, name).and_then(|id| pickle.count(id)).ok_or_else(malformed);
        let path = text(place, "relative_path")?;
        let (file, unused) = files.entry(path).or_insert_with(|| {
            let file = context.companion(path, Wanted::default());
            let size = file.size();
            (file, size)
        });
        let corner = field(pickle, chunk, "offset").and_then(|id| pickle.counts(id)).unwrap_or_default();
        let saved = file.part(number("offset")?, number("length")?);
        // Each chunk is parsed, so a file must not be able to list the same bytes without end.
        if saved.absence().is_none() {
            *unused = unused.checked_sub(saved.size()).ok_or_else(|| damaged("its chunks overlap"))?;
        }
        chunks.insert((text(chunk, "fqn")?, corner), saved);
        limits::check(chunks.len() as u64, limits::VARIABLES, "the number of chunks")?;
    }
    // A chunk that is cut off leaves its start over, and is reported as that.
    if chunks.values().all(|saved| saved.absence().is_none()) {
        for (path, (_, unused)) in files {
            context.unlisted(&format!("a part of {path}"), unused);
        }
    }
    Ok(chunks)
}

fn read_tensor<'a>(
    context: &mut Context,
    pickle: &Pickle,
    name: &'a str,
    described: Id,
    chunks: &mut Chunks<'a>,
) -> Result<Variable> {
    let counts = |object, name| field(pickle, object, name).and_then(|id| pickle.counts(id)).ok_or_else(malformed);
    let properties = field(pickle, described, "properties").ok_or_else(malformed)?;
    // The state of the properties is a tuple that starts with the dtype, and was once a dictionary.
    let first = pickle.call(properties).and_then(|call| pickle.items(call.state?).first().copied());
    let dtype = first.or(field(pickle, properties, "dtype")).and_then(|id| dtype_named(pickle, id));
    let dtype = dtype.ok_or_else(malformed)?;
    let whole = counts(described, "size")?;
    Variable::count_of(&whole)?;

    let mut parts = Vec::new();
    let listed = pickle.items(field(pickle, described, "chunks").ok_or_else(malformed)?);
    limits::check(listed.len() as u64, limits::SLICES, "the number of slices of one variable")?;
    for &chunk in listed {
        let extents = counts(chunk, "offsets")?.into_iter().zip(counts(chunk, "sizes")?.into_iter().map(Some));
        let (start, shape) = slices::place(&extents.collect(), &whole)?;
        let saved = chunks.remove(&(name, start.clone()));
        let count = Variable::count_of(&shape)?;
        if count == 0 {
            continue;
        }
        let saved = saved.ok_or_else(|| damaged(format!("a chunk of {name} is in none of its files")))?;
        let data = match saved.absence() {
            Some(why) => Data::Absent { why: why.clone(), size: count * dtype.width().max(1) as u64 },
            None => {
                let tensor = pytorch::read_embedded(context, &saved, name)?.variables.pop();
                let tensor = tensor.filter(|tensor| tensor.dtype == dtype && tensor.count() == count);
                tensor.ok_or_else(|| damaged(format!("a chunk of {name} is not as it is described")))?.data
            }
        };
        parts.push(Slice { start, shape, data });
    }
    slices::assemble(name.into(), dtype, whole, parts)
}
