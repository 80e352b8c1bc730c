#!/usr/bin/env bash
# Runs the README's commands as they stand there, but with debug builds, and in a home of their own.
source "$(dirname "$0")/../lib.sh"

export CARGO_INSTALL_ROOT=$SCRATCH CARGO_TARGET_DIR=$PWD/target XDG_DATA_HOME=$SCRATCH/data PATH=$SCRATCH/bin:$PATH
# shellcheck disable=SC2016 # The backticks are Markdown.
mapfile -t commands < <(sed -n '/^```sh/,/^```$/{/^```/!p}; s/^`\(cargo run [^`]*\)`.*/\1/p' README.md |
  sed 's/ *# .*//; s/^cargo run --release/cargo run --quiet/; s/^cargo install/& --debug --quiet/')
((${#commands[@]} >= 7))

for command in "${commands[@]}"; do
  echo "-- $command"
  case $command in
    "cargo test --workspace") ;; # .ci/run has a step for it.
    *meshkore-relay | "mesh-agent serve")
      [[ $command != cargo* ]] || ${command/run/build}
      start_server url bash -c "exec $command"
      curl --silent --show-error --fail --output /dev/null "${url:?}/health"
      ;;
    *) bash -c "$command" <<<"hello" ;;
  esac
done
