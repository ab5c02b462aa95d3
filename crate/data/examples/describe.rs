//! Prints what training would make of data files: `cargo run -p weightroom-data --example describe -- FILE...`.

use std::error::Error;
use std::process::ExitCode;

use weightroom_core::dataset::Expected;
use weightroom_data::{Content, File, Files, Options, load};

fn describe() -> Result<(), Box<dyn Error>> {
    let read = |name: String| std::fs::read(&name).map(|bytes| File { name, content: Content::Bytes(bytes) });
    let train = std::env::args().skip(1).map(read).collect::<Result<_, _>>()?;
    let loaded = load(Files { train, ..Files::default() }, &Options::default(), None, &Expected::default())?;
    let summary = &loaded.summary;
    println!("{} examples of {:?}, fingerprint {}", summary.sizes.train, summary.shape, loaded.fingerprint);
    println!("{:?}: {}", summary.task, loaded.dataset.classes.join(", ").to_lowercase());
    summary.notes.iter().for_each(|note| eprintln!("{note}"));
    Ok(())
}

fn main() -> ExitCode {
    describe().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
