#include "mesh.hpp"

#include <algorithm>
#include <cmath>

#include "uniform.hpp"

namespace bench {
namespace {

using Point = Mesh::Point;

Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// The gradients of the four basis functions, each times the root of the volume.
std::array<Point, 4> slopes_of(const std::array<Point, 4>& vertices) {
  std::array<Point, 3> edge{};
  for (int v = 0; v < 3; ++v) {
    for (int a = 0; a < 3; ++a) edge[v][a] = vertices[v + 1][a] - vertices[0][a];
  }
  const double determinant = dot(edge[0], cross(edge[1], edge[2]));
  const double scale = std::sqrt(std::abs(determinant) / 6) / determinant;
  std::array<Point, 4> slope{};
  for (int v = 0; v < 3; ++v) {
    const Point normal = cross(edge[(v + 1) % 3], edge[(v + 2) % 3]);
    for (int a = 0; a < 3; ++a) slope[0][a] -= slope[v + 1][a] = normal[a] * scale;
  }
  return slope;
}

}  // namespace

std::size_t Mesh::place(const Site& site) const {
  const auto side = static_cast<std::size_t>(n_) + 1;
  return ((site[2] / 2 * side + site[1] / 2) * side + site[0] / 2) * 2 + site[0] % 2;
}

Point Mesh::position(const Site& site) const {
  constexpr double kShake = 0.15;
  Point point{};
  for (int a = 0; a < 3; ++a) point[a] = site[a] / 2.0 + kShake * (2 * uniform(place(site), a, 0) - 1);
  return point;
}

// Each has an edge along one axis between sites of one kind, and across it an edge between two of the other.
template <class Visit>
void Mesh::for_tetrahedra(const Site& site, Visit visit) const {
  const auto outside = [&](const Site& s) {
    return std::min({s[0], s[1], s[2]}) < 0 || std::max({s[0], s[1], s[2]}) > 2 * n_;
  };
  for (int k = 0; k < 24; ++k) {
    const int along = k % 3;
    const int across = (along + 1 + k / 3 % 2) % 3;
    const int forward = k / 6 % 2 * 2 - 1;
    Site far = site;
    far[along] += 2 * forward;
    Site left = site;
    left[along] += forward;
    left[3 - along - across] += k / 12 * 2 - 1;
    Site right = left;
    --left[across];
    ++right[across];
    if (!outside(far) && !outside(left) && !outside(right)) visit(std::array{site, far, left, right});
  }
}

Mesh::Mesh(PetscInt n, PetscInt unknowns, std::uint64_t seed)
    : n_(static_cast<int>(n)), unknowns_(unknowns), seed_(seed), node_at_(place({2 * n_, 2 * n_, 2 * n_}) + 2, -1) {
  const auto reach = [&](const Site& site) {
    if (site[0] == 0 || node_at_[place(site)] >= 0) return;
    node_at_[place(site)] = nodes();
    sites_.push_back(site);
  };
  reach({1, 1, 1});
  for (PetscInt next = 0; next < nodes(); ++next) {
    for_tetrahedra(Site(sites_[next]),
                   [&](const auto& vertices) { std::for_each(vertices.begin(), vertices.end(), reach); });
  }
}

std::vector<std::pair<PetscInt, double>> Mesh::entries(PetscInt row) const {
  constexpr double kLambda = 1.5;  // over the shear modulus, for Poisson's ratio 0.3
  const PetscInt a = row % unknowns_;
  std::vector<std::pair<PetscInt, double>> sums;
  sums.reserve(15 * unknowns_);
  for_tetrahedra(sites_[row / unknowns_], [&](const std::array<Site, 4>& at) {
    const std::array<Point, 4> slope = slopes_of({position(at[0]), position(at[1]), position(at[2]), position(at[3])});
    const double material =
        seed_ == 0 ? 1 : 0.5 + uniform(place(at[0]) + place(at[1]) + place(at[2]) + place(at[3]), 0, seed_);
    for (int v = 0; v < 4; ++v) {
      const PetscInt node = node_at_[place(at[v])];
      for (PetscInt b = 0; b < unknowns_ && node >= 0; ++b) {
        double value = a == b ? dot(slope[0], slope[v]) : 0;
        if (unknowns_ > 1) value += kLambda * slope[0][a] * slope[v][b] + slope[0][b] * slope[v][a];
        const PetscInt column = node * unknowns_ + b;
        const auto known = std::find_if(sums.begin(), sums.end(), [&](const auto& sum) { return sum.first == column; });
        (known != sums.end() ? *known : sums.emplace_back(column, 0)).second += material * value;
      }
    }
  });
  std::sort(sums.begin(), sums.end());
  return sums;
}

}  // namespace bench
