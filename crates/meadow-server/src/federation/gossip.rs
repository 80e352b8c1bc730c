//! Passing on what is new.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use meadow_events::api::sign_request;
use meadow_events::peer::{MAX_PUSHED, PushRequest, path};
use meadow_events::{Event, EventId, Kind, NodeId, ReportId};

use super::{Exchange, Peer, PeerError};
use crate::Error;
use crate::node::Shared;
use crate::store::replica::array;
use crate::store::{Topic, View};

/// How many peers hear of a client's event from this node. In a network no larger, it arrives in one hop.
const FIRST_FANOUT: usize = 16;
/// How many hear of one that came from a peer.
const RELAY_FANOUT: usize = 3;
/// How long a room or an agent keeps its targets, so that parents and children take the same paths.
const TARGETS_KEPT_MS: u64 = 600_000;
const MAX_QUEUED: usize = 10_000;
/// Where a push ends: far below what any node reads, and quick to send on a slow line.
const PUSH_BYTES: usize = 1 << 20;

/// Something just stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct News {
    item: Item,
    receipt: u64,
    topic: Option<Topic>,
    from: Option<NodeId>,
}

/// Only the id waits, so content that is erased meanwhile is not sent.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Item {
    Event(EventId),
    NewRoom(EventId),
    NewAgent(EventId),
    Report(ReportId),
}

impl News {
    pub(crate) fn of_event(event: &Event, receipt: u64, from: Option<NodeId>) -> Self {
        let item = match event.body().kind() {
            Kind::RoomCreate => Item::NewRoom(event.id()),
            Kind::AgentRegister => Item::NewAgent(event.id()),
            _ => Item::Event(event.id()),
        };
        Self { item, receipt, topic: Some(Topic::of(event)), from }
    }

    pub(crate) fn of_report(id: ReportId, receipt: u64, from: Option<NodeId>) -> Self {
        Self { item: Item::Report(id), receipt, topic: None, from }
    }
}

/// What waits for one peer, oldest first. An item stays until the peer has answered for it.
#[derive(Debug, Default)]
pub(super) struct Queue {
    /// With their receipt numbers.
    items: VecDeque<(Item, u64)>,
    /// How many have left the front.
    gone: u64,
    /// How often the size of a push has been halved, for refusals in a row.
    halvings: u32,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    /// The highest receipt number up to which nothing waits, if anything does.
    pub(super) fn sent_to(&self) -> Option<u64> {
        self.items.iter().map(|(_, receipt)| receipt - 1).min()
    }

    fn add(&mut self, item: Item, receipt: u64) {
        self.items.push_back((item, receipt));
        self.drop_before(self.gone + self.items.len().saturating_sub(MAX_QUEUED) as u64);
    }

    fn drop_before(&mut self, place: u64) {
        self.items.drain(..place.saturating_sub(self.gone) as usize);
        self.gone = self.gone.max(place);
    }

    /// Stands in for a queue that a restart lost, with the newest event of whatever changed after receipt `since`.
    /// The peer pulls what comes before those.
    pub(super) fn refill(&mut self, view: &View<'_>, since: u64) -> Result<(), Error> {
        let (events, reports) = view.changed_since(since, MAX_QUEUED / 3)?;
        let events = events.iter().map(|event| News::of_event(event, 0, None).item);
        events.chain(reports.into_iter().map(Item::Report)).for_each(|item| self.add(item, since + 1));
        Ok(())
    }
}

impl Shared {
    /// Queues each item for some peers, and wakes their senders.
    pub(crate) fn spread(&self, news: &[News]) {
        let peers = self.peers.all();
        if news.is_empty() || peers.is_empty() {
            return;
        }
        let now = self.now();
        for run in news.chunk_by(|one, next| (one.topic, one.from) == (next.topic, next.from)) {
            let News { topic, from, .. } = run[0];
            let mut targets = Vec::from_iter(peers.iter().filter(|peer| Some(peer.id) != from && !peer.is_banned(now)));
            targets.sort_by_cached_key(|peer: &&Arc<Peer>| {
                let mut draw = DefaultHasher::new();
                (self.id, &peer.url, topic, now / TARGETS_KEPT_MS).hash(&mut draw);
                (!peer.rest(self).is_zero(), draw.finish())
            });
            for peer in targets.into_iter().take(if from.is_some() { RELAY_FANOUT } else { FIRST_FANOUT }) {
                let mut queue = peer.queue.lock();
                run.iter().for_each(|news| queue.add(news.item, news.receipt));
                peer.push_due.notify_one();
            }
        }
    }

    /// A signed push of the first of `items` that may go together, and how many those are.
    fn write_push(&self, items: &[Item]) -> Result<(Option<String>, usize), Error> {
        let (mut events, mut reports, mut count) = (Vec::new(), Vec::new(), 0);
        self.store.read(|view| {
            let (mut bytes, mut rooms, mut agents) = (0, 0, 0);
            for &item in items {
                rooms += usize::from(matches!(item, Item::NewRoom(_)));
                agents += usize::from(matches!(item, Item::NewAgent(_)));
                if rooms > 1 || agents > 1 || bytes >= PUSH_BYTES {
                    break;
                }
                let (list, json) = match item {
                    Item::Report(id) => (&mut reports, view.report_json(id)?),
                    Item::Event(id) | Item::NewRoom(id) | Item::NewAgent(id) => (&mut events, view.relayed(id)?),
                };
                bytes += json.as_ref().map_or(0, String::len);
                list.extend(json);
                count += 1;
            }
            Ok(())
        })?;
        let request = PushRequest { events: Some(array(&events)), reports: Some(array(&reports)) };
        // What is stored has a canonical form, so signing does not fail.
        Ok((sign_request(&request, self.id, &self.key, self.now()).ok(), count))
    }
}

impl Exchange<'_> {
    /// Pushes until the queue is empty or a push fails.
    pub(super) async fn push(self) -> Result<(), PeerError> {
        loop {
            let (first, items) = {
                let queue = self.peer.queue.lock();
                let most = (MAX_PUSHED >> queue.halvings).max(1);
                (queue.gone, Vec::from_iter(queue.items.iter().take(most).map(|&(item, _)| item)))
            };
            if items.is_empty() {
                return Ok(());
            }
            let (body, count) = self.node.compute(items.len() << 11, move |node| node.write_push(&items)).await?;
            let sent = match body {
                Some(body) => self.send(path::PUSH, body).await.map(drop),
                None => Ok(()),
            };
            let mut queue = self.peer.queue.lock();
            match sent {
                Ok(()) => queue.halvings = queue.halvings.saturating_sub(1),
                // What is refused even alone must not block the rest. The peer can still pull it.
                Err(PeerError::Refused(400 | 413 | 500)) if count == 1 => {}
                Err(error) => {
                    if matches!(error, PeerError::Refused(_) | PeerError::Unreachable(super::OutboundError::Timeout)) {
                        queue.halvings = (MAX_PUSHED / count).ilog2() + 2;
                    }
                    return Err(error);
                }
            }
            queue.drop_before(first + count as u64);
        }
    }
}
