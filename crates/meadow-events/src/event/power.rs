use std::collections::BTreeMap;

use crate::json::{Map, Members, ToJson, Writer};
use crate::{AgentId, Create};

words! {
    /// What a room's power table sets a level for.
    pub enum Threshold {
        /// The level of an agent that has no entry.
        UsersDefault = "users_default",
        Post = "post",
        Invite = "invite",
        Remove = "remove",
        Ban = "ban",
        Delete = "delete",
        Meta = "meta",
        Power = "power",
    }
}

impl Threshold {
    /// All eight.
    pub const ALL: [Self; 8] =
        [Self::UsersDefault, Self::Post, Self::Invite, Self::Remove, Self::Ban, Self::Delete, Self::Meta, Self::Power];
}

/// A level from 0 to 100 for each threshold. The default is the protocol's.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Levels([u8; 8]);

impl Default for Levels {
    fn default() -> Self {
        Self([0, 0, 0, 50, 50, 50, 50, 100])
    }
}

impl Levels {
    /// The level of `threshold`.
    pub fn get(&self, threshold: Threshold) -> u8 {
        self.0[threshold as usize]
    }

    /// The same, with one level changed.
    #[must_use]
    pub fn with(mut self, threshold: Threshold, level: u8) -> Self {
        self.0[threshold as usize] = level;
        self
    }
}

impl Members for Levels {
    fn write_members(&self, out: &mut Writer) {
        for threshold in Threshold::ALL {
            out.member(threshold.as_str(), &self.get(threshold));
        }
    }
}

impl ToJson for Levels {
    fn write(&self, out: &mut Writer) {
        out.object(|out| self.write_members(out));
    }
}

/// A room's power table.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Power {
    /// What each action needs.
    pub levels: Levels,
    /// The agents with a level of their own.
    pub users: BTreeMap<AgentId, u8>,
}

impl Power {
    /// The table of a room that has had no `room.power`.
    pub fn initial(creator: AgentId, create: &Create) -> Self {
        let users = [creator].into_iter().chain(create.dm_with).map(|party| (party, 100)).collect();
        Self { levels: create.levels, users }
    }

    /// The level of `agent`.
    pub fn level(&self, agent: &AgentId) -> u8 {
        self.users.get(agent).copied().unwrap_or(self.levels.get(Threshold::UsersDefault))
    }

    /// Whether the level of `agent` reaches `threshold`.
    pub fn has(&self, agent: &AgentId, threshold: Threshold) -> bool {
        self.level(agent) >= self.levels.get(threshold)
    }

    /// Whether `author` may change this table into `new`: nothing above its level, and none of its equals.
    pub(crate) fn is_within_reach(&self, new: &Self, author: &AgentId) -> bool {
        let reach = self.level(author);
        let mut thresholds = self.levels.0.into_iter().zip(new.levels.0);
        thresholds.all(|(old, new)| old == new || old.max(new) <= reach)
            && self.users.keys().chain(new.users.keys()).all(|agent| {
                let (old, new) = (self.users.get(agent), new.users.get(agent));
                old == new || (old.max(new) <= Some(&reach) && (agent == author || old != Some(&reach)))
            })
    }
}

impl Members for Power {
    fn write_members(&self, out: &mut Writer) {
        self.levels.write_members(out);
        out.member("users", &Map(self.users.iter().collect()));
    }
}
