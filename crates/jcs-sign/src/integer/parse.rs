use std::borrow::Cow;

use super::text::{find_special, push_code, read_escape};
use super::value::{Node, Span};
use super::{Document, Str};

/// The text is not JSON (RFC 8259), or is 4 GiB or longer.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("not JSON: expected {expected} at byte {offset}")]
pub struct SyntaxError {
    expected: &'static str,
    offset: usize,
}

impl<'a> Document<'a> {
    /// Parses one JSON value. A byte-order mark is an error, as it is for `JSON.parse`.
    pub fn parse(text: &'a [u8]) -> Result<Self, SyntaxError> {
        let source = str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed);
        if u32::try_from(source.len()).is_err() {
            return Err(SyntaxError { expected: "the end", offset: u32::MAX as usize });
        }
        let mut parser = Parser {
            source: &source,
            at: 0,
            respelled: String::new(),
            nodes: Vec::with_capacity(source.len() / 16),
            unplaced: Vec::with_capacity(32),
        };
        parser.document()?;
        let Parser { respelled, nodes, .. } = parser;
        Ok(Self { source, respelled, nodes })
    }
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
    respelled: String,
    nodes: Vec<Node>,
    /// The children of the containers that are still open.
    unplaced: Vec<Node>,
}

impl Parser<'_> {
    fn document(&mut self) -> Result<(), SyntaxError> {
        // Each open container's closing bracket, and where its children start in `unplaced`.
        let mut open: Vec<(u8, u32)> = Vec::new();
        loop {
            if let Some((b'}', _)) = open.last() {
                self.name()?;
            }
            let mut node = match self.peek() {
                Some(opening @ (b'[' | b'{')) => {
                    self.at += 1;
                    let closing = if opening == b'[' { b']' } else { b'}' };
                    if !self.take(closing) {
                        open.push((closing, self.unplaced.len() as u32));
                        continue;
                    }
                    self.close(closing, self.unplaced.len())
                }
                Some(b'"') => self.string()?,
                Some(b'-' | b'0'..=b'9') => self.number()?,
                _ => self.keyword()?,
            };
            loop {
                let Some(&(closing, first)) = open.last() else {
                    self.nodes.push(node);
                    return if self.peek().is_none() { Ok(()) } else { Err(self.expected("the end")) };
                };
                self.unplaced.push(node);
                if self.take(b',') {
                    break;
                }
                if !self.take(closing) {
                    return Err(self.expected("a comma or a closing bracket"));
                }
                open.pop();
                node = self.close(closing, first as usize);
            }
        }
    }

    fn close(&mut self, closing: u8, first: usize) -> Node {
        let start = self.nodes.len() as u32;
        if closing == b']' {
            self.nodes.extend(self.unplaced.drain(first..));
            return Node::Array(Span(start, self.nodes.len() as u32));
        }
        let name = |member: &[Node; 2]| member[0].as_str(self.source, &self.respelled).unwrap_or(Str(""));
        let (members, _) = self.unplaced[first..].as_chunks_mut();
        // Stable, so the last of a repeated name stays last.
        members.sort_by(|a, b| name(a).cmp_utf16(name(b)));
        for member in members.chunk_by(|a, b| name(a) == name(b)).filter_map(<[_]>::last) {
            self.nodes.extend_from_slice(member);
        }
        self.unplaced.truncate(first);
        Node::Object(Span(start, self.nodes.len() as u32))
    }

    fn name(&mut self) -> Result<(), SyntaxError> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a name in quotes"));
        }
        let name = self.string()?;
        self.unplaced.push(name);
        if self.take(b':') { Ok(()) } else { Err(self.expected("a colon")) }
    }

    fn string(&mut self) -> Result<Node, SyntaxError> {
        self.at += 1;
        let (start, respelled_start) = (self.at, self.respelled.len());
        // Stays at `start` for as long as the source's spelling is canonical.
        let mut copied_to = start;
        loop {
            self.at += find_special(self.rest()).unwrap_or(self.rest().len());
            match self.rest() {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'b' | b't' | b'n' | b'f' | b'r', ..] => self.at += 2,
                [b'\\', ..] => {
                    self.respelled.push_str(&self.source[copied_to..self.at]);
                    let code = self.escape()?;
                    push_code(&mut self.respelled, code);
                    copied_to = self.at;
                }
                _ => return Err(self.expected("a closing quote")),
            }
        }
        let end = self.at;
        self.at += 1;
        if copied_to == start {
            return Ok(Node::String(Span(start as u32, end as u32)));
        }
        self.respelled.push_str(&self.source[copied_to..end]);
        Ok(Node::Respelled(Span(respelled_start as u32, self.respelled.len() as u32)))
    }

    /// Reads one escape, or two that make a surrogate pair.
    fn escape(&mut self) -> Result<u32, SyntaxError> {
        let (unit, length) = read_escape(self.rest()).ok_or_else(|| self.expected("a valid escape"))?;
        self.at += length;
        if let (0xd800..0xdc00, Some((low @ 0xdc00..0xe000, length))) = (unit, read_escape(self.rest())) {
            self.at += length;
            return Ok(0x10000 + (u32::from(unit - 0xd800) << 10 | u32::from(low - 0xdc00)));
        }
        Ok(unit.into())
    }

    fn number(&mut self) -> Result<Node, SyntaxError> {
        let start = self.at;
        self.take_one_of(b"-");
        if !self.take_one_of(b"0") {
            self.digits()?;
        }
        if self.take_one_of(b".") {
            self.digits()?;
        }
        if self.take_one_of(b"eE") {
            self.take_one_of(b"+-");
            self.digits()?;
        }
        Ok(Node::Number(Span(start as u32, self.at as u32)))
    }

    fn digits(&mut self) -> Result<(), SyntaxError> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn keyword(&mut self) -> Result<Node, SyntaxError> {
        let (word, node) = [("null", Node::Null), ("true", Node::Bool(true)), ("false", Node::Bool(false))]
            .into_iter()
            .find(|(word, _)| self.rest().starts_with(word.as_bytes()))
            .ok_or_else(|| self.expected("a value"))?;
        self.at += word.len();
        Ok(node)
    }

    /// Skips white space, and shows what follows.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.source.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn take_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.rest().first().is_some_and(|next| bytes.contains(next));
        self.at += usize::from(found);
        found
    }

    fn rest(&self) -> &[u8] {
        &self.source.as_bytes()[self.at..]
    }

    fn expected(&self, expected: &'static str) -> SyntaxError {
        SyntaxError { expected, offset: self.at }
    }
}
