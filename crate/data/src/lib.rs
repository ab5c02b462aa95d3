//! Reads training data: CSV, IDX and arrays.
