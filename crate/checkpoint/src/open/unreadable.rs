//! Files that are sound and that no reader opens, so that each can be called what it is.

use weightroom_core::Error;

use crate::pile::names;

enum Sign {
    /// These bytes at this offset.
    Magic(usize, &'static [u8]),
    /// These bytes somewhere near the start.
    Mentions(&'static [u8]),
    /// The end of the name, in lower case.
    Ending(&'static str),
}

use Sign::{Ending, Magic, Mentions};

const ARCHIVES: [(Sign, &str); 9] = [
    (Magic(0, b"\x1f\x8b"), "gzip, and holds no checkpoint that is read from there"),
    (Magic(0, b"\x04\x22\x4d\x18"), "LZ4, and holds no checkpoint that is read from there"),
    (Magic(0, b"BZh"), "bzip2"),
    (Magic(0, b"\xfd7zXZ"), "xz"),
    (Magic(0, b"\x5d\0\0"), "LZMA"),
    (Magic(0, b"\x28\xb5\x2f\xfd"), "Zstandard"),
    (Magic(0, b"7z\xbc\xaf"), "7-Zip"),
    (Magic(0, b"Rar!"), "RAR"),
    (Magic(0, b"ZF0x"), "joblib's format from before version 0.10"),
];

const SOURCE: &str = "Open the checkpoint that it was made from.";
const TO_ONNX: &str = "Convert it to ONNX, and open that.";
const TO_GGUF: &str = "Convert it to GGUF with llama.cpp, and open that.";
const FROM_BURN: &str = "Load it in burn, and save it as .bpk or .mpk.";
const FROM_ORBAX: &str = "Restore it in Python, and save it with flax.serialization.to_bytes or as safetensors.";
const FROM_PADDLE: &str = "Load it with paddle.jit.load, and save its state_dict with paddle.save.";

const MODELS: [(Sign, &str, &str); 27] = [
    (Magic(4, b"ET1"), "an ExecuTorch program", SOURCE),
    (Magic(4, b"ORTM"), "a model in ONNX Runtime's own format", SOURCE),
    (Magic(4, b"PTMF"), "a PyTorch Mobile FlatBuffer", SOURCE),
    (Magic(0, b"ftrt"), "a TensorRT engine", SOURCE),
    (Magic(0, b"ptrt"), "a TensorRT engine", SOURCE),
    (Magic(0, b"lmgg"), "a GGML model from before GGUF", TO_GGUF),
    (Magic(0, b"fmgg"), "a GGML model from before GGUF", TO_GGUF),
    (Magic(0, b"tjgg"), "a GGML model from before GGUF", TO_GGUF),
    (Magic(0, b"\x12\x01\0\0\0\0\0\0"), "a file of MXNet parameters", TO_ONNX),
    (Magic(0, b"MATLAB 5"), "a MATLAB file", "Save it with the option -v7.3, which is HDF5."),
    (Magic(0, b"node {"), "a TensorFlow graph as text", "Open its checkpoint, or save the graph with as_text=False."),
    (Mentions(b"BinFileRecorder"), "a burn record in bincode, which has no names", FROM_BURN),
    (Mentions(b"BinBytesRecorder"), "a burn record in bincode, which has no names", FROM_BURN),
    (Mentions(b"burn_core::record"), "a burn record in a form that is not read", FROM_BURN),
    (Ending(".caffemodel"), "a Caffe model", TO_ONNX),
    (Ending(".weights"), "a file of Darknet weights, which has no names or shapes", TO_ONNX),
    (Ending(".t7"), "a Lua Torch file", "Convert it to PyTorch, and open that."),
    (Ending(".mlmodel"), "a Core ML model", SOURCE),
    (Ending(".engine"), "a TensorRT engine", SOURCE),
    (Ending(".mnn"), "an MNN model", SOURCE),
    (Ending(".ubj"), "an XGBoost model, which has trees and no tensors", "Open a neural network's weights."),
    (Ending(".pdiparams"), "a PaddlePaddle inference model's values, which have no names", FROM_PADDLE),
    (Ending(".pdmodel"), "a PaddlePaddle inference model's graph", FROM_PADDLE),
    (Ending(".ocdbt"), "a part of an Orbax checkpoint", FROM_ORBAX),
    (Ending("_checkpoint_metadata"), "a part of an Orbax checkpoint", FROM_ORBAX),
    (Ending(".zarray"), "a part of a Zarr array, as Orbax and T5X write them", FROM_ORBAX),
    (Ending("tokenizer.model"), "a SentencePiece vocabulary", "Open the file that holds the weights."),
];

/// `head` is the start of the file.
pub fn identify(path: &str, head: &[u8]) -> Option<Error> {
    let name = names::file_name(path);
    let shows = |sign: &Sign| match sign {
        Magic(offset, magic) => head.get(*offset..).is_some_and(|rest| rest.starts_with(magic)),
        Mentions(word) => head.windows(word.len()).take(200).any(|window| window == *word),
        Ending(ending) => names::plain(path).ends_with(ending),
    };
    if let Some((_, what)) = ARCHIVES.iter().find(|(sign, _)| shows(sign)) {
        let message = format!("{name} is compressed with {what}. Unpack it and open what is inside.");
        return Some(Error::new("not-a-checkpoint", message));
    }
    let (_, what, remedy) = MODELS.iter().find(|(sign, ..)| shows(sign))?;
    Some(Error::new("not-a-checkpoint", format!("{name} is {what}. Weightroom does not read that. {remedy}")))
}
