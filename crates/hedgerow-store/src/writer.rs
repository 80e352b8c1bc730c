//! Group commit: one thread runs all waiting jobs in one transaction, and syncs once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{self, JoinHandle};

use tokio::sync::{mpsc, oneshot};

use crate::connection::{Access, Connection};
use crate::{Error, Sql};

/// The most jobs that wait, and the most that share a commit.
const QUEUE: usize = 1024;

/// Runs a job. Says whether to keep its changes, and how to answer once the commit's fate is known.
type Job = Box<dyn FnOnce(Result<&Sql<'_>, Error>) -> (bool, Answer) + Send>;
type Answer = Box<dyn FnOnce(Result<(), Error>)>;

#[derive(Debug)]
pub(crate) struct Writer {
    jobs: mpsc::Sender<Job>,
    // Dropped after `jobs`, whose closing ends the thread.
    _thread: Joined,
}

impl Writer {
    pub(crate) fn start(mut connection: Connection) -> std::io::Result<Self> {
        let (jobs, mut queue) = mpsc::channel(QUEUE);
        let thread = thread::Builder::new().name("store-writer".into()).spawn(move || {
            while let Some(first) = queue.blocking_recv() {
                // Jobs that arrive while earlier ones run join the same commit.
                let waiting = std::iter::from_fn(|| queue.try_recv().ok());
                commit(&mut connection, std::iter::once(first).chain(waiting).take(QUEUE));
            }
        })?;
        Ok(Self { jobs, _thread: Joined(Some(thread)) })
    }

    pub(crate) async fn write<T, E>(&self, job: impl FnOnce(&Sql<'_>) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let job: Job = Box::new(move |sql| {
            let outcome = sql.map_err(E::from).and_then(job);
            let keep = outcome.is_ok();
            // A refusal waits for the commit too: it may rest on an earlier job's changes.
            (keep, Box::new(move |fate| drop(reply.send(fate.map_err(E::from).and(outcome)))))
        });
        self.jobs.send(job).await.map_err(|_| Error::Aborted)?;
        answer.await.map_err(|_| Error::Aborted)?
    }
}

/// Runs jobs in one transaction until there are no more or it fails, then answers those that were taken.
fn commit(connection: &mut Connection, mut jobs: impl Iterator<Item = Job>) {
    let begun = connection.begin(Access::Write);
    let (sql, control) = (Sql(connection), |statement| connection.control(statement));
    let mut answers = Vec::new();

    let ran = jobs.try_for_each(|job| {
        let ready = begun.clone().and_then(|()| control("SAVEPOINT job"));
        let mut keep = false;
        if let Ok((kept, answer)) = catch_unwind(AssertUnwindSafe(|| job(ready.clone().map(|()| &sql)))) {
            keep = kept;
            answers.push(answer);
        }
        ready?;
        connection.require_transaction()?;
        if !keep {
            control("ROLLBACK TO job")?;
        }
        control("RELEASE job")
    });

    let fate = ran.and_then(|()| control("COMMIT"));
    if fate.is_err() && connection.require_transaction().is_ok() {
        // If this fails too, so does the next BEGIN, and it is tried again.
        let _ = control("ROLLBACK");
    }
    // Those that queued while the server was not answering would each wait as long again.
    if let Err(error @ Error::Unreachable(_)) = &begun {
        answers.extend(jobs.map(|job| job(Err(error.clone())).1));
    }
    for answer in answers {
        answer(fate.clone());
    }
}

/// Waits for the thread when dropped, so that queued writes finish and the file is closed.
#[derive(Debug)]
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        // A job may hold the last handle to its own database.
        if let Some(thread) = self.0.take().filter(|writer| writer.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}
