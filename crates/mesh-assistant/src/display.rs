//! Peers' text, made safe to print.
//!
//! A terminal obeys control characters, and reorders a line at direction marks. Both are shown
//! here as `\u{…}`, so that a peer cannot move the cursor or pass for someone else.
//!
//! ```
//! use mesh_assistant::display;
//!
//! assert_eq!(display::line("\x1b[2Jhi\nthere"), r"\u{1b}[2Jhi\u{a}there");
//! assert_eq!(display::block("hi\r\n<bob> me too", "  | "), "hi\n  | <bob> me too");
//! ```

use std::fmt::Write;

use meshkore_wire::props::Place;
use serde::Serialize;

/// Text that must stay on one line, such as a name or an error.
pub fn line(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => safe.push(' '),
            _ if is_unsafe(c) => safe.extend(c.escape_unicode()),
            _ => safe.push(c),
        }
    }
    safe
}

/// Text of several lines. Each after the first starts with `margin`, so that it cannot pass
/// for a line of the program's own.
pub fn block(text: &str, margin: &str) -> String {
    let lines: Vec<_> = text.lines().map(|row| line(&row.replace('\t', "    "))).collect();
    lines.join(&format!("\n{margin}"))
}

/// JSON on one line, with the same characters escaped. Its value is unchanged.
pub fn json(value: &impl Serialize) -> serde_json::Result<String> {
    let text = serde_json::to_string(value)?;
    if !text.contains(is_unsafe) {
        return Ok(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            // Unescaped, these can only be white space between the tokens of a raw payload.
            '\n' | '\r' | '\t' => safe.push(' '),
            _ if is_unsafe(c) => drop(write!(safe, "\\u{:04x}", u32::from(c))),
            _ => safe.push(c),
        }
    }
    Ok(safe)
}

/// A place as people are shown it: its label, and never its coordinates (§8).
pub fn place(place: &Place) -> String {
    match place {
        Place::Nowhere => "anywhere".into(),
        Place::At { label, .. } => line(label.as_deref().unwrap_or("an unnamed place")),
    }
}

/// Controls, line and paragraph separators, and direction embeddings, overrides and isolates.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
