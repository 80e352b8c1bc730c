use std::ops::Range;

use super::Value;
use super::value::Node;

/// The value holds a number that is not whole, or is past ±(2^53−1), so it has no canonical form.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("a number is not an integer within ±(2^53−1)")]
pub struct NotInteger;

impl Value<'_> {
    /// Its canonical text.
    pub fn to_canonical(self) -> Result<String, NotInteger> {
        // Enough for most, without a small part of a large document taking as much as the whole.
        let mut text = String::with_capacity(self.document.source.len().min(1024));
        self.write_canonical(&mut text, None).map(|()| text)
    }

    /// Appends its canonical text to `out`, leaving out the member whose value is `without`: a signature, usually.
    /// After an error, `out` has part of the text.
    pub fn write_canonical(self, out: &mut String, without: Option<Value<'_>>) -> Result<(), NotInteger> {
        let left_out = without.filter(|value| std::ptr::eq(value.document, self.document)).map(|value| value.index);
        // Each open container's closing bracket and the children still to write.
        let mut open: Vec<(char, Range<usize>)> = Vec::new();
        self.begin(out, &mut open)?;
        while let Some((closing, children)) = open.last_mut() {
            let Some(child) = children.next() else {
                out.push(*closing);
                open.pop();
                continue;
            };
            let member = if *closing == '}' { children.next() } else { None };
            if member.is_some() && member == left_out {
                continue;
            }
            if !matches!(out.as_bytes().last(), Some(b'[' | b'{')) {
                out.push(',');
            }
            self.at(child).begin(out, &mut open)?;
            if let Some(member) = member {
                out.push(':');
                self.at(member).begin(out, &mut open)?;
            }
        }
        Ok(())
    }

    /// Writes a scalar, or opens a container.
    #[inline(always)]
    fn begin(self, out: &mut String, open: &mut Vec<(char, Range<usize>)>) -> Result<(), NotInteger> {
        match self.node() {
            Node::Null => out.push_str("null"),
            Node::Bool(value) => out.push_str(if value { "true" } else { "false" }),
            Node::Number(_) => out.push_str(itoa::Buffer::new().format(self.as_integer().ok_or(NotInteger)?)),
            Node::String(_) | Node::Respelled(_) => {
                out.push('"');
                out.push_str(self.as_str().map_or("", |text| text.escaped()));
                out.push('"');
            }
            Node::Array(span) => {
                out.push('[');
                open.push((']', span.range()));
            }
            Node::Object(span) => {
                out.push('{');
                open.push(('}', span.range()));
            }
        }
        Ok(())
    }
}
