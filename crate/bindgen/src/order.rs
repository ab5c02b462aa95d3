//! Puts a module's functions in the order of their names.
//!
//! wasm-bindgen sorts them by size. By name, the copies of a generic function lie together, where gzip finds how alike
//! they are: the download is about 8% smaller.

use std::collections::HashMap;
use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, KnownCustom, Name, Parser, Payload, TypeRef,
};

struct Reordering {
    /// For each place in the new module, the position of its function among those that the old one defines.
    order: Vec<usize>,
    /// By old index. Imported functions come first, and keep their indices.
    new_indices: Vec<u32>,
}

/// The names are left out of the result.
pub fn by_name(wasm: &[u8]) -> Result<Vec<u8>, Error> {
    let mut imported = 0;
    let mut defined = 0;
    let mut names = HashMap::new();
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    imported += usize::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(functions) => defined = functions.count() as usize,
            Payload::CustomSection(section) => read_names(&section, &mut names)?,
            _ => {}
        }
    }
    let mut order: Vec<usize> = (0..defined).collect();
    order.sort_by_cached_key(|position| names.get(&(imported + position)));
    let mut new_indices: Vec<u32> = (0..(imported + defined) as u32).collect();
    for (place, position) in order.iter().enumerate() {
        new_indices[imported + position] = (imported + place) as u32;
    }

    let mut module = Module::new();
    Reordering { order, new_indices }.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

fn read_names<'a>(section: &CustomSectionReader<'a>, names: &mut HashMap<usize, &'a str>) -> Result<(), Error> {
    let KnownCustom::Name(subsections) = section.as_known() else { return Ok(()) };
    for subsection in subsections {
        let Name::Function(functions) = subsection? else { continue };
        for function in functions {
            let function = function?;
            names.insert(function.index as usize, function.name);
        }
    }
    Ok(())
}

impl Reencode for Reordering {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, Error> {
        Ok(self.new_indices[index as usize])
    }

    fn parse_function_section(&mut self, to: &mut FunctionSection, from: FunctionSectionReader) -> Result<(), Error> {
        let types = from.into_iter().collect::<Result<Vec<_>, _>>()?;
        for &position in &self.order {
            to.function(types[position]);
        }
        Ok(())
    }

    fn parse_code_section(&mut self, to: &mut CodeSection, from: CodeSectionReader) -> Result<(), Error> {
        let bodies = from.into_iter().collect::<Result<Vec<_>, _>>()?;
        for position in self.order.clone() {
            self.parse_function_body(to, bodies[position].clone())?;
        }
        Ok(())
    }

    fn parse_custom_section(&mut self, module: &mut Module, section: CustomSectionReader) -> Result<(), Error> {
        if section.name() == "name" { Ok(()) } else { utils::parse_custom_section(self, module, section) }
    }
}
