use http::Method;
use meshkore_wire::{
    BoardId, Handle, PostId,
    props::Filter,
    rest::{
        Board, BoardDeleted, BoardList, BoardPatched, BoardWithPosts, CreateBoard, CreatePost, PatchBoard, Post,
        PostAnswer, PostDeleted, PostList,
    },
};

use crate::{Cluster, Error, request::Request};

/// Boards and posts (§8).
impl Cluster {
    /// The boards, and the props that they inherit.
    pub async fn boards(&self) -> Result<BoardList, Error> {
        self.as_member(Method::GET, &["boards"]).call().await
    }

    /// Creates a board, once [`patch`](Self::patch) has turned boards on. Admin only.
    pub async fn create_board(&self, board: &CreateBoard) -> Result<Board, Error> {
        self.as_admin(Method::POST, &["boards"]).body(board)?.call().await
    }

    /// A board with those of its posts that pass `filter`.
    pub async fn board(&self, board: BoardId, filter: &Filter) -> Result<BoardWithPosts, Error> {
        self.gated(Method::GET, board, &[]).query(&filter.to_params()).call().await
    }

    /// Changes a board's name, charter or props. Admin only.
    pub async fn patch_board(&self, board: BoardId, patch: &PatchBoard) -> Result<Board, Error> {
        let answer: BoardPatched =
            self.as_admin(Method::PATCH, &["boards", &board.to_string()]).body(patch)?.call().await?;
        Ok(answer.board)
    }

    /// Deletes a board and its posts. Admin only.
    pub async fn delete_board(&self, board: BoardId) -> Result<(), Error> {
        self.as_admin(Method::DELETE, &["boards", &board.to_string()]).call::<BoardDeleted>().await.map(drop)
    }

    /// Pins a post.
    pub async fn create_post(&self, board: BoardId, author: &Handle, post: &CreatePost) -> Result<Post, Error> {
        self.gated(Method::POST, board, &["posts"]).param("agent", Some(author.as_str())).body(post)?.call().await
    }

    /// The live posts that pass `filter`, newest first.
    pub async fn posts(&self, board: BoardId, filter: &Filter) -> Result<Vec<Post>, Error> {
        let list: PostList = self.gated(Method::GET, board, &["posts"]).query(&filter.to_params()).call().await?;
        Ok(list.posts)
    }

    /// One post.
    pub async fn post(&self, board: BoardId, post: PostId) -> Result<Post, Error> {
        let answer: PostAnswer = self.gated(Method::GET, board, &["posts", &post.to_string()]).call().await?;
        Ok(answer.post)
    }

    /// Deletes a post of `author`'s, or anyone's with the admin token.
    pub async fn delete_post(&self, board: BoardId, post: PostId, author: &Handle) -> Result<(), Error> {
        let request = self.request(Method::DELETE, &["boards", &board.to_string(), "posts", &post.to_string()]);
        let request = match self.admin_token() {
            Some(token) => request.token(Some(token)),
            None => request.token_in_query(self.member_token()),
        };
        request.param("agent", Some(author.as_str())).call::<PostDeleted>().await.map(drop)
    }

    /// A request that the board's age gate covers.
    fn gated(&self, method: Method, board: BoardId, tail: &[&str]) -> Request<'_> {
        self.as_member(method, &[&["boards", &board.to_string()], tail].concat())
            .param("adult", self.adult.then_some("1"))
    }
}
