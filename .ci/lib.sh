# Shared by the scripts beside it, which source it from the repository's root.
# shellcheck shell=bash

# Debian keeps nginx in /usr/sbin, which is not on a normal user's PATH.
PATH=$PATH:/usr/sbin

step() {
	printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
}

die() {
	echo "$0: $*" >&2
	exit 1
}

# Prints the directory of each Go module below the root.
nested_modules() {
	find . -mindepth 1 \( -name '.*' -o -name node_modules -o -name testdata \) -prune \
		-o -path './*/go.mod' -exec dirname {} \; | sort
}

# from_conda PACKAGE VERSION CHECK... installs a conda-forge package under
# .tools and puts it on PATH, unless the command CHECK already succeeds.
from_conda() {
	local package=$1 version=$2 prefix=$PWD/.tools/$1
	shift 2
	PATH=$prefix/bin:$PATH
	"$@" &>/dev/null && return
	command -v micromamba >/dev/null ||
		die "need $package$version: put it on PATH, or install micromamba so that it can be fetched"
	step "install $package"
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package$version"
	hash -r
	"$@" >/dev/null
}

# from_apt PROGRAM... installs each program that is not on PATH from the
# package of the same name.
from_apt() {
	local program missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
	for program; do
		command -v "$program" >/dev/null || missing+=("$program")
	done
	((${#missing[@]})) || return 0
	command -v apt-get >/dev/null || die "need ${missing[*]} on PATH"
	((EUID == 0)) || as_root=(sudo "${as_root[@]}")
	step "install ${missing[*]}"
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The race detector links through cgo, which needs a C compiler and libc's headers.
need_race_detector() {
	command -v cc >/dev/null || from_apt build-essential
}
