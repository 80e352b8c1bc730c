//! Name resolution that hands the connector only the addresses that it may use.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::OutboundError;
use super::address::is_public;

pub(super) type Stub = Arc<dyn Fn(&str) -> Vec<IpAddr> + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct Resolver {
    pub(super) allows_private: bool,
    pub(super) stub: Option<Stub>,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let Self { allows_private, stub } = self.clone();
        Box::pin(async move {
            let mut found: Vec<SocketAddr> = match stub {
                Some(stub) => stub(name.as_str()).into_iter().map(|address| (address, 0).into()).collect(),
                None => tokio::net::lookup_host((name.as_str(), 0)).await?.collect(),
            };
            found.retain(|address| allows_private || is_public(address.ip()));
            if found.is_empty() {
                return Err(OutboundError::NotPublic.into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}
