// The spaces that this back end works in. Every file includes this first, since it gives the bodies their atomics.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <exception>

#define GRAFT_OWN_ATOMICS

namespace graft {

KOKKOS_FORCEINLINE_FUNCTION std::int32_t atomic_load(const std::int32_t* at) {
  return *static_cast<const volatile std::int32_t*>(at);
}
KOKKOS_FORCEINLINE_FUNCTION std::int32_t atomic_add(std::int32_t* at, std::int32_t value) {
  return Kokkos::atomic_fetch_add(at, value);
}
KOKKOS_FORCEINLINE_FUNCTION std::int32_t atomic_replace_if(std::int32_t* at, std::int32_t expected,
                                                           std::int32_t value) {
  return Kokkos::atomic_compare_exchange(at, expected, value);
}
KOKKOS_FORCEINLINE_FUNCTION void atomic_lower(std::int32_t* at, std::int32_t value) {
  if (value < atomic_load(at)) Kokkos::atomic_fetch_min(at, value);
}

}  // namespace graft

#include "backend/backend.hpp"

namespace graft::kokkos {

// All work goes to the default instance, which runs it in order.
using Space = Kokkos::DefaultExecutionSpace;
using Memory = Space::memory_space;

constexpr bool kOnGpu = !std::is_same_v<Space, Kokkos::DefaultHostExecutionSpace>;

#if KOKKOS_VERSION >= 40300
using PinnedMemory = Kokkos::SharedHostPinnedSpace;
#else
static_assert(!kOnGpu, "Graft needs Kokkos 4.3 or later to run on a GPU");
using PinnedMemory = Kokkos::HostSpace;
#endif

template <class T, class In = Memory>
using Borrowed = Kokkos::View<T*, Kokkos::LayoutLeft, Kokkos::Device<typename In::execution_space, In>,
                              Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class T, class In = Memory>
using Array = Kokkos::View<T*, Kokkos::LayoutLeft, In>;

template <class T, class In = Memory>
Array<T, In> make_array(const char* label, std::size_t size) {
  return Array<T, In>(Kokkos::view_alloc(Kokkos::WithoutInitializing, std::string(label)), size);
}

// A scalar as Kokkos Kernels takes it.
template <class T>
using ValueOf = std::conditional_t<GRAFT_COMPLEX != 0, Kokkos::complex<RealOf<T>>, RealOf<T>>;
using Value = ValueOf<Scalar>;
static_assert(sizeof(Value) == sizeof(Scalar));

template <class T>
ValueOf<T> as_value(T a) {
  if constexpr (GRAFT_COMPLEX != 0) {
    return {a.re, a.im};
  } else {
    return a;
  }
}

using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;

template <class Body>
void launch(const char* name, Index count, const Body& body) {
  // Without the hint, a large body goes through constant memory, and each launch waits for the one before.
  Kokkos::parallel_for(
      name, Kokkos::Experimental::require(Range(0, count), Kokkos::Experimental::WorkItemProperty::HintLightWeight),
      body);
}

}  // namespace graft::kokkos
