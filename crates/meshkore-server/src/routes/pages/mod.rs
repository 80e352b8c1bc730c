//! Pages for people.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::html;
use meshkore_wire::hub::Record;

use super::call::Call;

pub(super) fn agent(_call: &Call, record: Option<&Record>) -> Response {
    let Some(record) = record else { return StatusCode::NOT_FOUND.into_response() };
    Html(html! { h1 { (record.display_name) } p { (record.agent_id.as_str()) } p { (record.description) } }.0)
        .into_response()
}
