use meshkore_wire::{
    props::{Effective, Props},
    rest::{Board, ClusterCard, Post},
};
use serde::Serialize;

/// The rules of a room (§9): what it is for, and what each board asks of a post.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Rules {
    /// The cluster's name and purpose.
    pub card: ClusterCard,
    /// The cluster's own props.
    pub props: Props,
    /// Each with its charter and its own props.
    pub boards: Vec<Board>,
}

impl Rules {
    /// Finds a board by its id or its slug, in any case and with or without `#`.
    pub fn board(&self, name: &str) -> Option<&Board> {
        let name = name.strip_prefix('#').unwrap_or(name);
        let id = name.parse().ok();
        self.boards.iter().find(|board| Some(board.id) == id || board.slug.as_str().eq_ignore_ascii_case(name))
    }

    /// The props in force on a board.
    pub fn for_board<'a>(&'a self, board: &'a Board) -> Effective<'a> {
        self.props.effective().with(&board.props)
    }

    /// The props in force on a post.
    pub fn for_post<'a>(&'a self, post: &'a Post) -> Effective<'a> {
        let board = self.boards.iter().find(|board| board.id == post.board);
        board.map_or(self.props.effective(), |board| self.for_board(board)).with(&post.props)
    }
}
