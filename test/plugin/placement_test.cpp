// The table of ranks and devices, for machines that the suite does not run on.
#include "plugin/summary.hpp"

#include "support.hpp"

namespace test {
namespace {

graft::RankSummary on_gpu(const char* node, int index, const char* identity) {
  graft::RankSummary rank;
  rank.node = node;
  rank.backend = "cuda";
  rank.device = "Some GPU";
  rank.gpu = index;
  rank.identity = identity;
  return rank;
}

TEST_CASE("Ranks share a GPU when its identity is the same, whatever its number", "[placement][serial]") {
  const std::string apart = graft::describe_placement({on_gpu("a", 0, "aa"), on_gpu("a", 0, "bb"), on_gpu("b", 0, "")});
  CHECK(contains(apart, "Some GPU, GPU bb (its device 0)"));
  CHECK(!contains(apart, "warning"));
  CHECK(contains(graft::describe_placement({on_gpu("a", 0, "aa"), on_gpu("a", 0, "bb"), on_gpu("a", 1, "aa")}),
                 "warning: ranks 0, 2 share GPU aa on a"));
  CHECK(contains(graft::describe_placement({on_gpu("a", 1, ""), on_gpu("b", 1, ""), on_gpu("b", 1, "")}),
                 "warning: ranks 1-2 share GPU 1 on b"));
}

TEST_CASE("Consecutive ranks with the same node and device take one row", "[placement][serial]") {
  std::vector<graft::RankSummary> ranks(13);
  for (std::size_t r = 0; r < ranks.size(); ++r) {
    ranks[r].node = r < 12 ? "a" : "b";
    ranks[r].serving_gpu = r < 8 ? 0 : 1;
  }
  ranks[0] = on_gpu("a", 0, "");
  CHECK(graft::describe_placement(ranks) ==
        "  ranks  node  device\n"
        "  0      a     Some GPU, GPU 0\n"
        "  1-7    a     the leader's, GPU 0\n"
        "  8-11   a     the leader's, GPU 1\n"
        "  12     b     the leader's, GPU 1\n");
}

}  // namespace
}  // namespace test
