//! Channels, their members and their invites.

use hedgerow_store::{Error as DatabaseError, Sql, UserText};
use meshkore_wire::ErrorCode;
use meshkore_wire::hub::limits::MAX_CHANNEL_MEMBERS;
use meshkore_wire::hub::{AgentId, Channel, ChannelId, CreateInvite, InviteNonce};

use super::{Agent, agents, refused};
use crate::random;
use crate::store::{Store, StoreError, TokenHash, next_number, parsed_at};

/// The channels that one agent has made, and the invites that are open for one channel.
const MAX_OF_ONE: usize = 256;

/// A channel that the caller is in.
pub(super) struct OpenChannel {
    name: String,
    creator: u64,
    creator_id: AgentId,
    pub(super) members: Vec<Agent>,
}

impl Store {
    pub(crate) async fn create_channel(&self, creator: Agent, name: String) -> Result<Channel, StoreError> {
        let (channel_id, cap) = (ChannelId::from_entropy(random::bytes()?), self.cap);
        self.write(move |sql| {
            creator.confirm(sql)?;
            cap.check(sql)?;
            let made =
                sql.first("SELECT count(*) FROM channels WHERE creator = $1", &[&creator.number], |row| row.get(0))?;
            below(made, MAX_OF_ONE, "an agent may make", "channels")?;
            sql.execute(
                "INSERT INTO channels VALUES ($1, $2, $3, $4)",
                &[&channel_id.as_str(), &UserText(&name), &creator.number, &creator.id.as_str()],
            )?;
            add_member(sql, &channel_id, creator.number)?;
            Ok(Channel { channel_id, name, creator: creator.id.clone(), members: vec![creator.id] })
        })
        .await
    }

    pub(crate) async fn channel(&self, channel_id: ChannelId, caller: Agent) -> Result<Channel, StoreError> {
        self.read(move |sql| {
            let OpenChannel { name, creator_id, members, .. } = open(sql, &channel_id, &caller)?;
            Ok(Channel {
                channel_id,
                name,
                creator: creator_id,
                members: members.into_iter().map(|member| member.id).collect(),
            })
        })
        .await
    }

    pub(crate) async fn remove_member(
        &self,
        id: ChannelId,
        caller: Agent,
        who: Option<AgentId>,
    ) -> Result<(), StoreError> {
        self.write(move |sql| {
            let channel = open(sql, &id, &caller)?;
            let is_meant = |agent: &Agent| who.as_ref().is_some_and(|who| agents::fold(who) == agents::fold(&agent.id));
            if !is_meant(&caller) {
                channel.require_creator(&caller)?;
            }
            let member = channel.members.iter().find(|member| is_meant(member));
            let member = member.ok_or_else(|| refused(ErrorCode::NotFound, "the channel has no such member"))?;
            Ok(leave(sql, id.as_str(), member.number)?)
        })
        .await
    }

    /// Returns when it expires.
    pub(crate) async fn create_invite(
        &self,
        caller: Agent,
        invite: CreateInvite,
        nonce: &InviteNonce,
    ) -> Result<u64, StoreError> {
        let (now, cap, hash) = (self.clock.unix_secs(), self.cap, TokenHash::of(nonce.expose()));
        self.write(move |sql| {
            caller.confirm(sql)?;
            open(sql, &invite.channel_id, &caller)?.require_creator(&caller)?;
            cap.check(sql)?;
            let (id, expires_at) = (invite.channel_id.as_str(), invite.expires_at(now));
            let count = "SELECT count(*) FROM invites WHERE channel_id = $1 AND uses_left > 0 AND expires_at > $2";
            below(sql.first(count, &[&id, &now], |row| row.get(0))?, MAX_OF_ONE, "a channel may have", "open invites")?;
            sql.execute("INSERT INTO invites VALUES ($1, $2, $3, $4)", &[&hash.0, &id, &invite.uses(), &expires_at])?;
            Ok(expires_at)
        })
        .await
    }

    pub(crate) async fn revoke_invite(&self, caller: Agent, nonce: InviteNonce) -> Result<(), StoreError> {
        let now = self.clock.unix_secs();
        self.write(move |sql| {
            open(sql, &invited_to(sql, &nonce, now)?, &caller)?.require_creator(&caller)?;
            sql.execute("DELETE FROM invites WHERE nonce_hash = $1", &[&TokenHash::of(nonce.expose()).0])?;
            Ok(())
        })
        .await
    }

