//! Who may open a socket, and as what.

use hmac::{Hmac, KeyInit, Mac};
use meshkore_wire::rest::Query;
use meshkore_wire::wall::{Exposure, Member, Occupant};
use meshkore_wire::{ApiError, ErrorCode, Handle, MemberVisibility, Visibility};
use sha2::Sha256;

use crate::store::{ClusterRecord, TokenHash};

/// The part of a cluster's record that admits sockets.
#[derive(Clone)]
pub(super) struct Gate {
    pub(super) visibility: Visibility,
    tokens: [TokenHash; 2],
    alias_secret: [u8; 32],
}

/// The one answer for an unknown cluster, a missing token and a wrong one.
pub(super) fn unauthorized() -> ApiError {
    ApiError::new(ErrorCode::Unauthorized, "unknown cluster, or a missing or wrong token")
}

pub(super) fn handle_taken() -> ApiError {
    ApiError::new(ErrorCode::HandleTaken, "someone who has proved another key holds this handle; choose another")
}

impl Gate {
    pub(super) fn new(record: &ClusterRecord) -> Self {
        let tokens = [record.join_hash, record.admin_hash];
        Self { visibility: record.card.visibility, tokens, alias_secret: record.alias_secret }
    }

    pub(super) fn admits(&self, token: Option<TokenHash>) -> bool {
        token.map_or(self.visibility == Visibility::Public, |token| self.tokens.contains(&token))
    }

    /// Reads a socket URL's query.
    pub(super) fn occupant(&self, query: Query<'_>, has_token: bool) -> Result<Occupant, ApiError> {
        match query.get("role").as_deref() {
            Some("monitor") if has_token => return Ok(Occupant::Monitor),
            Some("monitor") => return Ok(Occupant::Spectator),
            None | Some("member") => {}
            // A typo must not show a watcher as a member.
            Some(_) => return Err(ApiError::new(ErrorCode::BadRequest, "role: is monitor, member or left out")),
        }
        let handle = query.agent()?;
        let exposure = match query.vis()? {
            MemberVisibility::Public => Exposure::Public,
            MemberVisibility::Private => Exposure::Masked(self.alias(&handle)?),
            MemberVisibility::Ghost => Exposure::Ghost,
        };
        Ok(Occupant::Member(Member { handle, did: query.did()?, exposure, has_token, verified: false }))
    }

    /// Stable within the cluster, and keyed so that nobody can test a guess at the handle.
    fn alias(&self, handle: &Handle) -> Result<Handle, ApiError> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.alias_secret).ok();
        let digest = mac.map(|mac| mac.chain_update(handle.as_str()).finalize().into_bytes());
        let alias = digest.and_then(|digest| format!("anon-{}", hex::encode(&digest[..6])).parse().ok());
        alias.ok_or_else(|| ApiError::new(ErrorCode::Internal, "could not make an alias"))
    }
}
