#![cfg_attr(feature = "listen", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "listen"), doc = "An injectable clock. The rest needs the `listen` feature.")]

mod clock;
#[cfg(feature = "listen")]
mod listen;

pub use clock::{Clock, ManualClock};
#[cfg(feature = "listen")]
pub use listen::*;
