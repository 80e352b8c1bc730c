//! Everything that takes requests in.

mod address;
mod admission;
mod bearer;
mod body;
mod greeting;
mod listener;
mod metrics;
pub mod process;
mod rate;
mod socket;

pub use address::{ClientAddress, InvalidNetwork, Network, TrustedProxies};
pub use bearer::bearer_token;
pub use body::{BodyError, read_body, read_body_to_end};
pub use greeting::SpeaksFirst;
pub use listener::{BindError, ConnectionLimits, Listener};
pub use metrics::metrics_response;
pub use rate::{Rate, RateLimiter};
