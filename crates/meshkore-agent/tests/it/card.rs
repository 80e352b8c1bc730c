use meshkore_agent::{About, Agent, builtin};
use meshkore_wire::card::{self, Card};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::serve;

#[tokio::test]
async fn both_paths_serve_one_card_that_can_be_cached() {
    let agent = serve(builtin::agent("tester"));
    let (_, served) = agent.ask(card::PATH, None, Value::Null).await;
    assert_eq!(agent.ask(card::A2A_PATH, None, Value::Null).await, (200, served.clone()));
    assert_eq!(served["pricing"], json!({ "unit": "request", "amount": 0, "currency": "free" }));
    assert_eq!(served["contact"]["http"], format!("{}/v1/echo", agent.url));

    let get = || agent.request(card::PATH, None, &Value::Null);
    let tag = get().send().await.unwrap().headers()["etag"].clone();
    assert_eq!(get().header("if-none-match", tag).send().await.unwrap().status(), 304);
}

#[test]
fn other_agents_cards_are_read_as_they_come() {
    let tiers = br#"{"pricing":[{"amount":"0.5","currency":"USD"}],"contact":null,"skills":[{"examples":[{"n":1}]}]}"#;
    let card = Card::parse(tiers).unwrap();
    assert_eq!(json!(card.pricing), json!([{ "unit": "request", "amount": 0.5, "currency": "USD" }]));
    assert_eq!(card.skills[0].example_input().unwrap()["n"], 1);

    let refusal = Card::parse(br#"{"pricing":{"amount":"1,5","currency":"USD"}}"#).unwrap_err();
    assert!(refusal.detail.starts_with("pricing: amount"), "{refusal}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn an_agent_builds_exactly_when_a_hub_would_list_it(chars in 495..505_usize, tags in 10..15_usize, letter in "\\pL") {
        let mut about = About::new("tester", &letter.repeat(chars));
        about.tags = (0..tags).map(|number| format!("tag{number}")).collect();
        let built = Agent::builder(about).skill(builtin::echo()).build("https://agent.example/");
        prop_assert_eq!(built.is_ok(), chars <= 500 && tags <= 12);
        if let Ok(agent) = built {
            prop_assert_eq!(&Card::parse(&serde_json::to_vec(agent.card()).unwrap()).unwrap(), agent.card());
        }
    }
}
