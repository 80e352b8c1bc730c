use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use jcs_sign::{PreparedKey, Signature, VerifyingKey};
use sha2::{Digest, Sha512};

/// Keys and commitments of prime, mixed and small order: where verification rules disagree.
#[test]
fn a_table_changes_no_verdict() {
    let scalar = |bytes: &[u8]| Scalar::from_bytes_mod_order_wide(&Sha512::digest(bytes).into());
    let mut valid = 0;
    for number in 0..24_u8 {
        let secret = if number < 8 { Scalar::ZERO } else { scalar(&[number]) };
        let public = (EdwardsPoint::mul_base(&secret) + EIGHT_TORSION[usize::from(number % 8)]).compress().0;
        let key = VerifyingKey::from_bytes(&public).unwrap();
        let prepared = PreparedKey::from(key).with_table();
        for round in 0..32_u8 {
            let (message, nonce) = ([number, round], scalar(&[round, number]));
            let r = (EdwardsPoint::mul_base(&nonce) + EIGHT_TORSION[usize::from(round % 8)]).compress().0;
            let s = nonce + scalar(&[&r[..], &public, &message].concat()) * secret;
            let mut bytes: [u8; 64] = [r, s.to_bytes()].concat().try_into().unwrap();
            for flipped in [0, 1 << (round % 8)] {
                bytes[63] ^= flipped;
                let signature = Signature::from_bytes(&bytes);
                let verdict = key.verify_cofactorless(&message, &signature);
                assert_eq!(prepared.verify_cofactorless(&message, &signature), verdict);
                valid += usize::from(verdict.is_ok());
            }
        }
    }
    assert!((50..200).contains(&valid), "{valid}");
}
