use meadow_events::api::{Delay, MAX_OUTBOX, Pending, Rejected, SyncAnswer, SyncRequest, budget};
use meadow_events::json::{Nullable, Raw, ToJson, member};
use meadow_events::{AgentId, Kind, Value, Verdict};

use super::{Answer, authenticate, page};
use crate::{Error, Node, Origin, Outcome};

/// What the syncs of one call share.
pub(super) struct Allowance {
    pub(super) bytes: usize,
    /// Whether an event or a chain may go over `bytes`, so that the call makes progress.
    pub(super) may_overshoot: bool,
    pub(super) agent_events: usize,
    entries: usize,
    may_create: bool,
}

impl Allowance {
    pub(super) fn new(limit_bytes: Option<u64>) -> Self {
        Self {
            bytes: budget(limit_bytes),
            may_overshoot: true,
            agent_events: MAX_OUTBOX,
            entries: MAX_OUTBOX,
            may_create: true,
        }
    }
}

pub(super) async fn sync(node: &Node, body: Value<'_>) -> Answer {
    take_own_chain(node, body, &mut Allowance::new(None)).await?;
    let caller = authenticate(node, body)?;
    let request = SyncRequest::parse(body)?;
    let answer = exchange(node, caller, &request, &mut Allowance::new(request.limit_bytes)).await?;
    Ok(SyncAnswer { node: Some(node.id()), ..answer }.to_gateway_safe())
}

/// Takes in the caller's agent events before it is authenticated: they may rotate to the key that signs the request.
pub(super) async fn take_own_chain(node: &Node, body: Value<'_>, allowance: &mut Allowance) -> Result<(), Error> {
    let outbox = body.get("outbox").and_then(Value::as_array).filter(|outbox| outbox.iter().len() <= MAX_OUTBOX);
    let (Some(outbox), Some(agent)) = (outbox, body.get("auth").and_then(|auth| member(auth, "agent").ok())) else {
        return Ok(());
    };
    let is_own =
        |header| member(header, "kind").is_ok_and(Kind::is_agent) && member::<AgentId>(header, "author") == Ok(agent);
    let own: Vec<_> =
        outbox.iter().filter(|entry| entry.get("header").is_some_and(is_own)).take(allowance.agent_events).collect();
    allowance.agent_events -= own.len();
    let origin = Origin::Client { agent, may_create: false };
    node.intake(origin, node.check(origin, &own)?).await.map(drop)
}

/// Stores an authenticated caller's outbox, then reads for it.
pub(super) async fn exchange(
    node: &Node,
    caller: AgentId,
    request: &SyncRequest<Value<'_>>,
    allowance: &mut Allowance,
) -> Result<SyncAnswer<Raw>, Error> {
    let entries = &request.outbox[..request.outbox.len().min(allowance.entries)];
    let origin = Origin::Client { agent: caller, may_create: allowance.may_create };
    let intake = node.intake(origin, node.check(origin, entries)?).await?;
    allowance.entries -= entries.len();
    allowance.may_create &= intake.new.iter().all(|new| new.kind != Kind::RoomCreate);

    let (mut accepted, mut rejected, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    let outcomes = intake.outcomes.into_iter().chain(std::iter::repeat(Outcome::Delayed(Delay::BatchLimit, None)));
    for (&entry, outcome) in request.outbox.iter().zip(outcomes) {
        let id = Nullable(member(entry, "id").ok());
        match outcome {
            Outcome::Stored(Verdict::Rejected(reason)) | Outcome::Discarded(reason) => {
                rejected.push(Rejected { id, reason: reason.to_string() })
            }
            Outcome::Stored(_) => accepted.extend(id.0.and_then(|id| id.id())),
            Outcome::Missing(missing) => pending.push(Pending { id, missing, reason: None, retry_after_ms: None }),
            Outcome::Delayed(why, retry_after_ms) => {
                pending.push(Pending { id, missing: Vec::new(), reason: Some(why.to_string()), retry_after_ms });
            }
        }
    }
    let told =
        if rejected.is_empty() && pending.is_empty() { 0 } else { rejected.to_json().len() + pending.to_json().len() };
    let answer = node.shared.store.read(|view| page::read(&node.shared, view, caller, request, allowance, told))?;
    Ok(SyncAnswer { accepted, rejected, pending, ..answer })
}
