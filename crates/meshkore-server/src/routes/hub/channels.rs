//! Channels and their invites.

use meshkore_wire::hub::{ChannelId, CreateChannel, CreateInvite, Invite, InviteNonce, Joined, SendToChannel};

use super::call::HubCall;
use super::{done, identity};
use crate::routes::answer::{Answer, ok};
use crate::store::StoreError;
use crate::{hub, random};

fn channel_in_path(call: &HubCall) -> Result<ChannelId, StoreError> {
    call.param("channel").ok_or(StoreError::NoChannel)
}

fn nonce_in_path(call: &HubCall) -> Result<InviteNonce, StoreError> {
    call.param("nonce").ok_or(StoreError::NoInvite)
}

pub(super) async fn create(call: HubCall) -> Answer {
    let (creator, request) = (call.caller().await?, call.json_to_store::<CreateChannel>()?);
    ok(&call.app.store.create_channel(creator, request.name).await?)
}

pub(super) async fn read(call: HubCall) -> Answer {
    let caller = call.caller().await?;
    ok(&call.app.store.channel(channel_in_path(&call)?, caller).await?)
}

pub(super) async fn send(call: HubCall) -> Answer {
    let (app, sender, id) = (&call.app, call.caller().await?, channel_in_path(&call)?);
    let SendToChannel { payload } = call.json()?;
    let copies = app.store.channel(id.clone(), sender.clone()).await?.members.len();
    app.spend_on_bytes(call.client, copies * payload.as_str().len().max(1024))?;
    let repeatable = call.repeatable(&sender, &format!("#{id}"), &payload)?;
    let (queued, arrivals) = app.store.send_to_channel(sender, id, &payload, repeatable).await?;
    app.metrics.messages_queued.inc_by(arrivals.len() as u64);
    hub::announce(app, arrivals);
    ok(&queued)
}

pub(super) async fn remove_member(call: HubCall) -> Answer {
    let caller = call.caller().await?;
    call.app.store.remove_member(channel_in_path(&call)?, caller, call.param("agent")).await?;
    done("removed")
}

pub(super) async fn invite(call: HubCall) -> Answer {
    let (caller, request) = (call.caller().await?, call.json_to_store::<CreateInvite>()?);
    let nonce = InviteNonce::from_hex_entropy(random::bytes()?);
    let expires_at = call.app.store.create_invite(caller, request, &nonce).await?;
    ok(&Invite { url: format!("{}/agents/invites/{}/join", call.base_url(), nonce.expose()), nonce, expires_at })
}

pub(super) async fn revoke(call: HubCall) -> Answer {
    let caller = call.caller().await?;
    call.app.store.revoke_invite(caller, nonce_in_path(&call)?).await?;
    done("revoked")
}

pub(super) async fn join(call: HubCall) -> Answer {
    let nonce = nonce_in_path(&call)?;
    if !call.has_credentials() {
        return identity::register_with(&call, Some(nonce)).await;
    }
    let agent = call.caller().await?;
    let channel_id = call.app.store.join_channel(agent.clone(), nonce).await?;
    ok(&Joined { agent_id: agent.id, channel_id, hub_url: Some(call.base_url().to_string()) })
}
