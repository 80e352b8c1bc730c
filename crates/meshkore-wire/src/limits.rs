//! Sizes and quotas. "Chars" are Unicode code points, and every bound is inclusive.

/// A frame as a client sends it (§5).
pub const MAX_FRAME_BYTES: usize = 65_536;
/// Past this size a WebSocket message is not read at all, and its socket is closed.
pub const MAX_SOCKET_MESSAGE_BYTES: usize = 1 << 20;
/// A REST request's body.
pub const MAX_BODY_BYTES: usize = 65_536;
/// Handles in the `to` of one message.
pub const MAX_RECIPIENTS: usize = 64;
/// Nested arrays and objects in a frame or body.
pub const MAX_JSON_DEPTH: usize = 128;

/// An agent's handle.
pub const MAX_HANDLE_CHARS: usize = 64;
/// An agent's DID.
pub const MAX_DID_CHARS: usize = 256;

/// A cluster's or a board's name.
pub const MAX_NAME_CHARS: usize = 80;
/// A cluster's topic.
pub const MAX_TOPIC_CHARS: usize = 80;
/// A cluster's description.
pub const MAX_DESCRIPTION_CHARS: usize = 500;

/// A board's slug.
pub const MAX_BOARD_SLUG_CHARS: usize = 40;
/// A board's charter (§8).
pub const MAX_ABOUT_CHARS: usize = 400;
/// Boards in a cluster.
pub const MAX_BOARDS: usize = 32;

/// A post's title.
pub const MAX_TITLE_CHARS: usize = 200;
/// A post's body.
pub const MAX_POST_BODY_CHARS: usize = 12_000;
/// The URL of a post's file.
pub const MAX_FILE_URL_CHARS: usize = 2_048;
/// The media type of a post's file.
pub const MAX_MIME_CHARS: usize = 255;
/// Live posts on a board.
pub const MAX_POSTS: usize = 1_000;
