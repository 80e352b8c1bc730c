use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::Str;

/// The largest magnitude of an integer: 2^53 − 1.
pub const MAX_INTEGER: i64 = (1 << 53) - 1;

/// Parsed JSON text. It borrows the text's strings, and takes 12 bytes for each value and name.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    pub(super) source: Cow<'a, str>,
    /// The canonical spelling of strings that the source spells otherwise.
    pub(super) respelled: String,
    /// The children of each container lie together, and the root comes last.
    pub(super) nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Node {
    Null,
    Bool(bool),
    Number(Span),
    String(Span),
    Respelled(Span),
    Array(Span),
    /// Names and values in turn, in canonical order, no name twice.
    Object(Span),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Span(pub(super) u32, pub(super) u32);

impl Span {
    pub(super) fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

/// One value of a [`Document`].
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) document: &'a Document<'a>,
    pub(super) index: usize,
}

/// An array of a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct Array<'a>(Value<'a>, Span);

/// An object of a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct Object<'a>(Value<'a>, Span);

impl Document<'_> {
    /// The outermost value.
    pub fn root(&self) -> Value<'_> {
        Value { document: self, index: self.nodes.len() - 1 }
    }

    /// The same document with a copy of its text.
    pub fn into_owned(self) -> Document<'static> {
        Document { source: Cow::Owned(self.source.into_owned()), respelled: self.respelled, nodes: self.nodes }
    }

    pub(crate) fn number_texts(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Number(span) => Some(&self.source[span.range()]),
            _ => None,
        })
    }
}

impl Node {
    #[inline(always)]
    pub(super) fn as_str<'a>(self, source: &'a str, respelled: &'a str) -> Option<Str<'a>> {
        match self {
            Self::String(span) => Some(Str(&source[span.range()])),
            Self::Respelled(span) => Some(Str(&respelled[span.range()])),
            _ => None,
        }
    }
}

impl<'a> Value<'a> {
    /// Whether it is `null`.
    pub fn is_null(self) -> bool {
        matches!(self.node(), Node::Null)
    }

    /// It as a boolean, if it is one.
    pub fn as_bool(self) -> Option<bool> {
        let Node::Bool(value) = self.node() else { return None };
        Some(value)
    }

    /// It as an integer, if it is a number whose nearest double is whole and within ±[`MAX_INTEGER`].
    pub fn as_integer(self) -> Option<i64> {
        let Node::Number(span) = self.node() else { return None };
        let text = &self.document.source[span.range()];
        let whole = || text.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i64);
        text.parse().ok().or_else(whole).filter(|integer| (-MAX_INTEGER..=MAX_INTEGER).contains(integer))
    }

    /// It as a string, if it is one.
    pub fn as_str(self) -> Option<Str<'a>> {
        self.node().as_str(&self.document.source, &self.document.respelled)
    }

    /// It as an array, if it is one.
    pub fn as_array(self) -> Option<Array<'a>> {
        let Node::Array(span) = self.node() else { return None };
        Some(Array(self, span))
    }

    /// It as an object, if it is one.
    pub fn as_object(self) -> Option<Object<'a>> {
        let Node::Object(span) = self.node() else { return None };
        Some(Object(self, span))
    }

    /// The member of an object, by its [escaped](Str::escaped) name. Other values have none.
    pub fn get(self, name: &str) -> Option<Self> {
        self.as_object()?.iter().find(|(key, _)| key.0 == name).map(|(_, value)| value)
    }

    /// How many containers lie inside one another here: 0 for a scalar, 1 for `[1]`.
    pub fn nesting(self) -> usize {
        let (mut deepest, mut waiting) = (0, vec![(self.index, 1)]);
        while let Some((index, depth)) = waiting.pop() {
            if let Node::Array(span) | Node::Object(span) = self.at(index).node() {
                deepest = deepest.max(depth);
                waiting.extend(span.range().map(|child| (child, depth + 1)));
            }
        }
        deepest
    }

    pub(super) fn node(self) -> Node {
        self.document.nodes[self.index]
    }

    pub(super) fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }
}

impl<'a> Array<'a> {
    /// Its items, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'a>> + Clone {
        self.1.range().map(move |index| self.0.at(index))
    }
}

impl<'a> Object<'a> {
    /// Its members, in canonical order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (Str<'a>, Value<'a>)> + Clone {
        self.1.range().step_by(2).map(move |index| (self.0.at(index).as_str().unwrap_or(Str("")), self.0.at(index + 1)))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Value").field(&self.to_canonical()).finish()
    }
}
