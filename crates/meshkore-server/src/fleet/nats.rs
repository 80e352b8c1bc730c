//! Datagrams between relays, over core NATS: in order, at most once, and never on disk.

use axum::body::Bytes;

pub(super) use self::client::{Transport, connect};
use super::RelayId;

#[cfg_attr(not(feature = "fleet"), allow(dead_code))]
pub(super) enum Received {
    Datagram(Bytes),
    /// Something was sent to a relay that is not connected.
    Absent(RelayId),
}

#[cfg(feature = "fleet")]
mod client {
    use std::sync::Arc;
    use std::time::Duration;

    use async_nats::connection::State;
    use async_nats::{Client, ConnectOptions, ServerAddr, StatusCode, Subscriber};
    use futures_util::StreamExt;
    use percent_encoding::percent_decode_str;
    use tokio::time::timeout;

    use super::{Bytes, Received, RelayId};
    use crate::Error;
    use crate::fleet::NatsUrl;

    const PATIENCE: Duration = Duration::from_secs(1);

    pub(in crate::fleet) struct Transport {
        client: Client,
        subscriber: Subscriber,
        prefix: String,
        me: RelayId,
    }

    pub(in crate::fleet) async fn connect(url: &NatsUrl, deployment: &str, me: RelayId) -> Result<Transport, Error> {
        let failed = |why: &dyn std::fmt::Display| Error::Refused(format!("cannot connect to NATS: {why}"));
        let servers: Result<Vec<ServerAddr>, _> = url.0.split(',').map(|server| server.trim().parse()).collect();
        let servers = servers.map_err(|_| failed(&"its URL is not valid"))?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let options = match servers.first().map(|server| (server.username(), server.password())) {
            Some((Some(user), Some(password))) => {
                ConnectOptions::with_user_and_password(decoded(user), decoded(password))
            }
            Some((Some(token), None)) => ConnectOptions::with_token(decoded(token)),
            _ => ConnectOptions::new(),
        };
        let options = options.name("meshkore-relay").ping_interval(2 * PATIENCE).max_reconnects(None);
        let options = options.reconnect_delay_callback(|attempts| PATIENCE / 4 * attempts.min(2) as u32);
        let client = options.connect(servers).await.map_err(|error| failed(&error))?;
        let prefix = format!("hedgerow.{deployment}");
        let subscriber = client.subscribe(format!("{prefix}.{me}.*")).await.map_err(|error| failed(&error))?;
        client.flush().await.map_err(|error| failed(&error))?;
        Ok(Transport { client, subscriber, prefix, me })
    }

    impl Transport {
        pub(in crate::fleet) fn is_up(&self) -> Arc<dyn Fn() -> bool + Send + Sync> {
            let client = self.client.clone();
            Arc::new(move || client.connection_state() == State::Connected)
        }

        pub(in crate::fleet) fn max_bytes(&self) -> usize {
            self.client.max_payload()
        }

        /// Says `false` if the datagram is known to be lost.
        pub(in crate::fleet) async fn send(&self, to: RelayId, datagram: Bytes) -> bool {
            let Self { client, prefix, me, .. } = self;
            // NATS itself answers to the reply subject if nobody is subscribed.
            let sending =
                client.publish_with_reply(format!("{prefix}.{to}.in"), format!("{prefix}.{me}.{to}"), datagram);
            client.connection_state() == State::Connected && matches!(timeout(PATIENCE, sending).await, Ok(Ok(())))
        }

        pub(in crate::fleet) async fn receive(&mut self) -> Option<Received> {
            let message = self.subscriber.next().await?;
            Some(match message.subject.rsplit('.').next()?.parse() {
                Ok(relay) if message.status == Some(StatusCode::NO_RESPONDERS) => Received::Absent(relay),
                _ => Received::Datagram(message.payload),
            })
        }

        pub(in crate::fleet) async fn flush(&self) {
            let _ = timeout(PATIENCE, self.client.flush()).await;
        }
    }
}

/// Without the feature there is no transport, so nothing that takes one can run.
#[cfg(not(feature = "fleet"))]
mod client {
    use std::sync::Arc;

    use super::{Bytes, Received, RelayId};
    use crate::Error;
    use crate::fleet::NatsUrl;

    pub(in crate::fleet) enum Transport {}

    pub(in crate::fleet) async fn connect(NatsUrl(_url): &NatsUrl, _: &str, _: RelayId) -> Result<Transport, Error> {
        Err(Error::NoFleet)
    }

    impl Transport {
        pub(in crate::fleet) fn is_up(&self) -> Arc<dyn Fn() -> bool + Send + Sync> {
            match *self {}
        }

        pub(in crate::fleet) fn max_bytes(&self) -> usize {
            match *self {}
        }

        pub(in crate::fleet) async fn send(&self, _: RelayId, _: Bytes) -> bool {
            match *self {}
        }

        pub(in crate::fleet) async fn receive(&mut self) -> Option<Received> {
            match *self {}
        }

        pub(in crate::fleet) async fn flush(&self) {
            match *self {}
        }
    }
}
