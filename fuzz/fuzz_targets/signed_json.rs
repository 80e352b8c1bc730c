//! The canonical form is a fixed point, and is RFC 8785's wherever both apply.
#![no_main]

use jcs_sign::integer::Document;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(document) = Document::parse(bytes) else { return };
    let Ok(canonical) = document.root().to_canonical() else { return };
    assert_eq!(Document::parse(canonical.as_bytes()).unwrap().root().to_canonical().unwrap(), canonical);
    // serde_json gives its private names a meaning.
    if let (Ok(value), false) = (serde_json::from_str::<serde_json::Value>(&canonical), canonical.contains("$serde")) {
        assert_eq!(jcs_sign::canonicalize(&value).unwrap(), canonical);
    }
});
