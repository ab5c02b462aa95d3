//! Writes a TensorFlow bundle: plain for `Saver`, or with an object graph for `tf.train.Checkpoint`.

use std::collections::HashMap;

use weightroom_core::Result;
use weightroom_values::checksum::{self, Hasher, Kind};

use super::graph;
use super::writer::Writer;
use crate::bytes::{Data, TextLayout, strings};
use crate::containers::protobuf::Message;
use crate::containers::table;
use crate::formats::object_graph::{self, ATTRIBUTES, SAVE_COUNTER, VALUE, escape, stem};
use crate::formats::tensorflow;
use crate::index::{Index, Variable};
use crate::view::strings_checked;
use crate::{DType, text};

/// Gives each variable the kind of key that the bundle needs, and says so if any changes.
pub fn give_keys(variables: &mut [Variable], tf2: bool) -> Option<String> {
    let key = |name: &str| match tf2 {
        false => stem(name).to_string(),
        true if name.contains(ATTRIBUTES) => name.to_string(),
        // `fc1.weight` becomes the attribute `weight` of an object `fc1`.
        true => text::joined(name.split(if name.contains('/') { '/' } else { '.' }).map(escape), "/") + VALUE,
    };
    let keys: HashMap<String, String> =
        variables.iter().map(|variable| (variable.name.clone(), key(&variable.name))).collect();
    let example = variables.iter().map(|variable| &variable.name).find(|name| keys[*name] != **name);
    let note =
        example.map(|name| format!("Names become keys of this kind of bundle: {name} is written as {}.", keys[name]));
    for variable in variables {
        variable.name = keys[&variable.name].clone();
        variable.meaning.owner = variable.meaning.owner.as_ref().and_then(|owner| keys.get(owner).cloned());
    }
    note
}

/// What a TF2 bundle holds besides the variables.
pub fn describe_additions(index: &Index, variables: &[Variable]) -> String {
    let graph = format!("{}, which tf.train.Checkpoint restores by", object_graph::KEY);
    if variables.iter().all(|variable| variable.name != SAVE_COUNTER) {
        let origin = if index.save_counter.is_some() { "as the source had it" } else { "set to 1" };
        return format!("Besides the variables, the file has two entries: save_counter, {origin}, and {graph}.");
    }
    format!("The file has a new {graph}.")
}

pub fn write(writer: &mut Writer, name: &str, variables: &[Variable], tf2: bool, counter: Option<&Data>) -> Result<()> {
    let (mut all, counter_variable) = (variables.iter().collect::<Vec<_>>(), save_counter(counter)?);
    let graph_variable;
    if tf2 {
        all.extend(variables.iter().all(|variable| variable.name != SAVE_COUNTER).then_some(&counter_variable));
        let mut bytes = Vec::new();
        strings::put_prefixed(&mut bytes, &graph::build(&all));
        graph_variable = Variable::new(
            object_graph::KEY.into(),
            DType::String,
            Vec::new(),
            Data::Inline(bytes).text(TextLayout::Prefixed),
        )?;
        all.push(&graph_variable);
    }
    // Strings can grow a little, so the bound is generous.
    let most = all.iter().map(|variable| variable.data.size()).fold(1 << 30, u64::saturating_add);
    writer.begin(&format!("{name}.data-00000-of-00001"), most)?;
    let header = Message::default().number(1, 1).message(3, Message::default().number(1, 1));
    let (mut entries, mut offset) = (vec![("", header.0)], 0);
    for variable in all {
        let (size, crc) = write_values(writer, variable)?;
        let dimension = |shape: Message, &length| shape.message(2, Message::default().number(1, length));
        let entry = Message::default()
            .number(1, tensorflow::number_of(variable.dtype).unwrap_or_default())
            .message(2, variable.shape.iter().fold(Message::default(), dimension))
            .number(4, offset)
            .number(5, size)
            .fixed32(6, checksum::mask(crc));
        entries.push((&variable.name, entry.0));
        offset += size;
    }
    text::sort(&mut entries, |a, b| a.0.cmp(b.0));
    let state = format!("model_checkpoint_path: \"{name}\"\nall_model_checkpoint_paths: \"{name}\"\n");
    writer.whole(&format!("{name}.index"), &table::write(&entries))?;
    writer.whole("checkpoint", state.as_bytes())?;
    Ok(())
}

fn save_counter(kept: Option<&Data>) -> Result<Variable> {
    let data = kept.cloned().unwrap_or_else(|| Data::Inline(1i64.to_le_bytes().into()));
    Variable::new(SAVE_COUNTER.into(), DType::I64, Vec::new(), data)
}

/// Returns the stored size and its CRC.
fn write_values(writer: &mut Writer, variable: &Variable) -> Result<(u64, u32)> {
    if variable.dtype == DType::String {
        let (bytes, crc) = strings::tensorflow_bytes(&strings_checked(writer.files, variable)?);
        return writer.bytes(&bytes).map(|()| (bytes.len() as u64, crc));
    }
    let mut hasher = Hasher::new(Kind::Castagnoli);
    writer.tensor(variable, &variable.data, Some(&mut hasher))?;
    Ok((variable.data.size(), hasher.value()))
}
