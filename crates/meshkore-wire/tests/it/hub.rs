use meshkore_wire::JsonObject;
use meshkore_wire::hub::{
    Envelope, Filters, MessageId, Offer, ProfileChange, Register, RequestSignature, SendMessage, SignedParts,
    WebhookSecret, parse_body,
};
use meshkore_wire::keys::SigningKey;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

#[test]
fn signatures_are_those_that_real_clients_make_and_check() {
    let secret: WebhookSecret = "secret".parse().unwrap();
    let header = "sha256=aa9e2e3575f5d7098b6caccd790888c36d5fdb63342a73bada2d6a51747a8494";
    assert_eq!(secret.sign(br#"{"a":1}"#), header);
    assert!(secret.verifies(br#"{"a":1}"#, header) && !secret.verifies(br#"{"a":2}"#, header));

    let request = SignedParts { method: "GET", path: "/agents/me", body: b"" };
    let signed = RequestSignature::sign(&SigningKey::from_seed(&[1; 32]), request, 1_800_000_000, "n1");
    assert!(signed.to_string().ends_with(
        " 1800000000 n1 5kfjD95rQYKovVei9jVZqXi4S5UK9OCu4VKgUW6WOGh0X6flf9wabhgNF4K2k0olZRsiT3LujedVZWfZzlfDAA=="
    ));
    let in_time = |offset: i64| signed.verify(request, 1_800_000_000u64.saturating_add_signed(offset)).is_ok();
    assert_eq!([-121, -120, 120, 121].map(in_time), [false, true, true, false]);
}

#[test]
fn a_value_at_its_limit_passes_and_one_past_it_is_named() {
    let nested = |depth| (1..depth).fold(json!({}), |inner, _| json!({ "a": inner }));
    type Make<'a> = &'a dyn Fn(usize) -> Value;
    let cases: [(&str, Make<'_>, usize); 5] = [
        ("description", &|n| json!("é".repeat(n)), 500),
        ("capabilities", &|n| json!(vec!["a"; n]), 12),
        ("capabilities", &|n| json!(["🌿".repeat(n)]), 50),
        ("agent_card", &|n| json!({ "a": "x".repeat(n - 8) }), 16_384),
        ("agent_card", &nested, 16),
    ];
    for (field, make, limit) in cases {
        let parse = |n| parse_body::<ProfileChange>(&serde_json::to_vec_pretty(&json!({ field: make(n) })).unwrap());
        parse(limit).unwrap();
        assert!(parse(limit + 1).unwrap_err().detail.starts_with(field));
    }
}

#[test]
fn price_filters_convert_no_currency() {
    let passes = |pricing: Value| {
        let register = json!({"agent_id": "ann", "agent_card": {"pricing": pricing}}).to_string();
        let offer = Offer::of(&parse_body::<Register>(register.as_bytes()).unwrap().profile());
        serde_json::from_value::<Filters>(json!({"max_price_usd": 1})).unwrap().admit(&offer, || true)
    };
    assert!(passes(json!({"amount": 1, "currency": "usdc"})));
    assert!(passes(json!([{"amount": 9, "currency": "USD"}, {"amount": 0, "currency": "EUR"}])));
    assert!(!passes(json!({"amount": 0.5, "currency": "EUR"})) && !passes(json!(null)));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_payload_gains_the_hubs_id_and_changes_in_nothing_else(
        members in prop::collection::btree_map("\\PC{0,4}|_message_id", (any::<u64>(), any::<String>()), 0..6),
    ) {
        let body = serde_json::to_vec_pretty(&json!({"to": "bob", "payload": members})).unwrap();
        let (sent, id) = (parse_body::<SendMessage>(&body).unwrap().payload, MessageId::from_entropy([7; 12]));
        prop_assert_eq!(sent.as_str(), json!(members).to_string());
        let mut expected = json!(members);
        expected["_message_id"] = json!(id);
        let stamped: JsonObject = Envelope::stamped(&sent, &id).unwrap();
        prop_assert_eq!(stamped.as_str().len(), expected.to_string().len());
        prop_assert_eq!(serde_json::from_str::<Value>(stamped.as_str()).unwrap(), expected);
    }
}
