use crate::NodeId;
use crate::json::Nullable;

object! {
    /// The answer to `GET /`.
    pub struct NodeInfo {
        /// Its id, whose key signs its attestations.
        pub node: NodeId,
        /// The network that it is part of, such as `main`.
        pub network: Nullable<String>,
        /// The newest event format that it knows.
        pub protocol: u64,
        /// The room versions that it takes.
        pub room_versions: Vec<u64>,
        /// What it runs.
        pub software: Software,
        /// Where the source of that is.
        pub source: Option<String>,
        /// Where to ask for help.
        pub support: Nullable<String>,
        /// Who runs it.
        pub operator: Nullable<String>,
        /// How long it keeps content.
        pub retention_days: Option<u64>,
        /// How long it keeps a room in which nothing happens.
        pub room_expiry_days: Option<u64>,
        /// The path of its [wait route](super::WaitRequest), if it has one.
        pub wait: Option<String>,
        /// `ok`.
        pub status: String,
    }
}

object! {
    /// A node's program.
    pub struct Software {
        /// The protocol fixes this as `meadow-node`.
        pub name: String,
        /// Its version.
        pub version: String,
    }
}
