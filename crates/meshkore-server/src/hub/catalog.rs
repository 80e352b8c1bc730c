//! Ranking public clusters. A cluster's words never change, so the index only has to learn of new ones, and drops a
//! deleted one when a search runs into it.

use meshkore_wire::ClusterId;
use meshkore_wire::hub::{ClusterMatch, Search};
use tokio::sync::Mutex;

use super::ranking::{Index, Words};
use crate::store::{Store, StoreError};

const CARDS_AT_ONCE: usize = 500;

#[derive(Default)]
pub(crate) struct Catalog(Mutex<Known>);

#[derive(Default)]
struct Known {
    index: Index<ClusterId>,
    last_number: u64,
}

impl Catalog {
    pub(crate) async fn search(&self, search: &Search, store: &Store) -> Result<Vec<ClusterMatch>, StoreError> {
        let mut known = self.0.lock().await;
        known.catch_up(store).await?;
        let words = Words::of([search.text()]);
        loop {
            let best = known.index.best(&words, search.filters.rows(), |_| Some(0.0));
            let mut found = Vec::new();
            for &(slot, oracle_score) in &best {
                let Some(&id) = known.index.get(slot) else { continue };
                match store.cluster(id).await? {
                    Some(cluster) => found.push(ClusterMatch { card: cluster.card, oracle_score }),
                    None => drop(known.index.remove(slot)),
                }
            }
            if found.len() == best.len() {
                return Ok(found);
            }
        }
    }
}

impl Known {
    async fn catch_up(&mut self, store: &Store) -> Result<(), StoreError> {
        loop {
            let cards = store.public_cards_after(self.last_number, CARDS_AT_ONCE).await?;
            if cards.is_empty() {
                return Ok(());
            }
            for (number, card) in cards {
                let texts = [&card.name, &card.topic, &card.description].into_iter().flatten();
                self.index.insert(card.id, Words::of(texts.map(String::as_str)));
                self.last_number = number;
            }
        }
    }
}
