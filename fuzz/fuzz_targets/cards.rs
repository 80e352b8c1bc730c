//! Any bytes as an agent's card. What is accepted means the same when it is written and read again.
#![no_main]

use meshkore_wire::card::{Card, SkillCard};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let places: [(&[u8], &[u8]); 4] =
        [(b"", b""), (br#"{"skills":[{"examples":["#, b"]}]}"), (br#"{"skills":["#, b"]}"), (br#"{"pricing":"#, b"}")];
    for (before, after) in places {
        match Card::parse(&[before, bytes, after].concat()) {
            Ok(card) => {
                let again = Card::parse(&serde_json::to_vec(&card).unwrap()).unwrap();
                assert_eq!(again.missing(), card.missing());
                let inputs = |card: &Card| card.skills.iter().map(SkillCard::example_input).collect::<Vec<_>>();
                assert_eq!(inputs(&again), inputs(&card));
                assert_eq!(again, card);
            }
            Err(refusal) => assert!(!refusal.detail.is_empty()),
        }
    }
});
