//! Every sync is answered with a signature, and AWS-LC makes the same one as dalek in about half the time.

use aws_lc_rs::signature::Ed25519KeyPair;
use jcs_sign::{Signature, SigningKey};

use crate::Error;

#[derive(Debug)]
pub(crate) struct Attestor(Ed25519KeyPair);

impl Attestor {
    pub(crate) fn new(key: &SigningKey) -> Result<Self, Error> {
        let pair = Ed25519KeyPair::from_seed_unchecked(&*key.to_seed());
        Ok(Self(pair.map_err(|why| hedgerow_store::Error::Value(format!("the node's key: {why}")))?))
    }

    pub(crate) fn sign(&self, bytes: &[u8]) -> Signature {
        let mut signature = [0; 64];
        signature.copy_from_slice(self.0.sign(bytes).as_ref());
        Signature::from_bytes(&signature)
    }
}
