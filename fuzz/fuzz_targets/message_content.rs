//! No content of a post makes its reader panic, and any text comes back from franking as it went in.
#![no_main]

use meadow_client::content::{Body, Ciphertext, mentions};
use meadow_client::events::Hash;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(Body::unfrank(bytes, Hash::of("no commitment")), None);
    let text = String::from_utf8_lossy(bytes);
    let _ = (Ciphertext::read(&text), mentions(&text).count());
    if let Some(body) = Body::from_public(&text)
        && let Ok((plaintext, commitment)) = body.frank(&[1; 32])
        && let Some((opened, _)) = Body::unfrank(plaintext.as_bytes(), commitment)
    {
        assert_eq!(opened.parts(), body.parts());
    }
    let (plaintext, commitment) = Body::new(&text, None, None).frank(&[2; 32]).unwrap();
    assert_eq!(Body::unfrank(plaintext.as_bytes(), commitment).unwrap().0.parts().0, text);
});
