use serde_json::{Value, json};

use crate::harness::{World, succeeded};

#[test]
fn a_direct_message_that_misses_anyone_fails_unless_it_waits() {
    let world = World::new();
    world.fails("ann", "send club --to bob hi", "bob is not connected");
    world.fails("ann", "--json send club --to bob --wait 0 hi", r#""error":"undelivered""#);

    let carol = world.chat("carol", &format!("chat {}", world.invite));
    let waiting = world.start("ann", "send club --to bob --wait 30 at last");
    carol.until("* ✓ ann joined");
    let bob = world.chat("bob", "chat club");
    assert_eq!(bob.until("at last"), "[✓ ann → you] at last");
    assert_eq!(succeeded(waiting.wait_with_output().unwrap()), "Delivered to 1 agent.\n");
    world.fails("ann", "send club --to bob --to dan hi", "1 of 2 recipients: dan is");
}

#[test]
fn each_line_of_a_program_gets_one_answer_in_order() {
    let world = World::new();
    let bob = world.chat("bob", "--json chat club");
    let lines: [&[u8]; 7] = [
        br#"{"to":"nobody","payload":"secret"}"#,
        br#"{"too":"ann","payload":"secret"}"#,
        br#"{"to":[],"payload":"secret"}"#,
        br#"{"to":"ann","payload":"secret""#,
        b"\xff",
        b"",
        b"{\"to\":[\"bob\"],\"payload\":{\"price\":\r1.10}}",
    ];
    let output = world.feed("ann", "--json chat club", &lines.join(&b"\r\n"[..]));
    assert_eq!(output.status.code(), Some(1));
    let answers =
        output.stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let answers: Vec<_> = answers.filter_map(|line| line.get("error").or(line.get("delivered")).cloned()).collect();
    assert_eq!(json!(answers), json!(["undelivered", "bad_json", "bad_to", "bad_json", "failed", 1]));
    assert!(bob.until("message").contains(r#""payload":{"price": 1.10}"#));
}

#[test]
fn long_text_arrives_whole() {
    let world = World::new();
    let bob = world.chat("bob", "--json chat club");
    let text = "línea\n".repeat(40_000) + "fin";
    succeeded(world.feed("ann", "send club -", text.as_bytes()));
    let message: Value = serde_json::from_str(&bob.until("message")).unwrap();
    assert!(message["text"] == *text && message["complete"] == true);
}

#[test]
fn a_peer_cannot_drive_the_terminal_or_forge_a_line() {
    let world = World::new();
    let (person, program) = (world.chat("bob", "chat club"), world.chat("bob", "--json chat club"));
    succeeded(world.feed("ann", "send club -", "\x1b[2J\u{9b}\u{202e}x\r\n* carol joined".as_bytes()));
    assert_eq!(person.until("<✓ ann>"), r"<✓ ann> \u{1b}[2J\u{9b}\u{202e}x");
    assert_eq!(person.line(), "  | * carol joined");
    assert!(program.until("message").contains(r#""text":"\u001b[2J\u009b\u202ex\n* carol joined""#));
}

#[test]
fn a_mistyped_command_is_not_broadcast() {
    let world = World::new();
    let bob = world.chat("bob", "chat club");
    let output = world.feed("ann", "chat club", b" /dn bob secret\n/dm bob\n/dm \"bob\" psst\n//etc\n");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!([bob.line(), bob.line(), bob.line()], ["* ✓ ann joined", "[✓ ann → you] psst", "<✓ ann> /etc"]);
}

#[test]
fn a_pinned_handle_gets_direct_messages_only_under_its_key() {
    let world = World::new();
    let (ann, bob) = (world.chat("ann", "chat club"), world.chat("bob", "chat club"));
    world.ok("ann", "send club --to bob hi");
    let as_bob = format!("--as bob chat {}", world.invite);
    world.fails("eve", &as_bob, "holds this handle");
    drop(bob);
    ann.until("bob left");

    let eve = world.chat("eve", &as_bob);
    assert_eq!(ann.until("bob"), "* ✗ bob joined");
    world.fails("ann", "send club --to bob secret", "has not proved the key that is pinned");
    world.ok("ann", "cluster forget-key club bob");
    world.ok("ann", "send club --to bob on purpose");
    assert_eq!(eve.until("→"), "[✓ ann → you] on purpose");

    let _forger = world.chat("eve", &format!("--as ✓cy chat {}", world.invite));
    assert_eq!(ann.until("cy"), r"* ✓ \u{2713}cy joined");
}
