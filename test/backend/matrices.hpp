// The device under test, and lists of entries to check its matrices against.
#pragma once

#ifdef GRAFT_CATCH2_V3
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <map>
#include <random>

#include "precond/levels.hpp"
#include "sparse/csr.hpp"

namespace test {

using namespace graft;

Device& device();

inline Index below(std::mt19937& random, Index bound) { return static_cast<Index>(random() % bound); }

// Its values are small whole numbers, so that sums of their products are exact.
struct Entries {
  Index rows, columns;
  std::map<std::pair<Index, Index>, Real> values;

  bool operator==(const Entries& other) const {
    return rows == other.rows && columns == other.columns && values == other.values;
  }
};

// Each row has up to `longest` entries.
inline Entries scattered(Index rows, Index columns, Index longest, std::mt19937& random) {
  Entries matrix{rows, columns, {}};
  for (Index i = 0; i < rows && columns > 0; ++i) {
    for (Index k = below(random, longest + 1); k > 0; --k) {
      matrix.values[{i, below(random, columns)}] = static_cast<Real>(below(random, 5) - 2);
    }
  }
  return matrix;
}

class HostMatrix {
 public:
  explicit HostMatrix(const Entries& matrix) : columns_(matrix.columns) {
    auto entry = matrix.values.begin();
    for (Index i = 0; i < matrix.rows; ++i) {
      for (; entry != matrix.values.end() && entry->first.first == i; ++entry) {
        pattern_.column.push_back(entry->first.second);
        values_.emplace_back(entry->second);
      }
      pattern_.end_row();
    }
  }

  HostCsr view() const {
    HostCsr csr = pattern_.view(values_.data());
    csr.columns = columns_;
    return csr;
  }

 private:
  Index columns_;
  HostPattern pattern_;
  std::vector<Scalar> values_;
};

inline Csr on_device(const Entries& matrix) { return upload(device(), HostMatrix(matrix).view()); }

inline Entries entries_of(const Csr& csr) {
  const HostPattern pattern = download(device(), csr.pattern);
  const std::vector<Scalar> values = fetch_array(device(), csr.values->data(), csr.pattern.nonzeros);
  Entries matrix{csr.pattern.rows, csr.pattern.columns, {}};
  bool ascends = true;
  for (Index i = 0; i < matrix.rows; ++i) {
    for (HostIndex e = pattern.row_start[i]; e < pattern.row_start[i + 1]; ++e) {
      ascends = ascends && (e == pattern.row_start[i] || pattern.column[e - 1] < pattern.column[e]);
      matrix.values[{i, static_cast<Index>(pattern.column[e])}] = real_part(values[e]);
    }
  }
  CHECK(ascends);
  return matrix;
}

inline DeviceAnalysis analysis_of(const HostCsr& pattern, Index size) {
  return upload(device(), Analysis(pattern, size, find_diagonal(pattern, size).value()));
}

}  // namespace test
