//! Putting messages into inboxes.

use hedgerow_store::{Error as DatabaseError, Sql};
use meshkore_wire::hub::limits::MAX_WAITING;
use meshkore_wire::hub::{AgentId, ChannelId, ChannelQueued, Envelope, MessageId, Queued, RoomId, SendMessage};
use meshkore_wire::{ErrorCode, JsonObject};

use super::{Agent, Kind, Repeatable, agents, channels, once, refused};
use crate::fleet::RelayId;
use crate::random;
use crate::store::{Store, StoreError, next_number, to_json};

/// An inbox has something new, which a socket or a webhook may want.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) agent: u64,
    pub(crate) socket_relay: Option<RelayId>,
    pub(crate) calls_webhook: bool,
}

/// What all copies of a message have in common.
pub(super) struct Letter {
    pub(super) kind: Kind,
    pub(super) sender: Agent,
    pub(super) channel: Option<ChannelId>,
    pub(super) id: MessageId,
    pub(super) sent_at: u64,
    pub(super) payload: JsonObject,
}

impl Store {
    pub(crate) async fn send(
        &self,
        sender: Agent,
        message: SendMessage,
        repeatable: Option<Repeatable>,
    ) -> Result<(Queued, Option<Arrival>), StoreError> {
        let (letter, cap) = (self.letter(sender, None, &message.payload)?, self.cap);
        self.write(move |sql| {
            let mut arrival = None;
            let queued = once::unless_repeated(sql, repeatable, letter.sent_at, || {
                letter.sender.confirm(sql)?;
                let recipient = agents::named(sql, &message.to)?;
                if is_full(sql, &recipient)? {
                    let detail = format!("the recipient has {MAX_WAITING} messages waiting");
                    return Err(refused(ErrorCode::InboxFull, detail));
                }
                cap.check(sql)?;
                arrival = Some(letter.put(sql, &recipient)?);
                Ok(Queued { status: "queued".into(), room_id: letter.room_with(&recipient.id), message_id: letter.id })
            })?;
            Ok((queued, arrival))
        })
        .await
    }

    pub(crate) async fn send_to_channel(
        &self,
        sender: Agent,
        channel_id: ChannelId,
        payload: &JsonObject,
        repeatable: Option<Repeatable>,
    ) -> Result<(ChannelQueued, Vec<Arrival>), StoreError> {
        let (letter, cap) = (self.letter(sender, Some(channel_id.clone()), payload)?, self.cap);
        self.write(move |sql| {
            let mut arrivals = Vec::new();
            let queued = once::unless_repeated(sql, repeatable, letter.sent_at, || {
                let members = channels::open(sql, &channel_id, &letter.sender)?.members;
                cap.check(sql)?;
                let mut skipped = Vec::new();
                for member in members.into_iter().filter(|member| member.number != letter.sender.number) {
                    match is_full(sql, &member)? {
                        true => skipped.push(member.id),
                        false => arrivals.push(letter.put(sql, &member)?),
                    }
                }
                let (status, recipients) = ("queued".into(), arrivals.len());
                Ok(ChannelQueued { status, message_id: letter.id, channel_id, recipients, skipped })
            })?;
            Ok((queued, arrivals))
        })
        .await
    }

    fn letter(&self, sender: Agent, channel: Option<ChannelId>, payload: &JsonObject) -> Result<Letter, StoreError> {
        let id = MessageId::from_entropy(random::bytes()?);
        let kind = if channel.is_some() { Kind::Channel } else { Kind::Direct };
        let payload = Envelope::stamped(payload, &id).map_err(meshkore_wire::ApiError::from)?;
        Ok(Letter { kind, sender, channel, id, sent_at: self.clock.unix_secs(), payload })
    }
}

impl Letter {
    pub(super) fn put(&self, sql: &Sql<'_>, recipient: &Agent) -> Result<Arrival, DatabaseError> {
        let envelope = Envelope {
            id: next_number(sql, "mail")?,
            kind: self.kind.into(),
            from: self.sender.id.clone(),
            to: Some(recipient.id.clone()),
            room_id: Some(self.room_with(&recipient.id)),
            channel_id: self.channel.clone(),
            ts: self.sent_at,
            payload: self.payload.clone(),
        };
        let calls_webhook = recipient.has_webhook && self.kind != Kind::Receipt;
        sql.execute(
            "INSERT INTO inbox (number, recipient, sender, kind, sent_at, message_id, call_at, document)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            &[
                &envelope.id,
                &recipient.number,
                &self.sender.number,
                &(self.kind as i64),
                &self.sent_at,
                &self.id.as_str(),
                &calls_webhook.then_some(0),
                &to_json(&envelope)?,
            ],
        )?;
        Ok(Arrival { calls_webhook, ..recipient.knock() })
    }

    fn room_with(&self, recipient: &AgentId) -> RoomId {
        self.channel.clone().map_or_else(|| RoomId::of_pair(&self.sender.id, recipient), RoomId::from)
    }
}

fn is_full(sql: &Sql<'_>, recipient: &Agent) -> Result<bool, DatabaseError> {
    let query = "SELECT count(*) FROM inbox WHERE recipient = $1 AND kind < 2";
    Ok(sql.first(query, &[&recipient.number], |row| row.get::<usize>(0))? >= Some(MAX_WAITING))
}
