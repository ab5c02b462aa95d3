//! Tensors as a PyTorch pickle describes them: views of storages.

use std::cell::RefCell;
use std::collections::HashMap;

use weightroom_core::{Error, Result};
use weightroom_values::{DType, decode};

use crate::bytes::gather::c_strides;
use crate::bytes::{Absence, Data, Files};
use crate::containers::pickle::{Id, Object, Pickle};
use crate::errors::damaged;
use crate::index::Variable;
use crate::pile::Context;
use crate::{limits, text};

/// Each type with its storage class, if it has one, and its name in `torch`.
pub const DTYPES: [(DType, &str, &str); 21] = [
    (DType::F32, "FloatStorage", "float32"),
    (DType::F64, "DoubleStorage", "float64"),
    (DType::F16, "HalfStorage", "float16"),
    (DType::Bf16, "BFloat16Storage", "bfloat16"),
    (DType::I64, "LongStorage", "int64"),
    (DType::I32, "IntStorage", "int32"),
    (DType::I16, "ShortStorage", "int16"),
    (DType::I8, "CharStorage", "int8"),
    (DType::U8, "ByteStorage", "uint8"),
    (DType::Bool, "BoolStorage", "bool"),
    (DType::C64, "ComplexFloatStorage", "complex64"),
    (DType::C128, "ComplexDoubleStorage", "complex128"),
    (DType::C32, "", "complex32"),
    (DType::U16, "", "uint16"),
    (DType::U32, "", "uint32"),
    (DType::U64, "", "uint64"),
    (DType::F8E4M3, "", "float8_e4m3fn"),
    (DType::F8E5M2, "", "float8_e5m2"),
    (DType::F8E4M3Fnuz, "", "float8_e4m3fnuz"),
    (DType::F8E5M2Fnuz, "", "float8_e5m2fnuz"),
    (DType::F8E8M0, "", "float8_e8m0fnu"),
];

pub fn dtype_named(pickle: &Pickle, id: Id) -> Option<DType> {
    Some(match pickle.text(id)?.rsplit('.').next().filter(|name| !name.is_empty())? {
        "UntypedStorage" | "QUInt8Storage" => DType::U8,
        "QInt8Storage" => DType::I8,
        "QInt32Storage" => DType::I32,
        name => match DTYPES.iter().find(|entry| entry.1 == name || entry.2 == name) {
            Some(entry) => entry.0,
            None => DType::opaque(name.trim_end_matches("Storage")),
        },
    })
}

/// The bytes of one element, also of the types that do not decode.
fn width_of(dtype: DType) -> u64 {
    match dtype.name() {
        "bits16" => 2,
        "bcomplex32" => 4,
        _ => dtype.width().max(1) as u64,
    }
}

/// A dict key or a storage key.
pub fn key_text(pickle: &Pickle, id: Id) -> Option<String> {
    match pickle.get(id) {
        Object::Text(text) => Some(text.to_string()),
        Object::Bytes(data) if let Data::Inline(bytes) = &**data => str::from_utf8(bytes).ok().map(String::from),
        Object::Int(number) => Some(number.to_string()),
        Object::Float(number) => Some(format!("{number:?}")),
        Object::Bool(flag) => Some(if *flag { "True" } else { "False" }.into()),
        Object::None => Some("None".into()),
        _ => None,
    }
}

#[derive(Clone)]
pub struct Storage {
    pub key: String,
    pub dtype: DType,
    pub count: u64,
    /// Old files can describe a storage as a part of another, this many elements in.
    pub skipped: u64,
}

impl Storage {
    pub fn parse(pickle: &Pickle, id: Id) -> Option<Self> {
        let Object::Persistent(description) = pickle.get(id) else { return None };
        let [tag, class, key, _device, count, view @ ..] = pickle.items(*description) else { return None };
        let skipped = view.first().and_then(|&view| pickle.count(*pickle.items(view).get(1)?)).unwrap_or(0);
        let key = key_text(pickle, *key).filter(|key| key.len() < 256 && pickle.text(*tag) == Some("storage"))?;
        Some(Self { key, dtype: dtype_named(pickle, *class)?, count: pickle.count(*count)?, skipped })
    }

    pub fn bytes(&self) -> u64 {
        self.count.saturating_mul(width_of(self.dtype))
    }
}

/// The offset and the strides count elements.
#[derive(Clone)]
pub struct View {
    pub storage: Storage,
    pub dtype: DType,
    pub offset: u64,
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
}

impl View {
    /// A storage that was saved by itself.
    pub fn whole(storage: Storage) -> Self {
        Self { dtype: storage.dtype, offset: 0, shape: vec![storage.count], strides: vec![1], storage }
    }
}

/// The storages of one file by their keys, and which of them a variable has used.
#[derive(Default)]
pub struct Storages {
    stored: HashMap<String, Data>,
    /// What to call each that is still unused.
    unused: RefCell<HashMap<String, String>>,
    pub big_endian: bool,
    /// Why a storage may be absent from a file that is not damaged.
    pub absence: Option<Absence>,
    /// The first format describes its tensors outside the pickle, which has only these keys.
    pub tensors: HashMap<String, View>,
}

fn malformed(name: &str) -> Error {
    damaged(format!("the description of {name} is malformed"))
}

impl Storages {
    pub fn new(stored: HashMap<String, Data>) -> Self {
        let unused = stored.keys().map(|key| (key.clone(), format!("storage {key}"))).collect();
        Self { stored, unused: RefCell::new(unused), ..Self::default() }
    }

