//! Tensors as a PyTorch pickle describes them: views of storages.

use weightroom_core::Result;
use weightroom_values::DType;

use crate::bytes::Data;
use crate::bytes::gather::c_strides;
use crate::containers::pickle::{Id, Object, Pickle};
use crate::errors::damaged;
use crate::index::Variable;
use crate::limits;

/// Each type with its storage class, if it has one, and its name in `torch`.
pub const DTYPES: [(DType, &str, &str); 17] = [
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
    (DType::U16, "", "uint16"),
    (DType::U32, "", "uint32"),
    (DType::U64, "", "uint64"),
    (DType::F8E4M3, "", "float8_e4m3fn"),
    (DType::F8E5M2, "", "float8_e5m2"),
];

fn dtype_named(pickle: &Pickle, id: Id) -> Option<DType> {
    Some(match pickle.text(id)?.rsplit('.').next().filter(|name| !name.is_empty())? {
        "UntypedStorage" | "QUInt8Storage" => DType::U8,
        "QInt8Storage" => DType::I8,
        "QInt32Storage" => DType::I32,
        name => {
            DTYPES.iter().find(|entry| entry.1 == name || entry.2 == name).map_or(DType::opaque(name), |entry| entry.0)
        }
    })
}

/// A dict key or a storage key.
pub fn key_text(pickle: &Pickle, id: Id) -> Option<String> {
    match pickle.get(id) {
        Object::Text(text) => Some(text.to_string()),
        Object::Int(number) => Some(number.to_string()),
        Object::Float(number) => Some(format!("{number:?}")),
        Object::Bool(flag) => Some(if *flag { "True" } else { "False" }.into()),
        Object::None => Some("None".into()),
        _ => None,
    }
}

pub struct Storage {
    pub key: String,
    dtype: DType,
    count: u64,
    /// Old files can describe a storage as a part of another, this many elements in.
    skipped: u64,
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
        self.count.saturating_mul(self.dtype.width().max(1) as u64)
    }
}

pub struct Storages<'a> {
    pub big_endian: bool,
    pub find: &'a dyn Fn(&str) -> Result<Data>,
}

impl Storages<'_> {
    /// A storage that was saved by itself.
    pub fn whole(&self, name: &str, storage: &Storage) -> Result<Variable> {
        self.view(name, storage, storage.dtype, 0, vec![storage.count], vec![1])
    }

    /// From the arguments of `_rebuild_tensor` and its successors.
    pub fn tensor(&self, name: &str, pickle: &Pickle, function: &str, arguments: &[Id]) -> Result<Variable> {
        let malformed = || damaged(format!("the description of {name} is malformed"));
        let [storage, offset, shape, strides, rest @ ..] = arguments else { return Err(malformed()) };
        let storage = Storage::parse(pickle, *storage).ok_or_else(malformed)?;
        let numbers = |id: Id| {
            limits::check(pickle.items(id).len() as u64, limits::RANK, "a tensor's rank")?;
            pickle.items(id).iter().map(|&item| pickle.count(item).ok_or_else(malformed)).collect::<Result<Vec<_>>>()
        };
        let dtype = match function {
            "_rebuild_tensor_v3" => rest.get(2).and_then(|&id| dtype_named(pickle, id)).ok_or_else(malformed)?,
            _ => storage.dtype,
        };
        let offset = pickle.count(*offset).ok_or_else(malformed)?;
        let mut variable = self.view(name, &storage, dtype, offset, numbers(*shape)?, numbers(*strides)?)?;
        let flagged = |flag| rest.last().is_some_and(|&flags| pickle.entry(flags, flag).is_some());
        if function == "_rebuild_qtensor" {
            variable.meaning.note = Some("A quantised tensor: these are its stored integers, before scaling.".into());
        } else if flagged("conj") || flagged("neg") {
            variable.meaning.note = Some("PyTorch conjugates or negates these stored values as it loads them.".into());
        }
        Ok(variable)
    }

    fn view(
        &self,
        name: &str,
        storage: &Storage,
        dtype: DType,
        offset: u64,
        shape: Vec<u64>,
        strides: Vec<u64>,
    ) -> Result<Variable> {
        let (count, width) = (Variable::count_of(&shape)?, dtype.width().max(1) as u64);
        let reach = shape.iter().zip(&strides).map(|(length, stride)| length.saturating_sub(1).saturating_mul(*stride));
        let extent = if count == 0 { 0 } else { reach.fold(1, u64::saturating_add) };
        let (start, size) =
            (offset.saturating_add(storage.skipped).saturating_mul(width), extent.saturating_mul(width));
        if strides.len() != shape.len() || (count > 0 && start.saturating_add(size) > storage.bytes()) {
            return Err(damaged(format!("{name} reaches outside its storage")));
        }
        limits::check(size, limits::ELEMENTS * 16, "the size of a storage")?;
        let most = size.saturating_mul(limits::EXPANSION).max(limits::DECODED_BYTES);
        limits::check(count * width, most, "the size of an expanded view, for its storage,")?;
        let mut data = (self.find)(&storage.key)?.part(start, size);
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
