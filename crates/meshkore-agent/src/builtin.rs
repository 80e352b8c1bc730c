//! Small skills that need no setup and touch nothing outside their call.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{About, Agent, Builder, Call, Skill};

/// An agent with all of them.
pub fn agent(id: &str) -> Builder {
    let about = About::new(id, "Echoes a request, counts the words of a text, hashes it, and tells the time.");
    [echo(), count(), sha256(), time()].into_iter().fold(Agent::builder(about), Builder::skill)
}

/// Answers with the prompt, or with an input that has none.
pub fn echo() -> Skill {
    Skill::new("echo", "Answers with what it was sent, to test a connection.", async |call: Call| {
        Ok(call.prompt().map_or_else(|_| json!(call.input()), |text| json!(text)))
    })
    .example("Hello")
}

/// Counts a text's lines, words, characters and bytes.
pub fn count() -> Skill {
    let description = "Counts a text's lines, words (between white space), Unicode code points and UTF-8 bytes.";
    Skill::new("count", description, async |call: Call| {
        let text = call.prompt()?;
        let (lines, words) = (text.lines().count(), text.split_whitespace().count());
        Ok(json!({ "lines": lines, "words": words, "characters": text.chars().count(), "bytes": text.len() }))
    })
    .example("How many words are these?")
}

/// Hashes a text.
pub fn sha256() -> Skill {
    Skill::new("sha256", "Gives the SHA-256 of a text's UTF-8 bytes, in hex.", async |call: Call| {
        Ok(hex::encode(Sha256::digest(call.prompt()?)))
    })
    .example("abc")
}

/// Tells the time.
pub fn time() -> Skill {
    Skill::new("time", "Gives the time on this agent's clock, in UTC and as Unix seconds.", async |_| {
        let now = chrono::Utc::now();
        Ok(json!({ "text": now.to_rfc3339_opts(chrono::SecondsFormat::Secs, true), "unix": now.timestamp() }))
    })
    .example("What time is it?")
}
