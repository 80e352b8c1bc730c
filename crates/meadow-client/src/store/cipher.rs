//! Encryption at rest: XChaCha20-Poly1305, with Argon2id for passphrases.

use argon2::{Algorithm, Argon2, Params, Version};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use zeroize::Zeroizing;

use crate::{Error, random};

pub(crate) type Salt = [u8; 16];
type Nonce = [u8; 24];

#[derive(Clone)]
pub(crate) struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub(crate) fn new(key: &[u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(key.into()))
    }

    /// With RFC 9106's second recommended setting: 64 MiB, 3 passes and 4 lanes.
    pub(crate) fn from_passphrase(passphrase: &str, salt: &Salt) -> Result<Self, Error> {
        if passphrase.is_empty() {
            return Err(Error::Invalid("the passphrase is empty".into()));
        }
        let (params, mut key) = (Params::new(64 << 10, 3, 4, None).map_err(Error::crypto)?, Zeroizing::new([0; 32]));
        let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        argon2.hash_password_into(passphrase.as_bytes(), salt, &mut *key).map_err(Error::crypto)?;
        Ok(Self::new(&key))
    }

    /// The result opens only at the same `place`.
    pub(crate) fn seal(&self, place: &[u8], plaintext: &[u8]) -> Result<Vec<u8>, Error> {
        let nonce: Nonce = random()?;
        let sealed = self.0.encrypt((&nonce).into(), Payload { msg: plaintext, aad: place }).map_err(Error::crypto)?;
        Ok([&nonce[..], &sealed].concat())
    }

    pub(crate) fn open(&self, place: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg): (&Nonce, _) = sealed.split_first_chunk()?;
        self.0.decrypt(nonce.into(), Payload { msg, aad: place }).ok()
    }
}
