#include "mat/submatrix_refill.hpp"

#include "mat/fingerprint.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/guards.hpp"

namespace graft {
namespace {

// It is attached to the submatrix. The entries of a rank are counted from 1, through its diagonal block and then its
// other one. The source 0 stands for a zero.
struct Sources {
  static constexpr const char* kName = "GraftSources";

  std::vector<std::uint64_t> key;
  std::vector<Index> of_entries;
};

struct Values {
  Scalar* first;
  std::int64_t count;
};

std::vector<Values> values_of(Mat A) {
  std::vector<Values> all;
  for (Mat block : block_list_of(A)) {
    const HostCsr rows = host_csr(block);
    all.push_back({const_cast<Scalar*>(rows.value), rows.nonzeros()});
  }
  return all;
}

std::int64_t count_of(const std::vector<Values>& blocks) {
  return blocks[0].count + (blocks.size() > 1 ? blocks[1].count : 0);
}

std::vector<std::uint64_t> key_of(Mat A, Mat part, const RowsAndColumns& places) {
  const Blocks whole = is_parallel(A) ? stock_blocks_of(A) : Blocks{A};
  std::vector<std::uint64_t> key{pattern_key(whole), static_cast<std::uint64_t>(count_of(values_of(part)))};
  // A split makes some of its index sets anew each time.
  for (const std::vector<Index>& side : places) key.push_back(hash_bytes(side.data(), side.size() * sizeof(Index)));
  for (Mat block : block_list_of(part))
    key.insert(key.end(), {std::uint64_t(header(block)->id), std::uint64_t(block->nonzerostate)});
  return key;
}

// PETSc extracts the entries' numbers in the place of their values.
std::vector<Index> find_sources(CreateSubMatrix stock, Mat A, IS rows, IS columns, Mat part) {
  const std::vector<Values> whole = values_of(A);
  std::vector<Scalar> aside(static_cast<std::size_t>(count_of(whole)));
  for (std::size_t k = 0; k < aside.size(); ++k) aside[k] = static_cast<Real>(k + 1);
  const auto swap = [&] {
    auto other = aside.begin();
    for (const Values& block : whole) other = std::swap_ranges(block.first, block.first + block.count, other);
  };
  for (const Values& block : values_of(part)) std::fill_n(block.first, block.count, Scalar(0));
  swap();
  const ScopeExit back(swap);
  check(stock(A, rows, columns, MAT_REUSE_MATRIX, &part));
  std::vector<Index> sources;
  for (const Values& block : values_of(part)) {
    std::transform(block.first, block.first + block.count, std::back_inserter(sources),
                   [](Scalar number) { return static_cast<Index>(real_part(number)); });
  }
  return sources;
}

PetscErrorCode MatCreateSubMatrix_Refill(Mat A, IS /*rows*/, IS /*columns*/, MatReuse /*reuse*/, Mat* part) {
  return guarded([&] {
    const std::vector<Values> whole = values_of(A);
    const Values inner = whole.front();
    const Values outer = whole.back();
    const Index* source = attached<Sources>(header(*part), Sources::kName).of_entries.data();
    for (const Values& block : values_of(*part)) {
      for (std::int64_t e = 0; e < block.count; ++e) {
        const std::int64_t k = *source++ - 1;
        block.first[e] = k < 0 ? Scalar(0) : k < inner.count ? inner.first[k] : outer.first[k - inner.count];
      }
    }
    assemble(*part);
  });
}

}  // namespace

void refill_submatrix(CreateSubMatrix stock, Mat A, IS rows, IS columns, Mat part, const RowsAndColumns* places) {
  // Each number must be exact as a scalar.
  const auto is_countable = [&] {
    return count_of(values_of(A)) < least<double>(1 / PETSC_MACHINE_EPSILON, kMaxIndex);
  };
  if (!all_ranks(comm_of(A), places != nullptr && is_countable()))
    return check(stock(A, rows, columns, MAT_REUSE_MATRIX, &part));
  Sources& sources = attached<Sources>(header(part), Sources::kName);
  if (!all_ranks(comm_of(A), sources.key == key_of(A, part, *places))) {
    sources.key.clear();
    sources.of_entries = find_sources(stock, A, rows, columns, part);
    sources.key = key_of(A, part, *places);
  }
  const ScopedValue refilling(A->ops->createsubmatrix, MatCreateSubMatrix_Refill);
  check(stock(A, rows, columns, MAT_REUSE_MATRIX, &part));
}

}  // namespace graft
