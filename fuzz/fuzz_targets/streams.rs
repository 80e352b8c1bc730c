//! Any sequence of chunks from a few senders. The reassembler keeps its bounds,
//! and neither invents text nor mixes senders up.
#![no_main]

use meshkore_wire::Handle;
use meshkore_wire::content::Payload;
use meshkore_wire::stream::{Bounds, Chunk, Reassembler, Splitter};

const BOUNDS: Bounds = Bounds { streams: 3, stream_bytes: 200, total_bytes: 400 };

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let senders: [Handle; 2] = ["a", "é"].map(|name| name.parse().unwrap());
    let mut reassembler = Reassembler::new(BOUNDS);
    let (mut replies, mut sent) = (Vec::new(), 0);
    for &[flags, seq, length] in bytes.as_chunks().0 {
        let from = &senders[usize::from(flags & 1)];
        if flags >= 0xf0 {
            replies.extend(reassembler.flush(Some(from)));
            continue;
        }
        let delta = from.as_str().repeat(usize::from(length / 4));
        sent += delta.len();
        let seq = if seq == u8::MAX { u64::MAX } else { u64::from(seq % 8) };
        let chunk = Chunk { stream: (flags & 6).to_string(), seq, delta, done: flags & 24 == 24 };
        replies.extend(reassembler.push(from, None, None, chunk));
        assert!(reassembler.held_bytes() <= BOUNDS.total_bytes);
    }
    replies.extend(reassembler.flush(None));
    assert_eq!(reassembler.held_bytes(), 0);
    assert!(replies.iter().map(|reply| reply.text.len()).sum::<usize>() <= sent);
    assert!(replies.iter().all(|reply| reply.text.trim_matches(|c| reply.from.as_str().contains(c)).is_empty()));

    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Ok(payload) = serde_json::from_str(text) {
        Payload::read(payload);
    }
    let deltas: String = Splitter::new("s").finish(text).into_iter().map(|chunk| chunk.delta).collect();
    assert_eq!(deltas, text);
});
