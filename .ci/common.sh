# Sourced by each script here. Moves to the repository's root, and makes a scratch folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

# Installs those Debian packages that are missing.
debian() {
    local name missing=()
    for name; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_forge FOLDER PACKAGE...
conda_forge() { micromamba create -yq --override-channels -c conda-forge -p "$@"; }

# Copies the files that git tracks, so that a build neither sees nor leaves litter in the checkout.
copy_source() {
    mkdir -p "$1"
    git -C "$repository" ls-files -z | tar -C "$repository" --null -T - -c | tar -C "$1" -x
}
