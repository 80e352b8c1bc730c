//! Signs a Meadow event, verifies it as a receiver would, and shows what tampering does.

use anyhow::{Result, ensure};
use meadow_events::json::ToJson;
use meadow_events::{Draft, Reason, RoomType, Signer, SigningKey, Unverified};

fn main() -> Result<()> {
    // Take a real key's seed from the system, with `getrandom` for example.
    let alice = Signer::new(SigningKey::from_seed(&[1; 32]));
    let json = Draft::create(RoomType::Public).sign(&alice, 1_800_000_000_000)?.to_json();
    println!("{json}");

    let event = Unverified::parse(json.as_bytes())?.verify()?;
    println!("{} is a {} by {}", event.id(), event.body().kind(), event.author());
    ensure!(event.author() == alice.agent());

    let tampered = Unverified::parse(json.replace("public", "private").as_bytes());
    println!("tampered: {tampered:?}");
    ensure!(tampered == Err(Reason::BadId));
    Ok(())
}
