// What a direct solver does with the sparse matrix itself, whose pattern is symmetric: it finds the symmetry of the
// values, scales them, and measures the backward error of a solution.
#pragma once

#include <limits>

#include "backend/kernels/team.hpp"

namespace graft::direct {

constexpr Real kEpsilon = std::numeric_limits<Real>::epsilon();

// Vectors in the device's memory.
template <class T>
struct Columns {
  T* data;
  std::int64_t ld;

  GRAFT_BODY Columns from(Index column) const { return {data + column * ld, ld}; }
};

// The greatest of many magnitudes, to a power of two. That is an integer, so threads may add to it in any order.
struct Greatest {
  static constexpr Index kOfZero = -100000;
  static constexpr Index kOfNotFinite = 100000;

  GRAFT_BODY static Index exponent_of(Real size) {
    if (size == 0) return kOfZero;
    return size < infinity() ? static_cast<Index>(std::ilogb(size)) : kOfNotFinite;
  }
  GRAFT_BODY void include(Real size) { atomic_lower(&lowered, kOfZero - exponent_of(size)); }
  GRAFT_BODY Index exponent() const { return kOfZero - lowered; }

  Index lowered;  // This is 0 at first.
};

// Takes the values from where the program's matrix has them, if its pattern is another.
struct PlaceEntries {
  const Scalar* given;
  const Index* source;
  Scalar* value;

  template <class Team>
  GRAFT_BODY void operator()(Index e, const Team& /*team*/) const {
    value[e] = source[e] < 0 ? Scalar(0) : given[source[e]];
  }
};

struct Asymmetries {
  Greatest of_transpose, of_adjoint;  // in units of what rounding may leave in an assembled matrix
};

struct MeasureAsymmetry {
  CsrView matrix;
  const Scalar* diagonal;
  Asymmetries* found;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    const Real root = std::sqrt(magnitude(diagonal[row]));
    for_entries(team, matrix.row_start, row, [&](Index e) {
      const Index column = matrix.column[e];
      if (column < row) return;
      const Scalar entry = matrix.value[e];
      const Scalar image = value_at(matrix, column, row);
      // A penalty on one of the two diagonals must not excuse a difference.
      const Real lesser_root = least(root, static_cast<Real>(std::sqrt(magnitude(diagonal[column]))));
      const Real noise = 8 * kEpsilon * greatest(magnitude(entry), lesser_root * lesser_root);
      if (entry != image) found->of_transpose.include(magnitude(entry - image) / noise);
      if (entry != conjugate(image)) found->of_adjoint.include(magnitude(entry - conjugate(image)) / noise);
    });
  }
};

// Writes the transpose's values. If they are the matrix's own, it writes only those below the diagonal.
struct TransposeEntries {
  CsrView matrix;
  bool conjugates;
  Scalar* transposed;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    for_entries(team, matrix.row_start, row, [&](Index e) {
      if (transposed == matrix.value && matrix.column[e] >= row) return;
      const Scalar image = value_at(matrix, matrix.column[e], row);
      transposed[e] = conjugates ? conjugate(image) : image;
    });
  }
};

// Half a step of Sinkhorn and Knopp's iteration: each row of the scaled matrix gets magnitudes that add up to 1.
struct EquilibrateRows {
  CsrView matrix;
  const Real* column_scale;  // Null stands for ones.
  Real* row_scale;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Real sum = 0;
    for_entries(team, matrix.row_start, row, [&](Index e) {
      sum += magnitude(matrix.value[e]) * (column_scale == nullptr ? 1 : column_scale[matrix.column[e]]);
    });
    const Real scale = 1 / team.sum(sum);
    if (team.lane() == 0) row_scale[row] = scale > 0 && scale < infinity() ? scale : 1;
  }
};

// Powers of two scale without rounding.
struct RoundScales {
  Real* row_scale;
  Real* column_scale;
  bool keeps_symmetry;

  template <class Team>
  GRAFT_BODY void operator()(Index i, const Team& /*team*/) const {
    const int of_row = std::ilogb(row_scale[i]) + 1;
    const int of_column = std::ilogb(column_scale[i]);
    row_scale[i] = std::ldexp(Real{1}, keeps_symmetry ? (of_row + of_column) >> 1 : of_row);
    column_scale[i] = keeps_symmetry ? row_scale[i] : std::ldexp(Real{1}, of_column);
  }
};

// The matrix that is factored. Side 0 is the scaled matrix, and side 1 its transpose.
struct ScaledView {
  CsrView matrix;
  const Scalar* transposed;  // This is null if the matrix is symmetric or Hermitian.
  bool is_hermitian;
  const Real* scale[2];  // of the rows, and of the columns

