//! Splices the input into a valid header and signs the result, so that it gets past the id and the signature.
#![no_main]

use meadow_events::json::ToJson;
use meadow_events::*;

#[expect(dead_code)]
#[path = "../../crates/meadow-events/tests/it/histories.rs"]
mod histories;

static SAMPLE: std::sync::LazyLock<(Vec<VerifiedEvent>, MemoryStore)> =
    std::sync::LazyLock::new(|| histories::generate(&[0, 7, 0, 0, 0, 8, 0, 0, 0, 9, 0, 0]));

libfuzzer_sys::fuzz_target!(|input: (u8, u16, u8, &[u8])| {
    let ((events, store), (which, at, cut, bytes)) = (&*SAMPLE, input);
    let _ = (Unverified::parse(bytes), Report::parse(bytes), json::from_slice::<Attestation>(bytes));

    let model = &events[usize::from(which) % events.len()];
    let mut header = model.header_json().as_bytes().to_vec();
    let at = usize::from(at) % header.len();
    header.splice(at..header.len().min(at + usize::from(cut)), bytes.iter().copied());
    let Some(header) = Document::parse(&header).ok().and_then(|header| header.root().to_canonical().ok()) else {
        return;
    };
    let (hash, mut signers) = (Hash::of(&header), (0..4).map(histories::signer));
    let sig = signers.find(|signer| signer.agent() == model.author()).unwrap().key().sign(&hash.to_bytes());
    let json = format!(r#"{{"header":{header},"id":"e_{hash}","sig":"{sig}"}}"#);
    let Ok(event) = Unverified::parse(json.as_bytes()).and_then(Unverified::verify) else { return };
    assert_eq!(json::from_slice(event.to_gateway_safe().as_str().as_bytes()), Ok(event.clone()));
    admit(event.room().and_then(|room| store.room(room)), &event, store).unwrap();
    admit_agent_event(&event, store).unwrap();
});
