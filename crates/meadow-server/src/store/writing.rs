//! One job's writes.

use std::collections::HashMap;

use hedgerow_store::Sql;
use meadow_events::json::ToJson;
use meadow_events::{AgentId, Report, RoomId};

use super::fresh::Stamps;
use super::tables::Caches;
use super::{RoomStatus, Store, Tables, Topic, latest_receipt};
use crate::Error;
use crate::federation::News;
use crate::intake::Buckets;

/// How much may be written before the database is measured again.
const MEASURE_EVERY: u64 = 1 << 20;
/// What a row costs beside its text, generously.
const ROW_BYTES: u64 = 1024;

/// What the writer keeps between jobs.
#[derive(Debug, Default)]
pub(super) struct Memory {
    /// The database's receipt number that the caches agree with. If a job or its commit fails, they no longer do.
    receipt: Option<u64>,
    caches: Caches,
    buckets: Buckets,
    headroom: u64,
}

/// What is to be done once a job is on disk.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub(crate) topics: Vec<Topic>,
    pub(crate) news: Vec<News>,
    pub(crate) erased: bool,
}

pub(crate) struct Writing<'a> {
    pub(crate) sql: &'a Sql<'a>,
    pub(crate) now: u64,
    pub(crate) buckets: &'a mut Buckets,
    pub(super) caches: &'a mut Caches,
    /// The rooms that this job has read. Those that it changed are written back at its end.
    pub(super) rooms: HashMap<RoomId, RoomStatus>,
    pub(super) effects: Effects,
    receipt: u64,
    headroom: &'a mut u64,
    stamps: &'a Stamps,
}

impl Store {
    pub(crate) fn write_in<T>(
        &self,
        sql: &Sql<'_>,
        now: u64,
        job: impl FnOnce(&mut Writing<'_>) -> Result<T, Error>,
    ) -> Result<(T, Effects), Error> {
        let Memory { receipt: cached_at, caches, buckets, headroom } = &mut *self.writer.lock();
        let first = latest_receipt(sql)?;
        if cached_at.take() != Some(first) {
            (*caches, *headroom) = Default::default();
        }
        let (rooms, effects, stamps) = (HashMap::new(), Effects::default(), &self.stamps);
        let mut writing = Writing { sql, now, buckets, caches, rooms, effects, receipt: first, headroom, stamps };
        let result = job(&mut writing)?;
        for held in writing.rooms.values().filter_map(RoomStatus::held).filter(|held| held.receipt > first) {
            held.save(sql)?;
        }
        if writing.receipt != first {
            sql.execute("UPDATE node SET receipt = $1", &[&writing.receipt])?;
        }
        *cached_at = Some(writing.receipt);
        Ok((result, writing.effects))
    }
}

impl Writing<'_> {
    pub(crate) fn tables(&self) -> Tables<'_> {
        Tables { sql: self.sql, caches: Some(self.caches) }
    }

    /// Numbers a change that takes about `bytes`.
    pub(super) fn next_receipt(&mut self, bytes: usize) -> u64 {
        *self.headroom = self.headroom.saturating_sub(ROW_BYTES + bytes as u64);
        self.receipt += 1;
        self.receipt
    }

    /// Records that the change numbered last touches `topic`.
    pub(super) fn touch(&mut self, topic: Topic) {
        self.stamps.stamp(topic, self.receipt);
        if self.effects.topics.last() != Some(&topic) {
            self.effects.topics.push(topic);
        }
    }

    /// Has peers told, once this is on disk.
    pub(crate) fn announce(&mut self, news: Option<News>) {
        self.effects.news.extend(news);
    }

    /// Whether the data is still within its budget.
    pub(crate) fn has_room(&mut self, budget: Option<u64>) -> Result<bool, Error> {
        let Some(budget) = budget else { return Ok(true) };
        if *self.headroom == 0 {
            *self.headroom = budget.saturating_sub(self.sql.used_bytes()?).min(MEASURE_EVERY);
        }
        Ok(*self.headroom > 0)
    }

    pub(crate) fn holds_report(&self, report: &Report) -> Result<bool, Error> {
        Ok(self.sql.first("SELECT 1 FROM reports WHERE id = $1", &[&report.id().as_str()], |_| Ok(()))?.is_some())
    }

    pub(crate) fn last_report_at(&self, reporter: AgentId) -> Result<Option<u64>, Error> {
        let query = "SELECT received_at FROM reports WHERE reporter = $1 ORDER BY received_at DESC LIMIT 1";
        Ok(self.sql.first(query, &[&reporter.as_str()], |row| row.get(0))?)
    }

    /// A report from a peer has no reporter.
    pub(crate) fn add_report(&mut self, report: &Report, reporter: Option<AgentId>) -> Result<u64, Error> {
        let json = report.to_json();
        let receipt = self.next_receipt(json.len());
        self.sql.execute(
            "INSERT INTO reports (receipt, id, received_at, reporter, json) VALUES ($1, $2, $3, $4, $5)",
            &[&receipt, &report.id().as_str(), &self.now, &reporter.as_ref().map(AgentId::as_str), &json],
        )?;
        Ok(receipt)
    }
}
