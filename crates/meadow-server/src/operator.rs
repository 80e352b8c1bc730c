//! What an operator does on the data folder. It works whether or not a node is running, and is effective at once.

use std::path::{Path, PathBuf};

use hedgerow_serve::Clock;
use hedgerow_store::{Database, Row, Sql, UserText};
use meadow_events::api::Withheld;
use meadow_events::{AgentId, Event, EventId, Lookup, NodeId, Report, ReportId, Text, Verdict};

use crate::store::{self, Tables, content, find_event, parsed, peers};
use crate::{DiscoveryRecord, Error, PeerRecord};

/// How often to try to empty the log while a long read, such as a backup, is in the way.
const SCRUB_TRIES: usize = 10;

/// The operator's access to a node's data.
#[derive(Clone, Debug)]
pub struct Operator {
    database: Database,
    clock: Clock,
}

/// A stored report, verified again, with what the node knows of its event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportRecord {
    /// The report.
    pub report: Report,
    /// When it came, in Unix milliseconds.
    pub received_at: u64,
    /// Who made it, unless it came from a peer.
    pub reporter: Option<AgentId>,
    /// Whether the key that signed the event is its author's.
    pub signer: SignerStanding,
    /// The event's verdict, if it is held.
    pub verdict: Option<Verdict>,
    /// The event's content, if it is held. In all but public rooms it is ciphertext.
    pub content: Option<Text>,
    /// Whether the event is taken down.
    pub taken_down: bool,
    /// What was done about it.
    pub resolution: Option<Resolution>,
}

/// Whether an event's signing key belongs to the agent that it names as its author. Anyone can name anyone.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum SignerStanding {
    /// It is the author's key now.
    Current,
    /// It was the author's once. Whoever has it now may be someone else.
    Former,
    /// Nothing on this node ties it to the author.
    Unproven,
}

/// How a report was closed.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Resolution {
    /// `takedown` or `dismissed`.
    pub action: String,
    /// When, in Unix milliseconds.
    pub at: u64,
    /// The operator's note.
    pub note: Option<String>,
}

/// An entry of the takedown log.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Takedown {
    /// The event.
    pub event: EventId,
    /// When, in Unix milliseconds.
    pub at: u64,
    /// The report that led to it.
    pub report: Option<ReportId>,
    /// The operator's note.
    pub note: Option<String>,
    /// When it was ended, if it was.
    pub restored_at: Option<u64>,
}

macro_rules! reports {
    ($filter:literal) => {
        concat!("SELECT json, received_at, reporter, resolution, resolved_at, note FROM reports ", $filter)
    };
}

impl Operator {
    /// Opens the data of a node that has run before.
    pub fn open(data_dir: &Path) -> Result<Self, Error> {
        if !store::file_in(data_dir).exists() {
            return Err(Error::NoData(data_dir.into()));
        }
        Ok(Self { database: store::open(data_dir)?, clock: Clock::system() })
    }

    /// The id of the node in `data_dir`. Its data and key are made if there are none.
    pub async fn node_id(data_dir: &Path) -> Result<NodeId, Error> {
        Ok(NodeId::from_bytes(store::node_key(&store::open(data_dir)?).await?.verifying_key().as_bytes()))
    }

