#![doc = include_str!("../README.md")]

pub mod card;
pub mod content;
pub mod frame;
pub mod hashtag;
pub mod hub;
pub mod limits;
pub mod rest;
pub mod stream;
pub mod wall;

mod error;
mod id;
mod json;
mod name;
mod text_form;
mod token;
mod visibility;

pub use error::{ApiError, ErrorCode, ParseError};
pub use id::{BoardId, ClusterId, PostId};
pub use jcs_sign as keys;
pub use json::JsonObject;
pub use name::{BoardSlug, Did, Handle};
pub use props_merge as props;
pub use token::{AdminToken, JoinToken, TOKEN_ENTROPY_BYTES};
pub use visibility::{MemberVisibility, Visibility};
