# shellcheck shell=bash
# A bundle's env.sh. Sourced from bash, it unpacks the bundle to a new temporary folder, $GRAFT_BUNDLE, and sets the
# environment for the builds there. It returns 1 if a library is still missing.

# Prints the folders that may hold CUDA's and the driver's libraries, a toolkit's before Python wheels'.
graft_cuda_folders() {
  local nvcc site folder
  nvcc=$(readlink -f "$(command -v nvcc)")
  site=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))' 2>/dev/null)
  for folder in "${CUDA_HOME:-/usr/local/cuda}/lib64" "${nvcc:+${nvcc%/bin/*}/lib64}" /usr/local/cuda-*/lib64 \
    /usr/local/nvidia/lib64 "${site:-/usr/lib}"/nvidia/*/lib; do
    if [ -d "$folder" ]; then readlink -f "$folder"; fi
  done | awk '!seen[$0]++'
}

# Prints "NAME<tab>FILE" for each library that this host can load.
graft_host_libraries() {
  local folder file
  PATH=$PATH:/sbin:/usr/sbin ldconfig -p | sed -n 's/^\s*\(\S*\) (.*64.*) => \(.*\)/\1\t\2/p'
  while read -r folder; do
    for file in "$folder"/*.so*; do printf '%s\t%s\n' "${file##*/}" "$file"; done
  done < <(tr : '\n' <<<"$LD_LIBRARY_PATH" | grep .)
}

graft_unpack() {
  local bundle found file name missing
  local -A host
  bundle=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
  GRAFT_BUNDLE=$(mktemp -d -t graft-bundle.XXXXXX) || return
  found=$GRAFT_BUNDLE/found
  mkdir "$found" "$GRAFT_BUNDLE/libraries"
  printf '%s\0' "$bundle"/*.tar.xz | XZ_DEFAULTS=-T0 xargs -0 -n 1 -P 0 tar -C "$GRAFT_BUNDLE" -xJf || return
  export GRAFT_BUNDLE GRAFT_GRAPHS=$GRAFT_BUNDLE/graphs

  LD_LIBRARY_PATH=$({ tr : '\n' <<<"${LD_LIBRARY_PATH:-}" && graft_cuda_folders; } | grep . | paste -sd :)
  while IFS=$'\t' read -r name file; do host[$name]=$file; done < <(graft_host_libraries)
  # Only PETSc and SLEPc override the host's own libraries, which the host's programs load from this same path.
  for file in "$GRAFT_BUNDLE"/libraries/*/*; do
    name=${file##*/}
    if [[ $name == libpetsc* || $name == libslepc* || -z ${host[$name]:-} ]]; then ln -sf "$file" "$found/"; fi
  done
  for name in libblas.so.3 liblapack.so.3; do
    if [[ -z ${host[$name]:-} && -n ${host[libopenblas.so.0]:-} ]]; then
      ln -s "${host[libopenblas.so.0]}" "$found/$name"
    fi
  done
  export LD_LIBRARY_PATH=$found${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  # One host needs no network transports, and probing for them slows every start.
  export OMPI_MCA_pml=${OMPI_MCA_pml:-ob1} OMPI_MCA_btl=${OMPI_MCA_btl:-self,vader}
  export OPENBLAS_NUM_THREADS=${OPENBLAS_NUM_THREADS:-1}

  missing=$(ldd "$GRAFT_BUNDLE"/*/bin/* "$GRAFT_BUNDLE"/*/lib/* 2>&1 |
    sed -n 's/^\s*\(\S*\) => not found/\1/p; s/.*version .\(.*\). not found.*/\1/p' | sort -u | paste -sd ' ')
  echo "Graft's builds are under $GRAFT_BUNDLE (\$GRAFT_BUNDLE)." >&2
  if [ -n "$missing" ]; then
    echo "This host lacks: $missing" >&2
    return 1
  fi
}

graft_unpack
