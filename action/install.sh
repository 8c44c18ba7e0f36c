#!/usr/bin/env bash
# Puts the command on the job's PATH, from the release that has this action's version. One that is there already stays.
set -euo pipefail

if command -v fivetran-lineage >/dev/null; then
    exit 0
fi
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$(dirname "$0")/../Cargo.toml")
folder="$RUNNER_TEMP/fivetran-lineage"
case $(uname -s) in
    Darwin) platform=macosx ;;
    *) platform=manylinux ;;
esac

if ! gh release download "v$version" --pattern "*$platform*.whl" --dir "$folder/wheels" --clobber; then
    echo "::error::Cannot download release v$version. Give a token that can read it, or install the command in an earlier step."
    exit 2
fi
python3 -m pip install --quiet --disable-pip-version-check --no-index --find-links "$folder/wheels" --target "$folder" fivetran-lineage
echo "$folder/bin" >>"$GITHUB_PATH"
