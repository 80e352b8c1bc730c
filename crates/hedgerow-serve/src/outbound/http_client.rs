//! What every HTTP client needs, whoever chose its URL.
//!
//! ```
//! use hedgerow_serve::http_client;
//!
//! let url = http_client::base_url("http://localhost:8080/node/").ok_or("no base URL")?;
//! assert!(http_client::is_loopback(&url));
//! let client = http_client::builder_for(&url).build()?;
//!
//! assert_eq!(http_client::base_url("https://me:secret@node.example"), None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::error::Error;

use http_body_util::{BodyExt, Limited};
use url::{Host, Url};

use super::OutboundError;

/// The URL, if paths can be put after it and it is safe to print: `http` or `https`, with no user, query or fragment.
pub fn base_url(text: &str) -> Option<Url> {
    let is_plain = |url: &Url| url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none();
    Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()) && is_plain(url))
}

/// Whether only this machine can reach it.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// A client for the one server at `url`.
pub fn builder_for(url: &Url) -> reqwest::ClientBuilder {
    // A redirect would carry a token or a signed request to a server that the caller never named.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    // Reading the system's certificates would be most of a short command's time, and a slim system has none.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// Reads an answer to its end, unless its body passes `max_bytes`.
pub async fn read(response: reqwest::Response, max_bytes: usize) -> Result<http::Response<Vec<u8>>, OutboundError> {
    let (head, body) = http::Response::from(response).into_parts();
    let body =
        Limited::new(body, max_bytes).collect().await.map_err(|error| match error.downcast::<reqwest::Error>() {
            Ok(error) => OutboundError::from(*error),
            Err(_) => OutboundError::TooLarge(max_bytes),
        })?;
    Ok(http::Response::from_parts(head, body.to_bytes().into()))
}

/// The innermost source, which says what happened, such as "connection refused".
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
