//! Single events: fetching and reporting them.

use meadow_events::Value;
use meadow_events::api::{ApiError, EventsAnswer, EventsRequest, MAX_ANSWER_BYTES, ReportAnswer, ReportRequest, code};
use meadow_events::json::ToJson;

use super::{Answer, authenticate};
use crate::Node;
use crate::federation::News;
use crate::store::history::{EventList, with_event};

/// When to try again if the disk budget is used up.
const RETRY_MS: u64 = 60_000;

pub(super) fn events(node: &Node, body: Value<'_>) -> Answer {
    let caller = body.get("auth").map(|_| authenticate(node, body)).transpose()?;
    let request = EventsRequest::parse(body)?;
    let answer = node.shared.store.read(|view| {
        let seats = caller.map(|caller| view.seats(caller)).transpose()?.unwrap_or_default();
        let (mut unknown, mut more, mut events, mut spent) = (Vec::new(), Vec::new(), EventList::default(), 0);
        for id in request.ids {
            let found = view.tables().keyed_event(id)?;
            let room =
                found.as_ref().and_then(|(_, stored)| stored.event.room()).map(|room| view.room(room)).transpose()?;
            let is_readable = room.is_some_and(|room| room.held().is_some_and(|held| held.is_readable(&seats)));
            let Some((key, _)) = found.filter(|_| is_readable) else {
                unknown.push(id);
                continue;
            };
            with_event(view.sql, key, |event| {
                spent += event.len() + 1;
                if spent <= MAX_ANSWER_BYTES || events.is_empty() { events.push(event) } else { more.push(id) }
            })?;
        }
        Ok(EventsAnswer { node: node.id(), unknown, more, events: events.finish()? })
    })?;
    Ok(answer.to_gateway_safe())
}

pub(super) async fn report(node: &Node, body: Value<'_>) -> Answer {
    let reporter = authenticate(node, body)?;
    let ReportRequest { report } = ReportRequest::parse(body)?;
    let report_id = report.id();
    let stored = node.shared.write(move |writing, config| {
        if writing.holds_report(&report)? {
            return Ok(Ok(false));
        }
        let interval = u64::from(config.limits.report_interval_secs) * 1000;
        let wait = writing
            .last_report_at(reporter)?
            .map_or(0, |last| (last + interval).saturating_sub(writing.now).min(interval));
        Ok(if wait > 0 {
            Err(("one report a minute", wait))
        } else if !config.may_write(reporter) {
            Err(("this node takes reports from its own agents only", RETRY_MS))
        } else if !writing.has_room(config.max_storage_bytes)? {
            Err(("this node's storage is full", RETRY_MS))
        } else {
            let receipt = writing.add_report(&report, Some(reporter))?;
            writing.announce(Some(News::of_report(report_id, receipt, None)));
            Ok(true)
        })
    });
    let limited = |(why, wait)| ApiError { retry_after_ms: Some(wait), ..ApiError::new(code::RATE_LIMITED, why) };
    node.shared.metrics.reports_stored.inc_by(stored.await?.map_err(limited)?.into());
    Ok(ReportAnswer { report_id }.to_gateway_safe())
}
