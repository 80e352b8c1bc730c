//! The task that decides for one cluster of a fleet.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use meshkore_wire::frame::Inbound;
use meshkore_wire::wall::Seat;
use meshkore_wire::{ApiError, ClusterId};
use tokio::sync::mpsc::UnboundedReceiver;

use super::Homes;
use super::edges::{Edge, Edges};
use super::followed::Followed;
use super::record::{self, Down, Record, Up};
use crate::fleet::Pipe;
use crate::store::StoreError;
use crate::wall::Shared;
use crate::wall::host::{Host, Request};
use crate::wall::ticker::Ticker;

/// How much of the host's frames may gather before they are sent.
const BATCH_BYTES: usize = 128 << 10;

struct Home {
    shared: Arc<Shared>,
    host: Host,
    edges: Edges,
    followed: Followed,
}

/// Takes a cluster off the relay's list, however its task ends.
struct Listed<'a> {
    homes: &'a Homes,
    id: ClusterId,
    pipes: UnboundedReceiver<Pipe>,
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.homes.running.lock().remove(&self.id);
        // A room that came too late asks the store again.
        while let Ok(mut pipe) = self.pipes.try_recv() {
            pipe.send(record::batch_of(&Down::NotLive));
        }
    }
}

pub(super) async fn run(id: ClusterId, pipes: UnboundedReceiver<Pipe>, shared: Arc<Shared>) {
    let Some(homes) = &shared.homes else { return };
    let mut listed = Listed { homes, id, pipes };
    let Ok(Some(mut home)) = Home::open(id, &shared).await else { return };
    // Without the lease another relay may be the home by now, so not one more frame is relayed.
    let ended_in_order = tokio::select! {
        biased;
        () = homes.fleet.lease_lost() => false,
        () = home.serve(&mut listed.pipes, homes) => true,
    };
    if ended_in_order && let Err(error) = shared.store.give_up_home(id).await {
        tracing::warn!(%error, "could not give up a cluster");
    }
}

impl Home {
    /// `None` if the cluster is at home elsewhere.
    async fn open(id: ClusterId, shared: &Arc<Shared>) -> Result<Option<Self>, StoreError> {
        let store = &shared.store;
        if store.claim_home(id).await? != store.relay() {
            return Ok(None);
        }
        let visibility = store.cluster(id).await?.ok_or(StoreError::NoCluster)?.card.visibility;
        let mut home = Self {
            shared: Arc::clone(shared),
            host: Host::new(id, visibility, Arc::clone(shared)),
            edges: Edges::default(),
            followed: Followed::after(store.latest_notice().await?),
        };
        home.host.refresh(&mut home.edges).await;
        Ok(Some(home))
    }

    async fn serve(&mut self, pipes: &mut UnboundedReceiver<Pipe>, homes: &Homes) {
        // A home that nobody else can reach would lock them out of its cluster.
        let mut stopping = pin!(homes.stopping.run_until_cancelled(homes.fleet.is_cut_off()));
        let mut ticker = Ticker::new(&self.shared.limits);
        loop {
            let (stop, tick) = poll_fn(|cx| {
                while let Poll::Ready(Some(pipe)) = pipes.poll_recv(cx) {
                    self.edges.rooms.insert(Edge::new(pipe));
                }
                self.edges.rooms.iter_mut().for_each(|(_, room)| room.pipe.gather(cx));
                let (stop, tick) = (stopping.as_mut().poll(cx).is_ready(), ticker.poll_tick(cx).is_ready());
                let has_work = !self.is_congested() && self.edges.rooms.iter().any(|(_, room)| room.pipe.has_news());
                if stop || tick || has_work { Poll::Ready((stop, tick)) } else { Poll::Pending }
            })
            .await;
            self.turn().await;
            if stop {
                self.host.obey(Request::ShutDown, &mut self.edges).await;
            }
            let deserted = tick && ticker.is_deserted(self.edges.rooms.is_empty());
            if tick {
                self.host.tick(ticker.ticks(), deserted, &mut self.edges).await;
            }
            self.pass_on_dismissals();
            self.edges.flush();
            self.host.report();
            if stop || deserted {
                return;
            }
            tokio::task::consume_budget().await;
        }
    }

