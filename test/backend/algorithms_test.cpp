// Sorts, scans and reductions of the seam, against the standard library's.
#include <numeric>

#include "matrices.hpp"

namespace test {
namespace {

const std::vector<Index> sizes{0, 1, 2, 33, 1000, 70001};

std::vector<Index> random_keys(Index count, Index bound, std::mt19937& random) {
  std::vector<Index> keys(count);
  for (Index& key : keys) key = below(random, bound);
  return keys;
}

TEST_CASE("Pairs are sorted by key, and equal keys keep their order") {
  std::mt19937 random(1);
  for (const Index count : sizes) {
    for (const Index bound : {1, 2, 257, kMaxIndex}) {
      CAPTURE(count, bound);
      std::vector<Index> keys = random_keys(count, bound, random);
      std::vector<Index> places(count);
      std::iota(places.begin(), places.end(), 0);
      const Buffer<Index> device_keys(device(), keys);
      const Buffer<Index> device_places(device(), places);
      device().sort(Pairs{device_keys.data(), device_places.data(), count, bound});
      std::stable_sort(places.begin(), places.end(), [&](Index a, Index b) { return keys[a] < keys[b]; });
      std::sort(keys.begin(), keys.end());
      CHECK((device_keys.fetch() == keys));
      CHECK((device_places.fetch() == places));
    }
  }
}

TEST_CASE("A scan turns counts into starts") {
  std::mt19937 random(3);
  for (const Index count : sizes) {
    CAPTURE(count);
    std::vector<Index> counts = random_keys(count + 1, 9, random);
    const Buffer<Index> starts(device(), counts);
    std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), 0);
    CHECK(scan_to_total(device(), starts) == counts.back());
    CHECK((starts.fetch() == counts));
  }
}

TEST_CASE("A reduction has the width of its own value") {
  std::mt19937 random(4);
  for (const Index count : sizes) {
    const std::vector<Index> counts = random_keys(count, kMaxIndex, random);
    const Buffer<Index> on_device(device(), counts);
    CHECK(device().reduce(count, SumCounts{on_device.data()}) ==
          std::accumulate(counts.begin(), counts.end(), std::int64_t{0}));
  }
}

}  // namespace
}  // namespace test
