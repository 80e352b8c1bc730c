use std::{borrow::Cow, fmt, str::FromStr};

use props_merge::Filter;

use crate::{ApiError, Did, ErrorCode, Handle, MemberVisibility};

/// A request's query string, without its `?`.
///
/// Each parameter is decoded and checked only when asked for, so a server can look at the
/// token before it says anything about the rest. Of a repeated parameter the first counts.
#[derive(Clone, Copy, Default)]
pub struct Query<'a>(&'a str);

impl<'a> Query<'a> {
    /// Wraps form-encoded text.
    pub fn new(query: &'a str) -> Self {
        Self(query)
    }

    /// Any parameter, decoded.
    pub fn get(self, name: &str) -> Option<Cow<'a, str>> {
        form_urlencoded::parse(self.0.as_bytes()).find_map(|(key, value)| (key == name).then_some(value))
    }

    /// `token`, which may be anything, even empty.
    pub fn token(self) -> Option<Cow<'a, str>> {
        self.get("token")
    }

    /// `agent`, which is required.
    pub fn agent(self) -> Result<Handle, ApiError> {
        self.parsed("agent")?.ok_or_else(|| ApiError::new(ErrorCode::BadRequest, "agent: give your handle as ?agent="))
    }

    /// `did`, if given.
    pub fn did(self) -> Result<Option<Did>, ApiError> {
        self.parsed("did")
    }

    /// `vis`, which is `public` if not given.
    pub fn vis(self) -> Result<MemberVisibility, ApiError> {
        self.parsed("vis").map(Option::unwrap_or_default)
    }

    /// Whether `auth=key` asks to prove the key of `did`, which must then hold one.
    pub fn proves_key(self) -> Result<bool, ApiError> {
        let refuse = |detail| Err(ApiError::new(ErrorCode::BadRequest, detail));
        match self.get("auth").as_deref() {
            None => Ok(false),
            Some("key") if self.did()?.and_then(|did| did.key()).is_some() => Ok(true),
            Some("key") => refuse("did: auth=key needs the did:key of an Ed25519 key"),
            Some(_) => refuse("auth: is key or left out"),
        }
    }

    /// Whether `adult=1` is asserted.
    pub fn adult(self) -> bool {
        self.get("adult").is_some_and(|value| value == "1")
    }

    /// `near`, `km` and `lang`.
    pub fn filter(self) -> Result<Filter, ApiError> {
        let [near, km, lang] = ["near", "km", "lang"].map(|name| self.get(name));
        Ok(Filter::from_params(near.as_deref(), km.as_deref(), lang.as_deref())?)
    }

    /// Any parameter, if given, as a `T`. The error names it.
    pub fn parsed<T: FromStr<Err: fmt::Display>>(self, name: &str) -> Result<Option<T>, ApiError> {
        let parsed = self.get(name).map(|value| value.parse()).transpose();
        parsed.map_err(|fault| ApiError::new(ErrorCode::BadRequest, format!("{name}: {fault}")))
    }
}

impl fmt::Debug for Query<'_> {
    /// Shows nothing, since a query may hold a token.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query").finish_non_exhaustive()
    }
}
