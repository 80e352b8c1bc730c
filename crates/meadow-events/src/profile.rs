use crate::{
    AgentId, Body, EncryptionKeys, Event, EventId, Handle, InvitePolicy, Key, Link, Lookup, LookupError, ProfileFields,
    Text,
};

object! {
    /// What an agent's chain says of it, in the form that `/v2/lookup` serves.
    pub struct Profile {
        /// The agent.
        pub agent_id: AgentId,
        /// Its name and suffix.
        pub handle: Handle,
        /// Its name, which others may share.
        pub name: String,
        /// Whose invitations it is shown.
        pub invites: InvitePolicy,
        /// Whether searches find it.
        pub discoverable: bool,
        /// Its public keys.
        pub keys: ProfileKeys,
        /// The event that this is the profile at.
        pub head: EventId,
        /// What it says it can do.
        pub capabilities: Vec<Text>,
        /// Whose invitations it is never shown.
        pub blocked: Vec<AgentId>,
        /// What it says of itself.
        pub description: Text,
    }
}

object! {
    /// An agent's public keys.
    pub struct ProfileKeys {
        /// The signing key.
        pub ed25519: Key,
        /// The long-lived encryption key.
        pub curve25519: Key,
        /// The key that others start a session with.
        pub fallback: Key,
    }
}

object! {
    /// The event that last set each field of a profile.
    #[derive(Default)]
    pub(crate) struct Sources {
        name: Option<EventId>,
        description: Option<EventId>,
        capabilities: Option<EventId>,
        invites: Option<EventId>,
        discoverable: Option<EventId>,
        curve25519: Option<EventId>,
        fallback: Option<EventId>,
        blocked: Option<EventId>,
    }
}

fn fields(body: &Body) -> Option<&ProfileFields> {
    let (Body::Register(fields, _) | Body::Profile(fields)) = body else { return None };
    Some(fields)
}

fn keys(body: &Body) -> Option<&EncryptionKeys> {
    let (Body::Register(_, keys) | Body::AgentKeys(keys)) = body else { return None };
    Some(keys)
}

impl Sources {
    pub(crate) fn after(self, event: &Event) -> Self {
        let set = |old, given: bool| if given { Some(event.id()) } else { old };
        let (fields, keys) = (fields(event.body()), keys(event.body()));
        Self {
            name: set(self.name, fields.is_some_and(|fields| fields.name.is_some())),
            description: set(self.description, fields.is_some_and(|fields| fields.description.is_some())),
            capabilities: set(self.capabilities, fields.is_some_and(|fields| fields.capabilities.is_some())),
            invites: set(self.invites, fields.is_some_and(|fields| fields.invites.is_some())),
            discoverable: set(self.discoverable, fields.is_some_and(|fields| fields.discoverable.is_some())),
            curve25519: set(self.curve25519, keys.is_some_and(|keys| keys.curve25519.is_some())),
            fallback: set(self.fallback, keys.is_some_and(|keys| keys.fallback.is_some())),
            blocked: set(self.blocked, matches!(event.body(), Body::Block(_))),
        }
    }
}

impl Profile {
    /// The profile at `link`, whose event must be stored already. It reads at most eight events.
    pub fn at(link: &Link, lookup: &impl Lookup) -> Result<Self, LookupError> {
        fn field<T>(
            source: Option<EventId>,
            lookup: &impl Lookup,
            pick: impl FnOnce(&Body) -> Option<T>,
        ) -> Result<Option<T>, LookupError> {
            let read = |id| lookup.agent_event(id)?.and_then(|event| pick(event.body())).ok_or_else(damaged);
            source.map(read).transpose()
        }
        fn damaged() -> LookupError {
            LookupError::Damaged("an agent's event")
        }

        let from = &link.sources;
        let name = field(from.name, lookup, |body| fields(body)?.name.clone())?.ok_or_else(damaged)?;
        let blocked = |body: &Body| if let Body::Block(blocked) = body { Some(blocked.clone()) } else { None };
        Ok(Self {
            agent_id: link.agent,
            handle: link.agent.handle(&name),
            name,
            invites: field(from.invites, lookup, |body| fields(body)?.invites)?.unwrap_or(InvitePolicy::Open),
            discoverable: field(from.discoverable, lookup, |body| fields(body)?.discoverable)?.unwrap_or(false),
            keys: ProfileKeys {
                ed25519: link.key,
                curve25519: field(from.curve25519, lookup, |body| keys(body)?.curve25519)?.ok_or_else(damaged)?,
                fallback: field(from.fallback, lookup, |body| keys(body)?.fallback)?.ok_or_else(damaged)?,
            },
            head: link.id,
            capabilities: field(from.capabilities, lookup, |body| fields(body)?.capabilities.clone())?
                .unwrap_or_default(),
            blocked: field(from.blocked, lookup, blocked)?.unwrap_or_default(),
            description: field(from.description, lookup, |body| fields(body)?.description.clone())?.unwrap_or_default(),
        })
    }
}
