// The operations of a standard parallel vector that may be in a SharedScope. Those that are not here fetch its array.
#include <limits>

#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "vec/in_place.hpp"
#include "vec/shared/scope.hpp"

namespace graft {
namespace {

_VecOps stock{};

struct Operand {
  Vec vector;
  Intent intent;
};

// Each argument of an operation as the leader is to have it.
class Operands {
 public:
  // The output is `written`, if there is one, and `listed` vectors are behind a pointer.
  template <class... Arguments>
  Operands(Operand written, PetscInt listed, Arguments... arguments) {
    (add(arguments, listed), ...);
    // It is last, since it may also be an input. Its own place is no reason to read it.
    const auto own =
        std::find_if(all_.begin(), all_.end(), [&](const Operand& one) { return one.vector == written.vector; });
    if (own == all_.end()) return;
    all_.erase(own);
    all_.push_back(written);
  }

  // False if one of them cannot be on the device. Then all are on the host.
  bool use(SharedScope& scope) {
    const bool fit =
        std::all_of(all_.begin(), all_.end(), [&](auto& one) { return SharedScope::of(one.vector) == &scope; });
    for (const auto& [v, intent] : all_) {
      if (fit) wholes_.push_back(scope.use(v, intent));
      if (!fit) scope.bring_to_host(v, intent);
    }
    return fit;
  }

  // For an operation outside a scope. A rank with no entries might not ask for their arrays.
  void fetch_on_demand() const {
    for (const auto& [v, intent] : all_) GroupCopies::fetch_on_demand(v, intent);
  }

  template <class Argument>
  Argument whole(Argument argument) {
    if constexpr (std::is_same_v<Argument, Vec>) {
      return wholes_[std::find_if(all_.begin(), all_.end(), [&](auto& one) { return one.vector == argument; }) -
                     all_.begin()];
    } else if constexpr (std::is_convertible_v<Argument, const Vec*>) {
      for (Vec& v : list_) v = whole(v);
      return list_.data();
    } else {
      return argument;
    }
  }

 private:
  template <class Argument>
  void add(Argument argument, PetscInt listed) {
    if constexpr (std::is_same_v<Argument, Vec>) {
      all_.push_back({argument, Intent::read});
    } else if constexpr (std::is_convertible_v<Argument, const Vec*>) {
      list_.assign(argument, argument + listed);
      for (Vec v : list_) add(v, 0);
    }
  }

