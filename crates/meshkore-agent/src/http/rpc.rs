//! JSON-RPC for the versions of A2A before 1.0.

use ::a2a::{A2AError, JsonRpcId, JsonRpcRequest, JsonRpcResponse};
use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::Value;

use super::{Received, legacy};
use crate::tasks::Visitor;
use crate::tasks::old_shapes::{Version, parameters};
use crate::{Agent, Failure};

/// How an A2A call is refused.
pub(crate) enum Refusal {
    /// In the protocol's own terms.
    Protocol(A2AError),
    /// With an HTTP status, as A2A wants for credentials and load.
    Http(Failure),
}

impl From<A2AError> for Refusal {
    fn from(error: A2AError) -> Self {
        Self::Protocol(error)
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unauthorized(_) | Failure::Busy => Self::Http(failure),
            _ if failure.status() >= 500 => A2AError::internal(failure.to_string()).into(),
            _ => A2AError::invalid_params(failure.to_string()).into(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WhichTask {
    pub(crate) id: String,
    history_length: Option<i32>,
}

pub(crate) async fn answer(State(agent): State<Agent>, request: Received) -> Response {
    let (id, outcome) = match serde_json::from_slice::<JsonRpcRequest>(&request.body) {
        Ok(call) if call.jsonrpc == "2.0" => (call.id.clone(), dispatch(&agent, &request.visitor, call).await),
        Ok(call) => (call.id, Err(A2AError::invalid_request("jsonrpc: must be \"2.0\"").into())),
        Err(fault) if fault.is_data() => (JsonRpcId::Null, Err(A2AError::invalid_request(fault.to_string()).into())),
        Err(fault) => (JsonRpcId::Null, Err(A2AError::parse_error(fault.to_string()).into())),
    };
    match outcome {
        Ok(response) => response,
        Err(Refusal::Http(failure)) => failure.into_response(),
        Err(Refusal::Protocol(error)) => Json(JsonRpcResponse::error(id, error.into())).into_response(),
    }
}

pub(crate) fn success(id: JsonRpcId, result: Value) -> Response {
    Json(JsonRpcResponse::success(id, result)).into_response()
}

async fn dispatch(agent: &Agent, visitor: &Visitor, call: JsonRpcRequest) -> Result<Response, Refusal> {
    let JsonRpcRequest { id, method, params, .. } = call;
    let params = params.unwrap_or_else(|| crate::Object::new().into());
    match method.as_str() {
        "tasks/send" => Ok(success(id, legacy::start(agent, visitor, &params).await?)),
        "tasks/get" => {
            let (which, tasks): (WhichTask, _) = (parameters(&params)?, &agent.0.tasks);
            let version = if cfg!(feature = "a2a") { Version::V03 } else { Version::V01 };
            let made = tasks.get(visitor, &which.id).map(|task| (version, task));
            let found = made.or_else(|| Some((Version::V01, tasks.get_picked(visitor, &which.id)?)));
            let (version, task) = found.ok_or_else(|| A2AError::task_not_found(&which.id))?;
            Ok(success(id, version.task(&task.view(which.history_length))))
        }
        #[cfg(feature = "a2a")]
        _ => crate::a2a::v03::dispatch(agent, visitor, id, &method, &params).await,
        #[cfg(not(feature = "a2a"))]
        _ => Err(A2AError::method_not_found(&method).into()),
    }
}
