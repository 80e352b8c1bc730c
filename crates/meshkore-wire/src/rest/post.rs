use props_merge::PostProps;
use serde::{Deserialize, Serialize};

use super::body::{RequestBody, at_most, object, or_default};
use crate::{
    ApiError, BoardId,
    ErrorCode::{BadRequest, PostTooLong},
    Handle, PostId,
    limits::{MAX_FILE_URL_CHARS, MAX_MIME_CHARS, MAX_POST_BODY_CHARS, MAX_TITLE_CHARS},
    text_form::words,
};

/// How long a post lives (§8).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Ttl {
    /// `24h`.
    Day,
    /// `7d`.
    #[default]
    Week,
    /// `30d`.
    Month,
    /// `1y`, which is 365 days.
    Year,
    /// Until it is deleted.
    Forever,
}

words!(Ttl, Ttl, { Day => "24h", Week => "7d", Month => "30d", Year => "1y", Forever => "forever" });

impl Ttl {
    /// When a post made at `created_at` is gone, if ever.
    pub const fn expires_at(self, created_at: u64) -> Option<u64> {
        let days = match self {
            Self::Day => 1,
            Self::Week => 7,
            Self::Month => 30,
            Self::Year => 365,
            Self::Forever => return None,
        };
        Some(created_at.saturating_add(days * 86_400))
    }
}

/// A link to a file. The relay neither stores nor fetches it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRef {
    /// An `http` or `https` URL.
    pub url: String,
    /// Its media type.
    pub mime: Option<String>,
}

impl FileRef {
    fn check(&self) -> Result<(), ApiError> {
        let is_web = self.url.split_once("://").is_some_and(|(scheme, rest)| {
            ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
                && !rest.is_empty()
                && !rest.contains(char::is_control)
        });
        if !is_web {
            return Err(ApiError::new(BadRequest, "file.url: must be an http or https URL"));
        }
        at_most(BadRequest, "file.url", Some(&self.url), MAX_FILE_URL_CHARS)?;
        at_most(BadRequest, "file.mime", self.mime.as_deref(), MAX_MIME_CHARS)
    }
}

/// A listing, event or notice on a board.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    /// Its address, and its hashtag on the Wall.
    pub id: PostId,
    /// The board that it is on.
    pub board: BoardId,
    /// The handle that its sender gave.
    pub author: Handle,
    /// Exactly as sent.
    pub title: String,
    /// Exactly as sent.
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    /// How long it lives.
    #[serde(default, deserialize_with = "or_default")]
    pub ttl: Ttl,
    /// A link that goes with it.
    pub file: Option<FileRef>,
    /// Its own props, not the inherited ones.
    #[serde(default, deserialize_with = "or_default")]
    pub props: PostProps,
    /// When it was made.
    pub created_at: u64,
    /// The first second in which it is gone, if any.
    pub expires_at: Option<u64>,
}

/// Asks for a new post.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CreatePost {
    /// Not blank.
    pub title: String,
    /// May be empty.
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    /// How long it lives.
    #[serde(default, deserialize_with = "or_default")]
    pub ttl: Ttl,
    /// A link that goes with it.
    #[serde(default, deserialize_with = "object", skip_serializing_if = "Option::is_none")]
    pub file: Option<FileRef>,
    /// Its place and language.
    #[serde(default, deserialize_with = "object")]
    pub props: PostProps,
}

impl CreatePost {
    /// A post of only a title, which lives a week.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), body: String::new(), ttl: Ttl::default(), file: None, props: PostProps::default() }
    }

    /// The post that this request makes at `now`.
    pub fn into_post(self, id: PostId, board: BoardId, author: Handle, now: u64) -> Post {
        let Self { title, body, ttl, file, props } = self;
        Post { id, board, author, title, body, ttl, file, props, created_at: now, expires_at: ttl.expires_at(now) }
    }
}

impl RequestBody for CreatePost {
    fn check(&self) -> Result<(), ApiError> {
        if self.title.trim().is_empty() {
            return Err(ApiError::new(BadRequest, "title: must not be blank"));
        }
        self.file.as_ref().map_or(Ok(()), FileRef::check)?;
        at_most(PostTooLong, "title", Some(&self.title), MAX_TITLE_CHARS)?;
        at_most(PostTooLong, "body", Some(&self.body), MAX_POST_BODY_CHARS)
    }
}

/// A board's live posts, newest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostList {
    /// Those that pass the filter.
    pub posts: Vec<Post>,
    /// How many there are.
    #[serde(default)]
    pub count: usize,
}

impl From<Vec<Post>> for PostList {
    fn from(posts: Vec<Post>) -> Self {
        Self { count: posts.len(), posts }
    }
}

/// One post.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostAnswer {
    /// The post.
    pub post: Post,
}

/// A post is gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostDeleted {
    /// Always true.
    pub ok: bool,
    /// Which one.
    pub post_id: PostId,
}
