//! Prints the TypeScript declarations of one half of the module. `npm run types` calls it.

mod checkpoint;
mod declarations;

use declarations::Declarations;

fn main() {
    let mut declarations = Declarations::new();
    match std::env::args().nth(1).as_deref() {
        Some("checkpoint") => checkpoint::visit(&mut declarations),
        other => panic!("there is no half called {other:?}"),
    }
    println!("{}", declarations.text());
}
