//! Who a request comes from.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::ConnectInfo;
use axum::http::{HeaderMap, Request};
use ipnet::IpNet;

/// What limits count a client by: its IPv4 address, or its IPv6 /64, since one host usually has all of that.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct ClientAddress(IpAddr);

impl ClientAddress {
    /// Stands for all clients of a server that does not pass on its peers' addresses.
    pub const UNKNOWN: Self = Self(IpAddr::V6(Ipv6Addr::from_bits(u128::MAX)));
}

impl From<IpAddr> for ClientAddress {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            v4 => v4,
        })
    }
}

/// A range of addresses, written `10.0.0.0/8`, or one address.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Network(IpNet);

/// The text is not a [`Network`].
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("expected an address such as 127.0.0.1, or a range such as 10.0.0.0/8")]
pub struct InvalidNetwork;

impl FromStr for Network {
    type Err = InvalidNetwork;

    fn from_str(text: &str) -> Result<Self, InvalidNetwork> {
        let text = text.trim();
        text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map(Self).map_err(|_| InvalidNetwork)
    }
}

/// The proxies whose `X-Forwarded-For` is believed. None by default.
///
/// ```
/// let proxies: hedgerow_serve::TrustedProxies = ["10.0.0.0/8".parse()?].into_iter().collect();
/// # Ok::<(), hedgerow_serve::InvalidNetwork>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TrustedProxies(Arc<[Network]>);

impl FromIterator<Network> for TrustedProxies {
    fn from_iter<I: IntoIterator<Item = Network>>(networks: I) -> Self {
        Self(networks.into_iter().collect())
    }
}

impl TrustedProxies {
    /// The client behind `request`, starting from the peer in its `ConnectInfo<SocketAddr>`.
    pub fn client_of<B>(&self, request: &Request<B>) -> ClientAddress {
        match request.extensions().get::<ConnectInfo<SocketAddr>>() {
            Some(ConnectInfo(peer)) => self.client_behind(peer.ip(), request.headers()),
            None => ClientAddress::UNKNOWN,
        }
    }

    pub(crate) fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.0.contains(&address.to_canonical()))
    }

    /// Each proxy appends its own peer, so the list is believed from its end up to the first stranger.
    fn client_behind(&self, peer: IpAddr, headers: &HeaderMap) -> ClientAddress {
        let mut client = peer;
        if self.contains(peer) {
            let lines = headers.get_all("x-forwarded-for").into_iter().rev();
            for hop in lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b',')).map_while(parse_hop) {
                client = hop;
                if !self.contains(hop) {
                    break;
                }
            }
        }
        client.into()
    }
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> ClientAddress {
        text.parse::<IpAddr>().unwrap().into()
    }

    #[test]
    fn forwarded_addresses_count_only_up_to_the_first_stranger() {
        let proxies: TrustedProxies = ["10.0.0.0/8", " ::1 "].iter().map(|text| text.parse().unwrap()).collect();
        let cases: [(&str, &[&str], &str); 8] = [
            ("192.0.2.1", &["192.0.2.9"], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["192.0.2.9"], "192.0.2.9"),
            ("::ffff:10.0.0.1", &["192.0.2.9:4711"], "192.0.2.9"),
            ("::1", &["192.0.2.66, 192.0.2.9, 10.0.0.2"], "192.0.2.9"),
            ("10.0.0.1", &["192.0.2.66", "192.0.2.9"], "192.0.2.9"),
            ("10.0.0.1", &["é, 192.0.2.9"], "192.0.2.9"),
            ("10.0.0.1", &["192.0.2.66, unknown"], "10.0.0.1"),
        ];
        for (peer, lines, client) in cases {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers.append("x-forwarded-for", line.as_bytes().try_into().unwrap());
            }
            assert_eq!(proxies.client_behind(peer.parse().unwrap(), &headers), address(client), "{peer} {lines:?}");
        }
    }

    #[test]
    fn ipv6_counts_by_its_first_half() {
        assert_eq!(address("2001:db8:0:1::1"), address("2001:db8:0:1:ffff::2"));
        assert_ne!(address("2001:db8:0:1::1"), address("2001:db8:0:2::1"));
        assert_eq!(address("::ffff:192.0.2.1"), address("192.0.2.1"));
        assert_ne!(address("::ffff:192.0.2.1"), address("::ffff:192.0.2.2"));
    }
}
