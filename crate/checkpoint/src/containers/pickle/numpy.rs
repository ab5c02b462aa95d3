//! How NumPy, joblib and JAX describe an array in a pickle.

use super::{Call, Id, Object, Pickle};
use crate::limits;

/// A dtype as `np.dtype.str` spells it, such as `<f4`, with the bytes of one element.
pub struct Element {
    pub code: String,
    pub width: u64,
    pub holds_objects: bool,
}

pub struct Array {
    pub element: Element,
    pub shape: Vec<u64>,
    /// The axes from the slowest to the fastest in storage, and none for C order.
    pub order: Option<Vec<usize>>,
    /// Its bytes, or the list of its objects.
    pub values: Id,
}

/// What joblib has said of the values that follow in the file.
pub struct Wrapped {
    /// None for an array of objects, which follows as a pickle.
    pub size: Option<u64>,
    pub is_padded: bool,
}

impl Element {
    pub fn parse(pickle: &Pickle, id: Id) -> Option<Self> {
        const HOLDS_OBJECTS: u64 = 1;
        let Object::Call(call) = pickle.get(id) else { return None };
        let name = pickle.text(*pickle.items(call.arguments).first()?).filter(|name| name.len() < 100)?;
        // The version, the byte order, three items about records, the size, the alignment and flags.
        let state = pickle.items(call.state?);
        let order = pickle.text(*state.get(1)?).filter(|order| order.len() == 1)?;
        let number = |at: usize| pickle.count(*state.get(at)?);
        let width = number(5).or_else(|| name.get(1..)?.parse().ok()).or(name.starts_with('O').then_some(8))?;
        let holds_objects = name.starts_with('O') || number(7).is_some_and(|flags| flags & HOLDS_OBJECTS != 0);
        let code = match name.split_at_checked(1)? {
            ("U", _) => format!("{order}U{}", width / 4),
            _ => format!("{order}{}", name.trim_start_matches("ml_dtypes.")),
        };
        Some(Self { code, width, holds_objects })
    }
}

fn is_wrapper(pickle: &Pickle, call: &Call) -> bool {
    pickle.text(call.callee).is_some_and(|class| class.ends_with("numpy_pickle.NumpyArrayWrapper"))
}

impl Wrapped {
    pub fn parse(pickle: &Pickle, id: Id) -> Option<Self> {
        let call = pickle.call(id).filter(|call| is_wrapper(pickle, call))?;
        let field = |key| pickle.field(call, key);
        let element = Element::parse(pickle, field("dtype")?)?;
        let size = pickle.counts(field("shape")?)?.into_iter().fold(element.width, u64::saturating_mul);
        let is_padded = field("numpy_array_alignment_bytes").is_some_and(|bytes| pickle.count(bytes).is_some());
        Some(Self { size: (!element.holds_objects).then_some(size), is_padded })
    }
}

impl Array {
    pub fn parse(pickle: &Pickle, call: &Call) -> Option<Self> {
        if is_wrapper(pickle, call) {
            let field = |key| pickle.field(call, key);
            let is_fortran = pickle.text(field("order")?) == Some("F");
            return Self::new(pickle, field("dtype")?, field("shape")?, is_fortran, *call.items.first()?);
        }
        let (module, function) = pickle.text(call.callee)?.rsplit_once('.')?;
        match (module.split('.').next()?, function, pickle.items(call.arguments)) {
            ("numpy", "_reconstruct", _) => Self::from_state(pickle, call.state?),
            ("jax", "_reconstruct_array" | "reconstruct_device_array", &[_, _, state, ..]) => {
                Self::from_state(pickle, state)
            }
            ("numpy", "_frombuffer", &[values, dtype, shape, order]) => {
                Self::new(pickle, dtype, shape, pickle.text(order) == Some("F"), values)
            }
            ("numpy", "_frombuffer", &[values, dtype, shape, _, axes]) => {
                Self::new(pickle, dtype, shape, false, values)?.transposed(&pickle.counts(axes)?)
            }
            _ => None,
        }
    }

    fn from_state(pickle: &Pickle, state: Id) -> Option<Self> {
        let &[shape, dtype, fortran, values] = pickle.items(state).last_chunk()?;
        Self::new(pickle, dtype, shape, matches!(pickle.get(fortran), Object::Bool(true) | Object::Int(1)), values)
    }

    fn new(pickle: &Pickle, dtype: Id, shape: Id, is_fortran: bool, values: Id) -> Option<Self> {
        let shape = pickle.counts(shape)?;
        let order = is_fortran.then(|| (0..shape.len()).rev().collect());
        Some(Self { element: Element::parse(pickle, dtype)?, shape, order, values })
    }

    /// Axis `n` of the result is the stored axis `axes[n]`.
    fn transposed(self, axes: &[u64]) -> Option<Self> {
        let rank = self.shape.len() as u64;
        if axes.len() as u64 != rank || rank > limits::RANK {
            return None;
        }
        let order = (0..rank).map(|stored| axes.iter().position(|&axis| axis == stored)).collect::<Option<_>>()?;
        let shape = axes.iter().map(|&axis| self.shape[axis as usize]).collect();
        Some(Self { shape, order: Some(order), ..self })
    }
}