    /// One who is a member already spends no use.
    pub(crate) async fn join_channel(&self, agent: Agent, nonce: InviteNonce) -> Result<ChannelId, StoreError> {
        let now = self.clock.unix_secs();
        self.write(move |sql| {
            agent.confirm(sql)?;
            let channel = invited_to(sql, &nonce, now)?;
            if add_member(sql, &channel, agent.number)? {
                spend_invite(sql, &nonce, now)?;
            }
            Ok(channel)
        })
        .await
    }
}

impl OpenChannel {
    fn require_creator(&self, caller: &Agent) -> Result<(), StoreError> {
        let is_creator = self.creator == caller.number;
        is_creator.then_some(()).ok_or_else(|| refused(ErrorCode::Forbidden, "only the channel's creator may do that"))
    }
}

pub(super) fn open(sql: &Sql<'_>, id: &ChannelId, caller: &Agent) -> Result<OpenChannel, StoreError> {
    let query = "SELECT name, creator, creator_id FROM channels WHERE id = $1";
    let found = sql.first(query, &[&id.as_str()], |row| Ok((row.get(0)?, row.get(1)?, parsed_at(row, 2)?)))?;
    let (name, creator, creator_id) = found.ok_or(StoreError::NoChannel)?;
    let members = agents::in_channel(sql, id)?;
    if !members.iter().any(|member| member.number == caller.number) {
        return Err(refused(ErrorCode::Forbidden, "you are not a member of this channel"));
    }
    Ok(OpenChannel { name, creator, creator_id, members })
}

fn invited_to(sql: &Sql<'_>, nonce: &InviteNonce, now: u64) -> Result<ChannelId, StoreError> {
    let query = "SELECT channel_id FROM invites WHERE nonce_hash = $1 AND uses_left > 0 AND expires_at > $2";
    sql.first(query, &[&TokenHash::of(nonce.expose()).0, &now], |row| parsed_at(row, 0))?.ok_or(StoreError::NoInvite)
}

pub(super) fn spend_invite(sql: &Sql<'_>, nonce: &InviteNonce, now: u64) -> Result<ChannelId, StoreError> {
    let channel = invited_to(sql, nonce, now)?;
    sql.execute(
        "UPDATE invites SET uses_left = uses_left - 1 WHERE nonce_hash = $1",
        &[&TokenHash::of(nonce.expose()).0],
    )?;
    Ok(channel)
}

/// Whether it was not one before.
pub(super) fn add_member(sql: &Sql<'_>, channel: &ChannelId, agent: u64) -> Result<bool, StoreError> {
    let (id, count) = (channel.as_str(), "SELECT count(*) FROM members WHERE channel_id = $1 AND agent <> $2");
    below(sql.first(count, &[&id, &agent], |row| row.get(0))?, MAX_CHANNEL_MEMBERS, "a channel may have", "members")?;
    let insert = "INSERT INTO members VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    Ok(sql.execute(insert, &[&id, &agent, &next_number(sql, "members")?])? > 0)
}

pub(super) fn leave_all(sql: &Sql<'_>, agent: u64) -> Result<(), DatabaseError> {
    let channels = sql.all("SELECT channel_id FROM members WHERE agent = $1", &[&agent], |row| row.get::<String>(0))?;
    channels.iter().try_for_each(|channel| leave(sql, channel, agent))
}

/// The last to leave takes the channel along.
fn leave(sql: &Sql<'_>, channel: &str, agent: u64) -> Result<(), DatabaseError> {
    sql.execute("DELETE FROM members WHERE channel_id = $1 AND agent = $2", &[&channel, &agent])?;
    sql.execute(
        "DELETE FROM channels WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM members WHERE channel_id = $1)",
        &[&channel],
    )?;
    Ok(())
}

fn below(count: Option<usize>, max: usize, who: &str, what: &str) -> Result<(), StoreError> {
    (count < Some(max)).then_some(()).ok_or_else(|| refused(ErrorCode::Conflict, format!("{who} at most {max} {what}")))
}
