//! The crate through its public interface, on files that the frameworks wrote. One binary, which links once.

mod accounting;
mod archives;
mod averages;
mod bad_input;
mod descriptions;
mod disk;
mod edits;
mod fixtures;
mod health;
mod limits;
mod mutations;
mod overviews;
mod pairing;
mod reading;
mod rereading;
mod retention;
mod round_trips;
mod source_formats;
mod timelines;
mod views;
