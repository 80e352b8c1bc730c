//! Search and reputation.

use meshkore_wire::hub::{Offer, Search, SearchResults};

use super::call::HubCall;
use super::done;
use crate::random;
use crate::routes::answer::{Answer, ok};
use crate::state::Shared;

pub(super) async fn search(call: HubCall) -> Answer {
    let (Shared { hub, store, .. }, search) = (&*call.app, call.json::<Search>()?);
    hub.directory.catch_up(store).await?;
    let ranked = hub.directory.search(&search, &hub.activity);
    let found = store.records(ranked.iter().map(|&(number, _)| number).collect()).await?;
    let numbers = found.iter().map(|stored| stored.number).collect();
    let rows = found.into_iter().map(|stored| {
        let score = ranked.iter().find_map(|&(number, score)| (number == stored.number).then_some(score));
        let reputation = hub.activity.now().of(stored.number, stored.tally).0.reputation();
        let (pricing, free) = (stored.profile.card("pricing"), Offer::is_free_by(&stored.profile));
        let mut row = hub.show(stored);
        (row.oracle_score, row.oracle_reputation) = (score, Some(reputation));
        // The hub probes nobody, so it has no verdict.
        (row.pricing, row.free, row.operational) = (Some(pricing), Some(free), Some(None));
        row
    });
    let agents: Vec<_> = rows.collect();
    let clusters = if search.clusters { Some(hub.catalog.search(&search, store).await?) } else { None };
    hub.activity.found(numbers).await?;
    let query_id = Some(format!("q_{}", hex::encode(random::bytes::<8>()?)));
    ok(&SearchResults { count: agents.len(), agents, query_id, intent: Some("general".into()), clusters })
}

pub(super) async fn reputation(call: HubCall) -> Answer {
    ok(&call.app.hub.activity.reputation(call.agent_in_path()?).await?)
}

pub(super) async fn feedback(call: HubCall) -> Answer {
    call.app.store.give_feedback(call.json_to_store()?).await?;
    done("ok")
}
