//! Python's syntax for values, calls and names.

use std::fmt::{Display, Write};

/// Words that cannot follow `self.`: Python's keywords, what an `nn.Module` has already, and our own buffers.
const RESERVED: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield \
    T_destination add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches eval \
    extra_repr float forward half ipu load_state_dict modules mtia parameters requires_grad_ share_memory state_dict \
    to to_empty train training type xpu zero_grad input_mean input_std output_mean output_std";
const RESERVED_STARTS: [&str; 4] = ["get_", "set_", "named_", "register_"];

/// Whether `self.<name>` can hold a module.
pub fn is_attribute(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !RESERVED.split_whitespace().any(|word| word == name)
        && !RESERVED_STARTS.iter().any(|start| name.starts_with(start))
}

/// A literal for any text. Only ASCII that prints, letters and digits stand as they are.
pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => literal.extend(['\\', letter]),
            ' '..='~' => literal.push(letter),
            _ if letter.is_alphanumeric() => literal.push(letter),
            _ => write!(literal, "\\U{:08x}", u32::from(letter)).expect("writing to a string"),
        }
    }
    literal + "\""
}

pub fn float(value: f64) -> String {
    format!("{value:?}")
}

pub fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn tuple<T: Display>(items: &[T]) -> String {
    if let [only] = items { format!("({only},)") } else { format!("({})", joined(items)) }
}

/// One number if all are the same, as PyTorch's layers allow.
pub fn extent(lengths: &[usize]) -> String {
    if lengths.iter().all(|&length| length == lengths[0]) { lengths[0].to_string() } else { tuple(lengths) }
}

/// A call, which is written without the keywords that have their default.
pub struct Call {
    function: String,
    arguments: Vec<String>,
}

impl Call {
    pub fn new<T: Display>(function: impl Into<String>, arguments: impl IntoIterator<Item = T>) -> Self {
        Self { function: function.into(), arguments: arguments.into_iter().map(|it| it.to_string()).collect() }
    }

    pub fn keyword(mut self, name: &str, value: Option<impl Display>) -> Self {
        self.arguments.extend(value.map(|value| format!("{name}={value}")));
        self
    }

    pub fn flag(self, name: &str, value: bool, default: bool) -> Self {
        self.keyword(name, (value != default).then_some(if value { "True" } else { "False" }))
    }

    pub fn extent(self, name: &str, lengths: &[usize], default: usize) -> Self {
        self.keyword(name, lengths.iter().any(|&length| length != default).then(|| extent(lengths)))
    }
}

impl Display for Call {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}({})", self.function, self.arguments.join(", "))
    }
}
