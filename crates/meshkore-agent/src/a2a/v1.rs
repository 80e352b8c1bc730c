//! A2A 1.0: this agent behind the official crate's routers.

use std::{cell::Cell, sync::Arc};

use ::a2a::{
    A2AError, AgentCard, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest, GetExtendedAgentCardRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, ListTasksRequest, ListTasksResponse, SendMessageConfiguration,
    SendMessageRequest, SendMessageResponse, StreamResponse, SubscribeToTaskRequest, Task, TaskPushNotificationConfig,
};
use a2a_server::{RequestHandler, ServiceParams};
use axum::{
    Router,
    extract::Request,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream::BoxStream};
use tower::ServiceExt;

use super::operations;
use crate::http::{Received, rpc::Refusal};
use crate::tasks::{self, Visitor};
use crate::{Agent, Failure};

type Answer<T> = Result<T, A2AError>;
type Events = BoxStream<'static, Answer<StreamResponse>>;

/// What the routers cannot carry between HTTP and the handler: a checked caller in, and a 401 or 429 out.
struct Exchange {
    visitor: Visitor,
    refusal: Cell<Option<Failure>>,
}

tokio::task_local! {
    static EXCHANGE: Exchange;
}

pub(super) async fn forward(router: Router, request: Received) -> Response {
    let Received { visitor, mut head, body } = request;
    // Or the outer route's parameters would count as the inner one's.
    head.extensions.clear();
    let exchange = async {
        let Ok(response) = router.oneshot(Request::from_parts(head, axum::body::Body::from(body))).await;
        EXCHANGE.with(|exchange| exchange.refusal.take()).map_or(response, Failure::into_response)
    };
    EXCHANGE.scope(Exchange { visitor, refusal: Cell::new(None) }, exchange).await
}

pub(super) struct Handler(pub(super) Agent);

impl Handler {
    fn start(&self, request: SendMessageRequest) -> Answer<(Arc<tasks::Task>, Option<SendMessageConfiguration>)> {
        let SendMessageRequest { message, configuration, metadata, .. } = request;
        if configuration.as_ref().is_some_and(|options| options.task_push_notification_config.is_some()) {
            return Err(A2AError::push_notification_not_supported());
        }
        let skill = metadata.as_ref().and_then(|metadata| metadata.get("skill"));
        EXCHANGE.with(|exchange| match operations::start(&self.0, &exchange.visitor, message, skill) {
            Ok(task) => Ok((task, configuration)),
            Err(Refusal::Protocol(error)) => Err(error),
            Err(Refusal::Http(failure)) => {
                exchange.refusal.set(Some(failure));
                Err(A2AError::invalid_request("refused"))
            }
        })
    }

    fn find(&self, id: &str) -> Answer<Arc<tasks::Task>> {
        EXCHANGE.with(|exchange| operations::find(&self.0, &exchange.visitor, id))
    }
}

#[async_trait::async_trait]
impl RequestHandler for Handler {
    async fn send_message(&self, _: &ServiceParams, request: SendMessageRequest) -> Answer<SendMessageResponse> {
        let (task, options) = self.start(request)?;
        if options.as_ref().and_then(|options| options.return_immediately) != Some(true) {
            task.finished().await;
        }
        Ok(SendMessageResponse::Task(task.view(options.and_then(|options| options.history_length))))
    }

    async fn send_streaming_message(&self, _: &ServiceParams, request: SendMessageRequest) -> Answer<Events> {
        let (task, options) = self.start(request)?;
        Ok(operations::follow(task, options.and_then(|options| options.history_length)).map(Ok).boxed())
    }

    async fn get_task(&self, _: &ServiceParams, request: GetTaskRequest) -> Answer<Task> {
        Ok(self.find(&request.id)?.view(request.history_length))
    }

    async fn list_tasks(&self, _: &ServiceParams, request: ListTasksRequest) -> Answer<ListTasksResponse> {
        EXCHANGE.with(|exchange| operations::list(&self.0, &exchange.visitor, &request))
    }

    async fn cancel_task(&self, _: &ServiceParams, request: CancelTaskRequest) -> Answer<Task> {
        operations::cancel(&*self.find(&request.id)?)
    }

    async fn subscribe_to_task(&self, _: &ServiceParams, request: SubscribeToTaskRequest) -> Answer<Events> {
        Ok(operations::rejoin(self.find(&request.id)?)?.map(Ok).boxed())
    }

    async fn create_push_config(
        &self,
        _: &ServiceParams,
        _: TaskPushNotificationConfig,
    ) -> Answer<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_push_config(
        &self,
        _: &ServiceParams,
        _: GetTaskPushNotificationConfigRequest,
    ) -> Answer<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn list_push_configs(
        &self,
        _: &ServiceParams,
        _: ListTaskPushNotificationConfigsRequest,
    ) -> Answer<ListTaskPushNotificationConfigsResponse> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn delete_push_config(&self, _: &ServiceParams, _: DeleteTaskPushNotificationConfigRequest) -> Answer<()> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_extended_agent_card(&self, _: &ServiceParams, _: GetExtendedAgentCardRequest) -> Answer<AgentCard> {
        Err(A2AError::unsupported_operation("this agent has no extended card"))
    }
}
