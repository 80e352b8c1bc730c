//! `POST /tasks/send` and `GET /tasks/:id`, in the shapes of A2A 0.1.

use std::time::Duration;

use ::a2a::Message;
use axum::{
    Json,
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use meshkore_wire::rest::Query;
use serde_json::Value;

use super::{Received, rpc};
use crate::tasks::Visitor;
use crate::tasks::old_shapes::{Send, Version, parameters};
use crate::{Agent, Failure};

/// Callers give up after about 12 s. A slower task is answered as `working`.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) async fn send(State(agent): State<Agent>, request: Received) -> Result<Response, Failure> {
    let body = request.object()?;
    if body.contains_key("jsonrpc") {
        return Ok(rpc::answer(State(agent), request).await);
    }
    Ok(Json(start(&agent, &request.visitor, &body.into()).await?).into_response())
}

pub(super) async fn start(agent: &Agent, visitor: &Visitor, body: &Value) -> Result<Value, Failure> {
    let send: Send = parameters(body)?;
    let message = Message { context_id: send.session_id, ..send.message.into() };
    let skill = send.metadata.as_ref().and_then(|metadata| metadata.get("skill"));
    let task = match send.id.as_ref().and_then(|id| agent.0.tasks.get(visitor, id)) {
        Some(known) => known,
        None => agent.start_task(visitor, send.id.as_deref(), message, skill)?,
    };
    let _ = tokio::time::timeout(PATIENCE, task.finished()).await;
    Ok(Version::V01.task(&task.view(send.history_length)))
}

pub(super) async fn get(
    State(agent): State<Agent>,
    Path(id): Path<String>,
    request: Received,
) -> Result<Json<Value>, Failure> {
    let query = Query::new(request.head.uri.query().unwrap_or_default());
    let history_length = query.parsed("historyLength").map_err(|refusal| Failure::BadInput(refusal.detail))?;
    let (tasks, visitor) = (&agent.0.tasks, &request.visitor);
    let task = tasks.get(visitor, &id).or_else(|| tasks.get_picked(visitor, &id));
    let task = task.ok_or_else(|| Failure::NotFound("there is no such task, or it is no longer kept".into()))?;
    Ok(Json(Version::V01.task(&task.view(history_length))))
}
