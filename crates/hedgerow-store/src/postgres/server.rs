//! Reaching a server.

use std::time::Duration;

use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A process that freezes gives up the write lock, and no commit is answered before it is synced.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// A lease's holder gives up before the server does, so no two ever believe that they hold it.
const LEASE_PING: Duration = Duration::from_millis(500);
const LEASE_PING_TIMEOUT: Duration = Duration::from_secs(4);
const LEASE_SETTINGS: &str = "SET idle_session_timeout = '6s'";

pub(crate) struct Server {
    config: Config,
    tls: Option<MakeRustlsConnect>,
}

impl Server {
    pub(crate) fn at(url: &str) -> Result<Self, Error> {
        // Hosting services hand out these two modes. The library knows only `require`, which here checks as much.
        let config: Config = url
            .replace("sslmode=verify-full", "sslmode=require")
            .replace("sslmode=verify-ca", "sslmode=require")
            .parse()
            .map_err(|_| Error::Value("that is not a PostgreSQL URL, or it has an unknown option".into()))?;
        // Debian's server offers a certificate that nobody signed, so "prefer" could only mean not checking it.
        let tls = (config.get_ssl_mode() == SslMode::Require).then(MakeRustlsConnect::with_native_certs).transpose();
        let tls = tls.map_err(|_| Error::Unreachable("this system has no root certificates".into()))?;
        Ok(Self { config, tls: tls.map(|(tls, _)| tls) })
    }

    /// The connection lives on the current runtime.
    pub(super) async fn connect(&self) -> Result<Client, Error> {
        within(CONNECT_TIMEOUT, async {
            let client = match self.tls.clone() {
                Some(tls) => driven(self.config.connect(tls).await?),
                None => driven(self.config.connect(NoTls).await?),
            };
            client.batch_execute(SETTINGS).await.map(|()| client)
        })
        .await
    }

    pub(crate) async fn lease(&self, key: i64) -> Result<impl Future<Output = Error> + use<>, Error> {
        let client = self.connect().await?;
        within(LEASE_PING_TIMEOUT, client.batch_execute(&format!("{LEASE_SETTINGS}; SELECT pg_advisory_lock({key})")))
            .await?;
        Ok(async move {
            loop {
                tokio::time::sleep(LEASE_PING).await;
                if let Err(lost) = within(LEASE_PING_TIMEOUT, client.batch_execute("SELECT 1")).await {
                    return lost;
                }
            }
        })
    }
}

fn driven((client, driver): (Client, impl Future<Output: Send> + Send + 'static)) -> Client {
    tokio::spawn(driver);
    client
}

pub(super) async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Error> {
    let late = |_| Error::Unreachable(format!("no answer within {} s", limit.as_secs()));
    Ok(tokio::time::timeout(limit, call).await.map_err(late)??)
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("hosts", &self.config.get_hosts()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mode_that_asks_for_tls_gets_it() {
        for (mode, is_tls) in [("require", true), ("verify-ca", true), ("verify-full", true), ("prefer", false)] {
            let server = Server::at(&format!("postgres://relay@db.example/relay?sslmode={mode}")).unwrap();
            assert_eq!(server.tls.is_some(), is_tls, "{mode}");
        }
    }
}
