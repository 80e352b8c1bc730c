//! What a hashtag can name, held in memory so that a message costs no query.

use std::collections::BTreeMap;

use crate::frame::{BoardEvent, BoardFrame, Submission};
use crate::hashtag::hashtags;
use crate::{BoardId, BoardSlug, PostId};

/// A cluster's board slugs and live posts. Empty while its boards are off.
#[derive(Debug, Default)]
pub struct Tags {
    boards: BTreeMap<BoardSlug, BoardId>,
    posts: BTreeMap<PostId, TaggedPost>,
}

#[derive(Debug)]
struct TaggedPost {
    board: BoardId,
    expires_at: Option<u64>,
}

impl TaggedPost {
    fn is_live(&self, now: u64) -> bool {
        self.expires_at.is_none_or(|expiry| now < expiry)
    }
}

impl Tags {
    /// Lets `#slug` name a board.
    pub fn add_board(&mut self, board: BoardId, slug: BoardSlug) {
        self.boards.insert(slug, board);
    }

    /// Lets `#p_…` name a post until it expires.
    pub fn add_post(&mut self, post: PostId, board: BoardId, expires_at: Option<u64>) {
        self.posts.insert(post, TaggedPost { board, expires_at });
    }

    /// Frees the memory of posts that have expired. They stop resolving without it.
    pub fn forget_expired(&mut self, now: u64) {
        self.posts.retain(|_, post| post.is_live(now));
    }

    pub(super) fn apply(&mut self, change: &BoardFrame, expires_at: Option<u64>) {
        match (change.event, change.post) {
            (BoardEvent::BoardCreated, _) => self.add_board(change.board, change.slug.clone()),
            (BoardEvent::BoardDeleted, _) => {
                self.boards.retain(|_, board| *board != change.board);
                self.posts.retain(|_, post| post.board != change.board);
            }
            // A post's news can trail that of its board's deletion.
            (BoardEvent::PostCreated, Some(post)) if self.boards.get(&change.slug) == Some(&change.board) => {
                self.add_post(post, change.board, expires_at);
            }
            (BoardEvent::PostDeleted, Some(post)) => drop(self.posts.remove(&post)),
            (BoardEvent::PostCreated | BoardEvent::PostDeleted, _) => {}
        }
    }

    /// The first board and the first live post that a message's hashtags name.
    pub(super) fn resolve(&self, submission: &Submission<'_>, now: u64) -> (Option<&BoardSlug>, Option<PostId>) {
        let (mut board, mut post) = (None, None);
        if !self.boards.is_empty()
            && let Some(text) = submission.tagged_text()
        {
            for tag in hashtags(&text) {
                if tag.starts_with("p_") {
                    let is_live = |id: &PostId| self.posts.get(id).is_some_and(|post| post.is_live(now));
                    post = post.or_else(|| tag.parse().ok().filter(is_live));
                } else {
                    board = board.or_else(|| self.boards.get_key_value(&*tag).map(|(slug, _)| slug));
                }
            }
        }
        (board, post)
    }
}
