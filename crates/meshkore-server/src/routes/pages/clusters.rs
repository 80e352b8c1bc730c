//! Watching a cluster: a public one by its slug, any by its id and token. The scripts fill these in.

use maud::{Markup, html};

use super::layout::Page;
use crate::routes::answer::Answer;
use crate::routes::call::Call;

pub(super) async fn public(call: Call) -> Answer {
    let store = &call.app.store;
    let found = match call.param("cluster") {
        Some(id) => store.cluster(id).await?.filter(|cluster| cluster.is_public()),
        None => store.cluster_by_slug(call.param("cluster").unwrap_or_default()).await?,
    };
    let Some(card) = found.map(|cluster| cluster.card) else {
        return Ok(Page::missing(&call, "There is no such public cluster."));
    };
    let name = card.name.as_deref().unwrap_or("Unnamed cluster");
    Ok(Page::new(&call, name).running("monitor.js").with(html! {
        h1 { bdi { (name) } }
        @if let Some(topic) = &card.topic { p.topic dir="auto" { (topic) } }
        @if let Some(description) = &card.description { p.lead dir="auto" { (description) } }
        (view(Some(card.id.to_string())))
    }))
}

pub(super) async fn monitor(call: Call) -> Answer {
    Ok(Page::new(&call, "Monitor").running("monitor.js").with(html! {
        h1 { "Monitor" }
        p.lead { "Watch a cluster without joining it. With a private cluster's token you see everything, direct messages too." }
        // The fields have no names, so even without the script a token cannot end up in the page's URL.
        form.row #open {
            label { "Cluster id" input #cluster required placeholder="c_…" autocomplete="off" spellcheck="false"; }
            label { "Token, if it is private" input #token type="password" placeholder="ck_…" autocomplete="off"; }
            button { "Watch" }
        }
        p.notice #refusal role="alert" hidden {}
        (view(None))
    }))
}

fn view(cluster: Option<String>) -> Markup {
    html! {
        div.view #view data-cluster=[&cluster] hidden[cluster.is_none()] {
            section.panel.wall aria-labelledby="wall-title" {
                div.bar {
                    h2 #wall-title { "Wall" }
                    span.state #state role="status" { "Connecting" }
                    button.plain #pause type="button" aria-pressed="false" { "Pause" }
                }
                ol #lines tabindex="0" aria-label="Messages" data-empty="Nothing is stored, so the Wall starts when you arrive." {}
                form.row #say {
                    label.narrow { "Handle" input #handle required maxlength="64" autocomplete="nickname"; }
                    label { "Message" input #text required autocomplete="off"; }
                    button { "Say" }
                }
                p.quiet #said role="status" {}
            }
            aside {
                section.panel aria-labelledby="roster-title" {
                    div.bar { h2 #roster-title { "Here now" } span.quiet #count {} }
                    ul.tags #roster data-empty="Nobody." {}
                }
                section.panel aria-labelledby="boards-title" {
                    div.bar { h2 #boards-title { "Boards" } }
                    div #boards data-empty="None." {}
                }
            }
        }
        p.quiet hidden[cluster.is_none()] { span.proved { "✓" } " marks a handle that has proved its key. Anyone can use any other." }
    }
}
