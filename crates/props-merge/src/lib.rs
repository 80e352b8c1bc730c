#![doc = include_str!("../README.md")]

mod effective;
mod error;
mod filter;
mod patch;
mod place;
mod props;

pub use effective::{ADULT_AGE, Effective};
pub use error::{InvalidProp, PostTooLong};
pub use filter::{DEFAULT_KM, Filter};
pub use patch::{Change, PropsPatch};
pub use place::{Place, Point};
pub use props::{Entry, Lang, Limits, PostProps, Props};
