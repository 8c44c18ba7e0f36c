#!/usr/bin/env bash
# Checks what a branch changes. action.yml describes the inputs. This must also run on macOS, whose bash is 3.2.
set -euo pipefail

misuse() {
    echo "::error::$1"
    exit 2
}

# Prints each line that is not blank, without the spaces around it.
lines() {
    sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d' <<<"$1"
}

# A mistyped path or a link would show no change, and so pass every pull request.
require_tracked() {
    git ls-files --error-unmatch -- "$2" >/dev/null || misuse "The input $1 names a path that the repository does not have."
    [ ! -L "${2%/}" ] || misuse "The input $1 names a symbolic link. Give the path that it leads to."
}

# Prints the commit at which the branch left its base. actions/checkout fetches no history unless it is told to.
fork_point() {
    local fetch=(git fetch --quiet --no-tags --no-recurse-submodules)
    if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        "${fetch[@]}" --depth=$(($(git rev-list --count HEAD) + 100)) -- origin "$1" "$(git rev-parse HEAD)" || return
        git merge-base FETCH_HEAD HEAD && return
        "${fetch[@]}" --unshallow -- origin "$1" || return
    else
        git merge-base -- "origin/$1" HEAD 2>/dev/null && return
        git merge-base -- "$1" HEAD 2>/dev/null && return
        "${fetch[@]}" -- origin "$1" || return
    fi
    git merge-base FETCH_HEAD HEAD
}

# Both kinds of input are checked, and a finding outranks any other failure.
status=0
check() {
    local code=0
    fivetran-lineage check "${options[@]}" "$@" -- "$INPUT_CONNECTION" || code=$?
    if [ "$code" != 0 ] && [ "$status" != 1 ]; then
        status=$code
    fi
}

check_schema_file() {
    local before
    before="$scratch/base/$(basename -- "$1")"
    require_tracked schema-file "$1"
    if git diff --quiet "$base" HEAD -- "$1"; then
        echo "The schema file is unchanged." | tee -a "$GITHUB_STEP_SUMMARY"
        return
    fi
    mkdir "$scratch/base"
    git show "$base:./$1" >"$before" || misuse "The base has no such schema-file, so there is nothing to compare it with."
    check --before="$before" --after="$1"
}

# The changed files are copied into a folder of their own, where the command orders them and leaves out down files.
check_migrations() {
    local folders=() folder file
    while IFS= read -r folder; do
        require_tracked migrations "$folder"
        folders+=("$folder")
    done < <(lines "$1")
    git diff -z --name-only --no-renames --diff-filter=d "$base" HEAD -- "${folders[@]}" >"$scratch/list"
    if [ ! -s "$scratch/list" ]; then
        echo "No migration is new or changed." | tee -a "$GITHUB_STEP_SUMMARY"
        return
    fi
    while IFS= read -r -d '' file; do
        mkdir -p "$(dirname "$scratch/changed/$file")"
        cp -- "$file" "$scratch/changed/$file"
    done <"$scratch/list"
    cd "$scratch/changed"
    check --allow-empty --migration=.
}

migrations=$(lines "${INPUT_MIGRATIONS:-}")
[ -n "${INPUT_CONNECTION:-}" ] || misuse "Give the input connection."
[ -n "$migrations${INPUT_SCHEMA_FILE:-}" ] || misuse "Give the input migrations or schema-file."
[ -n "${INPUT_BASE:-}" ] || misuse "This event has no base to compare with. Give the input base."
git rev-parse --git-dir >/dev/null || misuse "Run actions/checkout before this step."
base=$(fork_point "$INPUT_BASE") || misuse "Cannot find where the branch left its base. Check the input base, or check out with fetch-depth 0."
[ "$base" != "$(git rev-parse HEAD)" ] || misuse "The base already has the commit that is checked out, so no change would show. Check out the branch."

options=(--format=github --summary="$GITHUB_STEP_SUMMARY")
case ${INPUT_SNAPSHOT:-} in
    "") ;;
    /*) options+=(--snapshot="$INPUT_SNAPSHOT") ;;
    *) options+=(--snapshot="$PWD/$INPUT_SNAPSHOT") ;;
esac
[ -z "${INPUT_SCHEMA:-}" ] || options+=(--schema="$INPUT_SCHEMA")
[ "${INPUT_ONLY:-}" != true ] || options+=(--only)
[ -z "${INPUT_MAX_AGE:-}" ] || options+=(--max-age="$INPUT_MAX_AGE")
while IFS= read -r name; do
    options+=(--accept="$name")
done < <(lines "${INPUT_ACCEPT:-}")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[ -z "${INPUT_SCHEMA_FILE:-}" ] || check_schema_file "$INPUT_SCHEMA_FILE"
[ -z "$migrations" ] || check_migrations "$migrations"
exit "$status"
