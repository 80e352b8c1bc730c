//! The hub's tables.

mod activity;
mod agents;
mod channels;
mod inbox;
mod once;
mod profiles;
mod sending;
mod sockets;
mod sweep;
mod webhooks;

use meshkore_wire::{ApiError, ErrorCode};

pub(crate) use self::activity::{Changes, Tally};
pub(crate) use self::agents::{Agent, NewAgent};
pub(crate) use self::inbox::{Kind, Mail};
pub(crate) use self::once::Repeatable;
pub(crate) use self::profiles::StoredRecord;
pub(crate) use self::sending::Arrival;
pub(crate) use self::sockets::{PUSH_SECS, SocketId};
pub(crate) use self::webhooks::WebhookCall;
use super::StoreError;

fn refused(code: ErrorCode, detail: impl Into<String>) -> StoreError {
    ApiError::new(code, detail).into()
}
