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
    texts: BTreeMap<Box<str>, (Sketch, Box<str>)>,
}

/// A bit for each run of three bytes in a text. It rules out most texts without fetching them from memory.
#[derive(Debug, Default)]
struct Sketch([u64; 8]);

impl Sketch {
    fn of(text: &str) -> Self {
        let mut sketch = Self::default();
        for &[a, b, c] in text.as_bytes().array_windows() {
            // Fibonacci hashing, down to 9 bits.
            let bit = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b9) >> 23;
            sketch.0[bit as usize / 64] |= 1 << (bit % 64);
        }
        sketch
    }

    fn may_contain(&self, part: &Self) -> bool {
        self.0.iter().zip(part.0).fold(0, |missing, (ours, wanted)| missing | (wanted & !ours)) == 0
    }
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
        let (index, wanted, finder) = (self.0.read(), Sketch::of(query), Finder::new(query));
        let after = index.texts.range::<str, _>((Bound::Excluded(cursor), Bound::Unbounded));
        let found =
            after.filter(|(_, (sketch, text))| sketch.may_contain(&wanted) && finder.find(text.as_bytes()).is_some());
        Ok(found.filter_map(|(agent, _)| agent.parse().ok()).take(limit).collect())
    }
}

impl Index {
    fn catch_up(&mut self, sql: &Sql<'_>, receipt: u64) -> Result<(), Error> {
        sql.scan("SELECT id, search FROM agents WHERE receipt > $1", &[&self.receipt], |row| {
            let agent: AgentId = row.decode(0, parsed)?;
            match row.get::<Option<&str>>(1)? {
                Some(text) => self.texts.insert(agent.as_str().into(), (Sketch::of(text), text.into())),
                None => self.texts.remove(agent.as_str()),
            };
            Ok(ControlFlow::<()>::Continue(()))
        })?;
        self.receipt = self.receipt.max(receipt);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Sketch;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_sketch_rules_out_no_text_that_has_the_part(before in ".{0,40}", part in ".{0,9}", after in ".{0,40}") {
            prop_assert!(Sketch::of(&(before + &part + &after)).may_contain(&Sketch::of(&part)));
        }
    }

    #[test]
    fn a_sketch_rules_out_another_word() {
        assert!(!Sketch::of("mends bicycles").may_contain(&Sketch::of("painter")));
    }
}
