use std::time::{Duration, UNIX_EPOCH};

use hedgerow_serve::{OutboundError, http_client};
use reqwest::header::{CONTENT_TYPE, DATE};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Reply, Transport};
use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 8 << 20;
const MAX_TERMS_BYTES: usize = 16 << 10;

/// The default transport: HTTP or HTTPS, to a node or to a gateway in front of nodes. Clones share connections.
#[derive(Clone, Debug)]
pub struct Http {
    client: reqwest::Client,
    base: String,
}

impl Http {
    /// Where a node on this machine listens by default.
    pub const LOCAL: &str = "http://127.0.0.1:8080";

    /// For the node at `url`, which may have a path.
    pub fn new(url: &str) -> Result<Self, Error> {
        let url = http_client::base_url(url).ok_or_else(|| {
            Error::Invalid("a node's URL starts with http:// or https://, and has no user, query or fragment".into())
        })?;
        let client = http_client::builder_for(&url)
            .build()
            .map_err(|fault| Error::Network(format!("cannot set up HTTP: {fault}")))?;
        Ok(Self { client, base: url.as_str().trim_end_matches('/').into() })
    }
}

#[async_trait::async_trait]
impl Transport for Http {
    async fn call(&self, path: &str, body: Option<String>, hold: Duration) -> Result<Reply, Error> {
        let url = format!("{}{path}", self.base);
        let request = match body {
            Some(body) => self.client.post(url).header(CONTENT_TYPE, "application/json").body(body),
            None => self.client.get(url),
        };
        let response = request.timeout(TIMEOUT + hold).send().await.map_err(|fault| {
            Error::Network(format!("cannot reach {}: {}", self.base, http_client::root_cause(&fault)))
        })?;
        let header = |name| response.headers().get::<&str>(name)?.to_str().ok();
        let date = header(DATE.as_str())
            .and_then(|date| httpdate::parse_http_date(date).ok()?.duration_since(UNIX_EPOCH).ok());
        let offer = header("payment-required").and_then(|offer| vodozemac::base64_decode(offer).ok());
        let status = response.status().as_u16();
        let body = match http_client::read(response, MAX_ANSWER_BYTES).await {
            Ok(answer) => answer.into_body(),
            Err(OutboundError::TooLarge(_)) => return Err(Error::protocol("it is over 8 MiB")),
            Err(fault) => return Err(Error::Network(format!("the answer of {} broke off: {fault}", self.base))),
        };
        if status == 402 {
            let mut terms = offer.unwrap_or(body);
            terms.truncate(MAX_TERMS_BYTES);
            return Err(Error::PaymentRequired { terms: String::from_utf8_lossy(&terms).into() });
        }
        Ok(Reply { status, body: unwrapped(body), date: date.map(|date| date.as_millis() as u64) })
    }
}

/// The node's answer inside a gateway's.
fn unwrapped(body: Vec<u8>) -> Vec<u8> {
    #[derive(Deserialize)]
    struct Wrapped<'a> {
        #[serde(rename = "portal")]
        _portal: serde::de::IgnoredAny,
        #[serde(borrow)]
        data: &'a RawValue,
    }
    serde_json::from_slice::<Wrapped<'_>>(&body).map(|wrapped| wrapped.data.get().into()).unwrap_or(body)
}
