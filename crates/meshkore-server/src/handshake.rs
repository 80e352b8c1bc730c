use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use hyper::upgrade::OnUpgrade;
use meshkore_wire::{ApiError, ErrorCode};
use tungstenite::handshake::server::create_response_with_body;

/// The answer that grants a WebSocket, and the connection that it will become.
pub(crate) fn accept(request: &mut Request) -> Result<(Response, OnUpgrade), ApiError> {
    let response = create_response_with_body(request, Body::empty)
        .map_err(|error| ApiError::new(ErrorCode::BadRequest, format!("not a WebSocket handshake: {error}")))?;
    Ok((response, hyper::upgrade::on(request)))
}
