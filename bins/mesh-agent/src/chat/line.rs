//! What a line of input asks for. A line that may have been meant for one peer is never broadcast.

use anyhow::{Context, bail, ensure};
use mesh_assistant::{Error, Outgoing};
use meshkore_wire::{ApiError, ErrorCode, Handle, frame::Recipients};
use serde::Deserialize;
use serde_json::value::RawValue;

pub(super) const HELP: &str = "\
* TEXT                  say it to everyone (start with // to say a /)
* /dm HANDLE TEXT       say it to one agent, or to several: /dm ann,bo TEXT
* /dm \"A HANDLE\" TEXT   for a handle with a space or a comma
* /who                  list who is here
* /quit                 leave, as Ctrl-D and Ctrl-C do";

pub(super) enum Request {
    Send(Outgoing),
    Who,
    Help,
    Quit,
    Nothing,
}

pub(super) fn from_person(line: &str) -> anyhow::Result<Request> {
    let Some(command) = line.trim().strip_prefix('/') else {
        return say(Vec::new(), line);
    };
    if command.starts_with('/') {
        return say(Vec::new(), command);
    }
    let (word, rest) = first_word(command);
    match word {
        "dm" | "msg" => {
            let (names, text) = match rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
                Some((name, text)) => (vec![name], text.trim_start()),
                None => (first_word(rest).0.split(',').collect(), first_word(rest).1),
            };
            ensure!(!text.is_empty(), "write /dm HANDLE TEXT");
            say(handles(&names)?, text)
        }
        "who" => Ok(Request::Who),
        "help" | "?" => Ok(Request::Help),
        "quit" | "exit" => Ok(Request::Quit),
        _ => bail!("not sent: there is no command /{word}; /help lists them"),
    }
}

/// Reads `{"to": …, "payload": …}`, where `to` may be left out.
pub(super) fn from_program(line: &str) -> anyhow::Result<Request> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Frame<'a> {
        to: Option<Recipients>,
        #[serde(borrow)]
        payload: &'a RawValue,
    }

    let refuse = |code, detail: String| Error::from(ApiError::new(code, detail));
    let bad_json = |why: &dyn std::fmt::Display| {
        refuse(ErrorCode::BadJson, format!(r#"a line is {{"to": …, "payload": …}}: {why}"#))
    };
    match line.trim_start().chars().next() {
        None => return Ok(Request::Nothing),
        Some('{') => {}
        Some(_) => bail!(bad_json(&"this is no object")),
    }
    let frame: Frame = serde_json::from_str(line).map_err(|fault| bad_json(&fault))?;
    let to = match frame.to.as_ref().map(Recipients::names) {
        Some([]) => bail!(refuse(ErrorCode::BadTo, "`to` is an empty list".into())),
        names => handles(names.unwrap_or_default())?,
    };
    let message = match serde_json::from_str::<String>(frame.payload.get()) {
        Ok(text) => Outgoing::content(to, &text.into())?,
        Err(_) => Outgoing::json(to, frame.payload)?,
    };
    Ok(Request::Send(message))
}

fn say(to: Vec<Handle>, text: &str) -> anyhow::Result<Request> {
    if text.trim().is_empty() {
        return Ok(Request::Nothing);
    }
    Ok(Request::Send(Outgoing::content(to, &text.into())?))
}

fn handles(names: &[impl AsRef<str>]) -> anyhow::Result<Vec<Handle>> {
    names.iter().map(|name| name.as_ref().parse().map_err(Error::Parse).context("not sent")).collect()
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
