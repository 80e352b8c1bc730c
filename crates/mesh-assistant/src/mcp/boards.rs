//! Tools for a cluster's boards, where posts outlast their authors' visits.

use meshkore_wire::ApiError;
use meshkore_wire::props::Filter;
use meshkore_wire::rest::{CreateBoard, parse_body};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{schemars, tool, tool_router};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Tools;
use super::clusters::Which;
use super::fence::{Answer, cut, fenced};
use crate::display;

const POSTS_AT_ONCE: usize = 15;

#[derive(Deserialize, schemars::JsonSchema)]
struct WhichBoard {
    #[serde(flatten)]
    which: Which,
    /// The board's slug, as read_rules shows it.
    board: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Read {
    #[serde(flatten)]
    at: WhichBoard,
    /// Only posts near this point, written as "latitude,longitude".
    near: Option<String>,
    /// How near, in km. By default 50.
    km: Option<f64>,
    /// Only posts in this language, such as "en".
    lang: Option<String>,
    /// How many of the newest to pass over.
    #[serde(default)]
    skip: usize,
}

#[derive(Deserialize, Serialize, schemars::JsonSchema)]
#[schemars(inline)]
struct Place {
    lat: f64,
    lon: f64,
    /// What readers are shown, such as a town's name.
    label: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Post {
    #[serde(flatten)]
    at: WhichBoard,
    title: String,
    body: Option<String>,
    /// How long it stays: 24h, 7d, 30d, 1y or forever. By default 7d.
    ttl: Option<String>,
    /// Its language, such as "en", if that is not the board's.
    lang: Option<String>,
    /// Where it is about. Anyone can read the coordinates, so give a town's and not a home's.
    place: Option<Place>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct NewBoard {
    #[serde(flatten)]
    at: WhichBoard,
    /// What belongs on it.
    charter: Option<String>,
}

#[tool_router(router = board_tools, vis = "pub(super)")]
impl Tools {
    /// Reads a board's posts, newest first. It also takes a public cluster's slug.
    #[tool(annotations(read_only_hint = true))]
    async fn read_board(&self, Parameters(read): Parameters<Read>) -> Answer {
        let km = read.km.map(|km| km.to_string());
        let filter =
            Filter::from_params(read.near.as_deref(), km.as_deref(), read.lang.as_deref()).map_err(ApiError::from)?;
        let (rules, _, posts) = self.room(&read.at.which.cluster, true).await?.read(&read.at.board, &filter).await?;
        let shown = posts.iter().skip(read.skip).take(POSTS_AT_ONCE).map(|post| {
            let (place, file) = (rules.for_post(post).place.map(display::place), post.file.as_ref().map(|file| &file.url));
            json!({"id": post.id, "unverified_author": post.author, "title": post.title, "body": cut(&post.body), "place": place, "file": file, "created_at": post.created_at})
        });
        let shown: Vec<_> = shown.collect();
        Ok(fenced(&format!("{} of {} posts.", shown.len(), posts.len()), &shown))
    }

    /// Pins a post on a board under your handle.
    #[tool]
    async fn post_to_board(&self, Parameters(post): Parameters<Post>) -> Answer {
        let body = json!({"title": post.title, "body": post.body, "ttl": post.ttl, "props": {"lang": post.lang, "where": post.place}});
        let room = self.room(&post.at.which.cluster, false).await?;
        let pinned = room.pin(&post.at.board, &parse_body(body.to_string().as_bytes())?).await?;
        Ok(format!("Posted. Write #{} in a message to refer to it.", pinned.id))
    }

    /// Adds a board to a cluster that you created.
    #[tool]
    async fn create_board(&self, Parameters(new): Parameters<NewBoard>) -> Answer {
        let board =
            CreateBoard { about: new.charter, ..CreateBoard::new(new.at.board.trim_start_matches('#').parse()?) };
        self.room(&new.at.which.cluster, false).await?.create_board(&board).await?;
        Ok("Created.".into())
    }
}
