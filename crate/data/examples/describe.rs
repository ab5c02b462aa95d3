//! Prints what Weightroom makes of data files: `cargo run -p weightroom-data --example describe -- FILE...`

use std::error::Error;
use std::process::ExitCode;

use weightroom_data::{Content, File, Files, Options, load};

fn describe() -> Result<(), Box<dyn Error>> {
    let mut files = Files::default();
    for name in std::env::args().skip(1) {
        files.train.push(File { content: Content::Bytes(std::fs::read(&name)?), name });
    }
    let loaded = load(files, &Options::default(), None)?;
    loaded.summary.notes.iter().for_each(|note| eprintln!("{note}"));
    println!("shape {:?}, {:?}", loaded.dataset.shape, loaded.summary.sizes);
    println!("classes {:?}, fingerprint {}", loaded.dataset.classes, loaded.fingerprint);
    Ok(())
}

fn main() -> ExitCode {
    describe().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