    /// A room always reads its pipe, so this lasts only while a relay is overloaded or has not yet been found dead.
    fn is_congested(&self) -> bool {
        self.edges.rooms.iter().any(|(_, room)| room.pipe.is_congested())
    }

    /// Takes from each room in turn, so that a busy one cannot crowd out the others.
    async fn turn(&mut self) {
        while !self.is_congested() {
            let with_news = self.edges.rooms.iter().filter(|(_, room)| room.pipe.has_news());
            let with_news: Vec<_> = with_news.map(|(index, _)| index).collect();
            if with_news.is_empty() {
                return;
            }
            for index in with_news {
                match self.edges.rooms[index].pipe.take() {
                    Some(batch) if self.apply(index, &batch).await => {}
                    _ => self.drop_room(index),
                }
                if self.edges.unsent_bytes() >= BATCH_BYTES {
                    self.edges.flush();
                }
            }
        }
    }

    /// Says whether all of the batch was understood.
    async fn apply(&mut self, room: usize, batch: &[u8]) -> bool {
        let (mut records, now) = (record::read(batch), self.shared.clock.unix_secs());
        let mut had_frames = false;
        for record in records.by_ref() {
            had_frames |= matches!(record, Record::Frame(..));
            match record {
                Record::Frame(seat, frame) => self.receive(room, seat, Inbound::parse_binary(frame), now).await,
                Record::Control(Up::Refused(seat, error)) => self.receive(room, seat, Err(error), now).await,
                Record::Control(Up::Join(seat, entrant)) => {
                    let own = self.edges.places.insert((room, seat));
                    self.edges.rooms[room].seats.insert(seat, own);
                    self.host.join(own, entrant, &mut self.edges);
                }
                Record::Control(Up::Leave(seat)) => {
                    self.vacate(room, seat);
                    self.edges.rooms[room].tell(&Down::Left(seat));
                }
                Record::Control(Up::Dismiss(seat, why)) => {
                    self.vacate(room, seat);
                    self.edges.rooms[room].tell(&Down::Dismiss(seat, why));
                }
                Record::Control(Up::Ask(request)) => {
                    let request = self.followed.unless_repeated(request);
                    let reply = self.host.obey(request, &mut self.edges).await;
                    self.pass_on_dismissals();
                    // What the request caused leaves before its answer.
                    self.edges.flush();
                    self.edges.rooms[room].tell(&Down::Reply(reply));
                }
                Record::Seats(_) => return false,
            }
            self.pass_on_dismissals();
        }
        if had_frames {
            self.edges.rooms[room].tell(&Down::Answered);
        }
        records.is_finished()
    }

    async fn receive(&mut self, room: usize, seat: Seat, mut inbound: Result<Inbound<'_>, ApiError>, now: u64) {
        let Some(&own) = self.edges.rooms[room].seats.get(&seat) else { return };
        if self.host.lacks_number_for(&inbound) {
            inbound = Box::pin(self.host.reserve_numbers()).await.and(inbound);
        }
        self.host.receive(own, inbound, now, &mut self.edges);
    }

    fn vacate(&mut self, room: usize, seat: Seat) {
        if let Some(own) = self.edges.rooms[room].seats.remove(&seat) {
            self.free(own);
        }
    }

    fn free(&mut self, own: Seat) {
        self.host.leave(own, &mut self.edges);
        self.edges.places.remove(own);
    }

    fn drop_room(&mut self, index: usize) {
        self.edges.rooms.remove(index).seats.into_values().for_each(|own| self.free(own));
    }

    fn pass_on_dismissals(&mut self) {
        for (own, why) in self.host.dismissed.drain(..) {
            let (room, seat) = self.edges.places[own];
            self.edges.rooms[room].tell(&Down::Dismiss(seat, why));
        }
    }
}
