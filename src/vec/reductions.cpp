// Dots, norms and extrema. With Global they span the vector's ranks; without, they are its sequential or local form.
#include "vec/call.hpp"

namespace graft {
namespace {

using Kind = ReductionKind;

// Reduces x with each y[i], on this rank. It returns false if a group has taken its failure.
bool reduce(Call& call, Vec x, PetscInt count, const Kind* kinds, const Vec* y, PetscScalar* results) {
  const PetscInt size = x->map->n;
  const bool has_worked = call.attempt([&] {
    const Scalar* shared = call.read(x, size);
    std::vector<Reduction> wanted(static_cast<std::size_t>(count));
    for (PetscInt i = 0; i < count; ++i) wanted[i] = {shared, call.read(y[i], size), kinds[i]};
    device().queue().reduce(call.name(), static_cast<Index>(size), wanted.data(), static_cast<int>(count),
                            scalars(results));
  });
  if (!has_worked) std::fill_n(results, count, Group::failed_sum());
  return has_worked;
}

PetscScalar reduce(Call& call, Kind kind, Vec x, Vec y) {
  PetscScalar result = 0;
  reduce(call, x, 1, &kind, &y, &result);
  return result;
}

template <bool Global>
void over_ranks(Vec x, void* values, PetscInt count, MPI_Datatype type, MPI_Op op) {
  if (!Global) return;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, op, comm_of(x)), "reduce");
}

void log_flops(Vec x, PetscInt each) {
  check(PetscLogFlops(static_cast<PetscLogDouble>(each) * static_cast<PetscLogDouble>(x->map->n)));
}

template <bool Global>
void take_dots(Call& call, Vec x, PetscInt count, const Kind* kinds, const Vec* y, PetscScalar* results) {
  const bool has_worked = reduce(call, x, count, kinds, y, results);
  if (Global) Group::sum_products(comm_of(x), results, count, !has_worked);
  log_flops(x, 2 * count);
}

template <bool Global, Kind Dot>
PetscErrorCode VecMDot_Graft(Vec x, PetscInt count, const Vec* y, PetscScalar* results) {
  return device_call("VecMDot", [&](Call& call) {
    const std::vector<Kind> kinds(static_cast<std::size_t>(count), Dot);
    take_dots<Global>(call, x, count, kinds.data(), y, results);
  });
}

template <bool Global, Kind Dot>
PetscErrorCode VecDot_Graft(Vec x, Vec y, PetscScalar* result) {
  constexpr Kind kKind = Dot;
  return device_call("VecDot", [&](Call& call) { take_dots<Global>(call, x, 1, &kKind, &y, result); });
}

template <bool Global>
PetscErrorCode VecDotNorm2_Graft(Vec s, Vec t, PetscScalar* dot, PetscScalar* squared_norm) {
  return device_call("VecDotNorm2", [&](Call& call) {
    // Both as dots of t, which is then read once.
    const std::array<Kind, 2> kinds = {Kind::dot, Kind::dot};
    const std::array<Vec, 2> others = {s, t};
    std::array<PetscScalar, 2> results{};
    reduce(call, t, 2, kinds.data(), others.data(), results.data());
    over_ranks<Global>(s, results.data(), 2, MPIU_SCALAR, MPIU_SUM);
    *dot = PetscConj(results[0]);
    *squared_norm = results[1];
    log_flops(s, 4);
  });
}

template <bool Global>
PetscErrorCode VecNorm_Graft(Vec x, NormType type, PetscReal* norms) {
  return device_call("VecNorm", [&](Call& call) {
    const int count = type == NORM_1_AND_2 ? 2 : 1;
    const Kind first = type == NORM_INFINITY ? Kind::abs_max : type == NORM_1 || count == 2 ? Kind::abs_sum : Kind::dot;
    const std::array<Kind, 2> kinds = {first, Kind::dot};
    const std::array<Vec, 2> operands = {x, x};
    std::array<PetscScalar, 2> results{};
    if (x->map->n > 0) reduce(call, x, count, kinds.data(), operands.data(), results.data());
    for (int i = 0; i < count; ++i) norms[i] = PetscRealPart(results[i]);
    over_ranks<Global>(x, norms, count, MPIU_REAL, type == NORM_INFINITY ? MPIU_MAX : MPIU_SUM);
    if (kinds[count - 1] == Kind::dot) norms[count - 1] = PetscSqrtReal(norms[count - 1]);
    log_flops(x, 2);
  });
}

