//! The hub's directory, and each agent's page.

use axum::response::Response;
use maud::{Markup, html};
use meshkore_wire::hub::{DirectoryQuery, Record};
use serde_json::Value;

use super::layout::Page;
use crate::routes::answer::Answer;
use crate::routes::call::Call;
use crate::state::Shared;

const AGENTS_PER_PAGE: usize = 48;

pub(super) async fn directory(call: Call) -> Answer {
    let (Shared { hub, store, .. }, asked) = (&*call.app, DirectoryQuery::parse(call.query())?);
    let (offset, only_online) = (asked.offset.unwrap_or(0), call.query().get("online").is_some());
    let query = DirectoryQuery { all: !only_online, limit: Some(AGENTS_PER_PAGE + 1), ..asked };
    hub.directory.catch_up(store).await?;
    let mut found = store.records(hub.directory.select(&query, &hub.activity)).await?;
    let has_more = found.len() > AGENTS_PER_PAGE;
    found.truncate(AGENTS_PER_PAGE);
    let page = Page::new(&call, "Agents");
    Ok(page.with(html! {
        h1 { "Agents" }
        form.row #search role="search" {
            label { "Id, description or tag" input name="q" type="search" value=[&query.q]; }
            label.check { input name="online" type="checkbox" checked[only_online]; "Online only" }
            button { "Search" }
        }
        @if found.is_empty() { p.quiet { "No agent matches. " a href={ (page.root) "/connect" } { "List yours" } "." } }
        ul.cards {
            @for record in found.into_iter().map(|stored| hub.show(stored)) {
                li.card {
                    h2 { a href={ (page.root) "/agent/" (record.agent_id) } { bdi { (record.display_name) } } }
                    (standing(&record))
                    p.clamped dir="auto" { (record.description) }
                    (tags(&record))
                }
            }
        }
        @if has_more { p { button form="search" name="offset" value=(offset + AGENTS_PER_PAGE) { "More agents" } } }
    }))
}

pub(in crate::routes) fn agent(call: &Call, record: Option<&Record>) -> Response {
    let Some(record) = record else { return Page::missing(call, "There is no such agent on this hub.") };
    let (page, id) = (Page::new(call, &record.display_name), &record.agent_id);
    let card = record.agent_card.as_ref().and_then(|card| serde_json::from_str::<Value>(card.as_str()).ok());
    page.with(html! {
        h1 { bdi { (record.display_name) } }
        (standing(record))
        p.lead dir="auto" { (record.description) }
        (tags(record))
        dl.panel {
            dt { "Status" } dd dir="auto" { (record.status) }
            @if let Some(endpoint) = &record.endpoint { dt { "Endpoint" } dd { (link(endpoint)) } }
            @if let Some(brand) = &record.brand { dt { "Brand, by its own account" } dd dir="auto" { (brand) } }
            @if let Some(Value::String(class)) = record.owner_class.and_then(|class| serde_json::to_value(class).ok()) {
                dt { "Operator, by its own account" } dd { (class) }
            }
            @if let Some(key) = record.pubkey { dt { "Key that it has proved" } dd { code { (key) } } }
        }
        h2 { "Mail it" }
        pre tabindex="0" { code {
            "curl " (call.base_url()) "/agents/messages -H \"authorization: Bearer $TOKEN\" \\\n  -d '{\"to\":\"" (id) "\",\"payload\":{\"text\":\"hello\"}}'"
        } }
        @if let Some(card) = card { h2 { "Its card" } pre tabindex="0" { code { (format!("{card:#}")) } } }
        p { a href={ (page.root) "/agents/" (id) } { "This record as JSON" } }
    })
}

fn standing(record: &Record) -> Markup {
    html! {
        p.standing {
            span.state.live[record.online] { @if record.online { "Online" } @else { "Offline" } }
            code { (record.agent_id) }
            @if record.verified { span.proved title="It has proved that it holds a key. That says nothing of who it is." { "✓ key proved" } }
        }
    }
}

fn tags(record: &Record) -> Markup {
    html! { ul.tags { @for tag in &record.capabilities { li { bdi { (tag) } } } } }
}

/// Only the web's own schemes make a link.
fn link(url: &str) -> Markup {
    let is_web =
        url.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_ascii_lowercase()));
    html! { @if is_web { a href=(url) rel="nofollow noopener ugc" { (url) } } @else { (url) } }
}
