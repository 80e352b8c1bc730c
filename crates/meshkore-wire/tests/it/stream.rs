use meshkore_wire::{
    Handle,
    content::{Media, Payload},
    frame::{ClientFrame, Recipients},
    stream::{Bounds, Chunk, Reassembler, Reply, Splitter},
};
use proptest::{prelude::*, test_runner::RngSeed};

fn chunk(stream: &str, seq: u64, delta: &str, done: bool) -> Chunk {
    Chunk { stream: stream.into(), seq, delta: delta.into(), done }
}

fn texts(replies: &[Reply]) -> Vec<(&str, bool)> {
    replies.iter().map(|reply| (reply.text.as_str(), reply.complete)).collect()
}

fn ann() -> Handle {
    "ann".parse().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_split_into_frames_that_fit_and_comes_back(unit in "[a\"\\\\\n\u{1}é🚲]{0,6}", times in 0..20_000usize) {
        let text = unit.repeat(times);
        let everyone = Recipients::Many(vec!["🚲".repeat(64); 64]);
        let (mut streams, mut replies) = (Reassembler::default(), Vec::new());
        for chunk in Splitter::new("r1").finish(&text) {
            prop_assert!(ClientFrame::new(Some(&everyone), &chunk)?.as_str().len() < 60_000);
            let Payload::Chunk(read) = Payload::read(&serde_json::value::to_raw_value(&chunk)?) else { panic!("no chunk") };
            replies.extend(streams.push(&ann(), None, None, read));
        }
        prop_assert_eq!(texts(&replies), [(text.as_str(), true)]);
    }

    #[test]
    fn bounds_hold_and_no_text_is_lost(steps in prop::collection::vec((0..6usize, 0..60usize), 0..200)) {
        let mut streams = Reassembler::new(Bounds { streams: 4, stream_bytes: 300, total_bytes: 600 });
        let (mut next, mut replies) = ([0; 6], Vec::new());
        for &(stream, length) in &steps {
            replies.extend(streams.push(&ann(), None, None, chunk(&stream.to_string(), next[stream], &"x".repeat(length), false)));
            next[stream] += 1;
            prop_assert!(streams.held_bytes() <= 600);
        }
        let last = streams.flush(None);
        prop_assert!(last.len() <= 4);
        let kept: usize = replies.iter().chain(&last).map(|reply| reply.text.len()).sum();
        prop_assert_eq!(kept, steps.iter().map(|step| step.1).sum::<usize>());
    }
}

#[test]
fn chunks_are_ordered_and_gaps_are_told() {
    let run = |chunks: &[(u64, &str, bool)]| -> Vec<_> {
        let mut streams = Reassembler::default();
        chunks
            .iter()
            .flat_map(|&(seq, delta, done)| streams.push(&ann(), None, None, chunk("s", seq, delta, done)))
            .collect()
    };
    assert_eq!(texts(&run(&[(1, "b", false), (0, "a", false), (1, "b", false), (2, "c", true)])), [("abc", true)]);
    assert_eq!(texts(&run(&[(0, "a", false), (2, "c", true)])), [("ac", false)]);
    assert_eq!(texts(&run(&[(u64::MAX, "z", true)])), [("z", false)]);
    assert_eq!(texts(&run(&[(0, "old", false), (0, "new", true)])), [("old", false), ("new", true)]);
}

#[test]
fn senders_and_audiences_do_not_mix() {
    let (mut streams, bob) = (Reassembler::default(), "bob".parse::<Handle>().unwrap());
    streams.push(&ann(), None, None, chunk("s", 0, "to all", false));
    streams.push(&ann(), None, Some(&bob.clone().into()), chunk("s", 0, "to bob", false));
    streams.push(&bob, None, None, chunk("s", 0, "from bob", false));
    assert_eq!(texts(&streams.push(&ann(), None, None, chunk("s", 1, "!", true))), [("to all!", true)]);
    assert_eq!(texts(&streams.flush(Some(&bob))), [("from bob", false)]);
    assert_eq!(texts(&streams.flush(None)), [("to bob", false)]);
}

#[test]
fn payloads_are_sorted_by_convention() {
    let read = |json| Payload::read(serde_json::from_str(json).unwrap());
    let written = serde_json::to_string(&chunk("r1", 0, "Hi", false)).unwrap();
    assert_eq!(written, r#"{"type":"message","stream":"r1","seq":0,"delta":"Hi"}"#);
    assert_eq!(read(r#"{"kind":"message","text":"hi"}"#), Payload::Content("hi".into()));
    assert_eq!(read(r#"{"stream":"r1","seq":2,"done":true}"#), Payload::Chunk(chunk("r1", 2, "", true)));
    for other in ["7", "null", r#"["hi"]"#, r#"{"text":7}"#, r#"{"type":"vote"}"#, r#""\ud800""#] {
        assert_eq!(read(other), Payload::Other, "{other}");
    }
    assert_eq!(Media::inline("a/b", b"\xff\0").bytes().unwrap(), b"\xff\0");
}
