//! The task that keeps a Wall connected.

use backon::{BackoffBuilder, ExponentialBuilder};
use meshkore_wire::{ErrorCode, Handle, frame::Ready};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep},
};

use super::{
    Command, Event, JoinOptions, Link, State,
    connection::{self, Connection, Socket},
    events::Inbox,
};
use crate::{Cluster, Error};

pub(super) struct Driver {
    pub(super) cluster: Cluster,
    pub(super) options: JoinOptions,
    pub(super) orders: mpsc::UnboundedReceiver<Command>,
    pub(super) state: watch::Sender<State>,
    pub(super) inbox: Inbox,
}

impl Driver {
    pub(super) fn arrive(&self, ready: Ready) {
        let roster = ready.online.iter().map(|handle| (handle.clone(), ready.proved.get(handle).cloned())).collect();
        self.state.send_replace(State { link: Link::Up, roster, verified: ready.verified });
        let bytes = ready.online.iter().map(|handle| size_of::<Handle>() + handle.as_str().len()).sum();
        self.inbox.push(Event::Connected(ready), bytes);
    }

    pub(super) async fn run(mut self, mut socket: Socket) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(self.options.first_retry)
            .with_max_delay(self.options.longest_retry)
            .with_jitter()
            .without_max_times();
        let mut pauses = backoff.build();
        let why = loop {
            let opened = Instant::now();
            let connection =
                Connection::new(&self.state, &self.inbox, self.cluster.member_token(), self.options.keepalive);
            let why = connection.run(socket, &mut self.orders).await;
            if matches!(why, Error::Closed(_) | Error::Left) {
                break why;
            }
            self.state.send_replace(State::default());
            self.inbox.push(Event::Disconnected(why), 0);
            // A relay that accepts and at once hangs up must not be hammered.
            if opened.elapsed() > self.options.longest_retry {
                pauses = backoff.build();
            }
            match self.reconnect(&mut pauses).await {
                Ok((reopened, ready)) => {
                    socket = reopened;
                    self.arrive(ready);
                }
                Err(why) => break why,
            }
        };
        self.state.send_replace(State { link: Link::Ended(why.clone()), ..State::default() });
        self.inbox.push(Event::Ended(why.clone()), 0);
        self.orders.close();
        while let Some(order) = self.orders.recv().await {
            if let Command::Send(_, waiter) = order {
                waiter.answer(Err(why.clone()));
            }
        }
    }

    /// Tries until it succeeds, is told 401, or the agent leaves. Sends fail meanwhile.
    async fn reconnect(
        &mut self,
        pauses: &mut impl Iterator<Item = std::time::Duration>,
    ) -> Result<(Socket, Ready), Error> {
        let attempts = async {
            loop {
                sleep(pauses.next().unwrap_or(self.options.longest_retry)).await;
                match connection::open(&self.cluster, &self.options).await {
                    Err(Error::Refused(refusal)) if refusal.error == ErrorCode::Unauthorized => {
                        return Err(refusal.into());
                    }
                    Err(Error::Closed(reason)) => return Err(Error::Closed(reason)),
                    Err(_) => {}
                    Ok(opened) => return Ok(opened),
                }
            }
        };
        let refusals = async {
            while let Some(Command::Send(_, waiter)) = self.orders.recv().await {
                waiter.answer(Err(Error::Offline));
            }
        };
        tokio::select! {
            outcome = attempts => outcome,
            () = refusals => Err(Error::Left),
        }
    }
}
