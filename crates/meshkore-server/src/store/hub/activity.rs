//! When agents were seen and how often they were found, and the changes that a search index follows.

use std::ops::ControlFlow;

use hedgerow_store::{Error as DatabaseError, Row, Sql};
use meshkore_wire::hub::limits::MAX_DAILY_FEEDBACK;
use meshkore_wire::hub::{AgentId, Feedback, Profile, Reputation};

use super::{agents, once};
use crate::store::{Store, StoreError, counter, next_number, parsed_at};

const DAY_SECS: u64 = 86_400;
/// Profiles in one [`Changes`], which bounds the memory of a first load.
const PROFILES_AT_ONCE: usize = 500;

/// An agent's activity, or an addition to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub(crate) last_seen: u64,
    pub(crate) impressions: u64,
    pub(crate) feedback: u64,
}

/// What changed after some revision.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// `None` for an agent that was deleted.
    pub(crate) profiles: Vec<(u64, AgentId, Option<Profile>, Tally)>,
    pub(crate) tallies: Vec<(u64, Tally)>,
    /// Where to go on from.
    pub(crate) revision: u64,
}

impl Tally {
    /// From three columns, of which `first` is `last_seen`.
    pub(super) fn read(row: &Row<'_>, first: usize) -> Result<Self, DatabaseError> {
        let at = |offset| row.get::<Option<u64>>(first + offset).map(Option::unwrap_or_default);
        Ok(Self { last_seen: at(0)?, impressions: at(1)?, feedback: at(2)? })
    }

    pub(crate) fn plus(self, more: Self) -> Self {
        Self {
            last_seen: self.last_seen.max(more.last_seen),
            impressions: self.impressions + more.impressions,
            feedback: self.feedback + more.feedback,
        }
    }

    pub(crate) fn reputation(self) -> f64 {
        Reputation::score(self.feedback, self.impressions)
    }
}

impl Store {
    pub(crate) async fn add_tallies(&self, tallies: Vec<(u64, Tally)>) -> Result<(), StoreError> {
        self.write(move |sql| Ok(add(sql, &tallies)?)).await
    }

    pub(crate) async fn give_feedback(&self, feedback: Feedback) -> Result<(), StoreError> {
        let (now, cap) = (self.clock.unix_secs(), self.cap);
        self.write(move |sql| {
            let agent = agents::named(sql, &feedback.agent_id)?.number;
            if !feedback.counts() {
                return Ok(());
            }
            cap.check(sql)?;
            for turn in 0..MAX_DAILY_FEEDBACK {
                let name = format!("feedback {agent} {turn} {}", feedback.requester.to_lowercase());
                if once::take(sql, &name, now, now + DAY_SECS)? {
                    return Ok(add(sql, &[(agent, Tally { feedback: 1, ..Tally::default() })])?);
                }
            }
            Ok(())
        })
        .await
    }

    pub(crate) async fn latest_revision(&self) -> Result<u64, StoreError> {
        self.look_up(|sql| Ok(counter(sql, "revisions")?)).await
    }

    pub(crate) async fn changes_after(&self, seen: u64) -> Result<Changes, StoreError> {
        self.read(move |sql| {
            let mut profiles = Vec::new();
            let stopped_at = sql.scan(
                "SELECT profiles.revision, number, id, document, last_seen, impressions, feedback
                 FROM profiles JOIN agents ON number = profiles.agent LEFT JOIN activity ON activity.agent = number
                 WHERE profiles.revision > $1 ORDER BY profiles.revision LIMIT $2",
                &[&seen, &PROFILES_AT_ONCE],
                |row| {
                    let profile =
                        row.decode(3, |text: Option<&str>| text.map(serde_json::from_str).transpose().ok())?;
                    profiles.push((row.get(1)?, parsed_at(row, 2)?, profile, Tally::read(row, 4)?));
                    let full = profiles.len() == PROFILES_AT_ONCE;
                    Ok(if full { ControlFlow::Break(row.get(0)?) } else { ControlFlow::Continue(()) })
                },
            )?;
            let revision = stopped_at.map_or_else(|| counter(sql, "revisions"), Ok)?;
            let tallies = sql.all(
                "SELECT agent, last_seen, impressions, feedback FROM activity WHERE revision > $1 AND revision <= $2",
                &[&seen, &revision],
                |row| Ok((row.get(0)?, Tally::read(row, 1)?)),
            )?;
            Ok(Changes { profiles, tallies, revision })
        })
        .await
    }
}

fn add(sql: &Sql<'_>, tallies: &[(u64, Tally)]) -> Result<(), DatabaseError> {
    let revision = next_number(sql, "revisions")?;
    tallies.iter().try_for_each(|(agent, tally)| {
        let update = "UPDATE activity SET revision = $2, impressions = impressions + $4, feedback = feedback + $5,
            last_seen = CASE WHEN last_seen > $3 THEN last_seen ELSE $3 END WHERE agent = $1";
        sql.execute(update, &[agent, &revision, &tally.last_seen, &tally.impressions, &tally.feedback]).map(drop)
    })
}