  std::vector<Operand> all_;
  std::vector<Vec> wholes_, list_;
};

// Stock vectors lack some operations, and PETSc's function then does the work itself.
template <auto Operation, class... Rest>
PetscErrorCode as_stock(Vec v, Rest... rest) {
  const SharedScope::Pause pause;
  if (stock.*Operation != nullptr) return (stock.*Operation)(v, rest...);
  if constexpr (std::is_same_v<decltype(Operation), decltype(&_VecOps::shift)>) {
    const ScopedValue without(v->ops->shift, nullptr);
    return VecShift(v, rest...);
  } else if constexpr (std::is_same_v<decltype(Operation), decltype(&_VecOps::dotnorm2)>) {
    const auto [other, dot, square] = std::tuple(rest...);
    PetscReal real = 0;
    const ScopedValue without(v->ops->dotnorm2, nullptr);
    const PetscErrorCode code = VecDotNorm2(v, other, dot, &real);
    *square = real;
    return code;
  } else if constexpr (std::is_same_v<decltype(Operation), decltype(&_VecOps::sum)>) {
    const PetscScalar* array = parent_data(v).array;
    *std::get<0>(std::tuple(rest...)) = std::accumulate(array, array + v->map->n, PetscScalar(0));
    return PETSC_SUCCESS;
  } else {
    return PETSC_ERR_SUP;
  }
}

// How many vectors an operation's list has: it is the argument after the first.
template <class Second, class... Rest>
PetscInt count_in(Second second, Rest... /*rest*/) {
  if constexpr (std::is_same_v<Second, PetscInt>) return second;
  return 0;
}
PetscInt count_in() { return 0; }

// Calls then(group) if it ran on the device.
template <auto Operation, class Then, class... Rest>
PetscErrorCode run(Operand written, Then then, Vec v, Rest... rest) {
  SharedScope* scope = SharedScope::of(v);
  if (scope == nullptr && !GroupCopies::any_is_on_demand()) return as_stock<Operation>(v, rest...);
  return guarded([&] {
    Operands operands(written, count_in(rest...), v, rest...);
    if (scope == nullptr) operands.fetch_on_demand();
    if (scope == nullptr || !operands.use(*scope)) return check(as_stock<Operation>(v, rest...));
    scope->group().lead([&] {
      Vec whole = operands.whole(v);
      check((whole->ops[0].*Operation)(whole, operands.whole(rest)...));
    });
    then(scope->group());
  });
}

template <auto Operation, Intent How, class... Rest>
PetscErrorCode VecChange_Shareable(Vec v, Rest... rest) {
  return run<Operation>(
      {v, How}, [](const Group&) {}, v, rest...);
}

PetscErrorCode VecCopy_Shareable(Vec x, Vec y) {
  return run<&_VecOps::copy>(
      {y, Intent::write}, [](const Group&) {}, x, y);
}

template <class Number>
void combine(const Group& group, bool global, Number* results, PetscInt count, MPI_Op op = MPIU_SUM) {
  if (!group.leads() || group.has_stopped()) {
    std::fill_n(results, count, Number(group.leads() ? Group::failed_sum() : 0));
  }
  if (!global) return;
  // A complex number is summed as two reals.
  const auto reals = static_cast<int>(count * (std::is_same_v<Number, PetscReal> ? 1 : 2));
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, results, reals, MPIU_REAL, op, group.comm()), "reduce");
}

// Its results go to its last argument.
template <auto Operation, bool Global, class... Rest>
PetscErrorCode VecReduce_Shareable(Vec v, Rest... rest) {
  PetscScalar* results = std::get<sizeof...(Rest) - 1>(std::tuple(rest...));
  const PetscInt count = sizeof...(Rest) > 2 ? count_in(rest...) : 1;
  const auto then = [&](const Group& group) {
    combine(group, false, results, count);
    if (Global) Group::sum_products(group.comm(), results, count, group.has_stopped());
  };
  return run<Operation>({}, then, v, rest...);
}

PetscErrorCode VecDotNorm2_Shareable(Vec s, Vec t, PetscScalar* dot, PetscScalar* square) {
  const auto then = [&](const Group& group) {
    std::array<PetscScalar, 2> both{};
    if (group.leads() && !group.has_stopped()) both = {*dot, *square};
    combine(group, true, both.data(), 2);
    std::tie(*dot, *square) = std::tie(both[0], both[1]);
  };
  return run<&_VecOps::dotnorm2>({}, then, s, t, dot, square);
}

template <auto Operation, bool Global>
PetscErrorCode VecNorm_Shareable(Vec v, NormType type, PetscReal* norms) {
  const auto then = [&](const Group& group) {
    const PetscInt count = type == NORM_1_AND_2 ? 2 : 1;
    const bool squares = Global && !group.is_only_one() && type != NORM_1 && type != NORM_INFINITY;
    PetscReal& last = norms[count - 1];
    if (squares && group.leads()) last *= last;
    combine(group, Global, norms, count, type == NORM_INFINITY ? MPIU_MAX : MPIU_SUM);
    if (squares) last = PetscSqrtReal(last);
  };
  SharedScope* showing = Global && SharedScope::of(v) == nullptr ? SharedScope::showing(v) : nullptr;
  if (showing == nullptr) return run<Operation>({}, then, v, type, norms);
  return guarded([&] {
    showing->resume_for([&] {
      check(run<Operation>({}, then, v, type, norms));
      return std::vector<Vec>();
    });
  });
}

