use meshkore_wire::{AdminToken, BoardSlug, ClusterId, Did, ErrorCode, Handle, JoinToken, PostId};
use proptest::{prelude::*, test_runner::RngSeed};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_id_has_one_spelling(text in "[cp]_[0-9a-f]{15,20}[0-9a-gA-Fé]?") {
        let digits = text[2..].bytes().all(|digit| b"0123456789abcdef".contains(&digit)).then(|| text.len() - 2);
        let spelled = |prefix, count| (text.starts_with(prefix) && digits == Some(count)).then(|| text.clone());
        prop_assert_eq!(text.parse::<ClusterId>().ok().map(|id| id.to_string()), spelled("c_", 20));
        prop_assert_eq!(text.parse::<PostId>().ok().map(|id| id.to_string()), spelled("p_", 16));
    }

    #[test]
    fn a_token_is_of_one_kind_and_shows_only_on_purpose(entropy: [u8; 32]) {
        let token = JoinToken::from_entropy(entropy);
        prop_assert_eq!(token.expose().len(), 46);
        prop_assert_eq!(&token.expose().parse::<JoinToken>()?, &token);
        prop_assert!(token.expose().parse::<AdminToken>().is_err());
        prop_assert_eq!(format!("{token:?}"), "ck_<hidden>");
    }
}

#[test]
fn names_keep_their_bounds() {
    assert!("é".repeat(64).parse::<Handle>().is_ok());
    for bad in ["", &"a".repeat(65), "a\nb", "a\u{9b}"] {
        assert!(bad.parse::<Handle>().is_err(), "{bad:?}");
    }
    assert!("did:key:a+b/c=".parse::<Did>().is_ok());
    assert!("key:abc".parse::<Did>().is_err());
    assert_eq!("Buy_Sell-2".parse::<BoardSlug>().unwrap(), "buy_sell-2");
    for bad in ["", "-a", "B_1", "p_1", "a b", "é", &"a".repeat(41)] {
        assert!(bad.parse::<BoardSlug>().is_err(), "{bad:?}");
    }
}

#[test]
fn an_unknown_error_code_still_reads() {
    assert_eq!(serde_json::from_str::<ErrorCode>(r#""age_gated""#).unwrap(), ErrorCode::AgeGated);
    assert_eq!(serde_json::from_str::<ErrorCode>(r#""teapot""#).unwrap(), ErrorCode::Unknown);
}
