//! The operator's commands. They work on the data folder, and each but `id` prints one JSON object.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use clap::{Args, Subcommand, value_parser};
use meadow_events::{EventId, ReportId, Verdict};
use meadow_server::{Clock, Operator, PeerRecord, ReportRecord, SignerStanding, Takedown};
use serde_json::{Value, json};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print the node's id, making its key if there is none
    Id,
    #[command(flatten)]
    OnData(DataCommand),
}

#[derive(Subcommand)]
pub(crate) enum DataCommand {
    /// List the open reports, newest first
    Reports {
        /// Resolved ones too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        page: Page,
    },
    /// Show one report with the reported text
    Report { report_id: ReportId },
    /// Erase an event's content on this node, now or when it arrives
    Takedown {
        event_id: EventId,
        /// The report that this resolves
        #[arg(long, value_name = "REPORT_ID")]
        report: Option<ReportId>,
        /// Kept in the takedown log
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Resolve a report without action
    Dismiss {
        report_id: ReportId,
        /// Kept with the report
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// List the takedown log, newest first
    Takedowns(Page),
    /// End a takedown; the content returns when someone supplies it
    Restore { event_id: EventId },
    /// List the peers, as the node last saved them
    Peers,
    /// Copy the database, with the node's key, to a new file
    Backup { file: PathBuf },
}

#[derive(Args)]
pub(crate) struct Page {
    /// How many, from 1 to 1000
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u16).range(1..=1000))]
    limit: u16,
}

pub(crate) async fn run(command: Command, data_dir: &Path) -> Result<()> {
    match command {
        Command::Id => Ok(writeln!(io::stdout(), "{}", Operator::node_id(data_dir).await?)?),
        Command::OnData(command) => print(&carry_out(command, &Operator::open(data_dir)?).await?),
    }
}

async fn carry_out(command: DataCommand, operator: &Operator) -> Result<Value> {
    Ok(match command {
        DataCommand::Reports { all, page } => {
            json!({"reports": Value::from_iter(operator.reports(all, page.limit.into()).await?.iter().map(summary))})
        }
        DataCommand::Report { report_id } => {
            let record = operator.report(report_id).await?;
            let (report, mut shown) = (&record.report, summary(&record));
            shown["note"] = report.note().map(ToString::to_string).into();
            shown["reporter"] = record.reporter.map(|reporter| reporter.to_string()).into();
            shown["header"] = serde_json::from_str(report.event().header_json())?;
            shown["text"] = report.body().map(String::from).or(record.content.as_ref().map(ToString::to_string)).into();
            shown
        }
        DataCommand::Takedown { event_id, report, note } => {
            json!({"taken_down": event_id.as_str(), "log_emptied": operator.take_down(event_id, report, note).await?})
        }
        DataCommand::Dismiss { report_id, note } => {
            operator.dismiss(report_id, note).await.map(|()| json!({"dismissed": report_id.as_str()}))?
        }
        DataCommand::Takedowns(page) => {
            json!({"takedowns": Value::from_iter(operator.takedowns(page.limit.into()).await?.iter().map(log_entry))})
        }
        DataCommand::Restore { event_id } => {
            operator.restore(event_id).await.map(|()| json!({"restored": event_id.as_str()}))?
        }
        DataCommand::Peers => {
            let (peers, discovery) = operator.peers().await?;
            let discovery = discovery.map(|latest| json!({"at": time(latest.at), "error": latest.error}));
            json!({"peers": Value::from_iter(peers.iter().map(peer_entry)), "discovery": discovery})
        }
        DataCommand::Backup { file } => {
            operator.backup(&file).await.map(|()| json!({"backup": file.to_string_lossy()}))?
        }
    })
}

fn summary(record: &ReportRecord) -> Value {
    let event = record.report.event();
    json!({
        "id": record.report.id().as_str(),
        "received_at": time(record.received_at),
        "reason": record.report.reason().as_str(),
        "event": event.id().as_str(),
        "room": event.room().map(|room| room.to_string()),
        "author": event.author().as_str(),
        "signer": match record.signer {
            SignerStanding::Current => "authors_current_key",
            SignerStanding::Former => "authors_former_key",
            SignerStanding::Unproven => "not_proven_to_be_the_author",
        },
        "held": record.verdict.is_some(),
        "verdict": record.verdict.map(Verdict::as_str),
        "taken_down": record.taken_down,
        "source": if record.reporter.is_some() { "direct" } else { "peer" },
        "resolution": record.resolution.as_ref().map(|done| json!({"action": done.action, "at": time(done.at), "note": done.note})),
    })
}

fn peer_entry(peer: &PeerRecord) -> Value {
    let now = Clock::system().unix_millis();
    json!({
        "id": peer.id.as_str(),
        "url": peer.url,
        "source": if peer.discovered { "discovered" } else { "static" },
        "state": peer.state(now),
        "last_success": peer.last_success.map(time),
        "failures": peer.failures,
        "last_error": peer.last_error,
        "queued": peer.queued,
        "points": peer.points,
        "last_offence": peer.last_offence,
        "banned_until": peer.banned_until.filter(|&until| now < until).map(time),
    })
}

fn log_entry(takedown: &Takedown) -> Value {
    json!({
        "event": takedown.event.as_str(),
        "at": time(takedown.at),
        "report": takedown.report.map(|report| report.to_string()),
        "note": takedown.note,
        "restored_at": takedown.restored_at.map(time),
    })
}

fn time(unix_millis: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_millis)).to_string()
}

/// Strangers wrote some of the text, so whatever could drive a terminal or reorder a line is escaped.
pub(crate) fn print(object: &Value) -> Result<()> {
    let mut text = String::new();
    for character in format!("{object:#}\n").chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                text += &format!("\\u{:04x}", u32::from(character));
            }
            _ => text.push(character),
        }
    }
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
