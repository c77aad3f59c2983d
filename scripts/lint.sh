#!/usr/bin/env bash
# Checks format and lint, of the files named or else of all that git does not ignore.
# Usage: lint.sh [--build DIR] [--jobs N] [FILE...]
# clang-tidy reads DIR/compile_commands.json; `make lint` makes that and installs the linters.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd -P)
build=$root/build
jobs=$(nproc)
files=()
while (($#)); do
  case $1 in
    --build) build=$(realpath -m -- "${2:?--build needs a folder}") && shift ;;
    --jobs) jobs=${2:?--jobs needs a number} && shift ;;
    -*) echo "usage: lint.sh [--build DIR] [--jobs N] [FILE...]" >&2 && exit 2 ;;
    *)
      [[ -f $1 ]] || { echo "lint.sh: $1 is not a file" >&2 && exit 2; }
      files+=("$(realpath --relative-to="$root" -- "$1")")
      ;;
  esac
  shift
done
cd "$root"
if ((${#files[@]} == 0)); then
  mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard)
  ((${#files[@]})) || { echo "lint.sh: outside a git checkout, name the files" >&2 && exit 2; }
fi

formatted=() units=() shell=() python=() typed=() runner=()
for file in "${files[@]}"; do
  [[ -f $file ]] || continue
  case $file in
    *.c | *.cpp) formatted+=("$file") units+=("$file") ;;
    *.h | *.hpp | *.cu | *.cuh) formatted+=("$file") ;;
    *.sh | .ci/run) shell+=("$file") ;;
    test/conformance/*.py) python+=("$file") runner+=("$file") ;;
    test/*.py) python+=("$file") ;;
    *.py) python+=("$file") typed+=("$file") ;;
  esac
done

failed=()
check() {
  local name=$1 start=$SECONDS
  shift
  "$@" || failed+=("$name")
  echo "$name: $((SECONDS - start)) s"
}

# Nearly all of clang-tidy's time goes to the headers of PETSc, Catch2 and the standard library, so a folder's units are
# checked several at once, as one. If that fails, perhaps only for a clash of private names, each half is checked apart.
# Headers are checked through the units that include them. Output is held so that parallel runs do not interleave.
tidy_together() {
  local build=$1 output unit others=() status=0
  shift
  for unit in "${@:2}"; do others+=("--extra-arg=-include$PWD/$unit"); done
  local command=(clang-tidy -p "$build" --quiet --extra-arg=-w "${others[@]}" "$1")
  # With one cheap check, a clash shows in a fraction of the time.
  if (($# == 1)) || "${command[@]}" '--checks=-*,readability-duplicate-include' &>/dev/null; then
    output=$("${command[@]}" 2>&1) && return
  fi
  (($# > 1)) || { printf '%s\n' "$output" && return 1; }
  tidy_together "$build" "${@:1:$#/2}" || status=1
  tidy_together "$build" "${@:$#/2+1}" || status=1
  return $status
}
export -f tidy_together

# Prints a line for each group of units. Those of one folder and language share their flags.
group_units() {
  printf '%s\n' "$@" | sort | awk '{
    kind = $0; sub(/[^\/]*\./, "", kind)
    if (NR > 1 && (kind != last || size == 16 || /main\.cpp$/ || alone)) { print ""; size = 0 }
    printf "%s\"%s\"", size++ ? " " : "", $0
    last = kind; alone = /main\.cpp$/
  } END { print "" }'
}

tidy() {
  local database=$build/compile_commands.json unit built=()
  [[ -f $database ]] || { echo "$database is missing: run make lint, or name a build folder" >&2 && return 1; }
  for unit in "$@"; do
    if grep -qF "/$unit\"" "$database"; then
      built+=("$unit")
    else
      echo "clang-tidy: skipping $unit, which this configuration does not build"
    fi
  done
  ((${#built[@]} == 0)) || group_units "${built[@]}" | xargs -L 1 -P "$jobs" bash -c 'tidy_together "$@"' - "$build"
}

venv=$build/lint-venv
if ((${#python[@]})) && ! cmp -s scripts/lint-requirements.txt "$venv/requirements.txt"; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r scripts/lint-requirements.txt
  cp scripts/lint-requirements.txt "$venv/requirements.txt"
fi
export RUFF_CACHE_DIR=$build/ruff-cache MYPY_CACHE_DIR=$build/mypy-cache

check layers scripts/check-layers.sh
((${#formatted[@]} == 0)) || check clang-format clang-format --dry-run --Werror "${formatted[@]}"
((${#shell[@]} == 0)) || check shellcheck shellcheck --external-sources "${shell[@]}"
((${#python[@]} == 0)) || check "ruff check" "$venv/bin/ruff" check --quiet "${python[@]}"
((${#python[@]} == 0)) || check "ruff format" "$venv/bin/ruff" format --quiet --diff "${python[@]}"
((${#typed[@]} == 0)) || check mypy "$venv/bin/mypy" "${typed[@]}"
# Apart, since a module of its has the name of one of the benchmark's.
((${#runner[@]} == 0)) || check "mypy, conformance" "$venv/bin/mypy" "${runner[@]}"
((${#units[@]} == 0)) || check clang-tidy tidy "${units[@]}"

if ((${#failed[@]})); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
