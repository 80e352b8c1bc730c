//! The door to a cluster's Wall (§2).

use axum::extract::{RawPathParams, Request, State, rejection::RawPathParamsRejection};

use super::answer::Answer;
use super::call::{path_param, presented_token};
use crate::state::App;

pub(super) async fn connect(
    State(app): State<App>,
    params: Result<RawPathParams, RawPathParamsRejection>,
    mut request: Request,
) -> Answer {
    app.spend(&app.limiters.sockets, app.config.trusted_proxies.client_of(&request), 1)?;
    let token = presented_token(request.headers(), request.uri()).map(String::from);
    let cluster = path_param(params.as_ref().ok(), "cluster");
    Ok(app.walls.connect(cluster, token.as_deref(), &mut request).await?)
}
