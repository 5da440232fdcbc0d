# shellcheck shell=bash
# What the scripts that install outside tools share. The sourcing script's first argument may name the folder.

tools=${1:-${BRAIN_TEST_TOOLS:-$HOME/.cache/brain-test-tools}}
mkdir -p "$tools/bin"
export PATH="$tools/bin:$PATH"

# once NAME COMMAND...: runs COMMAND with an empty folder as $prefix, unless it already has.
once() {
  prefix="$tools/$1"
  shift
  if [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ]; then
    echo "installing $*" >&2
    rm -rf "$prefix"
    "$@"
    echo "$*" >"$prefix/.installed"
  fi
}
link() { for program in "$@"; do ln -sf "$prefix/$program" "$tools/bin/"; done; }

from_conda() { micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"; }
from_npm() { npm install --silent --no-audit --no-fund --prefix "$prefix" "$@"; }
from_pypi() { python3 -m venv "$prefix" && "$prefix/bin/pip" install --quiet "$@"; }

install_node() {
  once node from_conda nodejs=22.22.3
  link bin/node bin/npm bin/npx
}
install_typescript() {
  once typescript from_npm typescript@7.1.2
  link node_modules/.bin/tsc
}
install_codex() {
  once codex from_npm @openai/codex@0.177.3
  link node_modules/.bin/codex
}

# debian_packages PACKAGE...: installs them, unless they all are.
debian_packages() {
  if ! dpkg --status "$@" >/dev/null 2>&1; then
    echo "installing $*" >&2
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update --quiet=2
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --yes "$@" >/dev/null
  fi
}

# from_debian PROGRAM [PACKAGE]: links a system program, installing it first unless it is on PATH.
from_debian() {
  command -v "$1" >/dev/null || debian_packages "${2:-$1}"
  found=$(command -v "$1")
  [ "$found" = "$tools/bin/$1" ] || ln -sf "$found" "$tools/bin/"
}