// PETSc sums over the ranks itself.
PetscErrorCode VecSum_Graft(Vec x, PetscScalar* sum) {
  return device_call("VecSum", [&](Call& call) {
    *sum = reduce(call, Kind::sum, x, x);
    log_flops(x, 1);
  });
}

template <bool Global>
PetscErrorCode VecMaxPointwiseDivide_Graft(Vec x, Vec y, PetscReal* largest) {
  return device_call("VecMaxPointwiseDivide", [&](Call& call) {
    call.attempt([&] { call.read(y, x->map->n); });
    *largest = x->map->n > 0 ? PetscRealPart(reduce(call, Kind::ratio_max, x, y)) : 0;
    over_ranks<Global>(x, largest, 1, MPIU_REAL, MPIU_MAX);
    log_flops(x, 1);
  });
}

// A NaN is an extremum only as the first entry.
PetscInt first_place_of(Call& call, Vec x, PetscReal value) {
  if (is_nan(value)) return 0;
  const auto first = Buffer<Index>::filled(device(), 1, kMaxIndex);
  const PetscInt size = x->map->n;
  device().for_each(static_cast<Index>(size), FindFirst{call.direct(x, size, Intent::read), value, first.data()});
  return first.fetch(0);
}

template <bool Global, bool Largest>
PetscErrorCode VecExtremum_Graft(Vec x, PetscInt* place, PetscReal* value) {
  return device_call(Largest ? "VecMax" : "VecMin", [&](Call& call) {
    struct {
      PetscReal value;
      PetscInt place;
    } found{Largest ? PETSC_MIN_REAL : PETSC_MAX_REAL, -1};
    if (x->map->n > 0) {
      const PetscReal extreme = PetscRealPart(reduce(call, Largest ? Kind::max : Kind::negated_max, x, x));
      found.value = Largest ? extreme : -extreme;
      if (place != nullptr) call.attempt([&] { found.place = first_place_of(call, x, found.value); });
    }
    if (place == nullptr) {
      over_ranks<Global>(x, &found.value, 1, MPIU_REAL, Largest ? MPIU_MAX : MPIU_MIN);
    } else {
      found.place += x->map->rstart;
      over_ranks<Global>(x, &found, 1, MPIU_REAL_INT, Largest ? MPIU_MAXLOC : MPIU_MINLOC);
      *place = found.place;
    }
    *value = found.value;
  });
}

// A real tdot is a dot, and asking for the same kind lets the one answer for the other.
constexpr Kind kTdot = GRAFT_COMPLEX != 0 ? Kind::tdot : Kind::dot;

template <bool Global>
void install_collective(_VecOps& ops) {
  ops.dot = VecDot_Graft<Global, Kind::dot>;
  ops.tdot = VecDot_Graft<Global, kTdot>;
  ops.mdot = VecMDot_Graft<Global, Kind::dot>;
  ops.mtdot = VecMDot_Graft<Global, kTdot>;
  ops.dotnorm2 = VecDotNorm2_Graft<Global>;
  ops.norm = VecNorm_Graft<Global>;
  ops.max = VecExtremum_Graft<Global, true>;
  ops.min = VecExtremum_Graft<Global, false>;
  ops.maxpointwisedivide = VecMaxPointwiseDivide_Graft<Global>;
}

}  // namespace

void install_reductions(_VecOps& ops, bool parallel) {
  install_collective<false>(ops);
  ops.dot_local = ops.dot;
  ops.tdot_local = ops.tdot;
  ops.mdot_local = ops.mdot;
  ops.mtdot_local = ops.mtdot;
  ops.norm_local = ops.norm;
  ops.sum = VecSum_Graft;
  if (parallel) install_collective<true>(ops);
}

}  // namespace graft
