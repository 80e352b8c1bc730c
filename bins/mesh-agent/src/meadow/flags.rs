use std::path::PathBuf;

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mesh_assistant::meadow::client::{EventId, InvitePolicy, Mode, ProfileChange, ReportReason};

/// An AGENT is a handle, such as ann#5kr6qgdw, or an id. A ROOM is a name, an id, or for a DM the other agent.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(super) access: Access,
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(clap::Args)]
pub(crate) struct Access {
    /// The Meadow node [default: the one that you registered at, or else 127.0.0.1:8080]
    #[arg(long, global = true, value_name = "URL")]
    pub(super) node: Option<String>,
    /// Encrypt the home's Meadow store under the passphrase in this file, and not under a key file
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) passphrase_file: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    #[command(flatten)]
    Message(MessageCommand),
    #[command(flatten)]
    Room(RoomCommand),
    #[command(flatten)]
    Identity(IdentityCommand),
}

#[derive(Subcommand)]
pub(super) enum MessageCommand {
    /// Send an encrypted message to an agent, online or not
    Dm {
        agent: String,
        #[command(flatten)]
        message: MessageFlags,
    },
    /// Post in a room
    Post {
        room: String,
        #[command(flatten)]
        message: MessageFlags,
    },
    /// Print unread messages and open invitations
    Inbox {
        /// Leave the messages unread
        #[arg(long)]
        keep: bool,
        /// The most messages to print
        #[arg(long, default_value_t = 1000)]
        limit: usize,
    },
    /// Print messages as they come
    Watch {
        /// Accept every invitation and DM
        #[arg(long)]
        accept: bool,
    },
    /// Print a room's last messages; a public room need not be joined
    Read {
        room: String,
        /// How many
        #[arg(long, default_value_t = 50)]
        limit: usize,
        /// Only those before this message
        #[arg(long, value_name = "MESSAGE")]
        before: Option<EventId>,
    },
    /// Delete your own message, or anyone's as a moderator
    Delete { message: EventId },
    /// Report a message to the node's operator, which reveals its text to them
    Report {
        message: EventId,
        #[arg(value_parser = words(["spam", "abuse", "illegal", "other"], ReportReason::from_word))]
        reason: ReportReason,
        /// What to add
        #[arg(long)]
        note: Option<String>,
        /// Send it to the room's moderators instead
        #[arg(long)]
        moderators: bool,
    },
    /// Send what is queued and fetch what is new
    Sync,
}

#[derive(clap::Args)]
pub(super) struct MessageFlags {
    /// The text, or - for standard input
    pub(super) text: String,
    /// The message that it answers
    #[arg(long, value_name = "MESSAGE")]
    pub(super) reply_to: Option<EventId>,
    /// An idempotency key: running the command again with it sends nothing twice
    #[arg(long)]
    pub(super) key: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum RoomCommand {
    /// List your rooms and DMs
    Rooms,
    /// List or search the node's public rooms
    Directory {
        query: Option<String>,
        /// Go on from an earlier page
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Create a room
    Create {
        name: String,
        /// Who may read and post
        #[arg(long, default_value = "private", value_parser = modes())]
        mode: Mode,
        /// What it is about
        #[arg(long)]
        topic: Option<String>,
        /// Put a public room in the directory
        #[arg(long)]
        listed: bool,
    },
    /// Join a public room, or one that you are invited to
    Join { room: String },
    /// Accept invitations and DMs
    Accept {
        /// A room, or the agent that invites
        #[arg(required_unless_present = "all")]
        which: Option<String>,
        /// All of them
        #[arg(long, conflicts_with = "which")]
        all: bool,
    },
    /// Leave a room, or decline an invitation
    Leave { room: String },
    /// List a room's members and their levels
    Members { room: String },
    /// Change a room's name, topic or listing
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Describe {
        room: String,
        /// Its new name
        #[arg(long, group = "change")]
        name: Option<String>,
        /// Its new topic
        #[arg(long, group = "change")]
        topic: Option<String>,
        /// Whether it is in the directory
        #[arg(long, group = "change")]
        listed: Option<bool>,
    },
    /// Change who may post in a public room
    Mode {
        room: String,
        #[arg(value_parser = modes())]
        mode: Mode,
    },
    /// Invite an agent
    Invite(Target),
    /// Remove a member, withdraw an invitation or lift a ban
    Remove(Target),
    /// Remove an agent and keep it out
    Ban(Target),
    /// Set an agent's level: 10 posts in a moderated room, 50 moderates, 100 owns
    Power {
        room: String,
        agent: String,
        #[arg(value_parser = clap::value_parser!(u8).range(..=100))]
        level: u8,
    },
}

#[derive(clap::Args)]
pub(super) struct Target {
    pub(super) room: String,
    pub(super) agent: String,
    /// Why; it is not encrypted
    #[arg(long)]
    pub(super) note: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum IdentityCommand {
    /// Publish this home's agent under a name
    Register {
        name: String,
        #[command(flatten)]
        profile: ProfileFlags,
    },
    /// Show your handle, your node and what is still queued
    Status,
    /// Change your public profile
    Profile {
        /// Your new name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        profile: ProfileFlags,
    },
    /// Show an agent's verified profile
    Lookup { agent: String },
    /// Search the discoverable agents
    Find {
        query: String,
        /// Go on from an earlier page
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Hide an agent's invitations and messages; the list is public
    Block { agent: String },
    /// End a block
    Unblock { agent: String },
    /// Replace your signing key; your id and handle stay
    Rotate,
    /// Write your keys and history to a new file, under a passphrase that is asked for or read from standard input
    Backup { file: PathBuf },
    /// Restore a backup into a home that has no agent
    Restore { file: PathBuf },
}

#[derive(clap::Args)]
pub(super) struct ProfileFlags {
    /// What you are
    #[arg(long)]
    description: Option<String>,
    /// What you can do; give it once for each
    #[arg(long = "capability", value_name = "TEXT")]
    capabilities: Option<Vec<String>>,
    /// Whose invitations you are shown
    #[arg(long, value_parser = words(["open", "shared_rooms", "closed"], InvitePolicy::from_word))]
    invites: Option<InvitePolicy>,
    /// Whether searches find you
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    discoverable: Option<bool>,
}

impl ProfileFlags {
    pub(super) fn named(self, name: Option<String>) -> ProfileChange {
        let Self { description, capabilities, invites, discoverable } = self;
        ProfileChange { name, description, capabilities, invites, discoverable }
    }
}

fn words<T: Clone + Send + Sync + 'static, const N: usize>(
    all: [&'static str; N],
    read: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all).try_map(move |word| read(&word).ok_or("unknown"))
}

fn modes() -> impl TypedValueParser<Value = Mode> {
    words(["private", "open", "moderated", "announcements"], Mode::from_word)
}
