//! Reads, explains, edits and writes checkpoints.
