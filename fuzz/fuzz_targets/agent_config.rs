//! Any bytes as an agent's TOML file. Each skill that is accepted can be built without a panic.
#![no_main]

// The module alone, because the whole crate would add minutes to the fuzzers' build.
#[allow(dead_code)]
#[path = "../../crates/meshkore-agent/src/config/file.rs"]
mod file;

const START: &[u8] = b"id = 'abc'\n[[skills]]\nid = 's'\ndescription = 'd'\nexamples = ['e']\n";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for start in [&[], START, &[START, b"command = ['c']\n"].concat(), &[START, b"url = 'u'\ntimeout_secs = "].concat()]
    {
        match file::File::parse(&[start, bytes].concat()) {
            Ok(file) => {
                for skill in file.skills {
                    assert!(skill.command.is_some() != skill.url.is_some());
                    assert!(skill.public || !skill.own_key);
                    assert!(skill.timeout_secs.is_none_or(|secs| std::time::Duration::try_from_secs_f64(secs).is_ok()));
                }
            }
            Err(fault) => assert!(!fault.is_empty()),
        }
    }
});
