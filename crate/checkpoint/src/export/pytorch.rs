//! Writes a file that `torch.load(weights_only=True)` accepts.

use serde_json::Value;
use weightroom_core::Result;

use super::nesting::Node;
use super::writer::Writer;
use crate::bytes::gather::c_strides;
use crate::formats::torch_tensors::DTYPES;
use crate::index::Variable;

/// A protocol 2 pickle under construction.
struct Pickle(Vec<u8>);

impl Pickle {
    fn raw(&mut self, opcodes: &[u8]) -> &mut Self {
        self.0.extend(opcodes);
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.raw(b"X").raw(&(text.len() as u32).to_le_bytes()).raw(text.as_bytes())
    }

    fn global(&mut self, module: &str, name: &str) -> &mut Self {
        self.raw(format!("c{module}\n{name}\n").as_bytes())
    }

    fn number(&mut self, number: i64) -> &mut Self {
        match i32::try_from(number) {
            Ok(small) => self.raw(b"J").raw(&small.to_le_bytes()),
            Err(_) => self.raw(b"\x8a\x08").raw(&number.to_le_bytes()),
        }
    }

    fn tuple(&mut self, numbers: &[u64]) -> &mut Self {
        numbers.iter().fold(self.raw(b"("), |pickle, &number| pickle.number(number as i64)).raw(b"t")
    }

    fn tensor(&mut self, key: usize, variable: &Variable) -> &mut Self {
        let (_, storage, dtype) = DTYPES.into_iter().find(|entry| entry.0 == variable.dtype).unwrap_or(DTYPES[0]);
        // Newer types have no storage class: they are bytes, with the type as a further argument.
        let (function, module, class, count) = match storage {
            "" => ("_rebuild_tensor_v3", "torch.storage", "UntypedStorage", variable.data.size()),
            _ => ("_rebuild_tensor_v2", "torch", storage, variable.count()),
        };
        let strides = c_strides(&variable.shape.iter().map(|&length| length.max(1)).collect::<Vec<_>>());
        self.global("torch._utils", function).raw(b"((");
        self.text("storage").global(module, class).text(&key.to_string()).text("cpu").number(count as i64).raw(b"tQ");
        self.number(0)
            .tuple(&variable.shape)
            .tuple(&strides)
            .raw(b"\x89")
            .global("collections", "OrderedDict")
            .raw(b")R");
        if storage.is_empty() {
            self.global("torch", dtype);
        }
        self.raw(b"tR")
    }

    fn node(&mut self, node: &Node, variables: &[Variable]) -> &mut Self {
        match node {
            Node::Plain(Value::Bool(flag)) => self.raw(if *flag { b"\x88" } else { b"\x89" }),
            Node::Plain(Value::Number(number)) => self.number(number.as_i64().unwrap_or_default()),
            Node::Plain(Value::String(text)) => self.text(text),
            Node::Plain(_) => self.raw(b"N"),
            Node::Float(number) => self.raw(b"G").raw(&number.to_be_bytes()),
            Node::Tensor(position) => self.tensor(*position, &variables[*position]),
            Node::List(items) => {
                items.iter().fold(self.raw(b"]"), |pickle, item| pickle.node(item, variables).raw(b"a"))
            }
            Node::Dict(entries) => entries.iter().fold(self.raw(b"}"), |pickle, (key, value)| {
                pickle.node(key, variables).node(value, variables).raw(b"s")
            }),
        }
    }
}

pub fn write(writer: &mut Writer, name: &str, root: &Node, variables: &[Variable]) -> Result<()> {
    let mut pickle = Pickle(b"\x80\x02".to_vec());
    pickle.node(root, variables).raw(b".");
    writer.begin_zip(&format!("{name}.pt"))?;
    for (member, bytes) in [("data.pkl", pickle.0.as_slice()), ("byteorder", b"little"), ("version", b"3\n")] {
        writer.whole(&format!("archive/{member}"), bytes)?;
    }
    for (key, variable) in variables.iter().enumerate() {
        writer.begin(&format!("archive/data/{key}"), variable.data.size())?;
        writer.tensor(variable, &variable.data, None)?;
    }
    Ok(())
}
