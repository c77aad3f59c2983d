// The products that factor a front, once a tile on its diagonal has been eliminated.
//
// With the front's blocks F11, F12, F21 and F22, they find X0 and X1 for which X1'*F11*X0 is the diagonal D of the
// pivots, W0 = F21*X0, W1 = F12'*X1, and the contribution F22 - W0*inv(D)*W1'. A side's panel ends up as its X above
// its W. X is the inverse of a triangular factor, so a solve needs only products, and no chain of substitutions; see
// Raghavan, "Efficient parallel sparse triangular solution using selective inversion" (1998). It is what the rows of an
// identity matrix would become as further rows of the front, and it fits above the panel's diagonal.
#pragma once

#include "backend/kernels/fronts.hpp"

namespace graft::direct {

// C = keep*C + sign*A*diag(weight)*B', where C has at most kTile rows and columns. C may be A itself.
// A back end may have a kernel of its own for the bodies whose describe() gives one of these for each item.
template <class T, class OfB>
struct TileProduct {
  using Sum = T;
  using Stored = OfB;

  Index rows, columns, inner;
  const T* a;
  const OfB* b;
  const OfB* weight;  // Null stands for ones.
  T* c;
  std::int64_t ld_a, b_row_step, b_column_step, ld_c;
  bool conjugates_b, keeps_c, subtracts;

  template <class Team>
  GRAFT_BODY void multiply(const Team& team) const {
    for (Index i = team.lane(); i < rows; i += team.lanes()) {
      T sum[kTile] = {};
      for (Index k = 0; k < inner; ++k) {
        const T of_a = a[i + k * ld_a] * (weight == nullptr ? T(1) : static_cast<T>(weight[k]));
        for (Index j = 0; j < columns; ++j) {
          const auto of_b = static_cast<T>(b[j * b_row_step + k * b_column_step]);
          sum[j] += of_a * (conjugates_b ? conjugate(of_b) : of_b);
        }
      }
      for (Index j = 0; j < columns; ++j) {
        T& entry = c[i + j * ld_c];
        entry = (keeps_c ? entry : T(0)) + (subtracts ? -sum[j] : sum[j]);
      }
    }
  }
};

// The pivots whose columns update the next ones, after the tile that begins at `first` has been eliminated. These are
// the steps of a factorisation that halves its columns recursively, which puts most of the work into long products.
struct Sources {
  GRAFT_BODY explicit Sources(Index first) : end(first + kTile), width(end & -end), begin(end - width) {}

  Index end, width, begin;
};

enum class Stage {
  transform,   // The other rows of an eliminated tile's columns are multiplied by its H or G.
  update,      // Sources update as many of the next pivots' columns.
  contribute,  // All pivots update the contribution.
};

// An item is one side of a tile.
template <class T>
struct MultiplyTiles {
  FactorsView<T> factors;
  const Tile* tile;
  Index tiles;
  Stage stage;
  Index first;  // of the pivots that have just been eliminated

  GRAFT_BODY TileProduct<T, T> describe(Index item) const {
    const int side = item / tiles;
    const Tile own = tile[item % tiles];
    const Front front = factors.fronts.front[own.front];
    TileProduct<T, T> p{};
    p.rows = least(kTile, front.size - own.row);
    p.columns = least(kTile, (stage == Stage::contribute ? front.size : front.pivots) - own.column);
    p.c = factors.at(side, front, own.row, own.column);
    p.ld_c = front.ld(own.column);
    p.ld_a = front.size;
    if (stage == Stage::transform) {
      p.inner = p.columns;
      p.a = p.c;
      p.b = factors.at(side, front, first, first);
      p.b_row_step = front.size;
      p.b_column_step = 1;
      return p;
    }
    const Sources sources(first);
    // A row of X begins at its own tile, and gets its first entries in these columns here.
    const bool begins_x = stage == Stage::update && own.row >= sources.begin && own.row < sources.end;
    const Index begin = stage == Stage::contribute ? 0 : begins_x ? own.row : sources.begin;
    p.inner = (stage == Stage::contribute ? front.pivots : sources.end) - begin;
    p.a = factors.at(side, front, own.row, begin);
    p.b = factors.at(1 - side, front, own.column, begin);
    p.b_row_step = 1;
    p.b_column_step = front.size;
    p.weight = factors.inverse_pivot + front.first_pivot + begin;
    p.conjugates_b = factors.conjugates(1 - side);
    p.keeps_c = !begins_x;
    p.subtracts = true;
    return p;
  }

  template <class Team>
  GRAFT_BODY void operator()(Index item, const Team& team) const {
    describe(item).multiply(team);
  }
};

// Writes B*diag(weight) without gaps, for a library's product. An item is one of its columns.
template <class T>
struct WeighColumns {
  const T* b;
  Index rows, ld;
  const T* weight;
  bool conjugates;
  T* weighted;

  template <class Team>
  GRAFT_BODY void operator()(Index k, const Team& team) const {
    const T factor = weight[k];
    for (Index j = team.lane(); j < rows; j += team.lanes()) {
      const T value = b[j + std::int64_t{k} * ld];
      weighted[j + std::int64_t{k} * rows] = (conjugates ? conjugate(value) : value) * factor;
    }
  }
};

}  // namespace graft::direct
