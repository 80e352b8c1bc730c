//! A2A 0.3, over JSON-RPC.

use ::a2a::{A2AError, JsonRpcId, StreamResponse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::operations::{cancel, find, follow, rejoin, start};
use crate::Agent;
use crate::http::rpc::{Refusal, WhichTask, success};
use crate::tasks::Visitor;
use crate::tasks::old_shapes::{Send, Version::V03, parameters};

#[derive(Deserialize)]
struct Configured {
    configuration: Option<Options>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    blocking: Option<bool>,
    history_length: Option<i32>,
    push_notification_config: Option<Value>,
}

pub(crate) async fn dispatch(
    agent: &Agent,
    visitor: &Visitor,
    id: JsonRpcId,
    method: &str,
    params: &Value,
) -> Result<Response, Refusal> {
    let named_task = || Ok::<_, Refusal>(find(agent, visitor, &parameters::<WhichTask>(params)?.id)?);
    match method {
        "message/send" | "message/stream" => {
            let send: Send = parameters(params)?;
            let options = parameters::<Configured>(params)?.configuration.unwrap_or_default();
            if options.push_notification_config.is_some() {
                return Err(A2AError::push_notification_not_supported().into());
            }
            let skill = send.metadata.as_ref().and_then(|metadata| metadata.get("skill"));
            let task = start(agent, visitor, send.message.into(), skill)?;
            if method == "message/stream" {
                return Ok(events(id, follow(task, options.history_length)));
            }
            if options.blocking != Some(false) {
                task.finished().await;
            }
            Ok(success(id, V03.task(&task.view(options.history_length))))
        }
        "tasks/cancel" => Ok(success(id, V03.task(&cancel(&*named_task()?)?))),
        "tasks/resubscribe" => Ok(events(id, rejoin(named_task()?)?)),
        "agent/getAuthenticatedExtendedCard" => Err(A2AError::extended_card_not_configured().into()),
        _ if method.starts_with("tasks/pushNotificationConfig/") => {
            Err(A2AError::push_notification_not_supported().into())
        }
        _ if ::a2a::methods::is_valid(method) => {
            Err(A2AError::method_not_found(&format!("{method} needs the header A2A-Version: 1.0")).into())
        }
        _ => Err(A2AError::method_not_found(method).into()),
    }
}

fn events(id: JsonRpcId, events: impl Stream<Item = StreamResponse> + std::marker::Send + 'static) -> Response {
    let translate = |event| match event {
        StreamResponse::Task(task) => V03.task(&task),
        StreamResponse::Message(message) => V03.message(&message),
        StreamResponse::StatusUpdate(update) => json!({
            "kind": "status-update",
            "taskId": update.task_id,
            "contextId": update.context_id,
            "status": V03.status(&update.status),
            "final": update.status.state.is_terminal(),
        }),
        StreamResponse::ArtifactUpdate(update) => json!({
            "kind": "artifact-update",
            "taskId": update.task_id,
            "contextId": update.context_id,
            "artifact": V03.artifact(&update.artifact),
            "append": update.append,
            "lastChunk": update.last_chunk,
        }),
    };
    a2a_server::sse::sse_jsonrpc_stream(id, events.map(translate).map(Ok).boxed()).into_response()
}
