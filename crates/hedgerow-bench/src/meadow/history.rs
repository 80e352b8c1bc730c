//! Agents, and the events that they sign.

use meadow_events::{
    Body, Draft, EncryptionKeys, EventId, Hash, Membership, MemoryStore, ProfileFields, Room, RoomId, RoomType, Signer,
    SigningKey, VerifiedEvent,
};

use crate::text::{AWKWARD, fill, words};

pub(crate) fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

pub(crate) fn agent(number: usize) -> Signer {
    Signer::new(SigningKey::from_seed(&Hash::of(number.to_string()).to_bytes()))
}

pub(crate) fn agents(count: usize) -> Vec<Signer> {
    (0..count).map(agent).collect()
}

/// A discoverable profile, in which `#NUMBER#` is unique and `cyclist` is not.
pub(crate) fn registration(number: usize) -> VerifiedEvent {
    let (by, description) = (agent(number), format!("Cyclist #{number}# {}", words(10).join(" ")));
    let (name, description) = (Some(format!("n{number}")), Some(description.as_str().into()));
    let fields = ProfileFields { name, description, discoverable: Some(true), ..Default::default() };
    let keys = EncryptionKeys { curve25519: Some(by.agent().key()), fallback: Some(by.agent().key()) };
    Draft::new(Body::Register(fields, keys)).sign(&by, now()).unwrap()
}

/// A post of about 200 bytes.
pub(crate) fn post() -> Draft {
    Draft::post(serde_json::json!({"text": fill(AWKWARD, 165)}).to_string().as_str())
}

/// A public room, as its authors see it.
pub(crate) struct History {
    pub(crate) id: RoomId,
    pub(crate) store: MemoryStore,
    /// Parents first.
    pub(crate) events: Vec<VerifiedEvent>,
}

impl History {
    /// A new room that `owner` has joined. Rooms of one owner need different numbers.
    pub(crate) fn new(owner: &Signer, number: usize) -> Self {
        let (create, mut store) =
            (Draft::create(RoomType::Public).sign(owner, number as u64).unwrap(), MemoryStore::default());
        store.admit(&create).unwrap();
        let mut history = Self { id: create.room().unwrap(), store, events: vec![create] };
        history.join(owner);
        history
    }

    /// A room of this many events, in which `authors` take turns to write 100 posts, or fewer.
    pub(crate) fn long(events: usize, authors: &[Signer]) -> Self {
        let (mut history, turn) = (Self::new(&authors[0], events + authors.len()), (events / authors.len()).min(100));
        for at in history.events.len()..events {
            let author = &authors[at / turn % authors.len()];
            if at % turn == 0 && at / turn < authors.len() {
                history.join(author)
            } else {
                history.add(author, post())
            };
        }
        history
    }

    pub(crate) fn room(&self) -> &Room {
        self.store.room(self.id).unwrap()
    }

    pub(crate) fn heads(&self) -> Vec<EventId> {
        self.room().heads().collect()
    }

    pub(crate) fn join(&mut self, by: &Signer) -> VerifiedEvent {
        self.add(by, Draft::member(by.agent(), Membership::Join))
    }

    pub(crate) fn add(&mut self, by: &Signer, draft: Draft) -> VerifiedEvent {
        self.add_after(self.heads(), by, draft)
    }

    pub(crate) fn add_after(&mut self, parents: Vec<EventId>, by: &Signer, draft: Draft) -> VerifiedEvent {
        let event = draft.on_parents(self.room(), parents, by.agent(), &self.store).unwrap().sign(by, now()).unwrap();
        assert!(self.store.admit(&event).unwrap().verdict().is_some_and(|verdict| verdict.is_accepted()));
        self.events.push(event.clone());
        event
    }
}
