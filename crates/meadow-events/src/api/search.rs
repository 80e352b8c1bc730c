use super::{Chain, only, require};
use crate::json::{FromJson, Invalid, Members, Raw, ToJson, Writer, member, present};
use crate::{AgentId, Handle, Profile, RoomId, Text, Value};

/// How many results a page has unless the request says.
pub const DEFAULT_PAGE: usize = 20;
const MAX_PAGE: usize = 50;

/// How agents are looked for.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum LookupBy {
    /// Exactly this agent.
    AgentId(AgentId),
    /// Any with this current handle.
    Handle(Handle),
    /// Discoverable ones with exactly this name.
    Name(Text),
    /// Discoverable ones with this in their name, description or a capability, whatever its case.
    Query(Text),
}

/// Looks for agents.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct LookupRequest {
    /// How.
    pub by: LookupBy,
    /// Whether their chains are wanted. Only an id or a handle gets them.
    pub chain: bool,
    /// The cursor of the page before.
    pub cursor: Option<String>,
    /// The size of a page, from 1 to 50.
    pub limit: Option<usize>,
}

impl From<LookupBy> for LookupRequest {
    fn from(by: LookupBy) -> Self {
        Self { by, chain: false, cursor: None, limit: None }
    }
}

impl LookupRequest {
    /// Reads a request and checks its limits.
    pub fn parse(body: Value<'_>) -> Result<Self, Invalid> {
        only(body, &["agent_id", "handle", "name", "query", "chain", "cursor", "limit"])?;
        let modes = [
            present(body, "agent_id")?.map(LookupBy::AgentId),
            present(body, "handle")?.map(LookupBy::Handle),
            search_text(present(body, "name")?, "name")?.map(LookupBy::Name),
            search_text(present(body, "query")?, "query")?.map(LookupBy::Query),
        ];
        let mut modes = modes.into_iter().flatten();
        let (Some(by), None) = (modes.next(), modes.next()) else {
            return Err(Invalid::expected("a search by exactly one of agent_id, handle, name and query"));
        };
        let chain = member::<Option<_>>(body, "chain")?.unwrap_or(false);
        Ok(Self { by, chain, cursor: member(body, "cursor")?, limit: page(member(body, "limit")?)? })
    }
}

impl ToJson for LookupRequest {
    fn write(&self, out: &mut Writer) {
        out.object(|out| {
            match &self.by {
                LookupBy::AgentId(agent) => out.member("agent_id", agent),
                LookupBy::Handle(handle) => out.member("handle", handle),
                LookupBy::Name(name) => out.member("name", name),
                LookupBy::Query(query) => out.member("query", query),
            }
            out.member("chain", &self.chain.then_some(true));
            out.member("cursor", &self.cursor);
            out.member("limit", &self.limit);
        });
    }
}

object! {
    /// The agents found. `A` is one of them: parsed for a client, and text for a node.
    pub struct LookupAnswer<A = Found> {
        /// In order of id.
        pub agents: Vec<A>,
        /// Given if there is another page.
        pub cursor: Option<String>,
    }
}

/// An agent that was found. The profile is only the node's word until the chain is checked.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Found<E = Vec<super::ServedEvent>> {
    /// Its profile.
    pub profile: Profile,
    /// Its chain, if that was asked for.
    pub chain: Option<Chain<E>>,
}

impl ToJson for Found<Raw> {
    fn write(&self, out: &mut Writer) {
        out.object(|out| {
            self.profile.write_members(out);
            match &self.chain {
                Some(Chain::Events(events)) => out.member("chain", events),
                Some(Chain::TooLarge) => out.member("chain_too_large", &true),
                None => {}
            }
        });
    }
}

impl FromJson<'_> for Found {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        let too_large = (member(value, "chain_too_large") == Ok(true)).then_some(Chain::TooLarge);
        Ok(Self { profile: Profile::read(value)?, chain: too_large.or(member(value, "chain")?) })
    }
}

object! {
    /// Lists the public rooms that ask to be listed.
    #[derive(Default)]
    pub struct RoomsRequest {
        /// Text to find in the name or the topic, whatever its case.
        pub query: Option<Text>,
        /// The cursor of the page before.
        pub cursor: Option<String>,
        /// The size of a page, from 1 to 50.
        pub limit: Option<usize>,
    }
}

impl RoomsRequest {
    /// Reads a request and checks its limits.
    pub fn parse(body: Value<'_>) -> Result<Self, Invalid> {
        only(body, &["query", "cursor", "limit"])?;
        let query = search_text(member(body, "query")?, "query")?;
        Ok(Self { query, cursor: present(body, "cursor")?, limit: page(present(body, "limit")?)? })
    }
}

object! {
    /// A page of the directory.
    pub struct RoomsAnswer {
        /// In order of id.
        pub rooms: Vec<ListedRoom>,
        /// Given if there is another page.
        pub cursor: Option<String>,
    }
}

object! {
    /// A room in the directory.
    pub struct ListedRoom {
        /// Its id.
        pub room: RoomId,
        /// How many are joined.
        pub members: u64,
        /// When the node last accepted an event there, in Unix milliseconds.
        pub active_at: u64,
        /// Its name.
        pub name: Option<Text>,
        /// Its topic.
        pub topic: Option<Text>,
    }
}

/// What a search compares: the fields in lower case, one to a line. Both the query and the searched text pass through it.
pub fn searchable<'a>(fields: impl IntoIterator<Item = &'a Text>) -> String {
    fields.into_iter().map(|field| field.as_str().to_lossy()).collect::<Vec<_>>().join("\n").to_lowercase()
}

fn search_text(text: Option<Text>, member: &'static str) -> Result<Option<Text>, Invalid> {
    let fits = text.as_ref().is_none_or(|text| (1..=256).contains(&text.as_str().utf8_len()));
    require(fits, member, "1 to 256 bytes").map(|()| text)
}

fn page(limit: Option<usize>) -> Result<Option<usize>, Invalid> {
    require(limit.is_none_or(|limit| (1..=MAX_PAGE).contains(&limit)), "limit", "1 to 50").map(|()| limit)
}
