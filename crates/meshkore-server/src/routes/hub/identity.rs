//! Registering, heartbeats, and an agent's own profile.

use meshkore_wire::hub::{
    ApiKey, ChannelId, Heartbeat, InviteNonce, ProfileChange, Register, Registered, ReplaceKey, TokenIssued,
};
use meshkore_wire::{ApiError, ErrorCode, JsonObject};
use serde::Deserialize;

use super::call::{HubCall, unauthorized};
use super::done;
use crate::routes::answer::{Answer, ok};
use crate::store::hub::{Agent, NewAgent};
use crate::{hub, random};

pub(super) async fn register(call: HubCall) -> Answer {
    if call.app.config.hub.invite_only {
        return Err(ApiError::new(ErrorCode::Forbidden, "registering on this hub needs an invite").into());
    }
    register_with(&call, None).await
}

pub(super) async fn register_with(call: &HubCall, invite: Option<InviteNonce>) -> Answer {
    let app = &call.app;
    let request: Register = call.json_to_store()?;
    app.spend(&app.limiters.agents, call.client, 1)?;
    let key = ApiKey::from_entropy(random::bytes()?);
    let new = NewAgent { profile: request.profile(), id: request.agent_id, key: key.clone(), invite };
    let (agent, channel) = app.store.register(new).await?;
    app.metrics.agents_registered.inc();
    credentials(call, agent, key, channel)
}

fn credentials(call: &HubCall, agent: Agent, api_key: ApiKey, channel_id: Option<ChannelId>) -> Answer {
    let tokens = &call.app.hub.tokens;
    let (token, expires_in, hub_url) =
        (tokens.issue(&agent)?, Some(tokens.lifetime_secs), Some(call.base_url().to_string()));
    ok(&Registered { agent_id: agent.id, api_key, token, expires_in, hub_url, channel_id })
}

pub(super) async fn token(call: HubCall) -> Answer {
    /// Any two strings, since a malformed id or key is just a wrong one.
    #[derive(Deserialize)]
    struct Presented {
        agent_id: String,
        api_key: String,
    }
    impl meshkore_wire::rest::RequestBody for Presented {
        fn check(&self) -> Result<(), ApiError> {
            Ok(())
        }
    }

    let (app, presented) = (&call.app, call.json::<Presented>()?);
    let wrong = || unauthorized("unknown agent_id or wrong api_key");
    let (agent_id, api_key) = presented.agent_id.parse().ok().zip(presented.api_key.parse().ok()).ok_or_else(wrong)?;
    let agent = app.store.agent_by_api_key(&Heartbeat { agent_id, api_key }).await?.ok_or_else(wrong)?;
    app.hub.activity.seen(agent.number).await?;
    let tokens = &app.hub.tokens;
    ok(&TokenIssued { token: tokens.issue(&agent)?, agent_id: Some(agent.id), expires_in: Some(tokens.lifetime_secs) })
}

pub(super) async fn me(call: HubCall) -> Answer {
    ok(&call.app.hub.show(call.app.store.record_named(call.caller().await?.id).await?))
}

pub(super) async fn change(call: HubCall) -> Answer {
    let (app, agent) = (&call.app, call.caller().await?);
    let change: ProfileChange = call.json_to_store()?;
    if let Some(url) = change.webhook.as_ref().and_then(|webhook| webhook.url.as_ref()) {
        let checked = app.config.hub.outbound.check(url);
        checked.map_err(|why| ApiError::new(ErrorCode::BadRequest, format!("webhook.url: {why}")))?;
    }
    if let Some(Some(key)) = change.pubkey {
        call.require_signature_by(key).await?;
    }
    let (stored, secret) = app.store.change_profile(agent, change).await?;
    let mut record = app.hub.show(stored);
    record.webhook_secret = secret;
    ok(&record)
}

pub(super) async fn set_state(call: HubCall) -> Answer {
    let (agent, state) = (call.caller().await?, call.json_to_store::<JsonObject>()?);
    ok(&call.app.hub.show(call.app.store.edit_profile(agent, move |profile| profile.with_state(&state)).await?))
}

pub(super) async fn replace_key(call: HubCall) -> Answer {
    let (app, caller) = (&call.app, call.caller().await?);
    let present = Heartbeat { agent_id: caller.id, api_key: call.json::<ReplaceKey>()?.api_key };
    let agent =
        app.store.agent_by_api_key(&present).await?.ok_or_else(|| unauthorized("api_key: it is not this agent's"))?;
    let key = ApiKey::from_entropy(random::bytes()?);
    let agent = app.store.replace_api_key(agent, &key).await?;
    hub::announce(app, [agent.knock()]);
    credentials(&call, agent, key, None)
}

pub(super) async fn delete(call: HubCall) -> Answer {
    let agent = call.caller().await?;
    hub::announce(&call.app, [call.app.store.delete_agent(agent).await?.knock()]);
    done("deleted")
}