    /// The newest reports: the open ones, or `all`.
    pub async fn reports(&self, all: bool, limit: usize) -> Result<Vec<ReportRecord>, Error> {
        let list = move |sql: &Sql<'_>| {
            let rows = sql.all(
                reports!("WHERE $1 OR resolution IS NULL ORDER BY receipt DESC LIMIT $2"),
                &[&all, &limit],
                stored_report,
            )?;
            rows.into_iter().map(|record| with_event(sql, record)).collect()
        };
        self.database.read(list).await
    }

    /// One report.
    pub async fn report(&self, id: ReportId) -> Result<ReportRecord, Error> {
        self.database.read(move |sql| with_event(sql, find_report(sql, id)?)).await
    }

    /// Closes a report without action.
    pub async fn dismiss(&self, id: ReportId, note: Option<String>) -> Result<(), Error> {
        let now = self.clock.unix_millis();
        self.database.write(move |sql| resolve(sql, id, "dismissed", now, note.as_deref())).await
    }

    /// Erases an event's content here, and keeps any later copy's out. It may come before the event, and be repeated.
    ///
    /// Says whether the bytes have left the database's log too. If a long read was in the way, they leave it at the
    /// node's next sweep.
    pub async fn take_down(
        &self,
        event: EventId,
        report: Option<ReportId>,
        note: Option<String>,
    ) -> Result<bool, Error> {
        let now = self.clock.unix_millis();
        let job = move |sql: &Sql<'_>| {
            if let Some(report) = report {
                let about = find_report(sql, report)?.report.event().id();
                if about != event {
                    return Err(Error::OtherEvent(report, about));
                }
                resolve(sql, report, "takedown", now, note.as_deref())?;
            }
            let tables = Tables::uncached(sql);
            match tables.keyed_event(event)? {
                Some((key, held)) if held.event.body().content().is_some() => {
                    _ = content::withhold(sql, key, Withheld::Operator)?
                }
                None if tables.link(event)?.is_none() => {}
                _ => return Err(Error::NoContent(event)),
            }
            sql.execute(
                "INSERT INTO takedowns VALUES ($1, $2, $3, $4, NULL) ON CONFLICT (event)
                 DO UPDATE SET taken_at = $2, report = coalesce($3, report), note = coalesce($4, note), restored_at = NULL",
                &[&event.as_str(), &now, &report.as_ref().map(ReportId::as_str), &note.as_deref().map(UserText)],
            )?;
            Ok(())
        };
        self.database.write(job).await?;
        for _ in 0..SCRUB_TRIES {
            if self.database.truncate_log().await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Ends a takedown. The content returns when a client or a peer supplies it.
    pub async fn restore(&self, event: EventId) -> Result<(), Error> {
        let now = self.clock.unix_millis();
        let job = move |sql: &Sql<'_>| {
            if sql.execute(
                "UPDATE takedowns SET restored_at = $2 WHERE event = $1 AND restored_at IS NULL",
                &[&event.as_str(), &now],
            )? == 0
            {
                return Err(Error::NoTakedown(event));
            }
            let has_content =
                Tables::uncached(sql).keyed_event(event)?.filter(|(_, held)| held.event.body().content().is_some());
            has_content.map_or(Ok(()), |(key, _)| content::want_again(sql, key))
        };
        self.database.write(job).await
    }

    /// The newest entries of the takedown log.
    pub async fn takedowns(&self, limit: usize) -> Result<Vec<Takedown>, Error> {
        let entry = |row: &Row<'_>| {
            let report = row.get::<Option<&str>>(2)?.and_then(parsed);
            Ok(Takedown {
                event: row.decode(0, parsed)?,
                at: row.get(1)?,
                report,
                note: row.get(3)?,
                restored_at: row.get(4)?,
            })
        };
        let query = "SELECT event, taken_at, report, note, restored_at FROM takedowns ORDER BY taken_at DESC, rowid DESC LIMIT $1";
        Ok(self.database.read(move |sql| sql.all(query, &[&limit], entry)).await?)
    }

    /// The peers and the latest discovery, as a node saves them each round.
    pub async fn peers(&self) -> Result<(Vec<PeerRecord>, Option<DiscoveryRecord>), Error> {
        self.database.read(|sql| Ok((peers::load(sql)?, peers::load_discovery(sql)?))).await
    }

    /// Copies the database, the node's key included, to a new file that only its owner can read.
    pub async fn backup(&self, file: impl Into<PathBuf>) -> Result<(), Error> {
        Ok(self.database.backup(file).await?)
    }
}

fn stored_report(row: &Row<'_>) -> Result<ReportRecord, hedgerow_store::Error> {
    let (at, note) = (row.get::<Option<u64>>(4)?.unwrap_or(0), row.get(5)?);
    Ok(ReportRecord {
        report: row.decode(0, |json| Report::parse(json).ok())?,
        received_at: row.get(1)?,
        reporter: row.get::<Option<&str>>(2)?.and_then(parsed),
        signer: SignerStanding::Unproven,
        verdict: None,
        content: None,
        taken_down: false,
        resolution: row.get::<Option<String>>(3)?.map(|action| Resolution { action, at, note }),
    })
}

fn find_report(sql: &Sql<'_>, id: ReportId) -> Result<ReportRecord, Error> {
    sql.first(reports!("WHERE id = $1"), &[&id.as_str()], stored_report)?.ok_or(Error::NoReport(id))
}

fn with_event(sql: &Sql<'_>, record: ReportRecord) -> Result<ReportRecord, Error> {
    let (event, tables) = (record.report.event(), Tables::uncached(sql));
    let verdict = tables.keyed_event(event.id())?.map(|(_, held)| held.verdict);
    Ok(ReportRecord {
        signer: signer_standing(event, verdict, &tables)?,
        verdict,
        content: find_event(sql, event.id())?.map(|key| content::read(sql, key)).transpose()?.flatten(),
        taken_down: content::is_taken_down(sql, event.id())?,
        ..record
    })
}

fn signer_standing(event: &Event, verdict: Option<Verdict>, tables: &Tables<'_>) -> Result<SignerStanding, Error> {
    let (key, identity) = (event.signing_key(), event.author().key());
    let mut link = tables.head(event.author())?;
    if key == link.as_ref().map_or(identity, |head| head.key) {
        return Ok(SignerStanding::Current);
    }
    // Acceptance proves it too, for a key on a branch of the chain that has lost.
    if key == identity || verdict.is_some_and(Verdict::is_accepted) {
        return Ok(SignerStanding::Former);
    }
    while let Some(at) = link {
        if at.key == key {
            return Ok(SignerStanding::Former);
        }
        link = at.parent.map(|parent| tables.link(parent)).transpose()?.flatten();
    }
    Ok(SignerStanding::Unproven)
}

fn resolve(sql: &Sql<'_>, id: ReportId, action: &str, now: u64, note: Option<&str>) -> Result<(), Error> {
    let update = "UPDATE reports SET resolution = $2, resolved_at = $3, note = $4 WHERE id = $1";
    let found = sql.execute(update, &[&id.as_str(), &action, &now, &note.map(UserText)])? > 0;
    if found { Ok(()) } else { Err(Error::NoReport(id)) }
}
