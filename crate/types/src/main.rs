//! Prints the TypeScript declarations of one half of the module. `npm run types` calls it.

mod checkpoint;
mod declarations;
mod trainer;

use declarations::Declarations;

fn main() {
    let mut declarations = Declarations::new();
    match std::env::args().nth(1).as_deref() {
        Some("checkpoint") => checkpoint::visit(&mut declarations),
        Some("trainer") => trainer::visit(&mut declarations),
        other => panic!("there is no half called {other:?}"),
    }
    println!("{}", declarations.text());
}
