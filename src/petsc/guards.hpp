// Small owners of a change that lasts until the end of a C++ scope.
#pragma once

#include <type_traits>
#include <utility>

namespace graft {

// A base for classes that are known by their address, or whose destructor must run once.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
};

// Gives a variable another value, and restores the old one at its end.
template <class T>
class ScopedValue : Immovable {
 public:
  ScopedValue(T& variable, std::common_type_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ~ScopedValue() { variable_ = std::move(before_); }

  const T& before() const { return before_; }

 private:
  T& variable_;
  T before_;
};

// Calls a function at its end. The function must not throw.
template <class Function>
class ScopeExit : Immovable {
 public:
  explicit ScopeExit(Function function) : function_(std::move(function)) {}
  ~ScopeExit() { function_(); }

 private:
  Function function_;
};

// Marks its own lifetime, for code that PETSc calls meanwhile.
template <class Tag>
class Period {
 public:
  static bool is_under_way() { return is_under_way_; }

 private:
  static inline bool is_under_way_ = false;
  ScopedValue<bool> mark_{is_under_way_, true};
};

}  // namespace graft
