//! Anti-entropy: listing what a peer holds, and pulling what is missing here.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use meadow_events::Value;
use meadow_events::json::{FromJson, Invalid, member};
use meadow_events::peer::{AgentList, ListRequest, ListedRoom, MAX_LISTED, ReportList, RoomList, path};

use super::exchange::Fetched;
use super::{Exchange, PeerError};
use crate::intake::Terms;
use crate::store::{RoomStatus, find_event};

const LISTINGS: [&str; 3] = [path::ROOMS, path::AGENTS, path::REPORTS];
/// The most pages of one listing in one comparison, and the most time. The next comparison goes on from there.
const MAX_PAGES: usize = 1000;
const LISTING_TIME: Duration = Duration::from_secs(300);
/// Enough for many small pulls to share each sync to disk.
const ENTRIES_AT_ONCE: usize = 64;
/// The longest mark or cursor that is kept.
const MAX_TOKEN_BYTES: usize = 1024;
const DAY_MS: u64 = 86_400_000;

/// How far a listing has been followed.
#[derive(Debug, Default)]
pub(super) struct Progress {
    /// Empty between listings.
    cursor: String,
    since: Option<String>,
    /// The mark of its first page.
    mark: Option<String>,
    some_failed: bool,
}

impl Exchange<'_> {
    /// A `full` comparison lists everything, and not only what changed since the last.
    pub(super) async fn compare(self, full: bool) -> Result<(), PeerError> {
        let (mut listings, mut outcome) = (self.peer.listings.lock().await, Ok(()));
        for (index, progress) in listings.iter_mut().enumerate() {
            let followed = tokio::time::timeout(LISTING_TIME, self.follow(index, progress, full)).await;
            outcome = outcome.and(followed.unwrap_or(Err(PeerError::Unfinished("a listing took too long"))));
            if matches!(outcome, Err(PeerError::NotAdmitted | PeerError::Resting)) {
                return outcome;
            }
        }
        outcome.and(self.repair_content().await)
    }

    /// The mark moves only once every entry has been dealt with, and one entry's failure does not stop the others.
    async fn follow(self, index: usize, progress: &mut Progress, full: bool) -> Result<(), PeerError> {
        if progress.cursor.is_empty() {
            let mark = &mut self.peer.record.lock().marks[index];
            mark.take_if(|_| full);
            *progress = Progress { since: mark.clone(), ..Progress::default() };
        }
        let mut outcome = Ok(());
        for _ in 0..MAX_PAGES {
            let page = self.list(LISTINGS[index], progress).await?;
            let token = |name| match member::<Option<String>>(page.document.root(), name)? {
                Some(token) if token.len() > MAX_TOKEN_BYTES => Err(Invalid::expected("short").at(name)),
                token => Ok(token),
            };
            let (cursor, mark) = (token("cursor")?, token("mark")?);
            let taken = match LISTINGS[index] {
                path::ROOMS => self.take_rooms(page).await,
                path::AGENTS => self.take_agents(page).await,
                _ => self.take_reports(page).await,
            };
            if progress.cursor.is_empty() {
                progress.mark = mark;
            }
            progress.some_failed |= taken.is_err();
            outcome = outcome.and(taken);
            let before = std::mem::take(&mut progress.cursor);
            match cursor {
                Some(cursor) if cursor > before => progress.cursor = cursor,
                Some(_) => return Err(PeerError::Unfinished("its cursor does not move")),
                None if progress.some_failed => return outcome.and(Err(PeerError::Unfinished("a pull failed"))),
                None => {
                    self.peer.record.lock().marks[index] = progress.mark.take();
                    return Ok(());
                }
            }
        }
        Err(PeerError::Unfinished("a listing has too many pages"))
    }

    /// Some nodes cut pages by count alone, so one that is too large is asked for again with fewer entries.
    async fn list(&self, path: &str, progress: &Progress) -> Result<Fetched<'_>, PeerError> {
        let mut request =
            ListRequest { cursor: Some(progress.cursor.clone()), limit: None, since: progress.since.clone() };
        for smaller in [MAX_LISTED / 8, 1] {
            match self.try_fetch(path, &request).await {
                Err(error) if error.is_too_large() => request.limit = Some(smaller),
                page => return page,
            }
        }
        self.fetch(path, &request).await
    }

    async fn take_rooms(self, page: Fetched<'_>) -> Result<(), PeerError> {
        let rooms = RoomList::read(page.document.root())?.rooms;
        drop(page);
        for_each(rooms, |listed| async move {
            let terms = Terms { quiet: true, active_at: Some(listed.active_at), ..Terms::default() };
            if self.lacks_some_of(&listed)? { self.pull_room(listed.room, terms).await } else { Ok(()) }
        })
        .await
    }

    fn lacks_some_of(self, listed: &ListedRoom) -> Result<bool, PeerError> {
        let expires_at = listed.active_at.saturating_add(u64::from(self.node.config.room_expiry_days) * DAY_MS);
        Ok(self.node.store.read(|view| {
            let status = view.room(listed.room)?;
            let RoomStatus::Held(held) = &*status else { return Ok(self.node.now() < expires_at) };
            for &head in &listed.heads {
                if find_event(view.sql, head)?.is_none() {
                    return Ok(true);
                }
            }
            Ok(listed.rejected_sum.is_some_and(|sum| sum != held.rejected_sum))
        })?)
    }

    async fn take_agents(self, page: Fetched<'_>) -> Result<(), PeerError> {
        let (agents, terms) =
            (AgentList::read(page.document.root())?.agents, Terms { quiet: true, ..Terms::default() });
        drop(page);
        for_each(agents, |listed| self.pull_chain(listed.agent, listed.head, terms)).await
    }

    async fn take_reports(self, page: Fetched<'_>) -> Result<(), PeerError> {
        let document = Arc::clone(&page.document);
        let checked = self.node.compute(page.bytes, move |node| {
            let reports = match ReportList::<Value<'_>>::read(document.root()) {
                Ok(list) if list.reports.len() > MAX_LISTED => Err(Invalid::expected("at most 200").at("reports")),
                list => list.map(|list| Vec::from_iter(list.reports.into_iter().map(|listed| listed.report))),
            };
            reports.map_or_else(|invalid| Ok(Err(invalid)), |reports| node.check_reports(reports).map(Ok))
        });
        let stored = self.node.take_reports(&[self.peer], checked.await??, None).await?;
        stored.map(drop).ok_or(PeerError::Unfinished("this node's storage is full"))
    }
}

/// Runs every job, some at once, and gives the first failure.
async fn for_each<T, F: Future<Output = Result<(), PeerError>>>(
    entries: Vec<T>,
    job: impl FnMut(T) -> F,
) -> Result<(), PeerError> {
    let (mut jobs, mut outcome) = (stream::iter(entries).map(job).buffer_unordered(ENTRIES_AT_ONCE), Ok(()));
    while let Some(done) = jobs.next().await {
        outcome = outcome.and(done);
    }
    outcome
}
