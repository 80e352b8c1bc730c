//! What A2A's operations do, in any version and binding.

use std::sync::Arc;

use ::a2a::{
    A2AError, ListTasksRequest, ListTasksResponse, Message, PartContent, StreamResponse, TaskArtifactUpdateEvent,
    TaskState, TaskStatusUpdateEvent,
};
use a2a_server::pagination::resolve_page_size;
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;

use crate::Agent;
use crate::http::rpc::Refusal;
use crate::tasks::{Task, Visitor};

pub(super) fn start(
    agent: &Agent,
    visitor: &Visitor,
    message: Message,
    skill: Option<&Value>,
) -> Result<Arc<Task>, Refusal> {
    if let Some(id) = message.task_id.as_deref().filter(|id| !id.is_empty()) {
        find(agent, visitor, id)?;
        return Err(
            A2AError::unsupported_operation("a task here takes one message; send this one with no taskId").into()
        );
    }
    if message.parts.iter().any(|part| matches!(part.content, PartContent::Raw(_) | PartContent::Url(_))) {
        return Err(A2AError::content_type_not_supported().into());
    }
    Ok(agent.start_task(visitor, None, message, skill)?)
}

pub(super) fn find(agent: &Agent, visitor: &Visitor, id: &str) -> Result<Arc<Task>, A2AError> {
    agent.0.tasks.get(visitor, id).ok_or_else(|| A2AError::task_not_found(id))
}

pub(super) fn cancel(task: &Task) -> Result<::a2a::Task, A2AError> {
    if task.cancel() { Ok(task.view(None)) } else { Err(A2AError::task_not_cancelable(&task.id)) }
}

pub(super) fn rejoin(task: Arc<Task>) -> Result<impl Stream<Item = StreamResponse>, A2AError> {
    if task.progress.borrow().status.state.is_terminal() {
        return Err(A2AError::unsupported_operation("the task has finished; read it instead"));
    }
    Ok(follow(task, None))
}

/// The task as it stands, each piece that it streams, its result and its final status.
pub(super) fn follow(task: Arc<Task>, history_length: Option<i32>) -> impl Stream<Item = StreamResponse> {
    let mut progress = task.progress.subscribe();
    let (mut first, offset) = {
        let progress = progress.borrow_and_update();
        (task.view_of(&progress, history_length), progress.streamed.len())
    };
    // Clients get the same events from a task that was quicker than its first one.
    if first.status.state.is_terminal() {
        (first.status.state, first.status.message) = (TaskState::Working, None);
        first.artifacts.take_if(|_| offset == 0);
        progress.mark_changed();
    }
    let updates = stream::unfold(Some((task, progress, offset)), async |place| {
        let (task, mut progress, offset) = place?;
        progress.changed().await.ok()?;
        let (events, next) = {
            let now = progress.borrow_and_update();
            let done = now.status.state.is_terminal();
            let piece = now.artifact_from(offset).map(|artifact| TaskArtifactUpdateEvent {
                task_id: task.id.clone(),
                context_id: task.context_id.clone(),
                artifact,
                append: Some(offset > 0 && now.result.is_none()),
                last_chunk: Some(done),
                metadata: None,
            });
            let end = done.then(|| TaskStatusUpdateEvent {
                task_id: task.id.clone(),
                context_id: task.context_id.clone(),
                status: now.status.clone(),
                metadata: None,
            });
            let events = [piece.map(StreamResponse::ArtifactUpdate), end.map(StreamResponse::StatusUpdate)];
            (events, (!done).then_some(now.streamed.len()))
        };
        Some((stream::iter(events.into_iter().flatten()), next.map(|offset| (task, progress, offset))))
    });
    stream::iter([StreamResponse::Task(first)]).chain(updates.flatten())
}

/// Latest update first. A page's token is the time and id of its last task, so it outlives changes to the list.
pub(super) fn list(
    agent: &Agent,
    visitor: &Visitor,
    request: &ListTasksRequest,
) -> Result<ListTasksResponse, A2AError> {
    let after = match request.page_token.as_deref().filter(|token| !token.is_empty()) {
        None => None,
        Some(token) => {
            let place = token.split_once('_').and_then(|(time, id)| Some((time.parse::<i64>().ok()?, id)));
            Some(place.ok_or_else(|| A2AError::invalid_params("pageToken: is not one that this agent gave"))?)
        }
    };
    let wanted = |task: Arc<Task>| {
        let status = task.progress.borrow().status.clone();
        let time = status.timestamp?;
        let matches = request.context_id.as_ref().is_none_or(|id| *id == task.context_id)
            && request.status.as_ref().is_none_or(|state| [&status.state, &TaskState::Unspecified].contains(&state))
            && request.status_timestamp_after.is_none_or(|after| time >= after);
        matches.then_some((time.timestamp_micros(), task))
    };
    let mut tasks: Vec<_> = agent.0.tasks.owned_by(visitor).into_iter().filter_map(wanted).collect();
    tasks.sort_unstable_by(|(one_time, one), (time, task)| (time, &task.id).cmp(&(one_time, &one.id)));

    let start = after.map_or(0, |after| tasks.partition_point(|(time, task)| (*time, task.id.as_str()) >= after));
    let size = resolve_page_size(request.page_size);
    let (page, later) = tasks[start..].split_at(size.min(tasks.len() - start));
    let last = page.last().filter(|_| !later.is_empty());
    let show = |(_, task): &(i64, Arc<Task>)| {
        let mut task = task.view(request.history_length);
        task.artifacts.take_if(|_| request.include_artifacts != Some(true));
        task
    };
    Ok(ListTasksResponse {
        tasks: page.iter().map(show).collect(),
        next_page_token: last.map(|(time, task)| format!("{time}_{}", task.id)).unwrap_or_default(),
        page_size: size.try_into().unwrap_or(i32::MAX),
        total_size: tasks.len().try_into().unwrap_or(i32::MAX),
    })
}