    pub fn peek(&self, key: &str) -> Option<&Data> {
        self.stored.get(key)
    }

    pub fn take(&self, key: &str) -> Result<Data> {
        self.unused.borrow_mut().remove(key);
        match (self.stored.get(key), &self.absence) {
            (Some(data), _) => Ok(data.clone()),
            (None, Some(why)) => Ok(Data::Absent { why: why.clone(), size: u64::MAX }),
            (None, None) => Err(damaged(format!("the storage {key} is not in the file"))),
        }
    }

    /// Gives a storage the name of a tensor that is passed over, in case no other uses it.
    pub fn name_unused(&self, key: &str, name: &str) {
        if let Some(called) = self.unused.borrow_mut().get_mut(key) {
            *called = name.into();
        }
    }

    pub fn report_unused(&self, context: &mut Context) {
        let mut unused: Vec<(String, String)> = self.unused.take().into_iter().collect();
        text::sort(&mut unused, |a, b| text::natural(&a.0, &b.0));
        for (key, name) in unused {
            context.unlisted(&name, self.stored[&key].size());
        }
    }

    /// From the arguments of `_rebuild_tensor` and its successors, less the first, which gave `storage`.
    pub fn tensor(
        &self,
        name: &str,
        pickle: &Pickle,
        function: &str,
        storage: Storage,
        arguments: &[Id],
    ) -> Result<Variable> {
        let [offset, shape, strides, rest @ ..] = arguments else { return Err(malformed(name)) };
        limits::check(pickle.items(*shape).len() as u64, limits::RANK, "a tensor's rank")?;
        let dtype = match function {
            "_rebuild_tensor_v3" => rest.get(2).and_then(|&id| dtype_named(pickle, id)),
            _ => Some(storage.dtype),
        };
        let (Some(dtype), Some(offset), Some(shape), Some(strides)) =
            (dtype, pickle.count(*offset), pickle.counts(*shape), pickle.counts(*strides))
        else {
            return Err(malformed(name));
        };
        if matches!(dtype.name(), "quint4x2" | "quint2x4") {
            // Several elements share a byte, which strides cannot describe.
            return Variable::new(name.into(), dtype, shape, self.take(&storage.key)?);
        }
        let mut variable = self.variable(name, View { storage, dtype, offset, shape, strides })?;
        let flagged = |flag| rest.last().is_some_and(|&flags| pickle.entry(flags, flag).is_some());
        if flagged("conj") || flagged("neg") {
            variable.meaning.note = Some("PyTorch conjugates or negates these stored values as it loads them.".into());
        }
        Ok(variable)
    }

    pub fn variable(&self, name: &str, view: View) -> Result<Variable> {
        let View { storage, dtype, offset, shape, strides } = view;
        let count = Variable::count_of(&shape)?;
        let width = width_of(dtype);
        let reach = shape.iter().zip(&strides).map(|(length, stride)| length.saturating_sub(1).saturating_mul(*stride));
        let extent = if count == 0 { 0 } else { reach.fold(1, u64::saturating_add) };
        let start = offset.saturating_add(storage.skipped).saturating_mul(width);
        let size = extent.saturating_mul(width);
        if strides.len() != shape.len() || (count > 0 && start.saturating_add(size) > storage.bytes()) {
            return Err(damaged(format!("{name} reaches outside its storage")));
        }
        limits::check(size, limits::ELEMENTS * 16, "the size of a storage")?;
        let most = size.saturating_mul(limits::EXPANSION).max(limits::DECODED_BYTES);
        limits::check(count * width, most, "the size of an expanded view, for its storage,")?;
        let mut data = self.take(&storage.key)?.part(start, size);
        if self.big_endian {
            data = data.swapped(dtype);
        }
        let contiguous =
            c_strides(&shape).iter().zip(&strides).zip(&shape).all(|((a, b), &length)| a == b || length == 1);
        if !contiguous && count > 0 {
            let strides =
                strides.iter().zip(&shape).map(|(&stride, &length)| if length == 1 { 0 } else { stride }).collect();
            data = Data::Strided { of: Box::new(data), width: width as u8, shape: shape.clone(), strides };
        }
        Variable::new(name.into(), dtype, shape, data)
    }
}

/// The scheme of a quantised embedding.
pub const FLOAT_ZERO_POINTS: &str = "torch.per_channel_affine_float_qparams";

/// One of a quantised tensor's two parameters: a number, a list of them or a tensor of them.
pub enum Parameter {
    Numbers(Vec<f64>),
    Tensor(Box<Variable>),
}

impl Parameter {
    pub fn plain(pickle: &Pickle, id: Id) -> Option<Self> {
        let number = |&id: &Id| match pickle.get(id) {
            Object::Float(number) => Some(*number),
            Object::Int(number) => Some(*number as f64),
            _ => None,
        };
        let items = if let Object::List(items) = pickle.get(id) { items } else { std::slice::from_ref(&id) };
        items.iter().map(number).collect::<Option<_>>().map(Self::Numbers)
    }

    pub fn numbers(self, files: &Files) -> Result<Vec<f64>> {
        match self {
            Self::Numbers(numbers) => Ok(numbers),
            Self::Tensor(tensor) => {
                limits::check(tensor.count(), limits::OBJECTS, "the number of scales of one tensor")?;
                let mut numbers = vec![0.0; tensor.count() as usize];
                decode::numbers(tensor.dtype, &files.header(&tensor.data)?, &mut numbers);
                Ok(numbers)
            }
        }
    }
}
