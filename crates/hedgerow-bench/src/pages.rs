//! The relay's pages under load, in Chromium.

use std::path::Path;
use std::process::Command;

use crate::server::Server;

pub(crate) fn report() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../meshkore-server/tests/browser/pages.bench.js");
    let (relay, mut node) = (Server::unlimited_relay(), Command::new("node"));
    println!();
    assert!(
        node.args(["--test", "--test-reporter", "spec"])
            .arg(script)
            .env("RELAY_URL", relay.url())
            .status()
            .unwrap()
            .success()
    );
}
