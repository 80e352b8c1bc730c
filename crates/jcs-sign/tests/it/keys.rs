use jcs_sign::{Error, Signature, SigningKey, VerifyingKey, base64url};

fn key() -> SigningKey {
    SigningKey::from_seed(&std::array::from_fn(|index| index as u8))
}

#[test]
fn did_key_has_the_w3c_spelling() {
    let did = "did:key:z6MkehRgf7yJbgaGfYsdoAsKdBPE3dj2CYhowQdcjqSJgvVd";
    assert_eq!(key().verifying_key().to_did(), did);
    assert_eq!(VerifyingKey::from_did(did), Ok(key().verifying_key()));
    for wrong in [&did[..55], &did[8..], &format!("{did}1"), &did.replace("z6Mk", "z6LS"), "did:key:z"] {
        assert_eq!(VerifyingKey::from_did(wrong), Err(Error::Did), "{wrong}");
    }
}

#[test]
fn only_the_cofactorless_rule_takes_a_key_of_small_order() {
    let identity = std::array::from_fn(|index| u8::from(index == 0));
    let forged = Signature::from_bytes(&std::array::from_fn(|index| u8::from(index == 0)));
    let weak = VerifyingKey::from_bytes(&identity).unwrap();
    assert_eq!(weak.verify(b"anything", &forged), Err(Error::Signature));
    assert_eq!(weak.verify_cofactorless(b"anything", &forged), Ok(()));
}

#[test]
fn both_rules_tell_messages_apart() {
    let (public, signature) = (key().verifying_key(), key().sign(b"yes"));
    for verify in [VerifyingKey::verify, VerifyingKey::verify_cofactorless] {
        assert_eq!(verify(&public, b"yes", &signature.to_string().parse().unwrap()), Ok(()));
        assert_eq!(verify(&public, b"no", &signature), Err(Error::Signature));
    }
}

#[test]
fn a_secret_is_never_printed() {
    let key = key();
    assert_eq!(format!("{key:?}"), format!("SigningKey {{ public: VerifyingKey({}), .. }}", key.verifying_key()));
}

#[test]
fn base64url_has_one_spelling() {
    for wrong in ["AA==", "AB", "A", "+/8", " AA", "AA\n"] {
        assert_eq!(base64url::decode(wrong), Err(Error::Base64), "{wrong:?}");
    }
    for wrong in ["AA", "AAAA", "AAAAAAAA"] {
        assert_eq!(base64url::decode_array::<2>(wrong), Err(Error::Base64));
    }
}
