//! An immutable map that lives in numbered pages. A new version adds only the paths that changed, so versions share
//! the rest, and two of them are compared in time proportional to their difference.
//!
//! Each level reads two bits of the key, so the recursion here is at most 132 deep, whatever the history.

use std::sync::Arc;

use crate::json::{FromJson, Invalid, ToJson, Writer};
use crate::{Lookup, LookupError, RoomId};

pub(super) type Key = [u8; 33];
pub(super) type Value = [u8; 32];

const LEAF: u8 = 0;
const BRANCH: u8 = 1;
const LEVELS: usize = 4 * size_of::<Key>();
/// A node is named by its page's number and its offset there.
const OFFSET_BITS: u32 = 32;

/// Names one state of a room. Store it as a `u64`.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct StateId(pub u64);

impl StateId {
    pub(super) const EMPTY: Self = Self(0);
}

/// As text, since it can pass 2^53.
impl ToJson for StateId {
    fn write(&self, out: &mut Writer) {
        out.quoted(itoa::Buffer::new().format(self.0));
    }
}

impl FromJson<'_> for StateId {
    fn read(value: crate::Value<'_>) -> Result<Self, Invalid> {
        value.as_str().and_then(|text| text.escaped().parse().ok()).map(Self).ok_or(Invalid::expected("a state id"))
    }
}

pub(super) fn distinct(states: impl IntoIterator<Item = StateId>) -> Vec<StateId> {
    let mut states = Vec::from_iter(states);
    states.sort_unstable();
    states.dedup();
    states
}

#[derive(Clone, Copy)]
enum Node {
    Empty,
    Leaf(Key, Value),
    Branch([StateId; 4]),
}

/// A room's stored pages, and the one being written.
#[derive(Debug)]
pub(super) struct Trie<'a, L> {
    lookup: &'a L,
    room: RoomId,
    number: u32,
    page: Vec<u8>,
}

fn damaged() -> LookupError {
    LookupError::Damaged("a page of a room's state")
}

fn digit(key: &Key, level: usize) -> Result<usize, LookupError> {
    Ok(usize::from(key.get(level / 4).ok_or_else(damaged)? >> (6 - level % 4 * 2) & 3))
}

impl<'a, L: Lookup> Trie<'a, L> {
    /// Pages are numbered from 1, and `pages` are stored.
    pub(super) fn new(room: RoomId, pages: u32, lookup: &'a L) -> Self {
        Self { lookup, room, number: pages + 1, page: Vec::new() }
    }

    pub(super) fn into_page(self) -> Option<(u32, Arc<[u8]>)> {
        (!self.page.is_empty()).then(|| (self.number, self.page.into()))
    }

    pub(super) fn get(&self, root: StateId, key: &Key) -> Result<Option<Value>, LookupError> {
        let mut at = root;
        for level in 0..=LEVELS {
            match self.node(at)? {
                Node::Empty => return Ok(None),
                Node::Leaf(found, value) => return Ok((found == *key).then_some(value)),
                Node::Branch(children) => at = children[digit(key, level)?],
            }
        }
        Err(damaged())
    }

    /// The version with `changes`, which are in order of key. `None` removes.
    pub(super) fn update(&mut self, root: StateId, changes: &[(Key, Option<Value>)]) -> Result<StateId, LookupError> {
        self.update_at(root, changes, 0)
    }

    /// Visits each key whose values differ.
    pub(super) fn diff(
        &self,
        roots: [StateId; 2],
        visit: &mut impl FnMut(&Key, [Option<Value>; 2]),
    ) -> Result<(), LookupError> {
        self.diff_at(roots, 0, visit)
    }

    fn update_at(
        &mut self,
        at: StateId,
        changes: &[(Key, Option<Value>)],
        level: usize,
    ) -> Result<StateId, LookupError> {
        if changes.is_empty() {
            return Ok(at);
        }
        let node = self.node(at)?;
        if let [(key, value)] = changes
            && (matches!(node, Node::Empty) || matches!(node, Node::Leaf(held, _) if held == *key))
        {
            return Ok(value.map_or(StateId::EMPTY, |value| self.push(LEAF, [&key[..], &value[..]])));
        }
        let (mut children, mut rest) = (children(at, node, level)?, changes);
        for (index, child) in children.iter_mut().enumerate() {
            let own;
            (own, rest) =
                rest.split_at(rest.partition_point(|(key, _)| digit(key, level).is_ok_and(|digit| digit == index)));
            *child = self.update_at(*child, own, level + 1)?;
        }
        let mut filled = children.into_iter().filter(|&child| child != StateId::EMPTY);
        Ok(match (filled.next(), filled.next()) {
            (None, _) => StateId::EMPTY,
            (Some(only), None) if matches!(self.node(only)?, Node::Leaf(..)) => only,
            _ => self.push(BRANCH, [children.map(|child| child.0.to_le_bytes()).as_flattened()]),
        })
    }

    fn diff_at(
        &self,
        [left, right]: [StateId; 2],
        level: usize,
        visit: &mut impl FnMut(&Key, [Option<Value>; 2]),
    ) -> Result<(), LookupError> {
        if left == right {
            return Ok(());
        }
        match (self.node(left)?, self.node(right)?) {
            (Node::Leaf(key, old), Node::Leaf(same, new)) if key == same => {
                if old != new {
                    visit(&key, [Some(old), Some(new)]);
                }
            }
            (Node::Leaf(key, old), Node::Empty) => visit(&key, [Some(old), None]),
            (Node::Empty, Node::Leaf(key, new)) => visit(&key, [None, Some(new)]),
            (old, new) => {
                for (old, new) in children(left, old, level)?.into_iter().zip(children(right, new, level)?) {
                    self.diff_at([old, new], level + 1, visit)?;
                }
            }
        }
        Ok(())
    }

    fn push<const N: usize>(&mut self, tag: u8, parts: [&[u8]; N]) -> StateId {
        let id = StateId(u64::from(self.number) << OFFSET_BITS | self.page.len() as u64);
        self.page.push(tag);
        parts.into_iter().for_each(|part| self.page.extend_from_slice(part));
        id
    }

    fn node(&self, id: StateId) -> Result<Node, LookupError> {
        let (number, offset) = ((id.0 >> OFFSET_BITS) as u32, id.0 as u32 as usize);
        let node = match number {
            0 => Some(Node::Empty),
            _ if number == self.number => decode(&self.page, offset),
            _ => self.lookup.page(self.room, number)?.and_then(|page| decode(&page, offset)),
        };
        node.ok_or_else(damaged)
    }
}

fn decode(page: &[u8], offset: usize) -> Option<Node> {
    match page.get(offset..)?.split_first()? {
        (&LEAF, rest) => rest.split_first_chunk().and_then(|(key, rest)| Some(Node::Leaf(*key, *rest.first_chunk()?))),
        (&BRANCH, rest) => {
            Some(Node::Branch(rest.as_chunks().0.first_chunk()?.map(|id| StateId(u64::from_le_bytes(id)))))
        }
        _ => None,
    }
}

/// Any node, seen as a branch.
fn children(id: StateId, node: Node, level: usize) -> Result<[StateId; 4], LookupError> {
    let mut children = [StateId::EMPTY; 4];
    match node {
        _ if level >= LEVELS => return Err(damaged()),
        Node::Empty => {}
        Node::Leaf(key, _) => children[digit(&key, level)?] = id,
        Node::Branch(own) => children = own,
    }
    Ok(children)
}
