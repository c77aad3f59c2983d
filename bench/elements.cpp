#include "elements.hpp"

#include <algorithm>
#include <cmath>

#include "uniform.hpp"

namespace bench {
namespace {

using Local = std::array<std::array<double, 3>, 3>;

// The integrals over a cell of length 1. A linear function has no row for the middle node.
constexpr Local kMass{
    {{4.0 / 30, 2.0 / 30, -1.0 / 30}, {2.0 / 30, 16.0 / 30, 2.0 / 30}, {-1.0 / 30, 2.0 / 30, 4.0 / 30}}};
constexpr Local kStiffness{
    {{7.0 / 3, -8.0 / 3, 1.0 / 3}, {-8.0 / 3, 16.0 / 3, -8.0 / 3}, {1.0 / 3, -8.0 / 3, 7.0 / 3}}};
constexpr Local kConvection{{{-0.5, 2.0 / 3, -1.0 / 6}, {-2.0 / 3, 0, 2.0 / 3}, {1.0 / 6, -2.0 / 3, 0.5}}};
constexpr Local kLinearMass{{{1.0 / 6, 1.0 / 3, 0}, {}, {0, 1.0 / 3, 1.0 / 6}}};
constexpr Local kLinearSlope{{{-5.0 / 6, 2.0 / 3, 1.0 / 6}, {}, {-1.0 / 6, -2.0 / 3, 5.0 / 6}}};

// An entry of the matrix on a line of n cells.
double on_line(const Local& local, int n, int test, int trial) {
  double sum = 0;
  for (int first = std::max(0, (std::max(test, trial) - 1) / 2 * 2); first <= std::min({test, trial, 2 * n - 2});
       first += 2)
    sum += local[test - first][trial - first];
  return sum;
}

}  // namespace

double Triangles::visit(PetscInt row, const Entry& entry) const {
  using Corner = std::array<PetscInt, 2>;
  const auto position = [&](const Corner& at, int axis) {
    return static_cast<double>(at[axis]) + 0.2 * (2 * uniform(at[0] + n * at[1], axis, 0) - 1);
  };
  const Corner own{row % n, row / n};
  std::array<double, 9> sum{};
  std::array<bool, 9> is_neighbour{};
  const auto add = [&](const std::array<Corner, 3>& corner) {
    const auto place = std::find(corner.begin(), corner.end(), own) - corner.begin();
    if (place == 3) return;
    const auto edge = [&](std::ptrdiff_t v, int axis) {
      return position(corner[(v + 1) % 3], axis) - position(corner[(v + 2) % 3], axis);
    };
    const double material =
        0.5 + uniform(corner[0][0] + corner[1][0] + corner[2][0], corner[0][1] + corner[1][1] + corner[2][1], seed);
    const double twice_area = std::abs(edge(0, 0) * edge(1, 1) - edge(0, 1) * edge(1, 0));
    for (int v = 0; v < 3; ++v) {
      const auto near = 4 + corner[v][0] - own[0] + 3 * (corner[v][1] - own[1]);
      sum[near] += material * (edge(place, 0) * edge(v, 0) + edge(place, 1) * edge(v, 1)) / (2 * twice_area);
      is_neighbour[near] = true;
    }
  };
  for (PetscInt y = std::max<PetscInt>(0, own[1] - 1); y <= std::min(own[1], n - 2); ++y) {
    for (PetscInt x = std::max<PetscInt>(0, own[0] - 1); x <= std::min(own[0], n - 2); ++x) {
      const std::array<Corner, 4> round{{{x, y}, {x + 1, y}, {x + 1, y + 1}, {x, y + 1}}};
      const int cut = uniform(x + n * y, 2, 0) < 0.5 ? 0 : 1;
      for (const int first : {cut, cut + 2}) add({round[first], round[(first + 1) % 4], round[(first + 2) % 4]});
    }
  }
  for (int near = 0; near < 9; ++near) {
    if (is_neighbour[near]) entry(row + near % 3 - 1 + n * (near / 3 - 1), sum[near]);
  }
  return own[0] == 0 ? 1 : 0;
}

Quadratics::Quadratics(Equation equation, int dimensions, PetscInt n, std::uint64_t seed)
    : equation_(equation),
      dimensions_(dimensions),
      n_(static_cast<int>(n)),
      side_(2 * n_ + 1),
      variation_(1 + 0.01 * static_cast<double>(seed)),
      first_row_(static_cast<std::size_t>(std::pow(side_, dimensions)) + 1) {
  for (std::size_t place = 0; place + 1 < first_row_.size(); ++place)
    first_row_[place + 1] = first_row_[place] + fields_at(node_at(place)) + (has_pressure(node_at(place)) ? 1 : 0);
}

Quadratics::Node Quadratics::node_at(std::size_t place) const {
  const auto index = static_cast<int>(place);
  return {index % side_, index / side_ % side_, index / side_ / side_};
}

int Quadratics::fields_at(const Node& node) const {
  if (std::find(node.begin(), node.begin() + dimensions_, 0) != node.begin() + dimensions_) return 0;
  return equation_ == Equation::helmholtz ? 1 : dimensions_;
}

bool Quadratics::has_pressure(const Node& node) const {
  return equation_ != Equation::helmholtz && node[0] % 2 + node[1] % 2 + node[2] % 2 == 0;
}

// Lengths are in cells. A wave is about six and a half of those long, and the box's Reynolds number is 50.
double Quadratics::coupling(const Node& test, const Node& trial) const {
  const auto product = [&](const Local& local, int direction) {
    double value = 1;
    for (int a = 0; a < dimensions_; ++a) value *= on_line(a == direction ? local : kMass, n_, test[a], trial[a]);
    return value;
  };
  double sum = equation_ == Equation::helmholtz ? -product(kMass, 0) / (1.03 * 1.03) : 0;
  for (int a = 0; a < dimensions_; ++a)
    sum += variation_ * product(kStiffness, a) + (equation_ == Equation::oseen ? product(kConvection, a) * 50 / n_ : 0);
  return sum;
}

double Quadratics::divergence(const Node& pressure, const Node& velocity, int direction) const {
  double value = 1;
  for (int a = 0; a < dimensions_; ++a)
    value *= on_line(a == direction ? kLinearSlope : kLinearMass, n_, pressure[a], velocity[a]);
  return value;
}

double Quadratics::visit(PetscInt row, const Entry& entry) const {
  const std::size_t own_place = std::upper_bound(first_row_.begin(), first_row_.end(), row) - first_row_.begin() - 1;
  const Node own = node_at(own_place);
  const auto field = static_cast<int>(row - first_row_[own_place]);
  const bool is_pressure = field == fields_at(own);
  const auto unless_zero = [&](PetscInt column, double value) {
    if (value != 0) entry(column, value);
  };
  const auto visit_node = [&](const Node& other) {
    const PetscInt first = first_row_[other[0] + side_ * (other[1] + static_cast<std::size_t>(side_) * other[2])];
    for (int f = 0; f < fields_at(other); ++f) {
      if (is_pressure) unless_zero(first + f, divergence(own, other, f));
      if (!is_pressure && f == field) entry(first + f, coupling(own, other));
    }
    if (is_pressure && other == own) entry(row, 0);
    if (!is_pressure && has_pressure(other)) unless_zero(first + fields_at(other), divergence(other, own, field));
  };
  const auto reach = [&](int a) { return a >= dimensions_ ? 0 : 2 - own[a] % 2; };
  for (int z = std::max(0, own[2] - reach(2)); z <= std::min(2 * n_, own[2] + reach(2)); ++z) {
    for (int y = std::max(0, own[1] - reach(1)); y <= std::min(2 * n_, own[1] + reach(1)); ++y) {
      for (int x = std::max(0, own[0] - reach(0)); x <= std::min(2 * n_, own[0] + reach(0)); ++x) visit_node({x, y, z});
    }
  }
  return 0;
}

}  // namespace bench
