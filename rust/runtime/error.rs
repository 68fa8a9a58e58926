//! The ways in which a computation stops early.

#[derive(Debug, PartialEq)]
pub enum Error {
    /// The interrupt check asked to stop.
    Interrupted,
    /// A column holds NaN or infinity. The caller knows the names, so it words the message.
    NonFinite,
    OutOfMemory,
    /// The work is past a stated limit. The text says what to do instead.
    TooLarge(String),
}

pub type Result<T> = std::result::Result<T, Error>;
