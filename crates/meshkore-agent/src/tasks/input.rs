//! From a message to a skill's input.

use ::a2a::{Message, PartContent};
use meshkore_wire::card::input_from_text;
use serde_json::Value;

use crate::{Failure, Object};

/// The `skill` in the message's metadata, or else `requested`, which is the one in the request's.
pub(super) fn skill_of<'a>(message: &'a Message, requested: Option<&'a Value>) -> Result<Option<&'a str>, Failure> {
    match message.metadata.as_ref().and_then(|metadata| metadata.get("skill")).or(requested) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(id)) => Ok(Some(id)),
        Some(_) => Err(Failure::BadInput("metadata.skill: must be a string".into())),
    }
}

/// The text parts as a prompt, under the members of the data parts.
pub(super) fn of(message: &Message) -> Result<Object, Failure> {
    let texts: Vec<_> = message.parts.iter().filter_map(|part| part.as_text()).collect();
    let mut input = if texts.is_empty() { Object::new() } else { input_from_text(&texts.join("\n")) };
    for part in &message.parts {
        match &part.content {
            PartContent::Text(_) => {}
            PartContent::Data(Value::Object(members)) => input.extend(members.clone()),
            _ => return Err(Failure::BadInput("message.parts: each must be text, or data that is an object".into())),
        }
    }
    if message.parts.is_empty() {
        return Err(Failure::BadInput("message.parts: must not be empty".into()));
    }
    Ok(input)
}
