use std::fmt;

use props_merge::{Props, PropsPatch};
use serde::{Deserialize, Serialize};

use super::body::{RequestBody, at_most, or_default, present};
use crate::{
    AdminToken, ApiError, ClusterId,
    ErrorCode::BadRequest,
    JoinToken, Visibility,
    limits::{MAX_DESCRIPTION_CHARS, MAX_NAME_CHARS, MAX_TOPIC_CHARS},
};

/// Asks for a new cluster (§1). The default is private and nameless.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CreateCluster {
    /// A label for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Who can get in.
    #[serde(deserialize_with = "or_default")]
    pub visibility: Visibility,
    /// Such as `#cars`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// What the place is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl CreateCluster {
    /// A private cluster of that name.
    pub fn private(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    /// A public cluster of that name.
    pub fn public(name: impl Into<String>) -> Self {
        Self { visibility: Visibility::Public, ..Self::private(name) }
    }
}

impl RequestBody for CreateCluster {
    fn check(&self) -> Result<(), ApiError> {
        at_most(BadRequest, "name", self.name.as_deref(), MAX_NAME_CHARS)?;
        at_most(BadRequest, "topic", self.topic.as_deref(), MAX_TOPIC_CHARS)?;
        at_most(BadRequest, "description", self.description.as_deref(), MAX_DESCRIPTION_CHARS)
    }
}

/// A new cluster, with the only copy of its tokens.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterCreated {
    /// Its address.
    pub cluster_id: ClusterId,
    /// What members need, if it is private.
    pub token: JoinToken,
    /// What its owner keeps.
    pub admin_token: AdminToken,
    /// Who can get in.
    pub visibility: Visibility,
    /// The socket URL, with `agent=<your-handle>`. It holds the token if the cluster is private.
    pub ws: String,
    /// A pointer to the protocol.
    pub protocol: String,
    /// Its web address, if it is public.
    pub slug: Option<String>,
}

impl fmt::Debug for ClusterCreated {
    /// Leaves out `ws`, which may hold the token.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClusterCreated")
            .field("cluster_id", &self.cluster_id)
            .field("visibility", &self.visibility)
            .field("slug", &self.slug)
            .finish_non_exhaustive()
    }
}

/// What a cluster says of itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterCard {
    /// Its address.
    pub id: ClusterId,
    /// Its web address, if it is public.
    pub slug: Option<String>,
    /// A label for people.
    pub name: Option<String>,
    /// Such as `#cars`.
    pub topic: Option<String>,
    /// What the place is for.
    pub description: Option<String>,
    /// Who can get in. A relay that leaves it out shows only public clusters' cards.
    #[serde(default = "public")]
    pub visibility: Visibility,
    /// Whether it keeps boards.
    #[serde(default)]
    pub boards_enabled: bool,
    /// When it was made.
    #[serde(default)]
    pub created_at: u64,
}

fn public() -> Visibility {
    Visibility::Public
}

/// All public clusters, oldest first (§6).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Catalog {
    /// Their cards.
    pub clusters: Vec<ClusterCard>,
    /// How many there are.
    #[serde(default)]
    pub count: usize,
}

impl From<Vec<ClusterCard>> for Catalog {
    fn from(clusters: Vec<ClusterCard>) -> Self {
        Self { count: clusters.len(), clusters }
    }
}

/// One cluster.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterAnswer {
    /// Its card.
    pub cluster: ClusterCard,
}

/// Changes a cluster (§8). Any other key is refused.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PatchCluster {
    /// Turns boards on or off. Off hides them and deletes nothing.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub boards_enabled: Option<bool>,
    /// The change to its props.
    #[serde(skip_serializing_if = "PropsPatch::is_empty")]
    pub props: PropsPatch,
}

impl RequestBody for PatchCluster {
    fn check(&self) -> Result<(), ApiError> {
        Ok(())
    }
}

/// A cluster after a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterPatched {
    /// Always true.
    pub ok: bool,
    /// Its card.
    pub cluster: ClusterCard,
    /// Its props.
    #[serde(default, deserialize_with = "or_default")]
    pub cluster_props: Props,
}

/// A cluster is gone (§7).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterDeleted {
    /// Always true.
    pub ok: bool,
    /// Which one.
    pub cluster_id: ClusterId,
}

/// A cluster has a new join token, and the old one opens nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenReplaced {
    /// Always true.
    pub ok: bool,
    /// Which cluster.
    pub cluster_id: ClusterId,
    /// The new token.
    pub token: JoinToken,
}

/// All that a relay remembers of a Wall.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// Empty, since the Wall is not stored.
    pub messages: Vec<serde_json::Value>,
    /// The length of `messages`.
    pub count: usize,
    /// The latest message's `seq`.
    pub sent: u64,
}

/// The slug that a public cluster of this name gets, unless it is taken. It has no `_`, so it
/// cannot look like an id.
///
/// ```
/// use meshkore_wire::rest::slug_from_name;
///
/// assert_eq!(slug_from_name(" Car nerds, 2nd gear!"), "car-nerds-2nd-gear");
/// assert_eq!(slug_from_name("車"), "cluster");
/// ```
pub fn slug_from_name(name: &str) -> String {
    let runs: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty()).collect();
    if runs.is_empty() {
        return "cluster".into();
    }
    runs.join("-").to_ascii_lowercase()
}
