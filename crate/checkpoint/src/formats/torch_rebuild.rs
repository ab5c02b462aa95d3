//! The calls in a pickle that make a tensor or a NumPy array.

use weightroom_core::{Error, Result};

use super::torch_objects::{Walk, below};
use super::torch_tensors::{FLOAT_ZERO_POINTS, Parameter, Storage, Storages};
use super::{numpy, pytorch};
use crate::bytes::Cursor;
use crate::containers::pickle::numpy::Array;
use crate::containers::pickle::{self, Id, Object};
use crate::errors::damaged;
use crate::index::{Quantisation, Role, Variable};
use crate::text;

/// Outside `torch.save`, a storage is pickled as a call of this on a whole file of the older format.
const LOAD_FROM_BYTES: &str = "torch.storage._load_from_bytes";
/// How many of a quantised tensor's scales become a plain value.
const SCALES_SHOWN: usize = 4096;

impl Walk<'_, '_> {
    pub(super) fn dense_tensor(&mut self, name: &str, function: &str, arguments: &[Id]) -> Result<Variable> {
        let malformed = || damaged(format!("the description of {name} is malformed"));
        let (&storage, arguments) = arguments.split_first().ok_or_else(malformed)?;
        if let Some(storage) = Storage::parse(self.pickle, storage) {
            return self.storages.tensor(name, self.pickle, function, storage, arguments);
        }
        let (storages, storage) = self.embedded_storage(storage)?.ok_or_else(malformed)?;
        storages.tensor(name, self.pickle, function, storage, arguments)
    }

    fn embedded_storage(&mut self, id: Id) -> Result<Option<(Storages, Storage)>> {
        let pickle = self.pickle;
        let call = pickle.call(id).filter(|call| pickle.text(call.callee) == Some(LOAD_FROM_BYTES));
        let Some(&argument) = call.and_then(|call| pickle.items(call.arguments).first()) else { return Ok(None) };
        let size = pickle.byte_count(self.context.files, argument)?;
        self.spend((size / 1024) as usize, "")?;
        let Some((holder, data)) = pickle.bytes(argument, size) else { return Ok(None) };
        self.used_bytes.insert(holder);
        let mut cursor = Cursor::new(self.context.files, &data);
        if !pytorch::is_legacy_magic(&pickle::read(&mut cursor)?) {
            return Ok(None);
        }
        let (content, storages) = pytorch::legacy_parts(&mut cursor)?;
        self.spend(content.ids().count(), "")?;
        Ok(Storage::parse(&content, content.root).map(|storage| (storages, storage)))
    }

    /// Its stored integers, with the scales and zero points that give them their meaning.
    pub(super) fn quantised_tensor(&mut self, name: &str, arguments: &[Id]) -> Result<Variable> {
        const SCHEME: usize = 4;
        let mut variable = self.dense_tensor(name, "_rebuild_qtensor", arguments)?;
        let scheme = arguments.get(SCHEME).map_or(&[][..], |&scheme| self.pickle.items(scheme));
        let [kind, scales, zero_points, axis @ ..] = scheme else {
            return Err(damaged(format!("the scales of {name} are malformed")));
        };
        let scales = self.parameter(name, *scales)?;
        let zero_points = self.parameter(name, *zero_points)?;
        let axis = axis.first().and_then(|&axis| self.pickle.count(axis));
        // PyTorch itself names the same scheme for either kind of zero point, and goes by their dtype.
        let float_zero_points = match &zero_points {
            Parameter::Tensor(tensor) => tensor.dtype.is_float(),
            Parameter::Numbers(_) => self.pickle.text(*kind) == Some(FLOAT_ZERO_POINTS),
        };
        let files = self.context.files;
        match scales.numbers(files).and_then(|scales| Ok((scales, zero_points.numbers(files)?))) {
            Ok((scales, zero_points)) => {
                self.add_scales(&mut variable, Quantisation { scales, zero_points, float_zero_points, axis })?;
            }
            Err(error) if error.code == "file-changed" => return Err(error),
            Err(error) => self.context.warn_about(name, error),
        }
        Ok(variable)
    }

    fn add_scales(&mut self, variable: &mut Variable, quantisation: Quantisation) -> Result<()> {
        let Quantisation { scales, zero_points, .. } = &quantisation;
        let name = &variable.name;
        self.spend(scales.len() + zero_points.len(), "")?;
        for (key, numbers) in [("q_scale", scales), ("q_zero_point", zero_points)] {
            let shown: Vec<String> = numbers.iter().take(SCALES_SHOWN).map(f64::to_string).collect();
            let value =
                if shown.len() == 1 { shown.concat() } else { text::abridged_list(&shown, numbers.len() as u64) };
            self.index.push_value(&below(name, key), &value);
        }
        // Some types pack several integers into a byte.
        if variable.dtype.width() == 0 {
            let message = format!(
                "{name} is quantised in a way that is not decoded. Its scales are among the plain values, and an \
                 export has only its stored integers."
            );
            self.context.warn_about(name, Error::new("unlisted", message));
            variable.meaning.note = Some("Quantised: these are the stored integers, before scaling.".into());
            return Ok(());
        }
        variable.set_quantisation(quantisation)
    }

    fn parameter(&mut self, name: &str, id: Id) -> Result<Parameter> {
        if let Some(numbers) = Parameter::plain(self.pickle, id) {
            return Ok(numbers);
        }
        let arguments = self.pickle.call(id).map_or(&[][..], |call| self.pickle.items(call.arguments));
        self.dense_tensor(name, "_rebuild_tensor_v2", arguments).map(Box::new).map(Parameter::Tensor)
    }

    pub(super) fn array(&mut self, array: Array, name: &str, parent: &str) -> Result<()> {
        let Array { element, shape, order, values } = array;
        if element.holds_objects {
            return match self.pickle.get(values) {
                Object::List(items) if shape.is_empty() && items.len() == 1 => self.visit(items[0], name, parent),
                _ => self.visit(values, name, parent),
            };
        }
        let size = Variable::count_of(&shape)?.saturating_mul(element.width);
        let malformed = || damaged(format!("the values of {name} do not fit its type and shape"));
        let (holder, data) = self.pickle.bytes(values, size).ok_or_else(malformed)?;
        self.used_bytes.insert(holder);
        self.spend_memory(&data)?;
        let mut variable = numpy::variable(name, &element.code, shape, order, &data)?;
        variable.meaning.numpy = true;
        if variable.dtype.name().starts_with("numpy_") {
            variable.meaning.role = Role::Buffer;
        }
        self.add(variable, parent)
    }
}
