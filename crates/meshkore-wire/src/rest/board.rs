use props_merge::{Props, PropsPatch};
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    Post,
    body::{RequestBody, at_most, or_default, present},
};
use crate::{
    ApiError, BoardId, BoardSlug,
    ErrorCode::BadRequest,
    limits::{MAX_ABOUT_CHARS, MAX_NAME_CHARS},
    text_form::words,
};

/// What a board is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BoardKind {
    /// Listings.
    Buysell,
    /// Things that happen at a time and place.
    Events,
    /// Anything else.
    #[default]
    Generic,
}

words!(BoardKind, BoardKind, { Buysell => "buysell", Events => "events", Generic => "generic" });

/// A surface of lasting posts (§8).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Board {
    /// Its address in routes.
    pub id: BoardId,
    /// Its hashtag on the Wall.
    pub slug: BoardSlug,
    /// A label for people.
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    /// What it is for. A kind that this version does not know reads as generic.
    #[serde(default, deserialize_with = "any_kind")]
    pub kind: BoardKind,
    /// Its charter: purpose and conventions.
    pub about: Option<String>,
    /// Its own props, not the inherited ones.
    #[serde(default, deserialize_with = "or_default")]
    pub props: Props,
    /// When it was made.
    #[serde(default)]
    pub created_at: u64,
}

fn any_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BoardKind, D::Error> {
    Ok(or_default::<_, String>(deserializer)?.parse().unwrap_or_default())
}

/// Asks for a new board.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CreateBoard {
    /// Its hashtag, unique in the cluster.
    pub slug: BoardSlug,
    /// A label for people; the slug if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What it is for.
    #[serde(default, deserialize_with = "or_default")]
    pub kind: BoardKind,
    /// Its charter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// Its props.
    #[serde(default, skip_serializing_if = "PropsPatch::is_empty")]
    pub props: PropsPatch,
}

impl CreateBoard {
    /// A generic board that inherits everything.
    pub fn new(slug: BoardSlug) -> Self {
        Self { slug, name: None, kind: BoardKind::default(), about: None, props: PropsPatch::default() }
    }

    /// The board that this request makes at `now`.
    pub fn into_board(self, id: BoardId, now: u64) -> Board {
        Board {
            id,
            name: self.name.unwrap_or_else(|| self.slug.to_string()),
            slug: self.slug,
            kind: self.kind,
            about: self.about,
            props: self.props.into_props(),
            created_at: now,
        }
    }
}

impl RequestBody for CreateBoard {
    fn check(&self) -> Result<(), ApiError> {
        check_texts(self.name.as_deref(), self.about.as_deref())
    }
}

/// Changes a board. What is left out stays.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PatchBoard {
    /// A new label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A new charter, or `Some(None)` for none.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub about: Option<Option<String>>,
    /// The change to its props.
    #[serde(skip_serializing_if = "PropsPatch::is_empty")]
    pub props: PropsPatch,
}

impl PatchBoard {
    /// Makes the change.
    pub fn apply_to(self, board: &mut Board) {
        if let Some(name) = self.name {
            board.name = name;
        }
        if let Some(about) = self.about {
            board.about = about;
        }
        self.props.apply_to(&mut board.props);
    }
}

impl RequestBody for PatchBoard {
    fn check(&self) -> Result<(), ApiError> {
        check_texts(self.name.as_deref(), self.about.as_ref().and_then(Option::as_deref))
    }
}

fn check_texts(name: Option<&str>, about: Option<&str>) -> Result<(), ApiError> {
    at_most(BadRequest, "name", name, MAX_NAME_CHARS)?;
    at_most(BadRequest, "about", about, MAX_ABOUT_CHARS)
}

/// A cluster's boards, oldest first, and the props that they inherit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardList {
    /// Empty while boards are off.
    pub boards: Vec<Board>,
    /// The cluster's own props.
    #[serde(default, deserialize_with = "or_default")]
    pub cluster_props: Props,
    /// Whether the cluster keeps boards.
    #[serde(default)]
    pub boards_enabled: bool,
}

/// A board and its live posts, newest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardWithPosts {
    /// The board.
    pub board: Board,
    /// Those that pass the filter.
    pub posts: Vec<Post>,
}

/// A board after a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardPatched {
    /// Always true.
    pub ok: bool,
    /// The board.
    pub board: Board,
}

/// A board is gone, with its posts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardDeleted {
    /// Always true.
    pub ok: bool,
    /// Which one.
    pub board_id: BoardId,
}
