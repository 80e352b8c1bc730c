//! One connection, used from a thread that may block. It comes back by itself after the server was away.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

use super::Server;
use super::server::within;
use crate::connection::Access;
use crate::{Error, ToValue};

const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
/// Locks with two keys are apart from leases, which have one.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1751475303, 1)";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

#[derive(Debug)]
pub(crate) struct Session {
    server: Arc<Server>,
    link: Option<Link>,
    /// What became of the last statement is unknown, so nothing more may be said on this connection.
    broken: Cell<bool>,
    /// The database's size, and until when that is good enough.
    pub(super) size: Cell<Option<(u64, Instant)>>,
}

#[derive(Debug)]
struct Link {
    client: Client,
    statements: RefCell<HashMap<String, Statement>>,
    runtime: OwnRuntime,
}

/// Unlike a plain runtime, it can be dropped inside another.
#[derive(Debug)]
struct OwnRuntime(Option<Runtime>);

impl OwnRuntime {
    fn run<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.0.as_ref().ok_or(Error::Aborted)?.block_on(call)
    }
}

impl Drop for OwnRuntime {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Session {
    /// It connects when a transaction begins.
    pub(crate) fn new(server: Arc<Server>) -> Box<Self> {
        Box::new(Self { server, link: None, broken: Cell::new(false), size: Cell::new(None) })
    }

    pub(crate) fn begin(&mut self, access: Access) -> Result<(), Error> {
        let begin = match access {
            Access::Read => BEGIN_READ,
            Access::Write => BEGIN_WRITE,
        };
        // An idle connection shows only now that it has died.
        if self.script(begin).is_ok() {
            return Ok(());
        }
        self.link = None;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = OwnRuntime(Some(runtime.map_err(|cause| Error::Unreachable(cause.to_string()))?));
        self.link = Some(Link { client: runtime.run(self.server.connect())?, statements: RefCell::default(), runtime });
        self.broken.set(false);
        self.script(begin)
    }

    pub(crate) fn script(&self, script: &str) -> Result<(), Error> {
        self.call(async |link| link.client.batch_execute(script).await)
    }

    pub(crate) fn execute(&self, statement: &str, values: &[&dyn ToValue]) -> Result<usize, Error> {
        let run = async |client: &Client, statement: &_, values: &[&(dyn ToSql + Sync)]| {
            client.execute(statement, values).await
        };
        Ok(self.prepared(statement, values, run)? as usize)
    }

    pub(crate) fn query(&self, statement: &str, values: &[&dyn ToValue]) -> Result<Vec<Row>, Error> {
        self.prepared(statement, values, async |client, statement, values| client.query(statement, values).await)
    }

    /// For a statement whose columns differ from one run to the next.
    pub(crate) fn query_once(&self, statement: &str) -> Result<Vec<Row>, Error> {
        self.call(async |link| link.client.query_typed(statement, &[]).await)
    }

    fn prepared<T>(
        &self,
        text: &str,
        values: &[&dyn ToValue],
        run: impl AsyncFnOnce(&Client, &Statement, &[&(dyn ToSql + Sync)]) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, Error> {
        let values = values.iter().map(|value| value.to_value()).collect::<Result<Vec<_>, _>>()?;
        let values: Vec<_> = values.iter().map(|value| value as _).collect();
        let cached = self.link.as_ref().and_then(|link| link.statements.borrow().get(text).cloned());
        let statement = cached.map_or_else(|| self.call(async |link| link.prepare(text).await), Ok)?;
        if statement.params().len() != values.len() {
            return Err(Error::Value(format!("{} values for {} parameters", values.len(), statement.params().len())));
        }
        self.call(async |link| run(&link.client, &statement, &values).await)
    }

    fn call<T>(&self, call: impl AsyncFnOnce(&Link) -> Result<T, tokio_postgres::Error>) -> Result<T, Error> {
        let link = self.link.as_ref().filter(|_| !self.broken.get());
        let link = link.ok_or_else(|| Error::Unreachable("the connection was lost".into()))?;
        let outcome = link.runtime.run(within(STATEMENT_TIMEOUT, call(link)));
        self.broken.set(matches!(outcome, Err(Error::Unreachable(_))));
        outcome
    }
}

impl Link {
    async fn prepare(&self, text: &str) -> Result<Statement, tokio_postgres::Error> {
        let statement = self.client.prepare(text).await?;
        self.statements.borrow_mut().insert(text.into(), statement.clone());
        Ok(statement)
    }
}