  // The entry in that side's column `unknown`, in the row that the matrix's entry e has as its column.
  GRAFT_BODY Scalar in_column(int side, Index unknown, Index e) const {
    const Scalar value = side == 1               ? matrix.value[e]
                         : transposed != nullptr ? transposed[e]
                                                 : mirrored(matrix.value[e]);
    return value * scale[side][matrix.column[e]] * scale[1 - side][unknown];
  }
  GRAFT_BODY Scalar mirrored(Scalar value) const { return is_hermitian ? conjugate(value) : value; }
};

// A row is weak if its diagonal entry would be a poor pivot.
struct FindWeakRows {
  static constexpr Real kWeak = 1e-3;

  ScaledView scaled;
  Index* is_weak;
  Index* any_is_weak;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    Real diagonal = 0;
    Real coupling = 0;
    for_entries(team, scaled.matrix.row_start, row, [&](Index e) {
      const Real size = magnitude(scaled.in_column(0, row, e));
      (scaled.matrix.column[e] == row ? diagonal : coupling) += size;
    });
    const bool weak = team.sum(diagonal) < kWeak * team.sum(coupling);
    if (team.lane() != 0) return;
    is_weak[row] = weak ? 1 : 0;
    if (weak) atomic_lower(any_is_weak, -1);
  }
};

// What eliminating an entry's column would add to its row's diagonal, but for the pivot.
struct WeighCouplings {
  ScaledView scaled;
  float* coupling;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& team) const {
    for_entries(team, scaled.matrix.row_start, row, [&](Index e) {
      coupling[e] = static_cast<float>(magnitude(scaled.in_column(0, row, e) * scaled.in_column(1, row, e)));
    });
  }
};

// For each right-hand side, after a step of refinement.
struct Measures {
  Greatest solution;
  // These are backward errors. A row's residual is divided by its entry of |A||x| + |b|, after Oettli and Prager, and a
  // share of what that would be if all of x were as large as its largest entry. That share is kStrictShare, or all.
  // Errors below the goal are left out.
  Greatest strict_error, row_error;
};

constexpr int kResidualsAtOnce = 4;

// Item i is for row i % rows of the Width right-hand sides from i / rows * Width on.
template <int Width>
struct MeasureResidual {
  static constexpr Real kStrictShare = 1e-5;

  CsrView matrix;
  bool conjugates;
  Index count;
  Columns<const Scalar> b, x;
  Scalar* residual;  // by columns, without gaps
  Real goal;
  Measures* measures;

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    const Index row = item % matrix.rows;
    const Index first = item / matrix.rows * Width;
    Scalar product[Width] = {};
    Real terms[Width] = {};
    Real norm = 0;
    for_entries(team, matrix.row_start, row, [&](Index e) {
      const Scalar entry = conjugates ? conjugate(matrix.value[e]) : matrix.value[e];
      norm += magnitude(entry);
      GRAFT_UNROLL
      for (int k = 0; k < Width; ++k) {
        const Scalar term = entry * x.from(least(first + k, count - 1)).data[matrix.column[e]];
        product[k] += term;
        terms[k] += magnitude(term);
      }
    });
    norm = team.sum(norm);
    GRAFT_UNROLL
    for (int k = 0; k < Width; ++k) {
      const Scalar sum = team.sum(product[k]);
      const Real sizes = team.sum(terms[k]);
      if (team.lane() == k % team.lanes() && first + k < count) finish(row, first + k, sum, sizes, norm);
    }
  }

 private:
  GRAFT_BODY void finish(Index row, Index k, Scalar product, Real terms, Real norm) const {
    const Scalar wanted = b.from(k).data[row];
    const Scalar rest = residual[std::int64_t{k} * matrix.rows + row] = wanted - product;
    terms += magnitude(wanted);
    norm = std::ldexp(norm, measures[k].solution.exponent());
    // A bound that has overflowed would make any residual look small.
    const Real size = terms + norm < infinity() ? magnitude(rest) : infinity();
    if (rest == Scalar(0) || size < goal * (terms + kStrictShare * norm)) return;
    measures[k].strict_error.include(size / (terms + kStrictShare * norm));
    measures[k].row_error.include(size / (terms + norm));
  }
};

// A right-hand side with no special relation to the matrix.
struct MakeProbe {
  const Real* row_scale;
  Scalar* b;

  template <class Team>
  GRAFT_BODY void operator()(Index row, const Team& /*team*/) const {
    const std::uint64_t bits = mix_hash(mix_hash(1, static_cast<std::uint64_t>(row)), 1) >> 44U;
    b[row] = (static_cast<Real>(bits) / (1U << 19U) - 1) / row_scale[row];
  }
};

}  // namespace graft::direct
