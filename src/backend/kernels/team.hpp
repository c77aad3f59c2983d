// A team: a few lanes that work on one item together, in step. A GPU makes teams of parts of a warp.
//
// A team body is called as body(item, team) by every lane, and all lanes reach each of the team's calls together. Its
// result may depend on the number of lanes only by rounding.
#pragma once

#include "backend/kernels/csr.hpp"

namespace graft {

constexpr int kMostLanes = 32;
// A body with a member kTakesBlock may have a multiple of that, up to this many. Its team has no vote, sum, from or
// lower, and it alone has sum_among.
constexpr int kMostBlockLanes = 512;

// A team of one lane. Every back end's teams have these calls.
struct SoloTeam {
  void* memory;

  GRAFT_BODY int lane() const { return 0; }
  GRAFT_BODY int lanes() const { return 1; }
  // The team's own, aligned for a Scalar. It holds nothing when an item begins.
  GRAFT_BODY void* scratch() const { return memory; }
  // Shows each lane what the others have written.
  GRAFT_BODY void sync() const {}

  // A bit for each lane whose flag is set.
  GRAFT_BODY unsigned vote(bool flag) const { return flag ? 1 : 0; }
  // These give all lanes the same.
  template <class T>
  GRAFT_BODY T sum(T part) const {
    return part;
  }
  // Adds up within each run of so many lanes, which is a power of two up to kMostLanes.
  template <class T>
  GRAFT_BODY T sum_among(T part, int /*lanes*/) const {
    return part;
  }
  template <class T>
  GRAFT_BODY T max(T part) const {
    return part;
  }
  template <class T>
  GRAFT_BODY T from(T value, int /*lane*/) const {
    return value;
  }

  // Lowers a word of the scratch, as other lanes may be doing too, and returns what it held.
  GRAFT_BODY unsigned lower(unsigned* word, unsigned value) const {
    const unsigned held = *word;
    *word = least(held, value);
    return held;
  }
};

GRAFT_BODY int count_bits(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

GRAFT_BODY int lowest_bit(unsigned bits) { return count_bits(~bits & (bits - 1)); }

// Calls visit(e) for this lane's share of a row's entries.
template <class Team, class Visit>
GRAFT_BODY void for_entries(const Team& team, const Index* row_start, Index row, Visit visit) {
  const Index begin = row_start[row];
  const auto length = static_cast<unsigned>(row_start[row + 1] - begin);
  for (unsigned k = team.lane(); k < length; k += team.lanes()) visit(begin + static_cast<Index>(k));
}

// Of two offers, the one with the greater weight, to single precision; and of those, the one with the lesser place.
struct Offer {
  static constexpr std::uint64_t kNone = 0;

  GRAFT_BODY static std::uint64_t of(Real weight, Index place) {
    const auto rounded = static_cast<float>(weight);
    std::uint32_t bits = 0;
    memcpy(&bits, &rounded, sizeof bits);
    return std::uint64_t{bits} << 32U | ~static_cast<std::uint32_t>(place);
  }
  GRAFT_BODY static Index place(std::uint64_t offer) { return static_cast<Index>(~static_cast<std::uint32_t>(offer)); }
};

}  // namespace graft
