//! The trainer on the CPU backend. One test binary, since each would link burn again.

mod drawing;
mod edits;
mod graphs;
mod resuming;
mod support;
mod threads;
mod validation;
