//! Usage: weightroom-bindgen INPUT.wasm OUTPUT_FOLDER NAME

use std::error::Error;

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
        .remove_name_section(std::env::var_os("WEIGHTROOM_KEEP_NAMES").is_none())
        .remove_producers_section(true)
        .generate(folder)?;
    Ok(())
}
