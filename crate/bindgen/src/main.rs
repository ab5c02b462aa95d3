//! Usage: weightroom-bindgen INPUT.wasm OUTPUT_FOLDER NAME

mod order;

use std::error::Error;
use std::path::Path;

use wasm_bindgen_cli_support::Bindgen;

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
    if std::env::var_os("WEIGHTROOM_KEEP_NAMES").is_none() {
        let path = Path::new(folder).join(format!("{name}_bg.wasm"));
        std::fs::write(&path, order::by_name(&std::fs::read(&path)?)?)?;
    }
    Ok(())
}
