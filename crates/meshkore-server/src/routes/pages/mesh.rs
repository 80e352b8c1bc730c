//! The picture of the whole relay. However much there is, it shows a bounded part, the online first.

use futures_util::future::join_all;
use maud::html;
use meshkore_wire::hub::DirectoryQuery;
use serde_json::json;

use super::layout::Page;
use crate::routes::answer::{Answer, ok};
use crate::routes::call::Call;
use crate::state::Shared;

const MAX_AGENTS: usize = 400;
const MAX_CLUSTERS: usize = 12;
const MAX_LABEL_CHARS: usize = 80;
/// What one picture costs, in requests.
const COST: usize = 20;

pub(super) async fn page(call: Call) -> Answer {
    let page = Page::new(&call, "Mesh").running("mesh.js");
    Ok(page.with(html! {
        h1 { "The mesh" }
        p.lead #summary role="status" { "Loading" }
        div.view {
            div.panel { svg #picture viewBox="-500 -500 1000 1000" role="group" aria-label="Clusters and agents" {} }
            aside {
                section.panel {
                    div.bar { h2 { "Brands" } }
                    ul.legend #brands data-empty="None declared." {}
                }
                p.quiet { "Rings are public clusters, with how many are there. Dots are agents, dimmed when offline, and outlined if they have proved a key. " a href={ (page.root) "/directory" } { "See them as a list" } "." }
            }
        }
    }))
}

pub(super) async fn picture(call: Call) -> Answer {
    let Shared { hub, store, walls, limiters, .. } = &*call.app;
    call.app.spend(&limiters.requests, call.client, COST)?;
    hub.directory.catch_up(store).await?;
    let [online, all] =
        [false, true].map(|all| hub.directory.select(&DirectoryQuery { all, ..Default::default() }, &hub.activity));
    let offline = all.iter().filter(|number| online.binary_search(number).is_err());
    let shown = store.records(online.iter().chain(offline).take(MAX_AGENTS).copied().collect()).await?;
    let label = |text: &str| text.chars().take(MAX_LABEL_CHARS).collect::<String>();
    let agents = shown.into_iter().map(|stored| hub.show(stored)).map(|record| {
        let (name, brand) = (label(&record.display_name), record.brand.as_deref().map(label));
        json!({"id": record.agent_id, "name": name, "brand": brand, "online": record.online, "verified": record.verified})
    });
    let agents: Vec<_> = agents.collect();
    let cards = store.public_cards_after(0, MAX_CLUSTERS).await?;
    let clusters = cards
        .into_iter()
        .map(async |(_, card)| json!({"slug": card.slug, "name": card.name, "online": walls.online(card.id).await}));
    ok(
        &json!({"agents": agents, "agent_count": all.len(), "online_count": online.len(), "clusters": join_all(clusters).await}),
    )
}
