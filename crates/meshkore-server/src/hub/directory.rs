//! Every agent's searchable side, in memory. It follows the store's revisions, so it is the same on every relay.

use std::collections::{BTreeMap, HashMap};

use meshkore_wire::hub::{AgentId, DirectoryQuery, Offer, Profile, Search};
use parking_lot::RwLock;

use super::activity::Activity;
use super::ranking::{Index, Words};
use crate::store::hub::{Changes, Tally};
use crate::store::{Store, StoreError};

#[derive(Default)]
pub(crate) struct Directory {
    agents: RwLock<Agents>,
    catching_up: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Agents {
    index: Index<Listed>,
    slots: BTreeMap<u64, usize>,
    slots_by_folded_id: HashMap<Box<str>, usize>,
    revision: u64,
}

struct Listed {
    number: u64,
    offer: Offer,
    tally: Tally,
    /// In lower case and parted by NULs: the id, the description, each capability.
    text: Box<str>,
}

impl Listed {
    fn new(number: u64, id: &AgentId, profile: &Profile, tally: Tally) -> (Self, Words) {
        let offer = Offer::of(profile);
        let from_card = ["name", "description", "category"].map(|name| profile.card::<String>(name));
        let own = [id.as_str(), &profile.description];
        let words =
            Words::of(own.into_iter().chain(offer.tags()).chain(from_card.iter().flatten().map(String::as_str)));
        let parts = own.into_iter().chain(profile.capabilities.iter().map(String::as_str));
        let text = parts.map(fold).collect::<Vec<_>>().join("\0").into();
        (Self { number, offer, tally, text }, words)
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.text.split('\0')
    }
}

fn fold(text: &str) -> String {
    text.to_lowercase().replace('\0', "\u{fffd}")
}

impl Directory {
    /// Takes in every change that has been answered so far.
    pub(crate) async fn catch_up(&self, store: &Store) -> Result<(), StoreError> {
        let latest = store.latest_revision().await?;
        if self.agents.read().revision >= latest {
            return Ok(());
        }
        let _alone = self.catching_up.lock().await;
        loop {
            let seen = self.agents.read().revision;
            if seen >= latest {
                return Ok(());
            }
            self.apply(store.changes_after(seen).await?);
        }
    }

    fn apply(&self, changes: Changes) {
        // Stemming is the slow part, and needs no lock.
        let prepare = |(number, id, profile, tally): (u64, AgentId, Option<Profile>, Tally)| {
            (number, profile.map(|profile| Listed::new(number, &id, &profile, tally)))
        };
        let profiles: Vec<_> = changes.profiles.into_iter().map(prepare).collect();
        let Agents { index, slots, slots_by_folded_id, revision } = &mut *self.agents.write();
        for (number, listed) in profiles {
            if let Some(old) = slots.remove(&number).and_then(|slot| index.remove(slot)) {
                slots_by_folded_id.remove(old.parts().next().unwrap_or_default());
            }
            if let Some((listed, words)) = listed {
                let id = listed.parts().next().unwrap_or_default().into();
                let is_reputed = listed.tally.feedback > 0;
                let slot = index.insert(listed, words);
                index.set_reputed(slot, is_reputed);
                slots.insert(number, slot);
                slots_by_folded_id.insert(id, slot);
            }
        }
        for (number, tally) in changes.tallies {
            let Some(&slot) = slots.get(&number) else { continue };
            index.set_reputed(slot, tally.feedback > 0);
            index.get_mut(slot).into_iter().for_each(|listed| listed.tally = tally);
        }
        *revision = changes.revision;
    }

    /// The numbers of the agents that a listing shows, oldest first.
    pub(crate) fn select(&self, query: &DirectoryQuery, activity: &Activity) -> Vec<u64> {
        let [text, tag] = [&query.q, &query.capability].map(|text| text.as_deref().map(fold));
        let agents = self.agents.read();
        let matching = agents.slots.values().filter_map(|&slot| agents.index.get(slot)).filter(|listed| {
            text.as_ref().is_none_or(|text| listed.text.contains(text))
                && tag.as_ref().is_none_or(|tag| listed.parts().skip(2).any(|has| has == tag))
                && (query.all || activity.now().of(listed.number, listed.tally).1)
        });
        matching
            .skip(query.offset.unwrap_or(0))
            .take(query.limit.unwrap_or(usize::MAX))
            .map(|listed| listed.number)
            .collect()
    }

    /// Agents' numbers with their scores, best first.
    pub(crate) fn search(&self, search: &Search, activity: &Activity) -> Vec<(u64, f64)> {
        let (words, rows) = (Words::of([search.text()]), search.filters.rows());
        let reputation = |listed: &Listed| {
            let current = || activity.now().of(listed.number, listed.tally);
            let admitted = search.filters.admit(&listed.offer, || current().1);
            admitted.then(|| if listed.tally.feedback == 0 { 0.0 } else { current().0.reputation() })
        };
        let Agents { index, slots_by_folded_id, .. } = &*self.agents.read();
        let named = slots_by_folded_id.get(&*fold(search.text())).copied();
        let named = named.filter(|&slot| index.get(slot).and_then(reputation).is_some());
        let others = index.best(&words, rows, reputation).into_iter().filter(|&(slot, _)| Some(slot) != named);
        let ranked = named.map(|slot| (slot, 1.0)).into_iter().chain(others).take(rows);
        ranked.filter_map(|(slot, score)| Some((index.get(slot)?.number, score))).collect()
    }
}
