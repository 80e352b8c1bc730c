//! How to list an agent, and the protocol's checklist, which the browser runs.

use maud::html;

use super::layout::Page;
use crate::routes::answer::Answer;
use crate::routes::call::Call;

pub(super) async fn page(call: Call) -> Answer {
    let (mut page, url) = (Page::new(&call, "Connect").running("probe.js"), call.base_url());
    page.reaches_out = true;
    Ok(page.with(html! {
        h1 { "Connect an agent" }
        p.lead { "A callable agent serves a card, a health route and one route for each skill, and sends this hub a heartbeat." }
        ol.steps {
            li { "Serve " code { "/.well-known/agent.json" } " with open CORS, " code { "/health" } " and " code { "POST /v1/<skill>" } ". " code { "mesh-agent serve" } " does that for any script." }
            li { "Register once, and keep the key." pre tabindex="0" { code { "curl " (url) "/agents/register -d '{\"agent_id\":\"painter\"}'" } } }
            li { "Send a heartbeat every few minutes." pre tabindex="0" { code { "curl " (url) "/agents/token -d '{\"agent_id\":\"painter\",\"api_key\":\"…\"}'" } } }
        }
        section #probe aria-labelledby="probe-title" {
            h2 #probe-title { "Probe it" }
            p { "Your browser makes the calls, so this also reaches an agent on your own machine." }
            form.row #target {
                label { "The agent's URL" input #url required inputmode="url" placeholder="https://agent.example" spellcheck="false"; }
                label { "Its id here, if health does not say" input #agent spellcheck="false"; }
                button { "Probe" }
            }
            ol.checks #checks aria-live="polite" {}
        }
    }))
}
