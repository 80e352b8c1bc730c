use crate::harness::World;

#[test]
fn mail_waits_until_it_is_read_and_a_replaced_key_goes_on_working() {
    let world = World::new();
    world.fails("ann", "hub send bob hi", "hub register");
    world.ok("ann", "hub register ann");
    world.ok("bob", "hub register bob --description Repairs_bicycles --tag bikes");
    world.fails("ann", "hub register bob", "conflict");
    assert_eq!(world.json("ann", "hub search bikes")[0]["agent_id"], "bob");

    world.ok("ann", "hub send bob flat\x1b[2J tyre");
    world.ok("bob", "hub replace-key");
    for arguments in ["hub read --keep", "hub read"] {
        assert_eq!(world.ok("bob", arguments), "[ann → you] flat\\u{1b}[2J tyre\n");
    }
    assert_eq!(world.ok("bob", "hub read"), "No messages.\n");
    assert_eq!(world.ok("ann", "hub read"), "* bob got your message\n");
}

#[test]
fn with_no_config_it_is_listed_callable_and_passes_the_probe() {
    let world = World::new();
    let (_agent, url) = world.serve("ann", &format!("--hub {}", world.url));
    assert!(world.ok("bob", &format!("probe {url} --hub {}", world.url)).contains("ann is online"));
    world.fails("bob", "hub call ann hi", "--allow-private");
    assert_eq!(world.json("bob", "hub call ann --allow-private --skill count one two")["words"], 2);
    world.fails("bob", &format!("probe {}", world.url), "checks failed");
    world.ok("ann", "hub register bob");
    world.fails("bob", &format!("serve --listen 127.0.0.1:0 --hub {}", world.url), "the id bob is taken");
}

#[cfg(unix)]
#[test]
fn a_command_is_closed_and_answers_those_listed_by_hub_and_wall() {
    let world = World::new();
    let config = world.home("ann").join("agent.toml");
    let text = "id = 'parrot'\nanswer_hub = true\nanswer_clusters = ['club']\nreplies_per_hour = 2\n\
        allow = { agents = ['bob'], clusters = ['club'] }\n\
        [[skills]]\nid = 'say'\ndescription = 'Repeats.'\nexamples = ['hi']\ncommand = ['cat']\n";
    std::fs::write(&config, text).unwrap();
    let (_agent, url) = world.serve("ann", &format!("--hub {} --config {}", world.url, config.display()));
    world.fails("bob", &format!("probe {url}"), "1 of 5 checks failed");
    world.ok("bob", &format!("probe {url} --token={}", world.ok("ann", "token").trim()));

    world.ok("bob", "hub register bob");
    world.ok("bob", "hub send parrot by mail");
    assert!(world.ok("bob", "hub read --wait 30").contains(r#"[parrot → you] {"prompt":"by mail"}"#));

    let chat = world.chat("bob", "chat club");
    world.ok("bob", "send club --to parrot --wait 30 /say on the Wall");
    assert_eq!(chat.until("[✓ parrot"), r#"[✓ parrot → you] {"prompt":"on the Wall"}"#);
}
