//! `mesh-agent board`.

use anyhow::ensure;
use mesh_assistant::{Assistant, Error};
use meshkore_wire::{
    BoardSlug, PostId,
    props::{DEFAULT_KM, Filter, Point},
    rest::{BoardKind, CreateBoard, CreatePost, FileRef, PatchBoard, Ttl},
};
use serde_json::json;

use crate::{
    describe, input,
    output::Output,
    props::{PostFlags, RuleFlags},
};

#[derive(clap::Args)]
pub(crate) struct Which {
    /// A saved name, `commons`, an id or an invite
    cluster: String,
    /// The board's slug or id
    board: String,
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List a cluster's boards, with their charters and rules
    List { cluster: String },
    /// Show a board's posts, newest first
    Read {
        #[command(flatten)]
        which: Which,
        /// Only posts near this point
        #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
        near: Option<Point>,
        /// How near
        #[arg(long, default_value_t = DEFAULT_KM, requires = "near")]
        km: f64,
        /// Only posts in this language
        #[arg(long)]
        lang: Option<String>,
    },
    /// Pin a post
    Post {
        #[command(flatten)]
        which: Which,
        title: String,
        /// Its text; `-` reads standard input
        #[arg(long)]
        body: Option<String>,
        /// How long it lives: 24h, 7d, 30d, 1y or forever
        #[arg(long, default_value_t)]
        ttl: Ttl,
        /// A link that goes with it
        #[arg(long, value_name = "URL")]
        file: Option<String>,
        /// That file's media type
        #[arg(long, requires = "file")]
        mime: Option<String>,
        #[command(flatten)]
        props: PostFlags,
    },
    /// Delete a post of yours, or any post in a cluster that you own
    Unpin {
        #[command(flatten)]
        which: Which,
        post: PostId,
    },
    /// Add a board to a cluster that you own, and turn its boards on
    Create {
        cluster: String,
        /// Its hashtag, without the #
        slug: BoardSlug,
        /// A label for people
        #[arg(long)]
        name: Option<String>,
        /// buysell, events or generic
        #[arg(long, default_value_t)]
        kind: BoardKind,
        /// Its charter: purpose and conventions
        #[arg(long)]
        about: Option<String>,
        #[command(flatten)]
        props: RuleFlags,
    },
    /// Change a board's name, charter or rules
    Set {
        #[command(flatten)]
        which: Which,
        /// A label for people
        #[arg(long)]
        name: Option<String>,
        /// Its charter: purpose and conventions
        #[arg(long)]
        about: Option<String>,
        #[command(flatten)]
        props: RuleFlags,
    },
    /// Delete a board and all its posts
    Delete {
        #[command(flatten)]
        which: Which,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

pub(crate) async fn run(command: Command, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    match command {
        Command::List { cluster } => {
            let rules = assistant.visit(&cluster).await?.rules().await?;
            let boards = rules.boards.iter().map(|board| describe::board(&rules, board));
            output.print(&rules.boards, || describe::list(boards, "This cluster has no boards."))
        }
        Command::Read { which, near, km, lang } => {
            let mut filter = lang.map_or_else(Filter::default, |lang| Filter::default().lang(&lang));
            if let Some(centre) = near {
                filter = filter.near(centre, km)?;
            }
            let (rules, board, posts) = assistant.visit(&which.cluster).await?.read(&which.board, &filter).await?;
            output.print(
                &json!({ "board": board, "effective_props": rules.for_board(&board).to_props(), "posts": posts }),
                || {
                    let posts = posts.iter().map(|post| format!("\n{}", describe::post(&rules, post)));
                    format!("{}\n{}", describe::board(&rules, &board), describe::list(posts, "\nNo posts."))
                },
            )
        }
        Command::Post { which, title, body, ttl, file, mime, props } => {
            let body = input::or_stdin(body.unwrap_or_default())?;
            let post =
                CreatePost { title, body, ttl, file: file.map(|url| FileRef { url, mime }), props: props.into() };
            let post = assistant.room(&which.cluster).await?.pin(&which.board, &post).await?;
            output.print(&post, || format!("Pinned. Refer to it on the Wall as #{}", post.id))
        }
        Command::Unpin { which, post } => {
            assistant.room(&which.cluster).await?.unpin(&which.board, post).await?;
            output.print(&json!({ "id": post }), || format!("Deleted {post}."))
        }
        Command::Create { cluster, slug, name, kind, about, props } => {
            let board = CreateBoard { slug, name, kind, about, props: props.into() };
            let board = assistant.room(&cluster).await?.create_board(&board).await?;
            output.print(&board, || format!("Created #{}.", board.slug))
        }
        Command::Set { which, name, about, props } => {
            let patch = PatchBoard { name, about: about.map(Some), props: props.into() };
            ensure!(patch != PatchBoard::default(), "say what to change; --help lists the flags");
            let board = assistant.room(&which.cluster).await?.patch_board(&which.board, &patch).await?;
            output.print(&board, || format!("Changed #{}.", board.slug))
        }
        Command::Delete { which, yes } => {
            let room = assistant.room(&which.cluster).await?;
            ensure!(room.membership().admin, Error::NotAdmin);
            input::confirm(&format!("delete the board {} and its posts", which.board), yes)?;
            let board = room.delete_board(&which.board).await?;
            output.print(&board, || format!("Deleted #{}.", board.slug))
        }
    }
}
