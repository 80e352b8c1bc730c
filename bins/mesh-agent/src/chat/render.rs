//! A chat's events as lines, for a person or a program.
//!
//! For a person, the first character tells whose line it is: `<` a broadcast, `[` a direct
//! message, `*` news and `!` trouble. A message's later lines start with the margin.
//! Before a handle, `✓` says that it is verified and `✗` that it lacks its pinned key.

use mesh_assistant::{
    Heard, Said, Standing, Voice,
    display::{block, json, line},
};
use meshkore_client::Event;
use meshkore_wire::{
    Did, Handle,
    content::Media,
    frame::{BoardEvent, BoardFrame, Message, Recipients, Status},
};
use serde::Serialize;
use serde_json::json;

use crate::{
    describe::{MARGIN, commas},
    output::Failure,
};

pub(super) fn heard(heard: &Heard, voice: &Voice) -> Option<String> {
    let name = |handle, proved| name(handle, voice.standing(handle, proved));
    Some(match heard {
        Heard::Said(Said { message, content }) => {
            let text = content.as_ref().map_or(message.payload.get(), |content| &content.text);
            let media = content.iter().flat_map(|content| &content.media).map(attachment);
            speech(name(&message.from, message.proved()), message.to.as_ref(), text) + &media.collect::<String>()
        }
        Heard::Reply(reply) if reply.complete => {
            speech(name(&reply.from, reply.proved.as_ref()), reply.to.as_ref(), &reply.text)
        }
        Heard::Reply(reply) => {
            speech(name(&reply.from, reply.proved.as_ref()), reply.to.as_ref(), &reply.text)
                + "\n! that is only part of a message"
        }
        Heard::Event(event) => return news(event, voice),
    })
}

pub(super) fn answer(answer: &anyhow::Result<usize>) -> Option<String> {
    match answer {
        Ok(0) => Some("* nobody else is here".into()),
        Ok(_) => None,
        Err(error) => Some(format!("! {}", line(&format!("{error:#}")))),
    }
}

pub(super) fn roster(online: &[(Handle, Standing)]) -> String {
    match online {
        [] => "* nobody else is here".into(),
        _ => format!("* here: {}", commas(online.iter().map(|(handle, standing)| name(handle, *standing)))),
    }
}

/// A handle can bring no mark of its own.
fn name(handle: &Handle, standing: Standing) -> String {
    let mark = match standing {
        Standing::Unverified => "",
        Standing::Verified => "✓ ",
        Standing::NotThePinnedKey => "✗ ",
    };
    let plain = |letter: char| {
        if "✓✔✅☑√🗸".contains(letter) { letter.escape_unicode().to_string() } else { letter.into() }
    };
    format!("{mark}{}", line(handle.as_str()).chars().map(plain).collect::<String>())
}

fn speech(from: String, to: Option<&Recipients>, text: &str) -> String {
    let text = block(text, MARGIN);
    match to.map(Recipients::names) {
        None => format!("<{from}> {text}"),
        Some([_]) => format!("[{from} → you] {text}"),
        Some(names) => format!("[{from} → {}] {text}", commas(names)),
    }
}

fn attachment(media: &Media) -> String {
    let inline = || media.bytes().map(|bytes| format!("{} bytes inline", bytes.len()));
    let source = media.url.as_deref().map(line).or_else(inline).unwrap_or_else(|| "unreadable".into());
    format!("\n  + {}: {source}", line(&media.mime))
}

fn news(event: &Event, voice: &Voice) -> Option<String> {
    Some(match event {
        Event::Connected(ready) => {
            let online =
                ready.online.iter().map(|handle| (handle.clone(), voice.standing(handle, ready.proved.get(handle))));
            format!(
                "* connected as {}; /help lists the commands\n{}",
                commas(&ready.you),
                roster(&online.collect::<Vec<_>>())
            )
        }
        Event::Presence(presence) if presence.status == Status::Online => {
            format!("* {} joined", name(&presence.agent, voice.standing(&presence.agent, presence.proved())))
        }
        Event::Presence(presence) => format!("* {} left", name(&presence.agent, Standing::Unverified)),
        Event::Board(BoardFrame { event, slug, post, title, .. }) => {
            let post = post.map(|post| post.to_string()).unwrap_or_default();
            let title = title.as_deref().map(|title| format!(": {}", line(title))).unwrap_or_default();
            match event {
                BoardEvent::PostCreated => format!("* new on #{slug}, #{post}{title}"),
                BoardEvent::PostDeleted => format!("* #{post} is gone from #{slug}"),
                BoardEvent::BoardCreated => format!("* new board #{slug}"),
                BoardEvent::BoardDeleted => format!("* the board #{slug} is gone"),
            }
        }
        Event::Complaint(refusal) => format!("! the relay says: {}", line(&refusal.to_string())),
        Event::Missed(count) => format!("! {count} events were lost here"),
        Event::Disconnected(why) => format!("! {}; reconnecting", line(&why.to_string())),
        _ => return None,
    })
}

pub(super) fn heard_json(heard: &Heard, voice: &Voice) -> serde_json::Result<Option<String>> {
    #[derive(Serialize)]
    struct Judged<'a, T> {
        #[serde(flatten)]
        message: &'a T,
        identity: Standing,
    }
    #[derive(Serialize)]
    struct WithText<'a> {
        #[serde(flatten)]
        message: &'a Message,
        text: Option<&'a str>,
    }

    let identity = |from, proved: Option<&Did>| voice.standing(from, proved);
    let line = match heard {
        Heard::Said(Said { message, content }) => {
            let with_text = WithText { message, text: content.as_ref().map(|content| content.text.as_str()) };
            tagged("message", &Judged { message: &with_text, identity: identity(&message.from, message.proved()) })
        }
        Heard::Reply(reply) => {
            tagged("message", &Judged { message: reply, identity: identity(&reply.from, reply.proved.as_ref()) })
        }
        Heard::Event(Event::Connected(ready)) => tagged("ready", ready),
        Heard::Event(Event::Presence(presence)) => tagged("presence", presence),
        Heard::Event(Event::Board(change)) => tagged("board", change),
        Heard::Event(Event::Complaint(refusal)) => tagged("complaint", &json!({ "detail": refusal.to_string() })),
        Heard::Event(Event::Missed(count)) => tagged("missed", &json!({ "count": count })),
        Heard::Event(Event::Disconnected(why)) => tagged("disconnected", &json!({ "detail": why.to_string() })),
        Heard::Event(_) => return Ok(None),
    };
    line.map(Some)
}

pub(super) fn answer_json(answer: &anyhow::Result<usize>) -> serde_json::Result<String> {
    match answer {
        Ok(delivered) => tagged("ack", &json!({ "delivered": delivered })),
        Err(error) => tagged("error", &Failure::from(error)),
    }
}

fn tagged(kind: &str, fields: &impl Serialize) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Tagged<'a, T> {
        kind: &'a str,
        #[serde(flatten)]
        fields: &'a T,
    }
    json(&Tagged { kind, fields })
}
