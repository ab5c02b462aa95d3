//! The error that crosses into JavaScript.

use serde::Serialize;

/// A stable `code` for programs, and a `message` that gives a person the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Error {
    pub code: &'static str,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// For a value that serde refused. `what` begins the message, as in "The optimizer".
    pub fn unreadable(code: &'static str, what: &str, cause: impl std::fmt::Display) -> Self {
        let reason = cause.to_string().replace("usize", "a whole number, 0 or more").replace("u64", "a whole number");
        Self::new(code, format!("{what} is not valid: {}.", reason.trim_start_matches("Error: ")))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
