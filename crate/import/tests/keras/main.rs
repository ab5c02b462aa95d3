//! The front ends for Keras configs, pickled PyTorch modules and well-known families.

mod files;
mod training;
