#!/usr/bin/env bash
# Packs builds, with the PETSc and SLEPc under each, for a GPU host that has no network and no PETSc.
#
#   scripts/bundle.sh [-o FOLDER] [NAME=]BUILD...
#
# The host needs bash, xz, python3, the same MPI, BLAS and LAPACK, and CUDA's libraries.
# There, `source FOLDER/env.sh` unpacks each build to $GRAFT_BUNDLE/NAME. FOLDER is bundle/ and NAME is the
# build folder's own unless given. GRAFT_GRAPHS names the real graphs' folder, and GRAFT_BUNDLE_CACHE the folder
# that keeps the archives which are slow to compress.
set -euo pipefail
shopt -s extglob nullglob inherit_errexit

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
out=$root/bundle
cache=${GRAFT_BUNDLE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/graft/bundle}
graphs=${GRAFT_GRAPHS:-/usr/share/doc/libmetis-dev/examples/graphs}
# What the host must have. These go with its loader, its MPI launcher or its driver, or are too large to carry.
host_library='^(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv|stdc\+\+|gcc_s|mpi|open-rte|open-pal|blas|lapack'
host_library+='|openblas|cuda|cudart|cublas|cublasLt|cusparse|cusolver|cufft|curand|nvrtc|nvJitLink|nvidia-ml))\.so'

die() {
  echo "bundle.sh: $*" >&2
  exit 1
}

is_elf() { [ -f "$1" ] && [ "$(head -c 4 "$1" | tr -d '\0')" = $'\177ELF' ]; }

# Prints "NAME<tab>FILE" for each library that the given files load, directly or not, short of the host's.
closure() {
  local -A path seen
  local queue=("$@") name file i
  for file in "$@"; do
    while IFS=$'\t' read -r name i; do path[$name]=$i; done \
      < <(ldd "$file" 2>/dev/null | sed -n 's/^\s*\(\S*\) => \(\/.*\) (0x.*/\1\t\2/p')
  done
  for ((i = 0; i < ${#queue[@]}; i++)); do
    while read -r name; do
      if [[ $name =~ $host_library || -n ${seen[$name]:-} ]]; then continue; fi
      [ -n "${path[$name]:-}" ] || die "${queue[i]} needs $name, which the loader does not find here"
      seen[$name]=1
      queue+=("${path[$name]}")
      printf '%s\t%s\n' "$name" "$(realpath "${path[$name]}")"
    done < <(readelf -d "${queue[i]}" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
  done | sort
}

copy_stripped() {
  mkdir -p "$(dirname "$2")"
  cp "$1" "$2"
  if is_elf "$2"; then strip --strip-unneeded "$2"; fi
}

# pack FOLDER ARCHIVE PRESET. Blocks let the host unpack on several cores.
pack() {
  tar -C "$1" --owner=0 --group=0 --sort=name -c . | xz -T0 --block-size=32MiB --x86 --lzma2=preset="$3" >"$2.$$"
  mv "$2.$$" "$2"
}

# pack_cached PREFIX FOLDER LIST: puts the files of a "NAME<tab>FILE" list under FOLDER in an archive of the bundle.
pack_cached() {
  local key archive name file
  key=$({ echo "$2 $3" && cut -f 2 <<<"$3" | xargs -d '\n' stat -c '%s %Y'; } | sha256sum | cut -c 1-12)
  archive=$cache/$1-$key.tar.xz
  if [ ! -f "$archive" ]; then
    echo "Compressing $1 once, into $cache" >&2
    while IFS=$'\t' read -r name file; do copy_stripped "$file" "$work/$key/$2/$name"; done <<<"$3"
    pack "$work/$key" "$archive" 6
  fi
  cp "$archive" "$work/bundle/"
}

pack_build() {
  local name=$1 build=$2 stage=$work/build-$1 programs=() file library needed petsc libraries
  [[ $name =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]] || die "'$name' cannot name a build: give NAME=$build"
  [[ ! -e $stage && $name != @(graphs|libraries|found) ]] || die "the name '$name' is taken: give NAME=$build"
  [ -d "$build/bin" ] || [ -d "$build/lib" ] || die "$build has no bin/ or lib/: it is not a build folder"
  build=$(realpath "$build")
  while IFS= read -r -d '' file; do
    copy_stripped "$file" "$stage/$name/${file#"$build"/}"
    if is_elf "$file"; then programs+=("$file"); fi
  done < <(find "$build/bin" "$build/lib" -xtype f ! -name '*.a' -print0 2>/dev/null)

  needed=$(closure "${programs[@]}")
  IFS=$'\t' read -r library petsc < <(grep '^libpetsc' <<<"$needed") || die "nothing in $build links PETSc"
  [ "${petsc_of[$library]:-$petsc}" = "$petsc" ] ||
    die "$petsc and ${petsc_of[$library]} are both loaded as $library: pack them in separate bundles"
  petsc_of[$library]=$petsc
  libraries=$(printf '%s\t%s\n' "$library" "$petsc" && closure "$petsc")
  pack_cached petsc "libraries/$library" "$libraries"

  while IFS=$'\t' read -r library file; do
    if [[ $file != "$build"/* ]]; then copy_stripped "$file" "$stage/libraries/$name/$library"; fi
  done < <(grep -vxFf <(echo "$libraries") <<<"$needed")
  pack "$stage" "$work/bundle/build-$name.tar.xz" 2
}

if [ "${1:-}" = -o ] && [ $# -ge 2 ]; then
  out=$2
  shift 2
fi
if [ $# -eq 0 ] || [[ $1 == -* ]]; then
  echo "usage: $0 [-o FOLDER] [NAME=]BUILD..." >&2
  exit 2
fi
if [ -n "$(ls -A "$out" 2>/dev/null)" ] && ! grep -qs GRAFT_BUNDLE "$out/env.sh"; then
  die "$out exists and is not a bundle"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/bundle/bench" "$cache"
declare -A petsc_of
for argument in "$@"; do
  if [[ $argument == *=* && ! -d $argument ]]; then
    pack_build "${argument%%=*}" "${argument#*=}"
  else
    pack_build "$(basename "$(realpath -m "$argument")")" "$argument"
  fi
done

list=$(for file in "$graphs"/*.graph; do printf '%s\t%s\n' "${file##*/}" "$file"; done)
if [ -n "$list" ]; then
  pack_cached graphs graphs "$list"
else
  echo "No graphs in $graphs, so the benchmark will skip them: install libmetis-doc or set GRAFT_GRAPHS." >&2
fi
cp "$root"/bench/*.py "$work/bundle/bench/"
cp "$root/scripts/bundle-env.sh" "$work/bundle/env.sh"

mkdir -p "$out"
rm -f "$out"/{build,petsc,graphs}-*.tar.xz
cp -r "$work/bundle/." "$out"
du -h "$out"/*.tar.xz
echo "$out holds $(du -sh "$out" | cut -f 1). On the host: source ${out##*/}/env.sh"
