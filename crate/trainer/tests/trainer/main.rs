//! The trainer on the CPU backend. One test binary, since each would link burn again.

mod drawing;
mod edits;
mod kernels;
mod plain_burn;
mod resuming;
mod support;
mod validation;
