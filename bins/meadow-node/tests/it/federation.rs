//! Three processes on loopback, joined by links that the test can cut.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use meadow_client::Client;
use meadow_events::api::*;
use meadow_events::*;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::call;
use crate::process::{Running, command, node_id, room_of, start};

/// Where each node's peer port is now, and whether the third is cut off. A change ends every connection.
type Wiring = watch::Sender<([String; 3], bool)>;

async fn link(listener: TcpListener, from: usize, to: usize, wiring: Wiring) {
    while let Ok((mut near, _)) = listener.accept().await {
        let mut wiring = wiring.subscribe();
        let (ports, is_cut) = wiring.borrow_and_update().clone();
        tokio::spawn(async move {
            if !(is_cut && (from == 2 || to == 2))
                && let Ok(mut far) = TcpStream::connect(&ports[to]).await
            {
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                    _ = wiring.changed() => {}
                }
            }
        });
    }
}

async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(Duration::from_secs(120), wait).await.unwrap_or_else(|_| panic!("it never came about that {what}"));
}

fn signer(number: u8) -> Signer {
    Signer::new(SigningKey::from_seed(&[number; 32]))
}

fn holds(node: &Running, ids: &[EventId]) -> bool {
    ids.chunks(MAX_FETCHED).all(|ids| {
        let request = EventsRequest { ids: ids.to_vec() };
        call::<EventsAnswer>(&node.address, path::EVENTS, &signer(9), &request).unwrap().unknown.is_empty()
    })
}

/// Publishes until it is stopped or its node is gone, and returns what was accepted.
fn write(
    address: &str,
    events: impl Iterator<Item = VerifiedEvent>,
    count: &AtomicUsize,
    stop: &AtomicBool,
) -> Vec<EventId> {
    let publish = |event| {
        let request = SyncRequest { outbox: vec![event], limit_bytes: Some(1), ..Default::default() };
        let answer: SyncAnswer = call(address, path::SYNC, &signer(1), &request)?;
        count.fetch_add(1, SeqCst);
        Some(answer.accepted[0])
    };
    events.take_while(|_| !stop.load(SeqCst)).map_while(publish).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn three_nodes_converge_after_a_kill_and_a_cut_and_carry_a_dm() {
    let (folder, wiring) = (tempfile::tempdir().unwrap(), Wiring::default());
    let data = ["first", "second", "third"].map(|name| folder.path().join(name));
    let mut peers = [const { Vec::new() }; 3];
    for (from, to) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        peers[from].push(format!("{}@http://{}", node_id(&data[to]), listener.local_addr().unwrap()));
        tokio::spawn(link(listener, from, to, wiring.clone()));
    }
    let launch = |node: usize| {
        let flags = ["--peer-listen", "127.0.0.1:0", "--round-ms", "300", "--peer", &peers[node].join(",")];
        let running = start(&data[node], &flags);
        wiring.send_modify(|(ports, _)| ports[node].clone_from(&running.others["peers"]));
        running
    };
    let [first, second, third] = [0, 1, 2].map(launch);

    // Each node gets a branch of the same room.
    let (counts, stop) = (Arc::<[AtomicUsize; 3]>::default(), Arc::<AtomicBool>::default());
    let writers = [(0, &first), (1, &second), (2, &third)].map(|(node, running)| {
        let (address, counts, stop) = (running.address.clone(), Arc::clone(&counts), Arc::clone(&stop));
        std::thread::spawn(move || write(&address, room_of(&signer(1), node as u64), &counts[node], &stop))
    });
    let load_goes_on = async |nodes: &[usize]| {
        let before = counts.each_ref().map(|count| count.load(SeqCst));
        until("writes went on", async || nodes.iter().all(|&node| counts[node].load(SeqCst) > before[node] + 25)).await;
    };
    load_goes_on(&[0, 1, 2]).await;
    wiring.send_modify(|(_, is_cut)| *is_cut = true);
    load_goes_on(&[0, 1, 2]).await;
    drop(second);
    load_goes_on(&[0, 2]).await;
    stop.store(true, SeqCst);
    let accepted = writers.map(|writer| writer.join().unwrap());
    assert!(!holds(&third, &accepted[0]) && !holds(&first, &accepted[2]));

    let (second, accepted) = (launch(1), Vec::from_iter(BTreeSet::from_iter(accepted.concat())));
    wiring.send_modify(|(_, is_cut)| *is_cut = false);
    for node in [&first, &second, &third] {
        until("every node held every accepted event", async || holds(node, &accepted)).await;
    }

    let open = async |name, node: &Running| {
        let client = Client::open(folder.path().join(name), &format!("http://{}", node.address)).await.unwrap();
        client.register(name).await.unwrap();
        client
    };
    let (ann, bob) = (open("ann", &first).await, open("bob", &third).await);
    until("the first node knew Bob", async || ann.lookup(bob.id()).await.is_ok()).await;
    until("the third node knew Ann", async || bob.lookup(ann.id()).await.is_ok()).await;
    ann.dm(bob.id(), "The key is under the mat.").await.unwrap();
    until("Bob was invited", async || bob.sync().await.is_ok() && !bob.invitations().unwrap().is_empty()).await;
    bob.join(bob.invitations().unwrap()[0].room).await.unwrap();
    let text = || bob.unread(1).unwrap().pop().and_then(|message| message.text);
    until("Bob read the message", async || bob.sync().await.is_ok() && text().is_some()).await;
    assert_eq!(text().unwrap(), "The key is under the mat.");

    until("`peers` showed two healthy peers", async || {
        let listed = String::from_utf8(command(&data[0]).arg("peers").output().unwrap().stdout).unwrap();
        listed.matches(r#""state": "ok""#).count() == 2 && listed.matches(r#""points": 0"#).count() == 2
    })
    .await;
}

#[test]
fn a_bad_peer_entry_stops_the_start_and_names_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let id = node_id(folder.path());
    for (entry, cause) in
        [(id.clone(), "no @"), ("n_1@http://a.test".into(), "43"), (format!("{id}@a.test"), "http://")]
    {
        let output = command(folder.path()).args(["--peer-listen", "127.0.0.1:0", "--peer", &entry]).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr).unwrap().contains(cause));
    }
}
