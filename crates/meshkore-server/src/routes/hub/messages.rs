//! Direct messages, inboxes, and the door to the hub's socket.

use axum::extract::{Request, State};
use axum::http::Method;
use meshkore_wire::hub::limits::{DEFAULT_HISTORY, MAX_HISTORY};
use meshkore_wire::hub::{Acknowledge, Acknowledged, SendMessage};
use meshkore_wire::{ApiError, ErrorCode};

use super::call::{HubCall, unauthorized};
use crate::hub::{self, Connection};
use crate::routes::answer::{Answer, ok, ok_text};
use crate::routes::call::presented_token;
use crate::state::App;
use crate::store::hub::{Kind, Mail};

pub(super) async fn send(call: HubCall) -> Answer {
    let (sender, message) = (call.caller().await?, call.json_to_store::<SendMessage>()?);
    let repeatable = call.repeatable(&sender, message.to.as_str(), &message.payload)?;
    ok(&hub::send(&call.app, sender, message, repeatable).await?)
}

pub(super) async fn poll(call: HubCall) -> Answer {
    let (app, agent) = (&call.app, call.caller().await?);
    let since = call.query().parsed::<u64>("since_id")?;
    // The answer to HEAD has no body, so it must not consume.
    let mail = if since.is_some() || call.parts.method == Method::HEAD {
        app.store.peek(agent.number, since.unwrap_or(0).min(i64::MAX as u64)).await?
    } else {
        let (mail, receipts) = app.store.consume(agent).await?;
        hub::announce(app, receipts);
        mail
    };
    let next = mail.last().map(|mail| mail.number).or(since).unwrap_or(0);
    let list = |receipts| {
        let is_wanted = |mail: &&Mail| (mail.kind == Kind::Receipt) == receipts;
        mail.iter().filter(is_wanted).map(|mail| &*mail.document).collect::<Vec<_>>().join(",")
    };
    Ok(ok_text(format!(r#"{{"messages":[{}],"receipts":[{}],"next_since_id":{next}}}"#, list(false), list(true))))
}

pub(super) async fn acknowledge(call: HubCall) -> Answer {
    let (agent, request) = (call.caller().await?, call.json::<Acknowledge>()?);
    let numbers = request.ids.into_iter().flat_map(u64::try_from).collect();
    let (acked, receipts) = call.app.store.acknowledge(agent, numbers).await?;
    hub::announce(&call.app, receipts);
    ok(&Acknowledged { acked })
}

pub(super) async fn history(call: HubCall) -> Answer {
    let (agent, query) = (call.caller().await?, call.query());
    let limit =
        query.parsed::<i64>("limit")?.map_or(DEFAULT_HISTORY, |limit| limit.clamp(1, MAX_HISTORY as i64) as usize);
    // Python's clock gives fractions.
    let before = query.parsed::<f64>("before")?.map_or(i64::MAX, |time| time.ceil() as i64).max(0) as u64;
    let envelopes = call.app.store.history(agent.number, call.agent_in_path()?, before, limit).await?;
    Ok(ok_text(format!("[{}]", envelopes.join(","))))
}

pub(super) async fn socket(State(app): State<App>, request: Request) -> Answer {
    connect(app, request, true).await
}

/// The official SDK's socket client throws channel messages away, so for it they stay in the inbox.
pub(super) async fn socket_without_channels(State(app): State<App>, request: Request) -> Answer {
    connect(app, request, false).await
}

async fn connect(app: App, mut request: Request, takes_channels: bool) -> Answer {
    let client = app.config.trusted_proxies.client_of(&request);
    app.spend(&app.limiters.sockets, client, 1)?;
    let token = presented_token(request.headers(), request.uri()).map(String::from);
    let agent = app.hub.tokens.holder(&token.ok_or_else(|| unauthorized("this needs ?token="))?, &app.store).await?;
    let (response, upgrade) = crate::handshake::accept(&mut request)?;
    app.hub.activity.seen(agent.number).await?;
    // A task of its own, so that a caller who hangs up cannot leave the store naming a socket that never was.
    let starting = tokio::spawn(Connection { app, agent, client }.start(upgrade, takes_channels));
    starting.await.map_err(|_| ApiError::new(ErrorCode::Internal, "the request was cut short"))??;
    Ok(response)
}