template <Intent How, class Pointer>
PetscErrorCode VecGetArray_Shareable(Vec v, Pointer* array) {
  *array = parent_data(v).array;
  SharedScope* scope = SharedScope::of(v);
  if (scope == nullptr && !GroupCopies::any_is_on_demand()) return PETSC_SUCCESS;
  return guarded([&] {
    if (scope == nullptr) return GroupCopies::fetch_on_demand(v, How);
    if (scope->host_is_stale(v)) note_host_access(v->map->n * static_cast<std::int64_t>(sizeof(Scalar)));
    scope->bring_to_host(v, How);
  });
}

// Some of PETSc's functions write only a part of such an array. That is no loss for a work vector of a solve that has
// ended, which is then not worth fetching.
PetscErrorCode VecGetArrayWrite_Shareable(Vec v, PetscScalar** array) {
  return SharedScope::of(v) != nullptr ? VecGetArray_Shareable<Intent::update>(v, array)
                                       : VecGetArray_Shareable<Intent::write>(v, array);
}

PetscErrorCode VecDuplicateVecs_Shareable(Vec original, PetscInt count, Vec** duplicates) {
  return guarded([&] {
    check(stock.duplicatevecs(original, count, duplicates));
    std::for_each_n(*duplicates, count, make_shareable);
  });
}

// One that the program has replaced stays.
template <auto Operation>
void install(Vec v, std::remove_reference_t<decltype(stock.*Operation)> ours, bool even_if_none = false) {
  auto& entry = v->ops[0].*Operation;
  if (entry == ours || (entry == nullptr && !even_if_none)) return;
  if (stock.*Operation == nullptr && entry != nullptr && is_in_petsc(reinterpret_cast<void*>(entry)))
    stock.*Operation = entry;
  if (entry == stock.*Operation) entry = ours;
}

template <Intent How, auto... Operations>
void install_changes(Vec v) {
  (install<Operations>(v, VecChange_Shareable<Operations, How>), ...);
}

template <bool Global, auto... Operations>
void install_dots(Vec v) {
  (install<Operations>(v, VecReduce_Shareable<Operations, Global>), ...);
}

}  // namespace

void make_shareable(Vec v) {
  using Ops = _VecOps;
  if (v == nullptr || !has_type(v, VECMPI) || !is_standard(v)) return;
  install_changes<Intent::write, &Ops::set, &Ops::waxpy, &Ops::pointwisemult, &Ops::pointwisedivide>(v);
  install_changes<Intent::update, &Ops::scale, &Ops::axpy, &Ops::aypx, &Ops::axpby, &Ops::axpbypcz, &Ops::maxpy>(v);
  install_changes<Intent::update, &Ops::conjugate>(v);
  compat::with_maxpby([&](auto entry) { install_changes<Intent::update, decltype(entry)::value>(v); });
  install_dots<true, &Ops::dot, &Ops::tdot, &Ops::mdot, &Ops::mtdot>(v);
  install_dots<false, &Ops::dot_local, &Ops::tdot_local, &Ops::mdot_local, &Ops::mtdot_local>(v);
  install<&Ops::copy>(v, VecCopy_Shareable);
  install<&Ops::norm>(v, VecNorm_Shareable<&Ops::norm, true>);
  install<&Ops::norm_local>(v, VecNorm_Shareable<&Ops::norm_local, false>);
  install<&Ops::shift>(v, VecChange_Shareable<&Ops::shift, Intent::update>, true);
  // PETSc sums over the ranks itself.
  install<&Ops::sum>(v, VecReduce_Shareable<&Ops::sum, false>, true);
  install<&Ops::dotnorm2>(v, VecDotNorm2_Shareable, true);
  if (compat::kSharedArraysLoseHooks) install<&Ops::duplicatevecs>(v, VecDuplicateVecs_Shareable);
  if (v->ops->getarray != nullptr) return;
  v->ops->getarray = VecGetArray_Shareable<Intent::update>;
  v->ops->getarrayread = VecGetArray_Shareable<Intent::read>;
  v->ops->getarraywrite = VecGetArrayWrite_Shareable;
}

}  // namespace graft
