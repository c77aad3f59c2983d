// Wrappers for operations that PETSc chooses among, or copies from one object's table to another's. Each function gets
// a wrapper of its own, which needs nothing from the object to find it again.
#pragma once

#include <algorithm>
#include <array>

#include "petsc/boundary.hpp"
#include "petsc/callers.hpp"

namespace graft {

// Wrapper::call(stock, arguments...) takes the place of up to Most functions. Any more stay as they are.
template <class Wrapper, std::size_t Most, class Function>
class Wrappers;

template <class Wrapper, std::size_t Most, class... Arguments>
class Wrappers<Wrapper, Most, PetscErrorCode (*)(Arguments...)> {
  using Function = PetscErrorCode (*)(Arguments...);

 public:
  // accepts(address) is asked of a function that is new.
  template <class Accepts>
  static void wrap(Function& function, Accepts accepts) {
    constexpr std::array<Function, Most> kWrappers = wrappers(std::make_index_sequence<Most>());
    if (function == nullptr || std::find(kWrappers.begin(), kWrappers.end(), function) != kWrappers.end()) return;
    auto slot = std::find(stock_.begin(), stock_.end(), function);
    if (slot == stock_.end()) {
      slot = std::find(stock_.begin(), stock_.end(), nullptr);
      if (slot == stock_.end() || !accepts(reinterpret_cast<const void*>(function))) return;
    }
    *slot = std::exchange(function, kWrappers[slot - stock_.begin()]);
  }

 private:
  template <std::size_t... N>
  static constexpr std::array<Function, Most> wrappers(std::index_sequence<N...> /*slots*/) {
    return {[](Arguments... arguments) { return Wrapper::call(stock_[N], arguments...); }...};
  }

  static inline std::array<Function, Most> stock_{};
};

// The first leaves a function alone unless accepts(address) holds, which by default means that it is PETSc's.
template <class Wrapper, std::size_t Most, class Function>
void wrap_stock(Function& function, bool (*accepts)(const void*) = is_in_petsc) {
  Wrappers<Wrapper, Most, Function>::wrap(function, accepts);
}
template <class Wrapper, std::size_t Most, class Function>
void wrap_any(Function& function) {
  wrap_stock<Wrapper, Most>(function, [](const void*) { return true; });
}

// Does the same for a composed function of that type, if the object has one.
template <class Wrapper, std::size_t Most, class Function>
void wrap_composed(PetscObject object, const char* name) {
  auto function = composed<Function>(object, name);
  wrap_any<Wrapper, Most>(function);
  if (function != nullptr) check(PetscObjectComposeFunction(object, name, function));
}

}  // namespace graft
