//! Small files that ask for too much are refused, and a pickle is never run.

use serde_json::json;

use crate::disk::Disk;
use crate::fixtures::{essential, file, safetensors};

#[track_caller]
fn assert_past_limit(path: &str, bytes: Vec<u8>, what: &str) {
    let disk = Disk::open(file(path, bytes));
    let problems = disk.problems();
    assert!(problems.iter().any(|problem| problem.code == "limit" && problem.message.contains(what)), "{problems:?}");
}

/// A file from before PyTorch used zips, around the opcodes of one object.
fn old_pytorch(object: &[u8]) -> Vec<u8> {
    [
        b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\x02M\xe9\x03.\x80\x02}.\x80\x02",
        object,
        b".\x80\x02].",
    ]
    .concat()
}

fn gguf(tensors: u64, keys: u64, rest: &[u8]) -> Vec<u8> {
    [b"GGUF\x03\0\0\0", &tensors.to_le_bytes()[..], &keys.to_le_bytes(), rest].concat()
}

#[test]
fn headers_counts_and_ranks() {
    assert_past_limit("a.safetensors", [&(1u64 << 40).to_le_bytes()[..], b"{}"].concat(), "header");
    let shaped =
        |shape: Vec<u64>| safetensors(&json!({ "w": { "dtype": "U8", "shape": shape, "data_offsets": [0, 1] } }), &[0]);
    assert_past_limit("a.safetensors", shaped(vec![1; 33]), "rank");
    assert_past_limit("a.safetensors", shaped(vec![1 << 32; 2]), "elements");
    assert_past_limit("a.gguf", gguf(1 << 40, 0, b""), "number of tensors");
    assert_past_limit("a.gguf", gguf(0, 1, &[0xff; 8]), "header");
}

#[test]
fn nesting() {
    let array_of_one_array = b"\x09\0\0\0\x01\0\0\0\0\0\0\0".repeat(100);
    assert_past_limit("a.gguf", gguf(0, 1, &[&[0; 8][..], b"\x09\0\0\0", &array_of_one_array].concat()), "nesting");
    assert_past_limit("a.pt", old_pytorch(&[&b"N"[..], &[0x85; 100_000]].concat()), "nesting");
}

#[test]
fn a_pickle_that_doubles_itself() {
    // A list of 100,000 numbers, then fifty pairs, each of the one before it twice.
    let object = [&b"("[..], &b"K\x01".repeat(100_000), b"l", &b"2\x86".repeat(50)].concat();
    assert_past_limit("a.pt", old_pytorch(&object), "number of objects");
}

#[test]
fn a_zip_member_that_claims_more_than_deflate_can_hold() {
    let mut bytes = essential("npz-compressed").remove(0).1;
    let entry = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bytes[entry + 24..entry + 28].copy_from_slice(&0xf000_0000u32.to_le_bytes());
    assert_past_limit("a.npz", bytes, "decompressed size");
}

#[test]
fn a_call_in_a_pickle_is_shown_as_a_value() {
    let disk = Disk::open(file("a.pt", old_pytorch(b"}U\x01xcbuiltins\nprint\nU\x05hello\x85Rs")));
    let values: Vec<&str> = disk.first().values.iter().map(|value| value.value.as_str()).collect();
    assert_eq!(values, ["<builtins.print>", "hello"]);
}

#[test]
fn an_unknown_gguf_type_lists_and_says_why_it_has_no_statistics() {
    let tensor =
        [&1u64.to_le_bytes()[..], b"w\x01\0\0\0", &32u64.to_le_bytes(), &[200, 0, 0, 0], &[0; 8 + 7 + 16]].concat();
    let disk = Disk::open(file("a.gguf", gguf(1, 0, &tensor)));
    assert_eq!(disk.first().variables[0].signature(), "ggml_200 32");
    let error = weightroom_checkpoint::view::stats(&disk.files(), disk.first(), "w", false).unwrap_err();
    assert_eq!(error.code, "unsupported");
}

#[test]
fn further_formats_have_limits_too() {
    assert_past_limit("a.msgpack", b"\x81\xa1a".repeat(100), "nesting");
    assert_past_limit("a.bpk", b"NRUB\x01\0\xff\xff\xff\x7f".into(), "header");
    // A root table whose only field, the buffers, is a list of 2^31 tables.
    let vtable = b"\x10\0\x08\0\0\0\0\0\0\0\0\0\x04\0\0\0";
    let model = [&b"\x18\0\0\0TFL3"[..], vtable, b"\x10\0\0\0\x04\0\0\0\0\0\0\x80"].concat();
    assert_past_limit("a.tflite", model, "length of a list");

    let field = |number: u8, payload: &[u8]| {
        let length = payload.len() as u16;
        [&[number << 3 | 2, length as u8 | 0x80, (length >> 7) as u8], payload].concat()
    };
    // A graph in an attribute of a node of a graph, and so on.
    let graph = (0..100).fold(Vec::new(), |graph, _| field(1, &field(5, &field(6, &graph))));
    assert_past_limit("a.onnx", [&b"\x08\x09"[..], &field(7, &graph)].concat(), "nesting");
    // A constant of 2^40 floats that gives none of them.
    let tensor = [&b"\x08\x01"[..], &field(2, &field(2, b"\x08\x80\x80\x80\x80\x80\x20"))].concat();
    let node = [field(1, b"w"), field(2, b"Const"), field(5, &field(2, &field(8, &tensor)))].concat();
    assert_past_limit("a.pb", field(1, &node), "repeats one value");
}
