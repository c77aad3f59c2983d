#!/usr/bin/env bash
# Checks the rules of docs/contributing.md that a compiler does not. Usage: check-layers.sh [SOURCE_FOLDER]
set -euo pipefail
cd "${1:-$(dirname "$0")/../src}"

# Each may include itself and those before it. Those before petsc include nothing of PETSc or MPI.
layers=(backend device sparse precond direct plan petsc comm vec mat pc ksp slepc plugin)
failed=0

forbid() {
  local rule=$1 pattern=$2 found
  found=$(grep -rnE --include='*.[ch]*' -- "$pattern" "$3") || return 0
  printf '%s\n%s\n' "$rule:" "$found"
  failed=1
}

for folder in */; do
  [[ " ${layers[*]} " == *" ${folder%/} "* ]] || { echo "$folder has no place among the layers" && failed=1; }
done
knows_petsc=
for i in "${!layers[@]}"; do
  layer=${layers[i]}
  [[ -d $layer ]] || continue
  [[ $layer != petsc ]] || knows_petsc=1
  later=$(IFS='|' && echo "\\.\\.${layers[i + 1]:+|${layers[*]:i+1}}")
  forbid "$layer includes a later layer" "^ *# *include *\"($later)/" "$layer"
  [[ $knows_petsc ]] || forbid "$layer includes PETSc or MPI" '^ *# *include *[<"](petsc|mpi|graft\.h)' "$layer"
done
[[ ! -d backend ]] || forbid "A kernel that starts early must not use the read-only cache" '__ldg|__restrict|global\.nc' backend
forbid "MPI compares ranks slowly: use have_same_ranks or is_within" 'MPI_(Comm_compare|Group_(compare|difference))' .
exit $failed
