#!/bin/sh
# Installs what test/windows/wine.ts runs: Wine, Node for Windows, and an empty Windows 10 for each run to start from.
set -eu

if ! command -v wine >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -q
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends wine wine64
fi

folder="$(cd "$(dirname "$0")/../.." && pwd)/.cache/wine"
[ -f "$folder/node/node.exe" ] ||
  micromamba create -qy -p "$folder/node" --platform win-64 --override-channels -c conda-forge nodejs=22

if [ ! -f "$folder/ready" ]; then
  rm -rf "$folder/prefix"
  # Wine would otherwise offer to download .NET and a browser engine. Node refuses Windows 7, which is Wine 8's default.
  env -i PATH=/usr/bin:/bin HOME="$folder" USER=dev WINEPREFIX="$folder/prefix" WINEDEBUG=-all \
    WINEDLLOVERRIDES=mscoree,mshtml= sh -c 'wine winecfg -v win10 && wineserver --wait'
  touch "$folder/ready"
fi
