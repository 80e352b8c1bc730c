//! The hub's routes. [`meshkore_wire::hub`] lists their bodies.

mod call;
mod channels;
mod directory;
mod identity;
mod messages;
mod oracle;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, delete, get, post};
use meshkore_wire::hub::Done;

use super::answer::{Answer, ok};
use super::{no_such_method, no_such_route, uninterrupted};
use crate::state::App;

pub(crate) fn routes(app: &App) -> Router<App> {
    let mut router = Router::new()
        .route("/join/open", post(identity::register))
        .route("/join/{nonce}", post(channels::join))
        .route("/ws", get(messages::socket_without_channels))
        .route("/agent/{agent}", get(directory::address))
        .route("/agent/{agent}/.well-known/{file}", get(directory::own_card))
        .route("/v1/search", post(oracle::search))
        .route("/v1/reputation/{agent}", get(oracle::reputation))
        .route("/v1/feedback", post(oracle::feedback));
    for prefix in ["/agents", "/v1/agents"] {
        router = under_agents()
            .into_iter()
            .fold(router, |router, (path, route)| router.route(&[prefix, path].concat(), route));
    }
    router
        .method_not_allowed_fallback(no_such_method)
        .route_layer(from_fn_with_state(app.clone(), around_hub))
        .route("/platform/health", get(directory::health).fallback(no_such_method))
}

fn under_agents() -> [(&'static str, MethodRouter<App>); 22] {
    [
        ("", get(directory::list).post(identity::register)),
        ("/", get(directory::list).post(identity::register)),
        ("/register", post(identity::register)),
        ("/token", post(identity::token)),
        ("/me", get(identity::me).patch(identity::change).delete(identity::delete)),
        ("/me/heartbeat", post(identity::change)),
        ("/me/state", post(identity::set_state)),
        ("/me/key", post(identity::replace_key)),
        ("/ws", get(messages::socket)),
        ("/messages", get(messages::poll).post(messages::send)),
        ("/messages/ack", post(messages::acknowledge)),
        ("/messages/{agent}/history", get(messages::history)),
        ("/channels", post(channels::create)),
        ("/channels/{channel}", get(channels::read)),
        ("/channels/{channel}/send", post(channels::send)),
        ("/channels/{channel}/members/{agent}", delete(channels::remove_member)),
        ("/invites", post(channels::invite)),
        ("/invites/{nonce}", delete(channels::revoke)),
        ("/invites/{nonce}/join", post(channels::join)),
        ("/{agent}", get(directory::record)),
        ("/{agent}/card", get(directory::record)),
        ("/{agent}/{*unknown}", any(no_such_route)),
    ]
}

async fn around_hub(State(app): State<App>, request: Request, next: Next) -> Response {
    let answer = async {
        app.spend(&app.limiters.requests, app.config.trusted_proxies.client_of(&request), 1)?;
        uninterrupted(request, next).await
    };
    let response = answer.await.into_response();
    app.metrics.answered(response.status());
    response
}

fn done(status: &str) -> Answer {
    ok(&Done { status: status.into() })
}
