//! A request is signed whole: the canonical JSON of its body, less `auth.sig`.

use std::borrow::Borrow;

use super::{ApiError, code};
use crate::json::{FromJson, Invalid, Members, ToJson, Writer, has_only, member};
use crate::{AgentId, Document, NodeId, PreparedKey, Signature, SigningKey, Value};

/// How far a request's `ts` may be from the node's clock, either way.
pub const MAX_CLOCK_SKEW_MS: u64 = 120_000;

/// Who can sign a request: an agent or, between peers, a node.
pub trait Caller: Copy + ToJson + for<'a> FromJson<'a> {
    /// The member of `auth` that names it.
    const MEMBER: &'static str;
}

impl Caller for AgentId {
    const MEMBER: &'static str = "agent";
}

impl Caller for NodeId {
    const MEMBER: &'static str = "node";
}

/// A request's `auth`, well-formed and not yet verified.
#[derive(Clone, Copy, Debug)]
pub struct Auth<'a, C = AgentId> {
    /// Who the request claims to be from.
    pub caller: C,
    ts: i64,
    sig: Signature,
    body: Value<'a>,
}

impl<'a, C: Caller> Auth<'a, C> {
    /// Reads the `auth` of a request's body.
    pub fn read(body: Value<'a>) -> Result<Self, ApiError> {
        let auth = body.get("auth").filter(|auth| auth.as_object().is_some());
        let auth = auth.ok_or_else(|| ApiError::new(code::AUTH_MISSING, "the body needs an auth object"))?;
        let read = || {
            if !has_only(auth, &[C::MEMBER, "ts", "sig"]) {
                return Err(Invalid::expected("an object without unknown fields").at("auth"));
            }
            Ok(Self { caller: member(auth, C::MEMBER)?, ts: member(auth, "ts")?, sig: member(auth, "sig")?, body })
        };
        read().map_err(|invalid| ApiError::new(code::AUTH_MALFORMED, invalid.to_string()))
    }

    /// Checks the time, and the signature under the caller's current key: `None` if that is no point on the curve.
    pub fn verify(&self, key: Option<impl Borrow<PreparedKey>>, now_ms: u64) -> Result<(), ApiError> {
        if self.ts.abs_diff(now_ms as i64) > MAX_CLOCK_SKEW_MS {
            return Err(ApiError::new(
                code::AUTH_EXPIRED,
                format!("auth.ts is too far from the node's clock, {now_ms}"),
            ));
        }
        let mut signed = String::with_capacity(4096);
        let written = self.body.write_canonical(&mut signed, self.body.get("auth").and_then(|auth| auth.get("sig")));
        written.map_err(|cause| ApiError::new(code::AUTH_MALFORMED, cause.to_string()))?;
        key.and_then(|key| key.borrow().verify_cofactorless(signed.as_bytes(), &self.sig).ok())
            .ok_or_else(|| ApiError::new(code::AUTH_INVALID, "the signature is not by the caller's current key"))
    }
}

/// The body of `request` with its `auth`, dated `now_ms`. It fails only on a number past 2^53.
pub fn sign_request<C: Caller>(
    request: &impl Members,
    caller: C,
    key: &SigningKey,
    now_ms: u64,
) -> Result<String, Invalid> {
    let unsigned = Signed { request, caller, ts: now_ms, sig: None }.to_json();
    let canonical = Document::parse(unsigned.as_bytes()).ok().and_then(|body| body.root().to_canonical().ok());
    let sig = key.sign(canonical.ok_or(Invalid::expected("free of numbers past 2^53"))?.as_bytes());
    Ok(Signed { request, caller, ts: now_ms, sig: Some(sig) }.to_json())
}

struct Signed<'a, R, C> {
    request: &'a R,
    caller: C,
    ts: u64,
    sig: Option<Signature>,
}

impl<R: Members, C: Caller> ToJson for Signed<'_, R, C> {
    fn write(&self, out: &mut Writer) {
        out.object(|out| {
            out.name("auth");
            out.object(|out| {
                out.member(C::MEMBER, &self.caller);
                out.member("ts", &self.ts);
                out.member("sig", &self.sig);
            });
            self.request.write_members(out);
        });
    }
}
