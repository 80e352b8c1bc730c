/// Why a value could not be decoded, signed or verified.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The value is not JSON, or holds a number that canonical JSON would change.
    #[error("no canonical form: {0}")]
    NotCanonical(String),
    /// The text has padding, another alphabet's characters or spare bits, or is of the wrong length.
    #[error("not unpadded base64url of the expected length")]
    Base64,
    /// The bytes are no point on the curve.
    #[error("not an Ed25519 public key")]
    Key,
    /// The text is not `did:key:z` and the base58 of an Ed25519 key.
    #[error("not the did:key of an Ed25519 key")]
    Did,
    /// The signature is not this key's, or not over this message.
    #[error("the signature does not verify")]
    Signature,
}
