//! `mesh-agent cluster`.

use anyhow::ensure;
use mesh_assistant::{Assistant, Error, Membership, Room};
use meshkore_wire::{
    Visibility,
    rest::{CreateCluster, PatchCluster},
};
use serde::Serialize;

use crate::{describe, input, output::Output, props::RuleFlags};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a cluster, save its tokens and print an invite
    Create {
        /// A label for people, which also gives the saved name
        name: Option<String>,
        /// List it in the catalog, and let anyone in
        #[arg(long)]
        public: bool,
        /// Such as '#cars'
        #[arg(long)]
        topic: Option<String>,
        /// What the place is for
        #[arg(long)]
        description: Option<String>,
        /// The key that some relays want before they create a cluster
        #[arg(long)]
        key: Option<String>,
    },
    /// Save a cluster from an invite, or a public one by its slug or id
    Join {
        /// An invite, a slug or an id; `-` reads standard input
        invite: String,
        /// The name to save it under
        #[arg(long)]
        name: Option<String>,
        /// Its admin token, if you own it; `-` reads standard input
        #[arg(long, value_name = "TOKEN")]
        admin_token: Option<String>,
    },
    /// Print the string that gets a friend in
    Invite { cluster: String },
    /// List the saved clusters
    List,
    /// List the relay's public clusters
    Catalog,
    /// Show a cluster's purpose, rules and boards
    Show { cluster: String },
    /// Change the rules of a cluster that you own
    Set {
        cluster: String,
        /// Turn boards on or off; off hides them and deletes nothing
        #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
        boards: Option<bool>,
        #[command(flatten)]
        props: RuleFlags,
    },
    /// Replace a leaked join token, which puts every member out, and print the new invite
    ReplaceToken { cluster: String },
    /// Forget the key that is pinned for a handle, so that the next one it proves is taken
    ForgetKey { cluster: String, handle: meshkore_wire::Handle },
    /// Drop a saved cluster and its tokens; the cluster stays
    Forget {
        cluster: String,
        /// Drop an admin token too, without asking
        #[arg(long)]
        yes: bool,
    },
    /// Delete a cluster that you own, for everyone
    Delete {
        cluster: String,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

pub(crate) async fn run(command: Command, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    match command {
        Command::ForgetKey { cluster, handle } => {
            let was_pinned = assistant.room(&cluster).await?.forget_key(&handle)?;
            let words = if was_pinned { "Forgotten." } else { "No key was pinned for that handle." };
            output.print(&serde_json::json!({ "was_pinned": was_pinned }), || words.into())
        }
        Command::Create { name, public, topic, description, key } => {
            let visibility = if public { Visibility::Public } else { Visibility::Private };
            let room =
                assistant.create(&CreateCluster { name, visibility, topic, description }, key.as_deref()).await?;
            let name = room.membership().name;
            let lead = format!("Created the {visibility} cluster {name}. Talk there with: mesh-agent chat {name}\n");
            print_invite(&room, &(lead + "A friend gets in with: mesh-agent cluster join "), output)
        }
        Command::Join { invite, name, admin_token } => {
            let admin_token =
                admin_token.map(|token| anyhow::Ok(input::or_stdin(token)?.trim().parse()?)).transpose()?;
            let (room, card) = assistant.join(&input::or_stdin(invite)?, name.as_deref(), admin_token).await?;
            let joined = room.membership();
            output.print(&joined, || {
                format!("{}\nSaved. Talk there with: mesh-agent chat {}", describe::card(&card), joined.name)
            })
        }
        Command::Invite { cluster } => print_invite(&assistant.room(&cluster).await?, "", output),
        Command::List => {
            let saved = assistant.memberships()?;
            let width = saved.iter().map(|each| each.name.len()).max().unwrap_or(0);
            let row = |Membership { name, relay, id, visibility, admin, .. }: &Membership| {
                format!("{name:width$}  {id}  {visibility:7}  {:6}  {relay}", if *admin { "owner" } else { "member" })
            };
            output.print(&saved, || describe::list(saved.iter().map(row), "No clusters are saved."))
        }
        Command::Catalog => {
            let cards = assistant.catalog().await?;
            output
                .print(&cards, || describe::list(cards.iter().map(describe::card), "The relay has no public clusters."))
        }
        Command::Show { cluster } => print_rules(&assistant.visit(&cluster).await?, output).await,
        Command::Set { cluster, boards, props } => {
            let patch = PatchCluster { boards_enabled: boards, props: props.into() };
            ensure!(patch != PatchCluster::default(), "say what to change; --help lists the flags");
            let room = assistant.room(&cluster).await?;
            room.patch(&patch).await?;
            print_rules(&room, output).await
        }
        Command::ReplaceToken { cluster } => {
            let mut room = assistant.room(&cluster).await?;
            room.replace_token().await?;
            print_invite(&room, "The old token opens nothing now. The invite is: ", output)
        }
        Command::Forget { cluster, yes } => {
            let forgotten = match assistant.forget(&cluster, false) {
                Err(Error::WouldLoseAdminToken(name)) => {
                    input::confirm(&format!("drop the admin token of {name}"), yes)?;
                    assistant.forget(&cluster, true)?
                }
                outcome => outcome?,
            };
            output.print(&forgotten, || format!("Forgot {}.", forgotten.name))
        }
        Command::Delete { cluster, yes } => {
            let room = assistant.room(&cluster).await?;
            let deleted = room.membership();
            ensure!(deleted.admin, Error::NotAdmin);
            input::confirm(&format!("delete {} and its posts for everyone", deleted.name), yes)?;
            room.delete().await?;
            output.print(&deleted, || format!("Deleted {}.", deleted.name))
        }
    }
}

fn print_invite(room: &Room, lead: &str, output: Output) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Invited<'a> {
        #[serde(flatten)]
        cluster: Membership,
        invite: &'a str,
    }

    let invite = &room.invite()?.expose();
    output.print(&Invited { cluster: room.membership(), invite }, || format!("{lead}{invite}"))
}

async fn print_rules(room: &Room, output: Output) -> anyhow::Result<()> {
    let rules = room.rules().await?;
    output.print(&rules, || describe::rules(&rules))
}
