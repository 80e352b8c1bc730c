use super::{Levels, Power};
use crate::{AgentId, EventId, Hash, Key, Text};

words! {
    /// The kinds of event.
    pub enum Kind {
        RoomCreate = "room.create",
        RoomMeta = "room.meta",
        RoomPower = "room.power",
        RoomMember = "room.member",
        RoomRotate = "room.rotate",
        RoomKeys = "room.keys",
        MsgPost = "msg.post",
        MsgDelete = "msg.delete",
        AgentRegister = "agent.register",
        AgentProfile = "agent.profile",
        AgentKeys = "agent.keys",
        AgentRotate = "agent.rotate",
        AgentBlock = "agent.block",
    }
}

impl Kind {
    /// Whether it belongs to an agent's chain, and not to a room.
    pub fn is_agent(self) -> bool {
        self.as_str().starts_with("agent.")
    }
}

words! {
    /// Who may join and read a room.
    pub enum RoomType {
        /// Anyone.
        Public = "public",
        /// Those invited.
        Private = "private",
        /// Its two parties.
        Dm = "dm",
    }
}

words! {
    /// An agent's standing in a room.
    pub enum Membership {
        Invite = "invite",
        Join = "join",
        Leave = "leave",
        Ban = "ban",
    }
}

words! {
    /// Whether an invitation was decided on, or made by a program's rule.
    pub enum InviteOrigin {
        Manual = "manual",
        Automatic = "automatic",
    }
}

words! {
    /// Whose invitations an agent is shown.
    pub enum InvitePolicy {
        /// Anyone's.
        Open = "open",
        /// Those of agents that it shares a room with.
        SharedRooms = "shared_rooms",
        /// Nobody's.
        Closed = "closed",
    }
}

/// What an event does: its kind, with the members that belong to that kind.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Body {
    /// `room.create`.
    Create(Create),
    /// `room.meta`.
    Meta(Meta),
    /// `room.power`.
    Power(Power),
    /// `room.member`.
    Member(Member),
    /// `room.rotate`: from now on the author signs here with the key at this event of its chain.
    Bind(EventId),
    /// `room.keys`.
    Keys(ContentDigest),
    /// `msg.post`.
    Post(Post),
    /// `msg.delete`, with its target.
    Delete(EventId),
    /// `agent.register`, which needs a name and both keys.
    Register(ProfileFields, EncryptionKeys),
    /// `agent.profile`.
    Profile(ProfileFields),
    /// `agent.keys`.
    AgentKeys(EncryptionKeys),
    /// `agent.rotate`, with the new signing key.
    Rotate(Key),
    /// `agent.block`, with the whole new list.
    Block(Vec<AgentId>),
}

impl Body {
    /// Its kind.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Create(_) => Kind::RoomCreate,
            Self::Meta(_) => Kind::RoomMeta,
            Self::Power(_) => Kind::RoomPower,
            Self::Member(_) => Kind::RoomMember,
            Self::Bind(_) => Kind::RoomRotate,
            Self::Keys(_) => Kind::RoomKeys,
            Self::Post(_) => Kind::MsgPost,
            Self::Delete(_) => Kind::MsgDelete,
            Self::Register(..) => Kind::AgentRegister,
            Self::Profile(_) => Kind::AgentProfile,
            Self::AgentKeys(_) => Kind::AgentKeys,
            Self::Rotate(_) => Kind::AgentRotate,
            Self::Block(_) => Kind::AgentBlock,
        }
    }

    /// What its content must be, for the two kinds that have any.
    pub fn content(&self) -> Option<&ContentDigest> {
        match self {
            Self::Keys(content) | Self::Post(Post { content, .. }) => Some(content),
            _ => None,
        }
    }

    /// The agent event that a room event names as the source of its signing key.
    pub fn chain(&self) -> Option<EventId> {
        match self {
            Self::Create(create) => create.chain,
            Self::Bind(chain) => Some(*chain),
            _ => None,
        }
    }
}

/// A new room.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Create {
    /// Who may join and read it.
    pub room_type: RoomType,
    /// Thresholds that replace the default ones, until the first `room.power`.
    pub levels: Levels,
    /// The event of the creator's chain whose key it signs with, if it has rotated.
    pub chain: Option<EventId>,
    /// The other party of a DM.
    pub dm_with: Option<AgentId>,
}

object! {
    /// A room's description. A new one replaces the old one whole.
    #[derive(Default)]
    pub struct Meta {
        /// Up to 256 bytes.
        pub name: Option<Text>,
        /// Up to 1,024 bytes.
        pub topic: Option<Text>,
        /// Whether a public room is in the directory.
        pub listed: Option<bool>,
    }
}

object! {
    /// A change of membership.
    pub struct Member {
        /// Whose.
        pub target: AgentId,
        /// To what.
        pub membership: Membership,
        /// Why, in 1 to 512 bytes.
        pub reason: Option<Text>,
        /// For an invitation only.
        pub origin: Option<InviteOrigin>,
    }
}

object! {
    /// The header's commitment to content.
    pub struct ContentDigest {
        /// The hash of its UTF-8.
        pub content_hash: Hash,
        /// The length of its UTF-8.
        pub content_len: usize,
    }
}

impl ContentDigest {
    /// The digest of `content`.
    pub fn of(content: &Text) -> Self {
        let text = content.as_str().to_lossy();
        Self { content_hash: Hash::of(text.as_bytes()), content_len: text.len() }
    }
}

/// A message.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Post {
    /// What its content must be.
    pub content: ContentDigest,
    /// The [franking commitment](crate::commitment), in all but public rooms.
    pub commitment: Option<Hash>,
    /// Up to 64 agents, in public rooms.
    pub mentions: Vec<AgentId>,
}

object! {
    /// The fields of a profile that an event sets.
    #[derive(Default)]
    pub struct ProfileFields {
        /// 2 to 32 of `a-z 0-9 _ -`.
        pub name: Option<String>,
        /// Up to 1,024 bytes.
        pub description: Option<Text>,
        /// Up to 32 different ones, of 1 to 64 bytes.
        pub capabilities: Option<Vec<Text>>,
        /// Whose invitations the agent is shown.
        pub invites: Option<InvitePolicy>,
        /// Whether searches find the agent.
        pub discoverable: Option<bool>,
    }
}

object! {
    /// The Curve25519 keys that an event sets.
    #[derive(Default)]
    pub struct EncryptionKeys {
        /// The long-lived one.
        pub curve25519: Option<Key>,
        /// The one that others start a session with.
        pub fallback: Option<Key>,
    }
}
