use std::{fmt, str::FromStr};

use hedgerow_serve::http_client;
use serde::{Deserialize, Serialize};
use url::Url;

/// Where a relay is: an `http` or `https` origin, and the path that it is mounted under.
///
/// `ws` and `wss` mean the same as `http` and `https`, and a trailing `/v1` is dropped.
///
/// ```
/// use meshkore_client::RelayUrl;
///
/// let relay: RelayUrl = "wss://Relay.example/mesh/v1/".parse()?;
/// assert_eq!(relay.to_string(), "https://relay.example/mesh");
/// # Ok::<(), meshkore_client::InvalidRelayUrl>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RelayUrl(Url);

/// Text that is no [`RelayUrl`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a relay's URL starts with http:// or https://, and has no user, query or fragment")]
pub struct InvalidRelayUrl;

impl RelayUrl {
    /// Where a relay on this machine listens by default.
    pub const LOCAL: &str = "http://127.0.0.1:8787";

    /// Whether only this machine can reach it.
    pub fn is_loopback(&self) -> bool {
        http_client::is_loopback(&self.0)
    }

    pub(crate) fn http_client(&self) -> reqwest::ClientBuilder {
        http_client::builder_for(&self.0)
    }

    /// Its host, with the port unless that is the default.
    pub(crate) fn authority(&self) -> &str {
        self.0.authority()
    }

    /// The URL of a route under `/v1`. Each segment is escaped.
    pub(crate) fn route(&self, segments: &[&str]) -> Url {
        self.join(&[&["v1"], segments].concat())
    }

    /// The URL of a route outside `/v1`, as most of the hub's are.
    pub(crate) fn join(&self, segments: &[&str]) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

impl FromStr for RelayUrl {
    type Err = InvalidRelayUrl;

    fn from_str(text: &str) -> Result<Self, InvalidRelayUrl> {
        let mut url = Url::parse(text).map_err(|_| InvalidRelayUrl)?;
        let scheme = match url.scheme() {
            "http" | "ws" => "http",
            "https" | "wss" => "https",
            _ => return Err(InvalidRelayUrl),
        };
        url.set_scheme(scheme).map_err(|()| InvalidRelayUrl)?;
        let mut url = http_client::base_url(url.as_str()).ok_or(InvalidRelayUrl)?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
        url.set_path(&path);
        Ok(Self(url))
    }
}

impl fmt::Display for RelayUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_str().trim_end_matches('/'))
    }
}

impl TryFrom<String> for RelayUrl {
    type Error = InvalidRelayUrl;

    fn try_from(text: String) -> Result<Self, InvalidRelayUrl> {
        text.parse()
    }
}

impl From<RelayUrl> for String {
    fn from(url: RelayUrl) -> Self {
        url.to_string()
    }
}
