// MUMPS's controls, and its questions about a factor that graftlu has made.
//
// Programs ask those on one rank alone, so they are answered without a message. The numbers are those of MUMPS's
// manual.
#include <map>

#include "pc/direct/request.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

template <class Value>
using Setter = PetscErrorCode (*)(Mat, PetscInt, Value);
template <class Value>
using Getter = PetscErrorCode (*)(Mat, PetscInt, Value*);

// The controls of one type, as the program has set them and as its options have.
template <class Value>
struct Controls {
  Value operator[](PetscInt number) const {
    for (const auto* values : {&set, &given, &defaults}) {
      if (const auto found = values->find(number); found != values->end()) return found->second;
    }
    return 0;
  }
  void repeat_on(Mat other) const {
    for (const auto& [number, value] : set) check(composed<Setter<Value>>(header(other), setter)(other, number, value));
  }

  const char* setter;
  std::map<PetscInt, Value> defaults, given{}, set{};
};

struct MumpsSettings final : PackageSettings {
  static MumpsSettings* of(Mat F) {
    // One that has been declined may yet be taken over.
    auto* request = dynamic_cast<DirectRequest*>(DirectFactor::of(F));
    return request == nullptr ? nullptr : &static_cast<MumpsSettings&>(request->settings());
  }

  void watch(Mat F) const override;

  // Options are read at the symbolic factorisation, and so win over what was set before that.
  void take_option(const std::string& name, const std::string& value) override {
    const auto take = [&](auto& controls, const std::string& word, auto convert) {
      if (name.rfind(word, 0) != 0 || value.empty()) return;
      const auto number = static_cast<PetscInt>(std::strtol(name.c_str() + word.size(), nullptr, 10));
      check(convert(value.c_str(), &controls.given[number]));
      controls.set.erase(number);
    };
    take(icntl, "icntl_", PetscOptionsStringToInt);
    take(cntl, "cntl_", PetscOptionsStringToReal);
  }

  std::string excess(const DirectFacts* facts) const override {
    // These ask for another system, error statistics, a Schur complement, a null space, the inverse's entries, to
    // discard the factors, to solve while factoring, a determinant, or a rank-revealing root.
    for (const PetscInt number : {9, 11, 19, 25, 26, 30, 31, 32, 33, 56}) {
      const bool is_default = icntl[number] == (number == 9 ? 1 : 0) || (number == 26 && icntl[number] == -1);
      if (!is_default) return "ICNTL(" + std::to_string(number) + ") of MUMPS";
    }
    // These replace small pivots, and compress the factors.
    for (const PetscInt number : {4, 7}) {
      if (number == 4 ? cntl[number] >= 0 : cntl[number] != 0) return "CNTL(" + std::to_string(number) + ") of MUMPS";
    }
    const bool has_own_bound = expects_null_pivots() && cntl[3] != 0;
    return has_own_bound && facts != nullptr && (cntl[3] < 0 || 1000 * cntl[3] > facts->least_pivot)
               ? "CNTL(3) of MUMPS"
               : "";
  }

  bool expects_null_pivots() const override { return icntl[24] == 1; }
  bool reads_upper_triangle() const override { return true; }
  void repeat_on(Mat other) const override {
    icntl.repeat_on(other);
    cntl.repeat_on(other);
  }

  template <class Value>
  Controls<Value>& controls() {
    return std::get<Controls<Value>&>(std::tie(icntl, cntl));
  }

  Controls<PetscInt> icntl{"MatMumpsSetIcntl_C",
                           {{1, 6}, {6, 7}, {7, 7}, {8, 77}, {9, 1}, {12, 1}, {14, 20}, {27, -32}}};
  Controls<PetscReal> cntl{"MatMumpsSetCntl_C", {{1, 0.01}, {2, PETSC_SQRT_MACHINE_EPSILON}, {4, -1}}};
};

template <class Value>
struct Setting {
  static PetscErrorCode call(Setter<Value> stock, Mat F, PetscInt number, Value value) {
    return guarded([&] {
      check(stock(F, number, value));
      MumpsSettings* settings = MumpsSettings::of(F);
      if (settings == nullptr) return;
      settings->controls<Value>().set[number] = value;
      if (Mat other = DirectFactor::of(F)->last_package()) check(stock(other, number, value));
    });
  }
};

enum class Question { control, own_rank, all_ranks };

