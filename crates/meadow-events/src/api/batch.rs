use super::sync::limit_bytes;
use super::{ApiError, MAX_CHAINS, Named, ServedEvent, SyncAnswer, SyncRequest, only, require};
use crate::json::{FromJson, Invalid, Members, Raw, ToJson, Writer, member};
use crate::{AgentId, NodeId, Value};

/// The most syncs in a batch.
pub const MAX_SYNCS: usize = 8;

/// Syncs for several agents. A client's are [signed](super::sign_request) bodies, none with `limit_bytes`.
#[derive(Clone, Debug, Default)]
pub struct BatchRequest<S = String> {
    /// One for each agent.
    pub syncs: Vec<S>,
    /// The whole answer's budget.
    pub limit_bytes: Option<u64>,
}

/// One sync of a batch, as a node reads it.
#[derive(Clone, Debug)]
pub struct BatchedSync<'a> {
    /// Who it claims to be from.
    pub agent: Named<AgentId>,
    /// What is signed.
    pub body: Value<'a>,
    /// What it asks.
    pub request: SyncRequest<Value<'a>>,
}

impl<'a> BatchRequest<BatchedSync<'a>> {
    /// Reads a batch and checks its limits and those of each sync. It verifies no signature.
    pub fn parse(body: Value<'a>) -> Result<Self, Invalid> {
        only(body, &["syncs", "limit_bytes"])?;
        let bodies: Vec<Value<'a>> = member(body, "syncs")?;
        require((1..=MAX_SYNCS).contains(&bodies.len()), "syncs", "1 to 8 entries")?;
        let mut syncs: Vec<BatchedSync<'a>> = Vec::new();
        for body in bodies {
            let agent = member(member(body, "auth")?, "agent")?;
            require(syncs.iter().all(|sync| sync.agent != agent), "syncs", "for different agents")?;
            require(body.get("limit_bytes").is_none(), "limit_bytes", "given for the batch, not for an entry")?;
            syncs.push(BatchedSync { agent, body, request: SyncRequest::parse(body)? });
        }
        let chains: usize = syncs.iter().map(|sync| sync.request.agents.len()).sum();
        require(chains <= MAX_CHAINS, "agents", "at most 50 in all")?;
        Ok(Self { syncs, limit_bytes: limit_bytes(body)? })
    }
}

impl ToJson for BatchRequest {
    fn write(&self, out: &mut Writer) {
        out.object(|out| {
            out.name("syncs");
            out.verbatim(&format!("[{}]", self.syncs.join(",")));
            out.member("limit_bytes", &self.limit_bytes);
        });
    }
}

object! {
    /// The answer to a batch. `S` is an entry: parsed for a client, and text for a node.
    pub struct BatchAnswer<S = BatchEntry> {
        /// Who answers.
        pub node: NodeId,
        /// Whether an entry is deferred or has more.
        pub more: bool,
        /// In the order of the request.
        pub syncs: Vec<S>,
    }
}

/// What became of one sync of a batch.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct BatchEntry<E = Vec<ServedEvent>> {
    /// Whose it was.
    pub agent: Named<AgentId>,
    /// What became of it.
    pub outcome: BatchOutcome<E>,
}

/// The fate of a sync in a batch.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum BatchOutcome<E = Vec<ServedEvent>> {
    /// It was carried out.
    Synced(Box<SyncAnswer<E>>),
    /// It was not: send it again.
    Deferred,
    /// Its authentication failed.
    Failed(ApiError),
}

impl ToJson for BatchEntry<Raw> {
    fn write(&self, out: &mut Writer) {
        out.object(|out| {
            out.member("agent", &self.agent);
            match &self.outcome {
                BatchOutcome::Synced(answer) => answer.write_members(out),
                BatchOutcome::Deferred => out.member("deferred", &true),
                BatchOutcome::Failed(error) => out.member("failed", error),
            }
        });
    }
}

impl FromJson<'_> for BatchEntry {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        let outcome = match member(value, "failed")? {
            Some(error) => BatchOutcome::Failed(error),
            None if member(value, "deferred") == Ok(true) => BatchOutcome::Deferred,
            None => BatchOutcome::Synced(Box::new(SyncAnswer::read(value)?)),
        };
        Ok(Self { agent: member(value, "agent")?, outcome })
    }
}
