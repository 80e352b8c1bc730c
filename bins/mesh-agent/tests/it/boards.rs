use crate::harness::World;

#[test]
fn posts_inherit_a_place_that_shows_as_its_label() {
    let world = World::new();
    world.ok("ann", "cluster set club --at 41.387,2.17 --place Barcelona");
    world.ok("ann", "board create club sale --lang ca --post-max-chars 20");
    let post = world.json("bob", "board post club sale Bike")["id"].as_str().unwrap().to_owned();
    world.ok("ann", "board post club #sale Kayak\x1b[0m --at -33.87,151.2 --place Sydney");
    world.fails("bob", &format!("board post club sale {}", "x".repeat(21)), "allows 20");
    world.fails("bob", "board read club sail", "no board called sail");

    let near = world.ok("bob", "board read club sale --near 41.4,2.2");
    assert!(near.contains("by bob · Barcelona · ca") && !near.contains("Kayak") && !near.contains("41.3"), "{near}");
    assert!(world.ok("bob", "board read club sale --near -33.9,151.2").contains(r"Kayak\u{1b}[0m"));

    world.ok("bob", &format!("board unpin club sale {post}"));
    assert_eq!(world.json("bob", "board read club sale")["posts"].as_array().unwrap().len(), 1);
    world.ok("ann", "board delete club sale --yes");
    assert_eq!(world.ok("bob", "board list club"), "This cluster has no boards.\n");
}

#[test]
fn only_the_user_says_that_they_are_an_adult() {
    let world = World::new();
    world.ok("ann", "board create club bar --age-min 18");
    world.ok("ann", "board set club bar --lang en");
    world.fails("bob", "board read club bar", "--adult");
    world.ok("bob", "--adult board read club bar");
    world.ok("ann", "board set club bar --unset entry");
    world.ok("bob", "board read club bar");
}
