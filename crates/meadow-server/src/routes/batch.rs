use meadow_events::Value;
use meadow_events::api::{BatchAnswer, BatchEntry, BatchOutcome, BatchRequest, code};
use meadow_events::json::ToJson;

use super::sync::{Allowance, exchange, take_own_chain};
use super::{Answer, Refusal, authenticate};
use crate::Node;

/// With less of the budget left, later entries are deferred.
const LEAST_BYTES: usize = 256 << 10;

pub(super) async fn sync_batch(node: &Node, body: Value<'_>) -> Answer {
    let request = BatchRequest::parse(body)?;
    let mut allowance = Allowance::new(request.limit_bytes);

    // A call may bring one agent that the node does not know.
    let (mut admitted, mut newcomers) = (Vec::new(), 0);
    for sync in &request.syncs {
        let is_known = sync
            .agent
            .id()
            .map(|agent| node.shared.store.agent(agent))
            .transpose()?
            .is_some_and(|known| known.is_some());
        newcomers += usize::from(!is_known);
        admitted.push(is_known || newcomers == 1);
    }
    for (sync, &admitted) in request.syncs.iter().zip(&admitted) {
        if admitted {
            take_own_chain(node, sync.body, &mut allowance).await?;
        }
    }

    let (mut syncs, mut more) = (Vec::new(), false);
    for (sync, admitted) in request.syncs.iter().zip(admitted) {
        let outcome = if admitted && (allowance.may_overshoot || allowance.bytes >= LEAST_BYTES) {
            match authenticate(node, sync.body) {
                Ok(caller) => {
                    BatchOutcome::Synced(Box::new(exchange(node, caller, &sync.request, &mut allowance).await?))
                }
                Err(Refusal(error)) if error.code != code::INTERNAL => BatchOutcome::Failed(error),
                Err(failure) => return Err(failure),
            }
        } else {
            BatchOutcome::Deferred
        };
        let entry = BatchEntry { agent: sync.agent.clone(), outcome };
        let json = entry.to_gateway_safe();
        more |= entry.outcome == BatchOutcome::Deferred;
        if let BatchOutcome::Synced(answer) = entry.outcome {
            more |= answer.more;
            allowance.bytes = allowance.bytes.saturating_sub(json.as_str().len());
            allowance.may_overshoot = false;
        }
        syncs.push(json);
    }
    Ok(BatchAnswer { node: node.id(), more, syncs }.to_gateway_safe())
}
