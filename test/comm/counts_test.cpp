// The counts that MPI is given.
#include "comm/group.hpp"
#include "support.hpp"

namespace test {
namespace {

TEST_CASE("Offsets that are too large for MPI are refused, and not cut short", "[sharing]") {
  const graft::MpiCounts largest({0, 5, INT_MAX});
  CHECK(largest.count[1] == INT_MAX - 5);
  CHECK_THROWS_AS(graft::MpiCounts({0, 5, std::int64_t{INT_MAX} + 1}), graft::Error);
}

}  // namespace
}  // namespace test
