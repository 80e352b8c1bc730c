#!/usr/bin/env bash
# Every published crate builds from its package alone, and a project on the pure ones needs no async runtime.
source "$(dirname "$0")/../lib.sh"

checkout=$PWD
unpack_packages "$@"
cd "$SCRATCH"
cargo new --quiet --vcs none pure
cd pure
printf '%s = "0.1"\n' jcs-sign props-merge meshkore-wire meadow-events >>Cargo.toml
cat >src/main.rs <<'RUST'
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let signer = meadow_events::Signer::new(jcs_sign::SigningKey::from_seed(&[1; 32]));
    let created = meadow_events::Draft::create(meadow_events::RoomType::Public).sign(&signer, 1)?;
    assert!(created.room().is_some());
    assert!(!props_merge::Props::default().effective().is_age_gated());
    assert!("no cluster".parse::<meshkore_wire::ClusterId>().is_err());
    Ok(())
}
RUST
# With the checkout's settings, the dependencies are built already.
cargo run --quiet --config "$PACKAGES" --config "$checkout/.cargo/config.toml" --target-dir "$checkout/target"
if cargo tree --quiet --config "$PACKAGES" --prefix none | grep -E '^(tokio|mio|futures[a-z-]*|getrandom) '; then
  echo "the pure crates depend on the above" >&2
  exit 1
fi
