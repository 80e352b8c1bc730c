use std::time::Duration;

use meadow_events::api::{BatchRequest, MAX_CHAINS, MAX_SYNCS, path};
use meadow_events::json::{Invalid, ToJson, member};
use meadow_events::{AgentId, Document, Value};

use super::sync::{HOUR_MS, PAGE_BYTES};
use super::{Client, Synced};
use crate::Error;
use crate::engine::{Answer, Plan, Run};

enum Entry {
    Answered(Box<Answer>),
    Deferred,
    Failed,
}

impl Client {
    /// [Syncs](Self::sync) several agents of one node, up to eight in a call, through the first one's transport.
    /// Each gets its own result. An agent that a batch cannot serve is synced by itself.
    pub async fn sync_all(clients: &[Self]) -> Vec<Result<Synced, Error>> {
        let mut results: Vec<_> = clients.iter().map(|_| None).collect();
        let mut waiting: Vec<_> = clients.iter().map(Self::start_run).enumerate().collect();
        let mut alone = Vec::new();
        while waiting.len() > 1 {
            let (mut batch, mut syncs) = (Vec::new(), Vec::new());
            for (at, run) in waiting.drain(..waiting.len().min(MAX_SYNCS)) {
                let client = &clients[at];
                let planned = client.read(|tx| tx.plan(&run, MAX_CHAINS / MAX_SYNCS));
                match planned.and_then(|Plan { request, signer }| Ok((client.sign(&request, &signer)?, request.agents)))
                {
                    Ok((signed, asked)) => {
                        syncs.push(signed);
                        batch.push((at, run, asked));
                    }
                    Err(error) => results[at] = Some(Err(error)),
                }
            }
            let agents: Vec<_> = batch.iter().map(|(at, ..)| clients[*at].id()).collect();
            let entries = clients[0].call_batch(syncs, &agents).await.unwrap_or_default();
            let is_moving = entries.iter().any(|entry| matches!(entry, Entry::Answered(_)));
            let mut entries = entries.into_iter();
            for (at, run, asked) in batch {
                match entries.next() {
                    Some(Entry::Answered(answer)) => match clients[at].absorb(run, asked, *answer).await {
                        Ok((run, true)) => waiting.push((at, run)),
                        Ok((run, false)) => results[at] = Some(Ok(clients[at].end_run(&run))),
                        Err(error) => results[at] = Some(Err(error)),
                    },
                    Some(Entry::Deferred) if is_moving => waiting.push((at, run)),
                    _ => alone.push((at, run)),
                }
            }
        }
        for (at, run) in alone.into_iter().chain::<Vec<(usize, Run)>>(waiting) {
            results[at] = Some(clients[at].finish(run).await);
        }
        results.into_iter().flatten().collect()
    }

    async fn call_batch(&self, syncs: Vec<String>, agents: &[AgentId]) -> Option<Vec<Entry>> {
        let now = self.now();
        if self.0.link.lock().no_batch_until > now {
            return None;
        }
        let request = BatchRequest { syncs, limit_bytes: Some(PAGE_BYTES) }.to_json();
        match self.call(path::SYNC_BATCH, Some(request), Duration::ZERO).await {
            Ok(body) => read_entries(Document::parse(&body).ok()?.root(), agents).ok(),
            Err(error) => {
                if !error.is_transient() {
                    self.0.link.lock().no_batch_until = now + HOUR_MS;
                }
                None
            }
        }
    }
}

fn read_entries(answer: Value<'_>, agents: &[AgentId]) -> Result<Vec<Entry>, Invalid> {
    let (node, entries): (_, Vec<Value<'_>>) = (member(answer, "node")?, member(answer, "syncs")?);
    let read = |(entry, &agent): (Value<'_>, &AgentId)| match member(entry, "deferred") {
        _ if member(entry, "agent") != Ok(agent) => Entry::Failed,
        Ok(true) => Entry::Deferred,
        _ => Answer::read(entry, node, agent).map_or(Entry::Failed, |answer| Entry::Answered(Box::new(answer))),
    };
    Ok(entries.into_iter().zip(agents).map(read).collect())
}
