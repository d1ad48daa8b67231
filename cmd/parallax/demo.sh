#!/usr/bin/env bash
# demo.sh BINARY: wrecks a scratch project and gets it back. It touches nothing else.
set -euo pipefail

PATH=$(dirname "$(realpath "$1")"):$PATH
scratch=$(mktemp -d)
export XDG_STATE_HOME=$scratch/state GIT_CONFIG_GLOBAL=/dev/null

clean_up() {
	cd /
	parallax unmount "$scratch/project" >/dev/null 2>&1 || true
	rm -rf --one-file-system "$scratch"
}
trap clean_up EXIT

show() {
	printf '\n$ %s\n' "$*"
	eval "$*"
}

fingerprint() {
	find . -mindepth 1 -printf '%p %m %T@\n' | sort
	find . -type f -exec sha256sum {} + | sort
}

mkdir -p "$scratch/project/src"
cd "$scratch/project"
echo '# A project' >README.md
echo 'package main' >src/main.go
echo .env >.gitignore
git init -q .
git add .
git -c user.name=demo -c user.email=demo@example.com commit -qm 'Begin'
echo '// A day of work, not committed.' >>src/main.go
(umask 077 && echo 'TOKEN=only-copy' >.env)
before=$(fingerprint)
cd ..

show parallax mount ./project
show cd project
show 'parallax snapshot -m "all is well"'
show rm -rf src .git .env
show "sh -c 'echo oops > README.md'"
show ls -A
show parallax log
show parallax rollback 1
show ls -A
show parallax audit --verify

if [[ $(fingerprint) != "$before" ]]; then
	echo 'The project is not as it was.' >&2
	exit 1
fi
printf '\nEvery name, mode, mtime and byte is as it was.\n'
