// Transposes on the device: the pattern once, and then the values as often as they change.
#pragma once

#include "sparse/csr.hpp"

namespace graft {

struct Transposition {
  Transposition(Device& device, const CsrPattern& source);

  // With the values of a matrix that has the source's pattern.
  Csr of(Device& device, const SharedValues& values) const {
    return {pattern, shared(gather(device, values->data(), origin))};
  }

  CsrPattern pattern;
  Buffer<Index> origin;  // each entry's place in the source
};

inline Csr transpose(Device& device, const Csr& a) { return Transposition(device, a.pattern).of(device, a.values); }

}  // namespace graft
