//! One reader for each format. A reader lists variables and says where their bytes are; it reads no values.

pub mod gguf;
pub mod keras;
pub mod numpy;
pub mod object_graph;
pub mod onnx;
pub mod pytorch;
mod repeated;
pub mod safetensors;
pub mod tensorflow;
mod tf_bundle;
mod tf_v1;
pub mod tfjs;
pub mod torch_nesting;
pub mod torch_objects;
pub mod torch_tensors;
