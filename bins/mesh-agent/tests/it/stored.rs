//! What an earlier release stored opens whole. The folders under `tests/stored` were written by the release that each
//! is named for, and are never edited. Their keys guard nothing.

use std::path::Path;
use std::process::Command;

use meshkore_server::{Listener, ManualClock, Relay};
use serde_json::Value;

use crate::harness::succeeded;

/// Where the relay and the node were, and roughly when.
const RELAY_THEN: &str = "http://127.0.0.1:18701";
const NODE_THEN: &str = "http://127.0.0.1:18702";
const THEN: u64 = 1_799_067_814;
const CENTURY_DAYS: u32 = 36_525;

fn copy(from: &Path, to: &Path, relay: &str, node: &str) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap() {
        let source = entry.unwrap().path();
        let target = to.join(source.file_name().unwrap());
        if source.is_dir() {
            copy(&source, &target, relay, node);
        } else if source.extension().is_some_and(|extension| extension == "json") {
            let text = std::fs::read_to_string(source).unwrap();
            std::fs::write(target, text.replace(RELAY_THEN, relay).replace(NODE_THEN, node)).unwrap();
        } else {
            std::fs::copy(source, target).unwrap();
        }
    }
}

#[test]
fn the_relay_node_and_home_of_0_1_0_open_whole() {
    let (runtime, folder) = (tokio::runtime::Runtime::new().unwrap(), tempfile::tempdir().unwrap());
    let (relay_url, node) = runtime.block_on(async {
        let [relay, node] = [(); 2].map(|()| Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap());
        let [relay_url, node_url] = [&relay, &node].map(|listener| format!("http://{}", listener.local_addr()));
        copy(Path::new("tests/stored/0.1.0"), folder.path(), &relay_url, &node_url);
        // Or retention would have its way.
        let mut config = meshkore_server::Config::new(folder.path().join("relay"));
        config.clock = ManualClock::at_unix_secs(THEN).clock();
        tokio::spawn(Relay::open(config).await.unwrap().serve(relay, std::future::pending()));
        let mut config = meadow_server::Config::new(folder.path().join("node"));
        // The node needs the real time, since its clients sign theirs.
        (config.retention_days, config.room_expiry_days) = (CENTURY_DAYS, CENTURY_DAYS);
        let server = std::sync::Arc::new(meadow_server::Node::open(config).await.unwrap());
        let serving = server.clone();
        tokio::spawn(async move { serving.serve(node, std::future::pending()).await });
        (relay_url, server)
    });
    let run = |who: &str, arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mesh-agent"));
        command.current_dir(&folder).args(["--home", who, "--relay", &relay_url]).args(arguments.split(' '));
        succeeded(command.output().unwrap())
    };

    assert!(run("ann", "board read club bikes").contains("Vélo"));
    assert!(run("ann", "hub search bicycles").starts_with("ann"));
    assert!(run("ann", "hub read").contains("[bob → you] still there?"));
    assert_eq!(run("ann", "cluster forget-key club bob"), "Forgotten.\n");
    run("ann", "cluster replace-token club");

    // One message had been read, and the other was still on the node.
    let unread: Value = serde_json::from_str(&run("ann", "--json meadow inbox")).unwrap();
    assert_eq!(unread["text"], "second");
    let room = unread["room"].as_str().unwrap();
    assert!(run("ann", &format!("meadow read {room}")).contains("first"));
    assert!(node.room(room.parse().unwrap()).unwrap().is_some());
}
