//! Any bytes as each REST body. A refusal is the client's fault, and what is
//! accepted means the same when it is written and read again.
#![no_main]

use meshkore_wire::rest::{CreateBoard, CreateCluster, CreatePost, PatchBoard, PatchCluster, parse_body};

macro_rules! check {
    ($bytes:expr, $($body:ty),+) => {$(
        match parse_body::<$body>($bytes) {
            Ok(body) => assert_eq!(parse_body(&serde_json::to_vec(&body).unwrap()), Ok(body)),
            Err(refusal) => assert!(matches!(refusal.error.status(), 400 | 413 | 422) && !refusal.detail.is_empty()),
        }
    )+};
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The second form has the required fields, which gets the fuzzer to the others.
    let completed = [br#"{"slug":"s","title":"t","#, bytes, b"}"].concat();
    for bytes in [bytes, &completed] {
        check!(bytes, CreateCluster, PatchCluster, CreateBoard, PatchBoard, CreatePost);
    }
});
