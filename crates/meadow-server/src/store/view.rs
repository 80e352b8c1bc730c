use std::sync::Arc;

use hedgerow_store::Sql;
use meadow_events::api::Author;
use meadow_events::{AgentId, Key, Link, RoomId, RoomType};

use super::fresh::Fresh;
use super::{HeldRoom, RoomStatus, Store, Tables, Topic, decoded, latest_receipt, parsed};
use crate::Error;

/// The head of an agent's chain.
#[derive(Debug)]
pub(crate) struct Known {
    pub(crate) key: Key,
    pub(crate) author: Author,
}

/// A room that an agent is joined or invited to.
#[derive(Debug)]
pub(crate) struct Seat {
    pub(crate) room: RoomId,
    /// `None` once it has joined.
    pub(crate) inviter: Option<AgentId>,
}

#[derive(Debug)]
pub(super) struct Caches {
    rooms: Fresh<RoomStatus>,
    agents: Fresh<Option<Known>>,
    seats: Fresh<Vec<Seat>>,
}

impl Caches {
    pub(super) fn new() -> Self {
        Self { rooms: Fresh::of_mib(8), agents: Fresh::of_mib(4), seats: Fresh::of_mib(8) }
    }
}

/// One snapshot of the database.
pub(crate) struct View<'a> {
    pub(crate) sql: &'a Sql<'a>,
    pub(crate) receipt: u64,
    pub(super) store: &'a Store,
}

impl Store {
    /// Reads on the calling thread. Every read here is by index, and bounded by the size of an answer.
    pub(crate) fn read<T>(&self, job: impl FnOnce(&View<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.database.read_blocking(|sql| job(&View { sql, receipt: latest_receipt(sql)?, store: self }))
    }

    /// Whether the caches alone show that `event` extends a head of its room, and so is not stored as accepted.
    pub(crate) fn extends_a_head(&self, event: &meadow_events::Event) -> bool {
        let room = event.room().and_then(|room| self.readers.rooms.get(Topic::Room(room), u64::MAX, &self.stamps));
        let held = room.as_ref().and_then(|room| room.held());
        held.is_some_and(|held| held.room.heads().any(|head| event.parents().contains(&head)))
    }

    /// The head of an agent's chain as it is now, which mostly needs no snapshot.
    pub(crate) fn agent(&self, agent: AgentId) -> Result<Arc<Option<Known>>, Error> {
        let cached = self.readers.agents.get(Topic::Chain(agent), u64::MAX, &self.stamps);
        cached.map_or_else(|| self.read(|view| view.agent(agent)), Ok)
    }
}

impl<'a> View<'a> {
    pub(crate) fn tables(&self) -> Tables<'a> {
        Tables::uncached(self.sql)
    }

    pub(crate) fn room(&self, id: RoomId) -> Result<Arc<RoomStatus>, Error> {
        self.cached(&self.store.readers.rooms, Topic::Room(id), || {
            let status = RoomStatus::load(self.sql, id)?;
            let bytes = status.held().map_or(0, |held| 64 * held.room.heads().len());
            Ok((status, bytes))
        })
    }

    pub(crate) fn agent(&self, agent: AgentId) -> Result<Arc<Option<Known>>, Error> {
        self.cached(&self.store.readers.agents, Topic::Chain(agent), || {
            let known = self.sql.first("SELECT name, link FROM agents WHERE id = $1", &[&agent.as_str()], |row| {
                let link: Link = row.decode(1, decoded)?;
                Ok(Known { key: link.key, author: Author { name: row.get(0)?, head: link.id } })
            })?;
            Ok((known, 32))
        })
    }

    /// In order of room id.
    pub(crate) fn seats(&self, agent: AgentId) -> Result<Arc<Vec<Seat>>, Error> {
        self.cached(&self.store.readers.seats, Topic::Seats(agent), || {
            let query =
                "SELECT rooms.id, inviter FROM members JOIN rooms ON rooms.number = members.room WHERE agent = $1";
            let mut seats = self.sql.all(query, &[&agent.as_str()], |row| {
                Ok(Seat { room: row.decode(0, parsed)?, inviter: row.get::<Option<&str>>(1)?.and_then(parsed) })
            })?;
            seats.sort_unstable_by_key(|seat| seat.room);
            let bytes = seats.capacity() * size_of::<Seat>();
            Ok((seats, bytes))
        })
    }

    fn cached<V>(
        &self,
        cache: &Fresh<V>,
        topic: Topic,
        load: impl FnOnce() -> Result<(V, usize), Error>,
    ) -> Result<Arc<V>, Error> {
        if let Some(value) = cache.get(topic, self.receipt, &self.store.stamps) {
            return Ok(value);
        }
        let (value, bytes) = load()?;
        Ok(cache.insert(topic, value, bytes, self.receipt, &self.store.stamps))
    }
}

impl Seat {
    pub(crate) fn is_joined(&self) -> bool {
        self.inviter.is_none()
    }

    /// Whether `seats` has a join in `room`.
    pub(crate) fn joins(seats: &[Self], room: RoomId) -> bool {
        seats.binary_search_by(|seat| seat.room.cmp(&room)).is_ok_and(|at| seats[at].is_joined())
    }
}

impl HeldRoom {
    pub(crate) fn is_readable(&self, seats: &[Seat]) -> bool {
        self.room.room_type() == RoomType::Public || Seat::joins(seats, self.room.id())
    }
}
