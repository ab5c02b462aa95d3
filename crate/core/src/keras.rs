//! Keras's naming rules, and the metadata keys under which a checkpoint keeps what Keras recorded.

/// The model's configuration, as JSON.
pub const MODEL_CONFIG: &str = "model_config";
/// The optimizer and the loss, as JSON.
pub const TRAINING_CONFIG: &str = "training_config";
pub const VERSION: &str = "keras_version";
pub const BACKEND: &str = "backend";
/// The attributes at the root of a whole model's HDF5 file.
pub const METADATA_KEYS: [&str; 4] = [VERSION, BACKEND, MODEL_CONFIG, TRAINING_CONFIG];

/// The name that Keras derives from a class: `lstm_cell` from `LSTMCell`, and `re_lu` from `ReLU`.
pub fn snake_case(class: &str) -> String {
    let letters: Vec<char> = class.chars().filter(|&letter| letter.is_alphanumeric() || letter == '_').collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_ascii_uppercase() {
            let follows_lower_case = letters[at - 1].is_ascii_lowercase();
            let precedes_lower_case = letters.get(at + 1).is_some_and(char::is_ascii_lowercase);
            if follows_lower_case || precedes_lower_case {
                name.push('_');
            }
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// Cuts the counter that tells layers of one class apart: `dense_2` is (`dense`, 2), and `dense` is (`dense`, 0).
pub fn split_counter(name: &str) -> (&str, u64) {
    let Some((stem, digits)) = name.rsplit_once('_') else { return (name, 0) };
    match digits.parse() {
        Ok(counter) if digits.bytes().all(|byte| byte.is_ascii_digit()) => (stem, counter),
        _ => (name, 0),
    }
}

/// The reverse of [`split_counter`].
pub fn with_counter(stem: &str, counter: u64) -> String {
    if counter == 0 { stem.into() } else { format!("{stem}_{counter}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The right-hand sides are what `keras.src.utils.naming.to_snake_case` gives.
    #[test]
    fn classes_are_named_as_keras_names_them() {
        for (class, name) in [
            ("Dense", "dense"),
            ("LSTM", "lstm"),
            ("LSTMCell", "lstm_cell"),
            ("SimpleRNNCell", "simple_rnn_cell"),
            ("ReLU", "re_lu"),
            ("PReLU", "p_re_lu"),
            ("LeakyReLU", "leaky_re_lu"),
            ("Conv2D", "conv2d"),
            ("Conv2DTranspose", "conv2d_transpose"),
            ("ConvLSTM2D", "conv_lstm2d"),
            ("GlobalAveragePooling2D", "global_average_pooling2d"),
            ("RMSprop", "rm_sprop"),
            ("My_Block", "my__block"),
        ] {
            assert_eq!(snake_case(class), name);
        }
    }

    #[test]
    fn only_a_trailing_number_is_a_counter() {
        assert_eq!(split_counter("dense_12"), ("dense", 12));
        for name in ["dense", "conv2d", "re_lu", "dense_", "dense_+1"] {
            assert_eq!(split_counter(name), (name, 0));
        }
        assert_eq!([with_counter("dense", 0), with_counter("dense", 2)], ["dense", "dense_2"]);
    }
}
