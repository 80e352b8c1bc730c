//! A Meadow room forks: on one branch a member invites a friend, and on the other the member is banned.
//! Whichever branch arrives first, the ban stands and the invitation is gone. There is no I/O.

use anyhow::{Context, Result, ensure};
use meadow_events::{Draft, Membership, MemoryStore, RoomType, Signer, SigningKey};

fn main() -> Result<()> {
    let [owner, member, friend] = [1, 2, 3].map(|seed| Signer::new(SigningKey::from_seed(&[seed; 32])));
    let mut shared = MemoryStore::default();
    let create = Draft::create(RoomType::Public).sign(&owner, 0)?;
    shared.admit(&create)?;
    let id = create.room().context("a room")?;
    let set = |store: &MemoryStore, by: &Signer, target: &Signer, membership| -> Result<_> {
        let room = store.room(id).context("the room")?;
        Ok(Draft::member(target.agent(), membership).in_room(room, by.agent(), store)?.sign(by, 1)?)
    };
    for agent in [&owner, &member] {
        shared.admit(&set(&shared, agent, agent, Membership::Join)?)?;
    }

    // Neither author has seen the other's event.
    let invite = set(&shared, &member, &friend, Membership::Invite)?;
    let ban = set(&shared, &owner, &member, Membership::Ban)?;
    for order in [[&invite, &ban], [&ban, &invite]] {
        let mut store = shared.clone();
        let verdicts = [store.admit(order[0])?.verdict(), store.admit(order[1])?.verdict()];
        let state = store.room(id).context("the room")?.state(&store);
        let resolved = (state.membership(member.agent())?, state.membership(friend.agent())?);
        println!("verdicts {verdicts:?}; the member and the friend are {resolved:?}");
        ensure!(resolved == (Some(Membership::Ban), None));
    }
    Ok(())
}
