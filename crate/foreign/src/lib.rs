//! Works out a trainable model from another framework's checkpoint.
