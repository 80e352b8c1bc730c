//! The client against the real relay, and against a mock that misbehaves.
#![allow(clippy::panic, clippy::unwrap_used)]

mod faults;
mod hub;
mod relay;

use std::time::Duration;

use meshkore_client::{Event, Events};
use meshkore_wire::Handle;

fn handle(name: &str) -> Handle {
    name.parse().unwrap()
}

/// Turns a hang into a failure.
async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.unwrap()
}

/// The next event that `pick` takes.
async fn until<T>(events: &mut Events, pick: impl Fn(Event) -> Option<T>) -> T {
    loop {
        if let Some(picked) = pick(soon(events.next()).await.unwrap()) {
            return picked;
        }
    }
}

macro_rules! next {
    ($events:expr, $variant:ident) => {
        crate::until(&mut $events, |event| match event {
            meshkore_client::Event::$variant(inner) => Some(inner),
            _ => None,
        })
        .await
    };
}
use next;
