// What a user may choose of algebraic multigrid.
#pragma once

#include <tuple>

#include "backend/scalar.hpp"

namespace graft::amg {

enum class Coarsening { automatic, aggregation, classical };
enum class Smoother { automatic, chebyshev, l1_jacobi };

// The coarsest matrix is inverted, with a launch for each row.
constexpr Index kMostCoarseRows = 2000;
// A polynomial of higher degree loses accuracy when it is applied as a product.
constexpr Index kMostSweeps = 8;

struct Settings {
  Coarsening coarsening = Coarsening::automatic;
  Smoother smoother = Smoother::automatic;
  Index sweeps = 2;  // before the coarse correction, and again after it
  bool w_cycle = false;
  bool single_precision = true;
  Real threshold = -1;  // of strength; negative for the coarsening's own
  Index max_levels = 25;
  Index coarse_rows = 200;
  Index gather_rows = 2000;  // a level with fewer for each rank moves to fewer ranks

  // Aggregation.
  Index smoothing_steps = 1;

  // Classical coarsening.
  Index aggressive_levels = -1;  // negative for those where a plain coarse matrix would have
  Real aggressive_above = 0.75;  // more than this share of the nonzeros
  Index max_weights = 4;         // in a row of an interpolation; 0 for all
  Real truncation = 0;
  Real max_row_sum = 0.9;

  auto fields() const {
    return std::tie(coarsening, smoother, sweeps, w_cycle, single_precision, threshold, max_levels, coarse_rows,
                    gather_rows, smoothing_steps, aggressive_levels, aggressive_above, max_weights, truncation,
                    max_row_sum);
  }
};

}  // namespace graft::amg
