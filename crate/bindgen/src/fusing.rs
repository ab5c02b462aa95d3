//! Lets one module serve browsers with and without relaxed SIMD.
//!
//! A module that holds a fused multiply-add does not compile without it. So each is replaced with a multiplication and
//! an addition, and web/api/trainer/worker/fusing.ts puts the one instruction back where the browser has it.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::Range;

use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, Function, Module, ValType};
use wasmparser::{FunctionBody, Operator, Parser, Payload};

struct Unfusing {
    /// Of each function that is still to be written.
    parameter_counts: VecDeque<u32>,
}

pub fn unfused(wasm: &[u8]) -> Result<Vec<u8>, Error> {
    let mut by_type = Vec::new();
    let mut parameter_counts = VecDeque::new();
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::TypeSection(types) => {
                for signature in types.into_iter_err_on_gc_types() {
                    by_type.push(signature?.params().len() as u32);
                }
            }
            Payload::FunctionSection(functions) => {
                for index in functions {
                    parameter_counts.push_back(by_type[index? as usize]);
                }
            }
            _ => {}
        }
    }
    let mut module = Module::new();
    Unfusing { parameter_counts }.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

/// The bytes that stand for each fused multiply-add of an [`unfused`] module.
pub fn sites(wasm: &[u8]) -> Result<Vec<Range<usize>>, Error> {
    let mut sites = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let Payload::CodeSectionEntry(body) = payload? else { continue };
        let mut reader = body.get_operators_reader()?;
        let mut marker = None;
        while !reader.eof() {
            match (reader.read_with_offset()?, marker) {
                ((Operator::Nop, offset), _) => marker = Some(offset),
                ((Operator::F32x4Add, _), Some(start)) => {
                    sites.push(start..reader.original_position());
                    marker = None;
                }
                _ => {}
            }
        }
    }
    Ok(sites)
}

impl Reencode for Unfusing {
    type Error = Infallible;

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Result<(), Error> {
        let parameters = self.parameter_counts.pop_front().expect("each body has a signature");
        let operators = body.get_operators_reader()?.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut locals = Vec::new();
        for declared in body.get_locals_reader()? {
            let (count, kind) = declared?;
            locals.push((count, self.val_type(kind)?));
        }
        let addend = parameters + locals.iter().map(|(count, _)| count).sum::<u32>();
        if operators.contains(&Operator::F32x4RelaxedMadd) {
            locals.push((1, ValType::V128));
        }

        let mut function = Function::new(locals);
        for operator in operators {
            match operator {
                // Each begins with a `nop`, by which `sites` knows it, so no other may be left.
                Operator::F32x4RelaxedMadd => {
                    function.instructions().nop().local_set(addend).f32x4_mul().local_get(addend).f32x4_add();
                }
                Operator::Nop => {}
                // LLVM picks these in place of the two below, although what they make of NaN depends on the processor.
                Operator::F32x4RelaxedMin => {
                    function.instructions().f32x4_pmin();
                }
                Operator::F32x4RelaxedMax => {
                    function.instructions().f32x4_pmax();
                }
                other => {
                    function.instruction(&self.instruction(other)?);
                }
            }
        }
        code.function(&function);
        Ok(())
    }
}
