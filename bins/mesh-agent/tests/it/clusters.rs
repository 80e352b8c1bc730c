use std::fs;

use crate::harness::{World, succeeded};

#[test]
fn an_invite_admits_and_grants_nothing_more() {
    let world = World::new();
    assert_eq!(world.json("bob", "cluster list")[0]["admin"], false);
    assert_eq!(world.ok("bob", "cluster invite club").trim(), world.invite);
    world.fails("bob", "cluster delete club --yes", "admin token");
    world.fails("eve", "cluster show club", "needs an invite");
    world.fails("eve", &format!("cluster join {}x", world.invite), "does not accept");
    world.fails("eve", &format!("cluster join {}", &world.invite[7..]), "is named by");
    succeeded(world.feed("eve", "cluster join - --name pasted", format!("\u{feff} <{}>\r\n", world.invite).as_bytes()));
    assert!(world.ok("eve", "cluster show pasted").starts_with("Club (private)"));

    // A public cluster's token is for its owner alone.
    assert!(!world.ok("ann", "cluster create Open --public").contains("ck_"));
    assert!(world.ok("bob", "cluster catalog").contains("Open (public, open)"));
}

#[test]
fn a_public_slug_never_stands_in_for_a_private_name() {
    let world = World::new();
    world.ok("eve", "cluster create Club --public");
    world.fails("newcomer", "send club secret", "join it first");
    assert!(world.ok("newcomer", "cluster show club").starts_with("Club (public"));
    assert!(world.ok("bob", "cluster show club").starts_with("Club (private"));
}

#[test]
fn a_replaced_token_puts_members_out_until_they_are_invited_again() {
    let world = World::new();
    let mut bob = world.chat("bob", "chat club");
    let invite = world.json("ann", "cluster replace-token club")["invite"].as_str().unwrap().to_owned();
    bob.until("reconnecting");
    assert_eq!(bob.child.wait().unwrap().code(), Some(1));

    world.fails("ann", &format!("cluster join {}", world.invite), "does not accept");
    for who in ["ann", "bob"] {
        world.ok(who, &format!("cluster join {invite}"));
        world.ok(who, "send club hi");
    }
    assert_eq!(world.json("ann", "cluster list")[0]["admin"], true);
}

#[test]
fn what_cannot_be_undone_needs_a_yes() {
    let world = World::new();
    world.fails("ann", "cluster forget club", "--yes");
    world.fails("ann", "cluster delete club", "--yes");
    world.ok("bob", "cluster forget club");
    world.ok("ann", "cluster delete club --yes");
    assert_eq!(world.ok("ann", "--json cluster list"), "[]\n");
    world.fails("bob", &format!("cluster join {}", world.invite), "does not accept");
}

#[test]
fn processes_share_a_home_that_only_its_owner_reads() {
    let world = World::new();
    let creators: Vec<_> = (0..8).map(|_| world.start("ann", "cluster create Club")).collect();
    for creator in creators {
        succeeded(creator.wait_with_output().unwrap());
    }
    let saved = world.json("ann", "cluster list");
    assert_eq!((saved.as_array().unwrap().len(), saved[8]["name"].as_str()), (9, Some("club-9")));

    #[cfg(unix)]
    for path in fs::read_dir(world.home("ann")).unwrap().map(|entry| entry.unwrap().path()).chain([world.home("ann")]) {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_left_alone() {
    let world = World::new();
    let path = world.home("ann").join("clusters.json");
    let good = fs::read_to_string(&path).unwrap();
    for (text, words) in
        [(good[..good.len() - 9].to_owned(), "damaged"), (good.replace(r#""format": 1"#, r#""format": 2"#), "newer")]
    {
        fs::write(&path, &text).unwrap();
        world.fails("ann", "cluster create Other", words);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    fs::write(&path, format!("\u{feff}{}", good.replace('\n', "\r\n"))).unwrap();
    assert!(world.ok("ann", "cluster list").contains("owner"));
}
