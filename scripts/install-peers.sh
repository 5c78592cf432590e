#!/usr/bin/env bash
# Installs the programs that test/interop and test/bench compare tfwire with, from conda-forge.
set -euo pipefail
peers=${TFWIRE_PEERS:-$HOME/.cache/tfwire-peers}

# install NAME PACKAGE...: one environment a NAME, made again when its package list changes.
install() {
  local prefix=$peers/$1
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" = "$*" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install $*: https://mamba.readthedocs.io" >&2
    exit 1
  fi
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/.packages"
}

install tools libprotobuf buf grpcurl
install tf python=3.12 tensorflow-cpu=2.19.1 pytest
# TPUEstimator and session_support.py ended with 2.15.
install tf215 python=3.11 tensorflow-cpu=2.15 tensorflow-estimator
# The conformance runner is built against a newer glibc than many distributions have.
install glibc 'sysroot_linux-64>=2.39' libstdcxx
install node-early nodejs=20.1
install node-newest nodejs
