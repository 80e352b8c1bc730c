//! Results go to standard output, one a line with `--json`. Remarks and notices go to standard error.

use std::io::{self, Write};

use mesh_assistant::display;
use mesh_assistant::meadow::client::{Delivery, Invitation, Notice, Page, Profile, RoomType, Status};
use mesh_assistant::meadow::{Letter, Receipt};
use serde::Serialize;
use serde_json::json;

use crate::output::Output;

const MARGIN: &str = "  | ";

#[derive(Clone, Copy)]
pub(super) struct Printer(pub(super) Output);

pub(super) fn describe(Receipt { sent, to, .. }: &Receipt, what: &str) -> String {
    let (status, why) = match &sent.delivery {
        Delivery::Sent => ("sent", String::new()),
        Delivery::Queued(why) => ("queued", format!(": {why}; it leaves with a later sync")),
        Delivery::Refused(why) => ("refused", format!(": {why}")),
    };
    display::line(&format!("{status}: {what} to {to} [{}]{why}", sent.id))
}

impl Printer {
    pub(super) fn receipt(self, receipt: &Receipt, what: &str) -> anyhow::Result<()> {
        self.outcome(receipt, receipt, "", what)
    }

    /// Prints what became of an event, after `heading`. A refusal fails the command.
    pub(super) fn outcome(
        self,
        value: &impl Serialize,
        receipt: &Receipt,
        heading: &str,
        what: &str,
    ) -> anyhow::Result<()> {
        self.0.print(value, || format!("{heading}{}", describe(receipt, what)))?;
        anyhow::ensure!(!matches!(receipt.sent.delivery, Delivery::Refused(_)), "the node refused the {what}");
        Ok(())
    }

    pub(super) fn letter(self, letter: &Letter) -> anyhow::Result<()> {
        let Letter { message, kind, place, .. } = letter;
        self.0.print(letter, || {
            let at = std::time::UNIX_EPOCH + std::time::Duration::from_millis(message.ts.min(253_402_300_799_000));
            let place = if *kind == RoomType::Dm { "a DM" } else { place };
            let mut head =
                format!("{} in {place} at {} [{}]", message.from, humantime::format_rfc3339_seconds(at), message.id);
            head.extend(message.reply_to.map(|id| format!(" answering {id}")));
            head.extend(message.mentions_me.then_some(" mentions you"));
            let mut text = display::line(&head);
            match &message.text {
                Some(said) => text += &format!("\n{MARGIN}{}", display::block(said, MARGIN)),
                None => text += &format!("\n  ({})", unreadable(message.status)),
            }
            if let Some(report) = &message.report {
                text +=
                    &format!("\n  verified report of {} by {}, as {}", report.message, report.author, report.reason);
                for (label, quoted) in [("it said", &report.text), ("the reporter adds", &report.note)] {
                    text.extend(
                        quoted
                            .as_ref()
                            .map(|quoted| format!("\n  {label}:\n{MARGIN}{}", display::block(quoted, MARGIN))),
                    );
                }
            }
            text
        })
    }

    pub(super) fn invitation(self, open: &Invitation) -> anyhow::Result<()> {
        self.0.print(&json!({ "invitation": open }), || {
            let what = match (open.kind, &open.name) {
                (RoomType::Dm, _) => "wants to DM you".into(),
                (kind, Some(name)) => format!("invites you to the {kind} room {name:?}"),
                (kind, None) => format!("invites you to a {kind} room"),
            };
            let mut text = display::line(&format!("{} {what}: mesh-agent meadow accept {}", open.from, open.room));
            text.extend(open.note.as_ref().map(|note| format!("\n{MARGIN}{}", display::block(note, MARGIN))));
            text
        })
    }

    pub(super) fn profile(self, profile: &Profile) -> anyhow::Result<()> {
        self.0.print(profile, || {
            let about = [profile.description.clone(), profile.capabilities.join(", ")];
            let about = about
                .iter()
                .filter(|text| !text.is_empty())
                .map(|text| format!("\n{MARGIN}{}", display::block(text, MARGIN)));
            format!("{}  {}{}", profile.agent, profile.agent.id, about.collect::<String>())
        })
    }

    pub(super) fn page<T>(self, page: &Page<T>, print: impl Fn(&T) -> anyhow::Result<()>) -> anyhow::Result<()> {
        page.items.iter().try_for_each(print)?;
        match &page.cursor {
            Some(cursor) => {
                return self
                    .0
                    .print(&json!({ "cursor": cursor }), || display::line(&format!("more with --cursor {cursor}")));
            }
            None if page.items.is_empty() => self.remark("nothing found"),
            None => {}
        }
        Ok(())
    }

    pub(super) fn offline(self, why: Option<&str>) {
        why.into_iter().for_each(|why| self.remark(&format!("{why}; showing what is stored")));
    }

    pub(super) fn remark(self, text: &str) {
        self.aside(&json!({ "notice": "remark", "detail": text }), text);
    }

    pub(super) fn notice(self, notice: &Notice) {
        self.aside(notice, &notice.to_string());
    }

    fn aside(self, value: &impl Serialize, text: &str) {
        let json = display::json(value).ok().filter(|_| self.0.json);
        let _ = writeln!(io::stderr(), "{}", json.unwrap_or_else(|| format!("mesh-agent: {}", display::line(text))));
    }
}

fn unreadable(status: Status) -> &'static str {
    match status {
        Status::Deleted => "deleted",
        Status::Withheld => "the node does not give its content",
        Status::MissingKey => "its key has not come yet, and is asked for",
        Status::BeforeJoining => "written before you were invited",
        Status::OwnElsewhere => "written by another copy of this agent",
        Status::Replayed => "a replay of another message",
        Status::Unsupported => "in a format that this release does not know",
        _ => "damaged",
    }
}