// The root has done all the work. What only MUMPS's own algorithm would count is 0, and so is the status.
template <class Value>
Value answer(Question question, Mat F, PetscInt number) {
  if (question == Question::control) return MumpsSettings::of(F)->controls<Value>()[number];
  if (question == Question::own_rank && rank_in(comm_of(F)) != 0) return 0;
  const DirectFacts& facts = DirectFactor::of(F)->facts();
  const auto is = [&](std::initializer_list<PetscInt> own, std::initializer_list<PetscInt> all) {
    const auto numbers = question == Question::own_rank ? own : all;
    return std::find(numbers.begin(), numbers.end(), number) != numbers.end();
  };
  if constexpr (std::is_floating_point_v<Value>) {
    return is({1, 3}, {1, 3}) ? static_cast<Value>(facts.needs.flops) : 0;
  } else {
    constexpr std::size_t kMillion = 1000000;
    const std::size_t entries = facts.needs.entries;
    // A count that 32 bits cannot hold is given in millions, with a minus.
    if (is({3, 9, 24, 27}, {3, 9, 20, 29}))
      return entries > kMaxIndex ? -static_cast<Value>(entries / kMillion) : static_cast<Value>(entries);
    if (is({15, 16, 22}, {16, 17, 18, 19, 21, 22}))
      return static_cast<Value>(ceil_div(facts.needs.peak_bytes, kMillion));
    if (is({12}, {12})) return facts.inertia && F->factortype == MAT_FACTOR_CHOLESKY ? facts.inertia->negative : 0;
    return is({18}, {28}) ? facts.null_pivots.value_or(0) : 0;
  }
}

template <class Value, Question Kind>
struct Getting {
  static PetscErrorCode call(Getter<Value> stock, Mat F, PetscInt number, Value* value) {
    return guarded([&] {
      DirectRequest* request = DirectRequest::of(F);
      Mat other = request == nullptr ? F : request->serving_package(F);
      other != nullptr ? check(stock(other, number, value)) : void(*value = answer<Value>(Kind, F, number));
    });
  }
};

struct Inverting {
  static PetscErrorCode call(PetscErrorCode (*stock)(Mat, Mat), Mat F, Mat entries) {
    return guarded([&] {
      DirectRequest* request = DirectRequest::of(F);
      check(stock(request == nullptr ? F : request->package(F, {Reason::package_needed, "entries of the inverse"}),
                  entries));
    });
  }
};

// As with MUMPS, only the first rank gets the list.
struct ListingNullPivots {
  using Function = PetscErrorCode (*)(Mat, PetscInt*, PetscInt**);

  static PetscErrorCode call(Function stock, Mat F, PetscInt* count, PetscInt** list) {
    return guarded([&] {
      DirectRequest* request = DirectRequest::of(F);
      if (Mat other = request == nullptr ? F : request->serving_package(F)) return check(stock(other, count, list));
      const std::vector<Index> rows = request->null_rows();
      *count = static_cast<PetscInt>(rows.size());
      check(PetscMalloc1(rows.size(), list));
      std::copy(rows.begin(), rows.end(), *list);
    });
  }
};

template <class Value>
void watch_numbers(PetscObject F, const char* setter, const std::array<const char*, 3>& getters) {
  wrap_composed<Setting<Value>, 1, Setter<Value>>(F, setter);
  wrap_composed<Getting<Value, Question::control>, 1, Getter<Value>>(F, getters[0]);
  wrap_composed<Getting<Value, Question::own_rank>, 1, Getter<Value>>(F, getters[1]);
  wrap_composed<Getting<Value, Question::all_ranks>, 1, Getter<Value>>(F, getters[2]);
}

void MumpsSettings::watch(Mat F) const {
  watch_numbers<PetscInt>(header(F), icntl.setter, {"MatMumpsGetIcntl_C", "MatMumpsGetInfo_C", "MatMumpsGetInfog_C"});
  watch_numbers<PetscReal>(header(F), cntl.setter, {"MatMumpsGetCntl_C", "MatMumpsGetRinfo_C", "MatMumpsGetRinfog_C"});
  for (const char* name : {"MatMumpsGetInverse_C", "MatMumpsGetInverseTranspose_C"})
    wrap_composed<Inverting, 2, PetscErrorCode (*)(Mat, Mat)>(header(F), name);
  wrap_composed<ListingNullPivots, 1, ListingNullPivots::Function>(header(F), "MatMumpsGetNullPivots_C");
}

}  // namespace

std::unique_ptr<PackageSettings> new_mumps_settings() { return std::make_unique<MumpsSettings>(); }

}  // namespace graft
