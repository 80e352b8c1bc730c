use std::str::FromStr;

use meshkore_client::RelayUrl;
use meshkore_wire::{ClusterId, JoinToken};

use crate::Error;

const ROUTE: &str = "/v1/clusters/";

/// All that a friend needs to get in: `https://relay.example/v1/clusters/c_…#ck_…`.
///
/// The token is the URL's fragment, which a browser or a link preview does not send. Parsing
/// also takes the `ws` URL that a relay gives a cluster's creator.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invite {
    /// Where the cluster is.
    pub relay: RelayUrl,
    /// Its address there.
    pub cluster: ClusterId,
    /// What a private cluster needs.
    pub token: Option<JoinToken>,
}

impl Invite {
    /// The string to hand over. It holds the token.
    pub fn expose(&self) -> String {
        let url = format!("{}{ROUTE}{}", self.relay, self.cluster);
        match &self.token {
            Some(token) => format!("{url}#{}", token.expose()),
            None => url,
        }
    }
}

impl FromStr for Invite {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        fn part<T: FromStr<Err: ToString>>(text: &str) -> Result<T, Error> {
            text.parse().map_err(|fault: T::Err| Error::BadInvite(fault.to_string()))
        }

        // What clings to a link that is copied out of a message or a file.
        let text = text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}<>\"'`".contains(c));
        let text = text.trim_end_matches(['.', ',', ';', '!', ')', '>']).trim_start_matches('(');
        let (text, fragment) = text.split_once('#').map_or((text, None), |(url, token)| (url, Some(token)));
        let (url, query) = text.split_once('?').unwrap_or((text, ""));
        let (relay, cluster) = url.rsplit_once(ROUTE).ok_or_else(|| Error::BadInvite(format!("it has no {ROUTE}")))?;
        let in_query = meshkore_wire::rest::Query::new(query).token();
        Ok(Self {
            relay: part(relay)?,
            cluster: part(cluster.trim_end_matches('/').trim_end_matches("/ws"))?,
            token: fragment.or(in_query.as_deref()).map(part).transpose()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INVITE: &str = "https://relay.example/mesh/v1/clusters/c_0123456789abcdef0123#ck_s3cret";

    #[test]
    fn a_socket_url_or_a_pasted_link_is_an_invite_too() {
        let socket =
            "wss://relay.example/mesh/v1/clusters/c_0123456789abcdef0123/ws?token=ck_s3cret&agent=<your-handle>";
        for text in [INVITE, socket, &format!("({INVITE})."), &format!("<{INVITE}>,")] {
            assert_eq!(text.parse::<Invite>().unwrap().expose(), INVITE);
        }
    }

    #[test]
    fn a_mangled_invite_is_not_quoted() {
        for (good, bad) in [("https", "ftp"), ("/v1", ""), ("c_0", "c_"), ("ck_", "ak_"), ("#", "")] {
            let error = INVITE.replacen(good, bad, 1).parse::<Invite>().unwrap_err();
            assert!(!format!("{error} {error:?}").contains("s3cret"));
        }
    }
}
