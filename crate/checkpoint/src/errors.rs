//! Readers fail with a short clause; `explain` turns that into a message with the file's name and a remedy.

use weightroom_core::Error;

pub fn damaged(cause: impl Into<String>) -> Error {
    Error::new("damaged", cause)
}

pub fn incomplete(cause: impl Into<String>) -> Error {
    Error::new("incomplete", cause)
}

pub fn unsupported(cause: impl Into<String>) -> Error {
    Error::new("unsupported", cause)
}

/// A mistake by the caller, as a whole sentence.
pub fn invalid(message: impl Into<String>) -> Error {
    Error::new("invalid-argument", message)
}

pub const FETCH_AGAIN: &str = "Download or copy it again.";

/// Errors with any other code already are whole messages.
pub fn explain(subject: &str, Error { code, message }: Error) -> Error {
    let message = match code {
        "damaged" => format!("{subject} is damaged: {message}. {FETCH_AGAIN}"),
        "incomplete" => {
            format!("{subject} is incomplete: {message}. The download or save was probably cut short. {FETCH_AGAIN}")
        }
        "unsupported" => format!("{subject} cannot be read: {message}. Save it again as safetensors."),
        "limit" => format!(
            "{subject} is past a limit: {message}. Either it is damaged, or it needs to be saved in smaller parts."
        ),
        _ => message,
    };
    Error::new(code, message)
}
