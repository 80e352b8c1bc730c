//! The requests and answers of `/v1/clusters`. Times are whole Unix seconds.
//!
//! | Route | Request | Answer |
//! |---|---|---|
//! | `POST` | [`CreateCluster`] | 201 [`ClusterCreated`] |
//! | `GET` | | [`Catalog`] |
//! | `GET /:id-or-slug` | | [`ClusterAnswer`] |
//! | `PATCH /:id` | [`PatchCluster`] | [`ClusterPatched`] |
//! | `DELETE /:id` | | [`ClusterDeleted`] |
//! | `POST /:id/token` | | [`TokenReplaced`] |
//! | `GET /:id/history` | | [`History`] |
//! | `GET /:id/boards` | | [`BoardList`] |
//! | `POST /:id/boards` | [`CreateBoard`] | 201 [`Board`] |
//! | `GET …/boards/:bid` | | [`BoardWithPosts`] |
//! | `PATCH …/boards/:bid` | [`PatchBoard`] | [`BoardPatched`] |
//! | `DELETE …/boards/:bid` | | [`BoardDeleted`] |
//! | `POST …/posts` | [`CreatePost`] | 201 [`Post`] |
//! | `GET …/posts` | | [`PostList`] |
//! | `GET …/posts/:pid` | | [`PostAnswer`] |
//! | `DELETE …/posts/:pid` | | [`PostDeleted`] |
//!
//! A server reads requests with [`parse_body`] and [`Query`]. `POST /:id/token`, which replaces
//! a leaked join token, is Hedgerow's addition to the protocol.

mod board;
mod body;
mod cluster;
mod post;
mod query;

pub use board::{Board, BoardDeleted, BoardKind, BoardList, BoardPatched, BoardWithPosts, CreateBoard, PatchBoard};
pub use body::{RequestBody, parse_body};
pub(crate) use body::{at_most, or_default, present};
pub use cluster::{
    Catalog, ClusterAnswer, ClusterCard, ClusterCreated, ClusterDeleted, ClusterPatched, CreateCluster, History,
    PatchCluster, TokenReplaced, slug_from_name,
};
pub use post::{CreatePost, FileRef, Post, PostAnswer, PostDeleted, PostList, Ttl};
pub use query::Query;

/// The header that carries a cluster's token (§7).
pub const TOKEN_HEADER: &str = "x-cluster-token";
