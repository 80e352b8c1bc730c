//! A socket that has been challenged to prove its key, and has no seat yet.

use std::time::Duration;

use meshkore_wire::frame::{Challenge, Claim, PROOF_SECS};
use meshkore_wire::wall::{Member, Occupant};
use meshkore_wire::{ApiError, ClusterId, ErrorCode};

use super::Shared;
use super::host::Entrant;

pub(super) struct Challenged {
    challenge: Challenge,
    entrant: Entrant,
    deadline: Duration,
}

impl Challenged {
    pub(super) fn new(entrant: Entrant, challenge: Challenge, shared: &Shared) -> Self {
        Self { challenge, entrant, deadline: shared.clock.monotonic() + Duration::from_secs(PROOF_SECS) }
    }

    pub(super) fn is_overdue(&self, shared: &Shared) -> bool {
        shared.clock.monotonic() > self.deadline
    }

    /// Takes the socket's first frame.
    pub(super) fn judge(mut self, frame: &[u8], cluster: ClusterId, shared: &Shared) -> Result<Entrant, ApiError> {
        if self.is_overdue(shared) {
            return Err(ApiError::new(ErrorCode::BadProof, format!("the proof did not come within {PROOF_SECS} s")));
        }
        let (proof, authorities) = (String::from_utf8_lossy(frame).parse()?, shared.authorities.read());
        if let Occupant::Member(Member { handle, did: Some(did), verified, .. }) = &mut self.entrant.occupant
            && authorities
                .iter()
                .any(|authority| self.challenge.accepts(Claim { authority, cluster, handle, did }, &proof))
        {
            *verified = true;
            return Ok(self.entrant);
        }
        let names = authorities.join(" or ");
        Err(ApiError::new(
            ErrorCode::BadProof,
            format!("the proof does not verify; it must be made for this relay as {names}"),
        ))
    }
}
