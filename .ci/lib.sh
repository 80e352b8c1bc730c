# Sourced by .ci/run and by each script in .ci/checks.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The protocols' conformance tools and vectors, which are not part of this repository.
SHARED=$(realpath "${SHARED:-../shared}")
# Tools installed by the checks, kept between runs.
TOOLS=${HEDGEROW_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/hedgerow-ci}
SCRATCH=$(mktemp -d)
export SHARED TOOLS SCRATCH
mkdir -p "$TOOLS"

started=()
clean_up() {
  if ((${#started[@]})); then
    kill "${started[@]}" 2>/dev/null || true
    wait "${started[@]}" 2>/dev/null || true
  fi
  rm -rf "$SCRATCH"
}
trap clean_up EXIT

step() {
  printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# Builds the binaries into target/debug with the features of `cargo test --workspace`,
# so that nothing is compiled twice.
build_binaries() {
  cargo build --workspace --all-targets --locked --quiet
}

# unpack_packages [FLAG...]: packages and verifies every published crate, and unpacks them in $SCRATCH/packages.
# With `--config "$PACKAGES"`, cargo takes them in place of those on crates.io.
unpack_packages() {
  local target=$SCRATCH/target package folder
  # In a target folder that it has used before, cargo verifies against the old packages of a crate's siblings.
  # So the folder is new, and shares only the dependencies that are built already.
  mkdir -p target/debug "$target" "$SCRATCH/packages"
  ln -s "$PWD/target/debug" "$target/debug"
  cargo fetch --locked --quiet
  cargo package --workspace --exclude hedgerow-examples --exclude hedgerow-bench --target-dir "$target" \
    --locked --offline --allow-dirty --quiet "$@"

  PACKAGES=$SCRATCH/packages.toml
  echo '[patch.crates-io]' >"$PACKAGES"
  for package in "$target"/package/*.crate; do
    tar -xzf "$package" -C "$SCRATCH/packages"
    folder=$(basename "$package" .crate)
    echo "${folder%-*} = { path = \"$SCRATCH/packages/$folder\" }" >>"$PACKAGES"
  done
}

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# python_env NAME REQUIREMENT...: makes $TOOLS/NAME a virtual environment that has them.
python_env() {
  local env=$TOOLS/$1
  shift
  [[ -x $env/bin/python ]] || python3 -m venv "$env"
  "$env/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# start_server VARIABLE COMMAND...: runs it until the script ends, and sets
# VARIABLE to the URL on its first line of output.
start_server() {
  local variable=$1 output address
  shift
  output=$(mktemp -p "$SCRATCH")
  "$@" >"$output" &
  started+=($!)
  for _ in {1..300}; do
    if address=$(grep -om1 'http://[^ ]*' "$output"); then
      printf -v "$variable" %s "$address"
      return
    fi
    sleep 0.1
  done
  echo "did not start: $*" >&2
  return 1
}
