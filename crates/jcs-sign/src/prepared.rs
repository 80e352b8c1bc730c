use std::fmt;
use std::sync::LazyLock;

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::traits::Identity;
use curve25519_dalek::{EdwardsPoint, Scalar};
use sha2::{Digest, Sha512};

use crate::{Error, Signature, VerifyingKey};

static BASE: LazyLock<Multiples<8>> = LazyLock::new(|| Multiples::of(ED25519_BASEPOINT_POINT));

/// A key for [cofactorless](VerifyingKey::verify_cofactorless) verification, which can trade memory for speed.
///
/// ```
/// let key = jcs_sign::SigningKey::from_seed(&[7; 32]);
/// let prepared = jcs_sign::PreparedKey::from(key.verifying_key()).with_table();
/// assert!(prepared.verify_cofactorless(b"hello", &key.sign(b"hello")).is_ok());
/// ```
pub struct PreparedKey {
    key: VerifyingKey,
    negated: Option<Multiples<5>>,
}

impl From<VerifyingKey> for PreparedKey {
    fn from(key: VerifyingKey) -> Self {
        Self { key, negated: None }
    }
}

impl PreparedKey {
    /// The same key with a 130 KiB table, which costs about five verifications and spares each its point doublings.
    #[must_use]
    pub fn with_table(&self) -> Self {
        let point = CompressedEdwardsY(*self.key.as_bytes()).decompress();
        Self { key: self.key, negated: point.map(|point| Multiples::of(-point)) }
    }

    /// The key.
    pub fn key(&self) -> &VerifyingKey {
        &self.key
    }

    /// Gives the verdict of [`VerifyingKey::verify_cofactorless`], with or without a table.
    pub fn verify_cofactorless(&self, message: &[u8], signature: &Signature) -> Result<(), Error> {
        let Some(negated) = &self.negated else { return self.key.verify_cofactorless(message, signature) };
        let (halves, _) = signature.as_bytes().as_chunks::<32>();
        let (r, s) = (halves[0], Scalar::from_canonical_bytes(halves[1]).into_option().ok_or(Error::Signature)?);
        let hash = Sha512::new().chain_update(r).chain_update(self.key.as_bytes()).chain_update(message).finalize();
        let k = Scalar::from_bytes_mod_order_wide(&hash.into());
        let expected = negated.add_to(BASE.add_to(EdwardsPoint::identity(), &s), &k);
        if expected.compress().0 == r { Ok(()) } else { Err(Error::Signature) }
    }
}

impl fmt::Debug for PreparedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PreparedKey").field(&self.key).finish()
    }
}

/// For each window of `BITS` bits of a scalar, the point times each positive digit there. All inputs are public, so
/// time may depend on them.
struct Multiples<const BITS: usize>(Vec<EdwardsPoint>);

impl<const BITS: usize> Multiples<BITS> {
    /// A reduced scalar has 253 bits, so the last window never carries.
    const WINDOWS: usize = 256_usize.div_ceil(BITS);
    const HALF: usize = 1 << (BITS - 1);

    fn of(mut unit: EdwardsPoint) -> Self {
        let mut all = Vec::with_capacity(Self::WINDOWS * Self::HALF);
        for _ in 0..Self::WINDOWS {
            all.extend(std::iter::successors(Some(unit), |last| Some(last + unit)).take(Self::HALF));
            unit = all[all.len() - 1] + all[all.len() - 1];
        }
        Self(all)
    }

    /// `sum` plus the point times `scalar`, written in signed digits.
    fn add_to(&self, sum: EdwardsPoint, scalar: &Scalar) -> EdwardsPoint {
        let byte = |at: usize| usize::from(scalar.as_bytes().get(at).copied().unwrap_or(0));
        let (mut terms, mut carry) = (Vec::with_capacity(Self::WINDOWS), 0);
        for (window, row) in self.0.chunks(Self::HALF).enumerate() {
            let bit = window * BITS;
            let digit = carry + ((byte(bit / 8) | byte(bit / 8 + 1) << 8) >> (bit % 8)) % (1 << BITS);
            carry = usize::from(digit > Self::HALF);
            let magnitude = if carry == 1 { (1 << BITS) - digit } else { digit };
            terms.extend(magnitude.checked_sub(1).map(|at| (row[at], carry == 1)));
        }
        // Fetched first and added afterwards, so that the cache misses overlap.
        terms.iter().fold(sum, |sum, (term, negative)| if *negative { sum - term } else { sum + term })
    }
}
