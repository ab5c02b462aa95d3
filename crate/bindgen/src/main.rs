//! Usage: weightroom-bindgen INPUT.wasm OUTPUT_FOLDER NAME

mod fusing;
mod order;

use std::error::Error;
use std::path::Path;

use wasm_bindgen_cli_support::Bindgen;
use wasmparser::{Validator, WasmFeatures};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, folder, name] = arguments.as_slice() else {
        return Err("usage: weightroom-bindgen INPUT.wasm OUTPUT_FOLDER NAME".into());
    };
    Bindgen::new()
        .input_path(input)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .generate(folder)?;

    let path = Path::new(folder).join(format!("{name}_bg.wasm"));
    let mut wasm = std::fs::read(&path)?;
    if std::env::var_os("WEIGHTROOM_KEEP_NAMES").is_none() {
        wasm = order::by_name(&wasm)?;
    }
    if !is_portable(&wasm) {
        wasm = fusing::unfused(&wasm)?;
        Validator::new_with_features(PORTABLE).validate_all(&wasm)?;
        write_sites(&wasm, &Path::new(folder).join("fusable.ts"))?;
    }
    Ok(std::fs::write(&path, wasm)?)
}

/// What every browser that the page supports can compile.
const PORTABLE: WasmFeatures = WasmFeatures::WASM2;

fn is_portable(wasm: &[u8]) -> bool {
    Validator::new_with_features(PORTABLE).validate_all(wasm).is_ok()
}

fn write_sites(wasm: &[u8], path: &Path) -> Result<(), Box<dyn Error>> {
    let sites: Vec<[usize; 2]> = fusing::sites(wasm)?.into_iter().map(|site| [site.start, site.end]).collect();
    Ok(std::fs::write(path, format!("export default {sites:?} as [number, number][];\n"))?)
}
