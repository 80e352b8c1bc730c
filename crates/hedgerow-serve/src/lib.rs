#![cfg_attr(feature = "listen", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "listen"), doc = "An injectable clock and the rule for outbound requests.")]

mod clock;
#[cfg(feature = "listen")]
mod listen;
#[cfg(feature = "outbound")]
mod outbound;

pub use clock::{Clock, ManualClock};
#[cfg(feature = "listen")]
pub use listen::*;
#[cfg(feature = "outbound")]
pub use outbound::{Outbound, OutboundError, OutboundRequest, http_client};
