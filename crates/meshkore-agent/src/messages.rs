//! Skills as the answers to messages, for an agent that no caller can reach.

use std::time::Duration;

use backon::Retryable;
use meshkore_client::{Account, Error};
use meshkore_wire::{
    ErrorCode, JsonObject,
    card::input_from_text,
    hub::{Envelope, MessageKind, SendMessage, limits::MAX_PAYLOAD_BYTES},
};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::listing::retries;
use crate::{Agent, Caller, Failure, Object};

const POLL: Duration = Duration::from_millis(500);
/// Fewer than may wait at a skill, so that a full inbox is not answered with "busy".
const MAX_AT_ONCE: usize = 32;

/// What a message asks for.
#[derive(Debug, Clone, PartialEq)]
pub struct Ask {
    /// The skill, or the agent's first.
    pub skill: Option<String>,
    /// Its input.
    pub input: Object,
}

impl Ask {
    /// A prompt, or the text of a JSON object, which `/SKILL ` may precede.
    ///
    /// ```
    /// let ask = meshkore_agent::Ask::from_text("/count one two");
    /// assert_eq!((ask.skill.as_deref(), ask.input["prompt"].as_str()), (Some("count"), Some("one two")));
    /// ```
    pub fn from_text(text: &str) -> Self {
        let (skill, rest) = match text.strip_prefix('/') {
            Some(line) => line.split_once(char::is_whitespace).map_or((Some(line), ""), |(id, rest)| (Some(id), rest)),
            None => (None, text),
        };
        Self {
            skill: skill.map(Into::into),
            input: if rest.is_empty() { Object::new() } else { input_from_text(rest) },
        }
    }

    /// `{skill?, input}`, `{skill?, text}`, or the input itself. It is `None` for another agent's answer.
    pub fn from_payload(mut payload: Object) -> Option<Self> {
        if payload.get("in_reply_to").is_some_and(|id| !id.is_null()) {
            return None;
        }
        payload.remove("_message_id");
        let skill = payload.remove("skill").and_then(|skill| skill.as_str().map(Into::into));
        let ask = match (payload.get("input"), payload.get("text")) {
            (Some(Value::Object(input)), _) => Self { skill: None, input: input.clone() },
            (_, Some(Value::String(text))) => Self::from_text(text),
            _ => Self { skill: None, input: payload },
        };
        Some(Self { skill: skill.or(ask.skill), ..ask })
    }

    /// An outcome as the text of a reply: the result's `text` if it has one, and otherwise its JSON.
    pub fn reply_text(outcome: &Result<Object, Failure>) -> String {
        match outcome {
            Ok(result) => {
                result.get("text").and_then(Value::as_str).map_or_else(|| json!(result).to_string(), Into::into)
            }
            Err(failure) => format!("{failure} ({})", failure.code()),
        }
    }
}

impl Agent {
    /// Runs what a peer asks for, unless that peer has had its [share of replies](crate::Builder::replies_per_hour).
    ///
    /// After `None`, say nothing: silence is what ends an exchange between two bots.
    pub async fn answer(&self, peer: &str, caller: &Caller, ask: Ask) -> Option<Result<Object, Failure>> {
        if self.0.replies.check(&peer.to_owned()).is_err() {
            tracing::info!("not answering {peer:?}, which is over the reply cap");
            return None;
        }
        Some(self.call(caller, ask.skill.as_deref(), ask.input).await)
    }

    /// Answers the direct messages in a hub inbox, through any outage, and empties it of all else.
    ///
    /// A message is acknowledged once its reply is stored. After a crash it is run again, and a Hedgerow hub
    /// stores only one reply. This returns only when the hub refuses the key.
    pub async fn answer_inbox(&self, account: &Account) -> Error {
        let mut at_work = JoinSet::new();
        let mut since_id = 0;
        loop {
            while at_work.try_join_next().is_some() {}
            // With nothing in hand, look from the start: a hub that was restored numbers its items anew.
            since_id = if at_work.is_empty() { 0 } else { since_id };
            let peek = || account.peek(since_id);
            let inbox = match peek.retry(retries()).when(|error| error.code() != Some(ErrorCode::Unauthorized)).await {
                Ok(inbox) => inbox,
                Err(refusal) => return refusal,
            };
            since_id = inbox.next_since_id;
            // What this misses is seen again.
            let _ = account.ack(inbox.receipts.iter().map(|receipt| receipt.id)).await;
            for message in inbox.messages {
                if at_work.len() >= MAX_AT_ONCE {
                    at_work.join_next().await;
                }
                at_work.spawn(self.clone().handle(account.clone(), message));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn handle(self, account: Account, message: Envelope) {
        let Envelope { id, kind, ref from, ref payload, .. } = message;
        let ask = serde_json::from_str(payload.as_str()).ok().and_then(Ask::from_payload);
        if let Some(ask) = ask.filter(|_| kind == MessageKind::Message)
            && let Some(outcome) = self.answer(from.as_str(), &Caller::Agent(from.clone()), ask).await
        {
            let asked = message.message_id().map_or_else(|| id.to_string(), |id| id.to_string());
            let payload = reply(&asked, &outcome).or_else(|| reply(&asked, &Err(Failure::Flooded(MAX_PAYLOAD_BYTES))));
            let Some(payload) = payload else { return };
            let (reply, key) = (SendMessage { to: from.clone(), payload }, format!("reply-{asked}"));
            match (|| account.send(&reply, Some(&key))).retry(retries()).when(Error::is_transient).await {
                Ok(_) => {}
                // The message waits for whoever has the new key.
                Err(error) if error.code() == Some(ErrorCode::Unauthorized) => return,
                Err(error) => tracing::warn!("the hub refused a reply to {from}: {:?}", error.to_string()),
            }
        }
        let _ = (|| account.ack([id])).retry(retries()).when(Error::is_transient).await;
    }
}

/// `None` if a hub would not take it.
fn reply(asked: &str, outcome: &Result<Object, Failure>) -> Option<JsonObject> {
    let mut payload = outcome.as_ref().map_or_else(Failure::to_json, |result| json!({ "result": result }));
    payload["in_reply_to"] = asked.into();
    let fitting = |payload: &Value| {
        JsonObject::from_value(payload).ok().filter(|payload| payload.as_str().len() <= MAX_PAYLOAD_BYTES)
    };
    let bare = fitting(&payload)?;
    // For people, and for agents that read only text.
    payload["text"] = Ask::reply_text(outcome).into();
    Some(fitting(&payload).unwrap_or(bare))
}
