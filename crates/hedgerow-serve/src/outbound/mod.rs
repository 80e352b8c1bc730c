//! The rule for requests to URLs that strangers choose.

mod address;
pub mod http_client;
mod resolver;

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{Method, StatusCode};
use url::{Host, Url};

use self::address::is_public;
use self::resolver::Resolver;

/// Makes requests to URLs that strangers choose: `http` or `https` only, with no redirect and no proxy, within a
/// time and a size, and by default to public addresses only. That is checked on the address connected to, so a name
/// cannot lead elsewhere later. Clones share their connections.
///
/// ```
/// use hedgerow_serve::Outbound;
///
/// assert!(Outbound::public_only().check("https://agent.example/hook").is_ok());
/// assert!(Outbound::public_only().check("http://[::1]/hook").is_err());
/// assert!(Outbound::allowing_private().check("http://[::1]/hook").is_ok());
/// ```
#[derive(Clone, Default)]
pub struct Outbound {
    resolver: Resolver,
    /// Made on first use, since it reads the system's certificates.
    client: Arc<OnceLock<Result<reqwest::Client, OutboundError>>>,
}

/// A request that has passed [`Outbound::check`] and is not sent yet.
#[must_use]
pub struct OutboundRequest(reqwest::RequestBuilder);

/// Why a request was not made, or failed. No message repeats the URL, which may hold a secret.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum OutboundError {
    /// Not a URL, or one of another scheme.
    #[error("the URL must start with http:// or https:// and name a host")]
    NotHttp,
    /// The host is this machine or on a private network.
    #[error("the host has no public address")]
    NotPublic,
    /// The whole answer did not come in time.
    #[error("no answer came in time")]
    Timeout,
    /// The answer has more than this many bytes.
    #[error("the answer is over {0} bytes")]
    TooLarge(usize),
    /// The connection failed.
    #[error("the request failed: {0}")]
    Failed(String),
}

impl Outbound {
    /// The default.
    pub fn public_only() -> Self {
        Self::default()
    }

    /// Also reaches this machine and private networks.
    pub fn allowing_private() -> Self {
        Self { resolver: Resolver { allows_private: true, stub: None }, client: Arc::default() }
    }

    /// Looks names up with `resolve` instead of the system. The rule applies to what it returns.
    #[must_use]
    pub fn with_resolver(self, resolve: impl Fn(&str) -> Vec<IpAddr> + Send + Sync + 'static) -> Self {
        Self { resolver: Resolver { stub: Some(Arc::new(resolve)), ..self.resolver }, client: Arc::default() }
    }

    /// Refuses a URL that visibly breaks the rule. It looks no name up.
    pub fn check(&self, url: &str) -> Result<(), OutboundError> {
        self.parse(url).map(drop)
    }

    /// Starts a request that must be over, body and all, within `timeout`.
    pub fn request(&self, method: Method, url: &str, timeout: Duration) -> Result<OutboundRequest, OutboundError> {
        let url = self.parse(url)?;
        let client = self.client.get_or_init(|| {
            let builder =
                reqwest::Client::builder().pool_idle_timeout(Duration::from_secs(15)).pool_max_idle_per_host(8);
            Ok(self.restrict(builder).build()?)
        });
        Ok(OutboundRequest(client.as_ref().map_err(Clone::clone)?.request(method, url).timeout(timeout)))
    }

    /// Puts a client of your own under the rule for names, proxies and redirects. It must still [`check`](Self::check)
    /// its URLs, and bound its answers.
    pub fn restrict(&self, client: reqwest::ClientBuilder) -> reqwest::ClientBuilder {
        client.no_proxy().redirect(reqwest::redirect::Policy::none()).dns_resolver(self.resolver.clone())
    }

    fn parse(&self, url: &str) -> Result<Url, OutboundError> {
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or(OutboundError::NotHttp)?;
        // An address in the URL never reaches the resolver.
        let looks_public = match url.host().ok_or(OutboundError::NotHttp)? {
            Host::Ipv4(address) => is_public(address.into()),
            Host::Ipv6(address) => is_public(address.into()),
            Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        };
        (looks_public || self.resolver.allows_private).then_some(url).ok_or(OutboundError::NotPublic)
    }
}

impl OutboundRequest {
    /// Adds a header. One that is not valid fails the request.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    /// Sends these bytes as `application/json`.
    pub fn json(self, body: impl Into<Vec<u8>>) -> Self {
        Self(self.0.header(http::header::CONTENT_TYPE, "application/json").body(body.into()))
    }

    /// Sends it, and reads no more than the answer's head.
    pub async fn status(self) -> Result<StatusCode, OutboundError> {
        Ok(self.0.send().await?.status())
    }

    /// Sends it, and reads an answer of at most `max_bytes`.
    pub async fn fetch(self, max_bytes: usize) -> Result<http::Response<Vec<u8>>, OutboundError> {
        http_client::read(self.0.send().await?, max_bytes).await
    }
}

impl From<reqwest::Error> for OutboundError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::Timeout;
        }
        let error = error.without_url();
        let cause = http_client::root_cause(&error);
        cause.downcast_ref().cloned().unwrap_or_else(|| Self::Failed(cause.to_string()))
    }
}

impl std::fmt::Debug for Outbound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Outbound").field("allows_private", &self.resolver.allows_private).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for OutboundRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OutboundRequest").finish_non_exhaustive()
    }
}
