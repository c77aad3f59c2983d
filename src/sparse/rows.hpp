// Sparse matrices made row by row from a recipe of backend/kernels/sparse_product.hpp.
#pragma once

#include "device/teams.hpp"
#include "sparse/csr.hpp"

namespace graft {

struct RowLengths {
  // Calls run(output) to count each row's entries.
  template <class Run>
  RowLengths(Device& device, Index rows, Run run) : of_row(device, static_cast<std::size_t>(rows) + 1) {
    run(RowOutput{RowOutput::Kind::count, of_row.data()});
    total = device.reduce(rows, SumCounts{of_row.data()});
  }

  Buffer<Index> of_row;
  std::int64_t total;
};

// Its columns are still to be written. Refuses, as unsupported, more entries than an Index holds.
CsrPattern pattern_for(Device& device, RowLengths lengths, Index columns);

// Where a new matrix's rows are to go. Nothing else may have seen its arrays yet.
RowOutput output_to(const CsrPattern& pattern, const Scalar* values, RowOutput::Kind kind = RowOutput::Kind::write);

// Calls run(output) to write the rows.
template <class Run>
Csr write_rows(Device& device, RowLengths lengths, Index columns, Run run) {
  const CsrPattern pattern = pattern_for(device, std::move(lengths), columns);
  Buffer<Scalar> values(device, static_cast<std::size_t>(pattern.nonzeros));
  run(output_to(pattern, values.data()));
  return {pattern, shared(std::move(values))};
}

template <class Run>
Csr count_and_write(Device& device, Index rows, Index columns, Run run) {
  return write_rows(device, RowLengths(device, rows, run), columns, run);
}

inline double mean_length(const CsrView& matrix) { return matrix.nonzeros / greatest(1.0, 1.0 * matrix.rows); }

// For a kernel that visits each row's entries. It waits for the device.
int row_lanes(Device& device, const CsrPattern& pattern);

// No row's length is known beforehand. So all rows get the room that most need, going by a sample, and those that do
// not fit are tried again with more. The first run finds which those are, so later ones need not wait for the device.
class RowBuilder {
 public:
  // A row adds up about `terms` terms. A recipe without an intermediate row has no `intermediate_columns`.
  template <class Recipe>
  RowBuilder(Device& device, const Recipe& recipe, Index rows, Index columns, double terms,
             Index intermediate_columns = 0)
      : RowBuilder(device, rows, columns, terms, intermediate_columns) {
    fit_room(launcher(recipe));
  }

  // These take a recipe with the same patterns as the first.
  template <class Recipe>
  RowLengths lengths(const Recipe& recipe) const {
    return {*device_, rows_, [&](const RowOutput& output) { run(recipe, output); }};
  }

  template <class Recipe>
  Csr matrix(const Recipe& recipe, RowLengths lengths) const {
    return write_rows(*device_, std::move(lengths), columns_, [&](const RowOutput& output) { run(recipe, output); });
  }
  template <class Recipe>
  Csr matrix(const Recipe& recipe) const {
    return matrix(recipe, lengths(recipe));
  }

  template <class Recipe>
  CsrPattern pattern(const Recipe& recipe) const {
    CsrPattern result = pattern_for(*device_, lengths(recipe), columns_);
    run(recipe, output_to(result, nullptr));
    return result;
  }

  // For a pattern that has all the recipe's entries, and maybe others.
  template <class Recipe>
  Csr refill(const Recipe& recipe, const CsrPattern& pattern) const {
    Buffer<Scalar> values(*device_, static_cast<std::size_t>(pattern.nonzeros));
    run(recipe, output_to(pattern, values.data(), RowOutput::Kind::refill));
    return {pattern, shared(std::move(values))};
  }

 private:
  struct Pass {
    Places rows;
    Index count;
    int lanes;
    RowRoom room;
    RowOutput output;
    Index* unfit;
  };
  using Launcher = std::function<void(const Pass&)>;

  // Rows that did not fit the room before, and the room that they got next.
  struct Retry {
    Buffer<Index> rows;
    RowRoom room;
  };

  RowBuilder(Device& device, Index rows, Index columns, double terms, Index intermediate_columns);

  template <class Recipe>
  Launcher launcher(const Recipe& recipe) const {
    return [this, &recipe](const Pass& pass) {
      for_teams(*device_, pass.count, pass.lanes,
                BuildRows<Recipe>{recipe, pass.rows, pass.room, pass.output, pass.unfit}, pass.room.bytes());
    };
  }

  template <class Recipe>
  void run(const Recipe& recipe, const RowOutput& output) const {
    run_passes(launcher(recipe), output, output.value != nullptr || recipe.needs_values());
  }

  int lanes_of(const Pass& pass) const;
  void fit_room(const Launcher& launch);
  RowRoom room_for(std::int64_t slots, std::int64_t intermediate_slots) const;
  void run_passes(const Launcher& launch, const RowOutput& output, bool with_values) const;

  Device* device_;
  Index rows_, columns_, intermediate_columns_;
  double terms_;
  RowRoom room_;
  mutable std::optional<std::vector<Retry>> retries_;
};

// Row i has the entries of the first choice's row i, and then those of the second's. Without `lanes`, the mean
// row decides them.
Csr join_rows(Device& device, Index rows, Index columns, const RowChoice& first, const RowChoice& second = {},
              int lanes = 0);

}  // namespace graft
