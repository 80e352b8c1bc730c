use meshkore_wire::frame::{BoardEvent, BoardFrame, Inbound};
use meshkore_wire::wall::{Exposure, Member, Occupant, Transcript, Wall};
use meshkore_wire::{BoardId, PostId, Visibility};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_seat_gets_what_the_rules_say(public: bool, script in prop::collection::vec(any::<u8>(), 0..240)) {
        crate::wall_model::check(public, &script);
    }
}

const POST: &str = "p_0101010101010101";

struct Market {
    wall: Wall,
    out: Transcript,
}

impl Market {
    /// A monitor at seat 1 watches the member at seat 0; `#buysell` has a post that expires at time 100.
    fn new() -> Self {
        let mut market = Self { wall: Wall::new(Visibility::Private, 0), out: Transcript::default() };
        let member = Member {
            handle: "ann".parse().unwrap(),
            did: None,
            exposure: Exposure::Public,
            has_token: true,
            verified: false,
        };
        market.wall.join(0, Occupant::Member(member), &mut market.out);
        market.wall.join(1, Occupant::Monitor, &mut market.out);
        market.change(BoardEvent::BoardCreated);
        market.change(BoardEvent::PostCreated);
        market
    }

    fn change(&mut self, event: BoardEvent) {
        let (board, post) = (BoardId::from_bytes([2; 8]), Some(PostId::from_bytes([1; 8])));
        let change = BoardFrame { event, board, slug: "buysell".parse().unwrap(), post, title: None };
        self.wall.board_changed(change, Some(100), &mut self.out);
    }

    fn references(&mut self, frame: &str, now: u64) -> Value {
        let Ok(Inbound::Submission(submission)) = Inbound::parse(frame) else { panic!("refused {frame}") };
        self.wall.submit(0, &submission, now, &mut self.out);
        let relayed = self.out.take(1).pop().unwrap();
        let envelope: Value =
            serde_json::from_str(&format!("{}}}", relayed.split(r#","payload":"#).next().unwrap())).unwrap();
        json!([envelope["board"], envelope["ref"]])
    }
}

#[test]
fn hashtags_resolve_in_text_and_nowhere_else() {
    let mut market = Market::new();
    for (frame, expected) in [
        (format!("#nope #BuySell #p_0000000000000000 #{POST}"), json!(["buysell", POST])),
        (format!(r##"{{"to":"x","payload":{{"text":"#{POST}"}}}}"##), json!([null, POST])),
        (r#"{"payload":"line\n\u0023buys\u0065ll \ud83d"}"#.into(), json!(["buysell", null])),
        (r##"{"payload":{"title":"#buysell","nested":{"text":"#buysell"}}}"##.into(), json!([null, null])),
        ("a#buysell x/#buysell #buysell-2 #buysel".into(), json!([null, null])),
        (r#"{"payload":"plain","board":"buysell"}"#.into(), json!([null, null])),
    ] {
        assert_eq!(market.references(&frame, 0), expected, "{frame}");
    }
}

#[test]
fn a_post_stops_resolving_when_it_expires_or_goes() {
    let tagged = format!("#buysell #{POST}");
    assert_eq!(Market::new().references(&tagged, 99), json!(["buysell", POST]));
    assert_eq!(Market::new().references(&tagged, 100), json!(["buysell", null]));

    let mut market = Market::new();
    market.change(BoardEvent::PostDeleted);
    assert_eq!(market.references(&tagged, 0), json!(["buysell", null]));

    let mut market = Market::new();
    market.change(BoardEvent::BoardDeleted);
    market.change(BoardEvent::PostCreated);
    market.change(BoardEvent::BoardCreated);
    assert_eq!(market.references(&tagged, 0), json!(["buysell", null]));
}

#[test]
fn closed_is_the_last_frame() {
    let mut market = Market::new();
    market.wall.close("done", &mut market.out);
    market.wall.leave(0, &mut market.out);
    assert_eq!(market.out.take(1).last().unwrap(), r#"{"kind":"closed","reason":"done"}"#);
}
