//! The text of discoverable agents, in memory. It is filled by the first search, and each later one reads only what
//! has been stored since.

use std::collections::BTreeMap;
use std::ops::{Bound, ControlFlow};

use hedgerow_store::Sql;
use meadow_events::AgentId;
use memchr::memmem::Finder;
use parking_lot::RwLock;

use crate::Error;
use crate::store::parsed;

#[derive(Debug, Default)]
pub(crate) struct AgentIndex(RwLock<Index>);

#[derive(Debug, Default)]
struct Index {
    receipt: u64,
    texts: BTreeMap<Box<str>, Box<str>>,
}

impl AgentIndex {
    /// The first `limit` agents after `cursor` whose text has `query`, as of `receipt` or later.
    pub(crate) fn find(
        &self,
        sql: &Sql<'_>,
        receipt: u64,
        query: &str,
        cursor: &str,
        limit: usize,
    ) -> Result<Vec<AgentId>, Error> {
        if self.0.read().receipt < receipt {
            self.0.write().catch_up(sql, receipt)?;
        }
        let (index, finder) = (self.0.read(), Finder::new(query));
        let after = index.texts.range::<str, _>((Bound::Excluded(cursor), Bound::Unbounded));
        let found = after.filter(|(_, text)| finder.find(text.as_bytes()).is_some());
        Ok(found.filter_map(|(agent, _)| agent.parse().ok()).take(limit).collect())
    }
}

impl Index {
    fn catch_up(&mut self, sql: &Sql<'_>, receipt: u64) -> Result<(), Error> {
        sql.scan("SELECT id, search FROM agents WHERE receipt > $1", &[&self.receipt], |row| {
            let agent: AgentId = row.decode(0, parsed)?;
            match row.get::<Option<&str>>(1)? {
                Some(text) => self.texts.insert(agent.as_str().into(), text.into()),
                None => self.texts.remove(agent.as_str()),
            };
            Ok(ControlFlow::<()>::Continue(()))
        })?;
        self.receipt = self.receipt.max(receipt);
        Ok(())
    }
}
