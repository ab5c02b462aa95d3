//! One reader for each format. A reader lists variables and says where their bytes are; it reads no values.

mod constants;
pub mod gguf;
pub mod keras;
pub mod keras_config;
pub mod numpy;
pub mod object_graph;
pub mod onnx;
pub mod onnx_tensor;
pub mod packed;
pub mod pytorch;
mod repeated;
pub mod safetensors;
pub mod tensorflow;
mod tf_bundle;
pub mod tf_graph;
mod tf_v1;
pub mod tfjs;
pub mod torch_nesting;
pub mod torch_objects;
pub mod torch_tensors;
