use std::fmt;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// All that is kept of a token. Tokens are 256 random bits, so a plain hash cannot be searched.
#[derive(Clone, Copy, serde::Deserialize, serde::Serialize)]
pub(crate) struct TokenHash(pub(super) [u8; 32]);

impl TokenHash {
    pub(crate) fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

impl PartialEq for TokenHash {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for TokenHash {}

impl fmt::Debug for TokenHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenHash(..)")
    }
}
