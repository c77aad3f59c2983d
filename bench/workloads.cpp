#include "workloads.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "elements.hpp"
#include "mesh.hpp"
#include "petsc_support.hpp"
#include "uniform.hpp"

namespace bench {
namespace {

// Streams of random numbers that must not correlate with the values', which are numbered by their seed.
constexpr std::uint64_t kPatternStream = 1U << 20U;
constexpr std::uint64_t kLengthStream = kPatternStream + 1;
constexpr std::uint64_t kVectorStream = kPatternStream + 2;

double symmetric_uniform(PetscInt i, PetscInt j, std::uint64_t stream) {
  return uniform(std::min(i, j), std::max(i, j), stream);
}

// Each family below has visit(row, entry), which calls entry(column, value) in ascending order of column and
// returns what to add to the diagonal entry once the row is known.

// Couplings are negative, and a diagonal entry outweighs them by what lies beyond the boundary, plus the shift.
struct Grid {
  struct Offset {
    PetscInt x, y, z;
  };

  PetscInt n = 0;
  std::uint64_t seed = 0;
  std::vector<Offset> stencil;
  PetscInt block_size = 1;
  double density = 1;
  double shift = 0;
  bool constant = false;
  bool plane = false;
  bool symmetric = true;

  void set_stencil(PetscInt radius, bool star) {
    for (PetscInt z = plane ? 0 : -radius; z <= (plane ? 0 : radius); ++z) {
      for (PetscInt y = -radius; y <= radius; ++y) {
        for (PetscInt x = -radius; x <= radius; ++x) {
          if (!star || std::abs(x) + std::abs(y) + std::abs(z) <= radius) stencil.push_back({x, y, z});
        }
      }
    }
  }

  [[nodiscard]] double coupling(PetscInt row, PetscInt column) const {
    if (!constant) return 0.5 + (symmetric ? symmetric_uniform(row, column, seed) : uniform(row, column, seed));
    if (symmetric) return 1;
    return column < row ? 1.25 : 0.75;
  }

  [[nodiscard]] bool inside(PetscInt coordinate) const { return coordinate >= 0 && coordinate < n; }

  template <class Entry>
  double visit(PetscInt row, Entry entry) const {
    const PetscInt node = row / block_size;
    const Offset at{node % n, node / n % n, node / n / n};
    double diagonal = shift;
    for (const Offset& step : stencil) {
      if (!inside(at.x + step.x) || !inside(at.y + step.y) || !inside(at.z + step.z)) {
        diagonal += density * static_cast<double>(block_size);
        continue;
      }
      const PetscInt neighbour = node + step.x + n * (step.y + n * step.z);
      if (density < 1 && neighbour != node && symmetric_uniform(node, neighbour, kPatternStream) >= density) continue;
      for (PetscInt column = neighbour * block_size; column < (neighbour + 1) * block_size; ++column) {
        const double weight = column == row ? 0 : coupling(row, column);
        entry(column, -weight);
        diagonal += weight;
      }
    }
    return diagonal;
  }
};

// Seven points between walls, with a conductance for each face.
struct Conduction {
  PetscInt n;
  std::uint64_t seed;
  bool layered;  // else it has 9 x 9 x 9 blocks, whose coefficients spread over six orders of magnitude

  [[nodiscard]] double block_value(PetscInt node) const {
    const auto block = [&](PetscInt coordinate) { return coordinate % n * 9 / n; };
    return std::pow(10, 6 * uniform(block(node) + 9 * block(node / n), block(node / n / n), seed));
  }

  template <class Entry>
  double visit(PetscInt row, Entry entry) const {
    double diagonal = 0;
    for (const PetscInt step : {-n * n, -n, PetscInt{-1}, PetscInt{0}, PetscInt{1}, n, n * n}) {
      const bool inside = step == 0 || row / std::abs(step) % n != (step < 0 ? 0 : n - 1);
      const PetscInt column = inside ? row + step : row;
      const double conductance = step == 0 ? 0
                                 : layered
                                     ? (0.5 + symmetric_uniform(row, column, seed)) * (std::abs(step) > n ? 1 : 1e-3)
                                     : 2 / (1 / block_value(row) + 1 / block_value(column));
      if (inside) entry(column, -conductance);
      diagonal += conductance;
    }
    return diagonal;
  }
};

// Pareto row lengths; columns crowd toward the first. Rows sum to about one, so long ones don't set the scale.
struct PowerLaw {
  PetscInt size;

  template <class Entry>
  double visit(PetscInt row, Entry entry) const {
    constexpr double kShortest = 3;
    constexpr double kTailExponent = 1.19;
    constexpr double kRowsOverLongest = 35.31;
    const auto rows = static_cast<double>(size);
    const double drawn = kShortest * std::pow(1 - uniform(row, 0, kLengthStream), -1 / kTailExponent);
    const double length = std::floor(std::min(drawn, std::max(kShortest, rows / kRowsOverLongest)));
    PetscInt column = -1;
    for (PetscInt k = 0; k < static_cast<PetscInt>(length); ++k) {
      // One draw from each of `length` equal parts of [0, 1) comes out sorted.
      const double place = (static_cast<double>(k) + uniform(row, k, kPatternStream)) / length;
      column = std::max<PetscInt>(column + 1, static_cast<PetscInt>(rows * place * place));
      entry(column, (0.5 + uniform(row, column, 0)) / length);
    }
    return 0;
  }
};

// The Laplacian of a graph with random edge weights, shifted to be definite.
struct Graph {
  std::vector<std::vector<PetscInt>> rows;

  explicit Graph(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot open " + path);
    std::string line;
    int line_number = 0;
    const auto refuse = [&](const std::string& why) {
      throw std::runtime_error(path + ", line " + std::to_string(line_number) + ": " + why);
    };
    const auto next_line = [&] {
      do {
        ++line_number;
        if (!std::getline(file, line)) refuse("the file ends early");
      } while (line.rfind('%', 0) == 0);
      return std::istringstream(line);
    };

    PetscInt vertices = 0;
    PetscInt edges = 0;
    int weights = 0;
    std::istringstream header = next_line();
    if (!(header >> vertices >> edges) || vertices < 1) refuse("expected the numbers of vertices and edges");
    if (header >> weights && weights != 0) refuse("graphs with weights are not supported");
    for (PetscInt vertex = 0; vertex < vertices; ++vertex) {
      std::vector<PetscInt>& row = rows.emplace_back(1, vertex);
      std::istringstream words = next_line();
      for (PetscInt neighbour = 0; words >> neighbour;) {
        if (neighbour < 1 || neighbour > vertices) refuse("no vertex " + std::to_string(neighbour));
        row.push_back(neighbour - 1);
      }
      if (!words.eof()) refuse("expected vertex numbers");
      std::sort(row.begin(), row.end());
      row.erase(std::unique(row.begin(), row.end()), row.end());
    }
  }

  template <class Entry>
  double visit(PetscInt row, Entry entry) const {
    double diagonal = 0.1;
    for (const PetscInt column : rows[row]) {
      const double weight = column == row ? 0 : 0.5 + symmetric_uniform(row, column, 0);
      entry(column, -weight);
      diagonal += weight;
    }
    return diagonal;
  }
};

PetscInt checked_index(double count, const char* what) {
  if (count >= static_cast<double>(PETSC_MAX_INT)) {
    throw std::runtime_error(std::string("the matrix has more ") + what + " than this PETSc's indices can count");
  }
  return static_cast<PetscInt>(count);
}

template <class Family>
Csr generate(const Family& family, PetscInt size, PetscInt block_size) {
  // These families' spectral radii are at least about half their infinity norm, so at this norm a long chain of
  // products neither overflows nor sinks to denormals.
  constexpr double kInfinityNorm = 1.5;
  const int threads = static_cast<int>(std::max<PetscInt>(1, integer_option("-bench_threads", 1)));

  Csr csr;
  csr.size = size;
  csr.block_size = block_size;
  csr.rows = PETSC_DECIDE;
  check(PetscSplitOwnershipBlock(PETSC_COMM_WORLD, block_size, &csr.rows, &csr.size));
  MPI_Scan(&csr.rows, &csr.first_row, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD);
  csr.first_row -= csr.rows;

  csr.offsets.reset(new PetscInt[csr.rows + 1]);
  csr.offsets[0] = 0;
#pragma omp parallel for num_threads(threads)
  for (PetscInt row = 0; row < csr.rows; ++row) {
    PetscInt length = 0;
    family.visit(csr.first_row + row, [&](PetscInt, double) { ++length; });
    csr.offsets[row + 1] = length;
  }
  double nonzeros = 0;
  for (PetscInt row = 1; row <= csr.rows; ++row) {
    nonzeros += static_cast<double>(csr.offsets[row]);
    csr.offsets[row] = checked_index(nonzeros, "nonzeros");
  }

  csr.columns.reset(new PetscInt[csr.nonzeros()]);
  csr.values.reset(new PetscScalar[csr.nonzeros()]);
  double norm = 0;
#pragma omp parallel for num_threads(threads) reduction(max : norm)
  for (PetscInt row = 0; row < csr.rows; ++row) {
    PetscInt next = csr.offsets[row];
    PetscInt diagonal_place = next;
    double sum = 0;
    const double diagonal = family.visit(csr.first_row + row, [&](PetscInt column, double value) {
      if (column == csr.first_row + row) diagonal_place = next;
      csr.columns[next] = column;
      csr.values[next++] = static_cast<PetscReal>(value);
      sum += std::abs(value);
    });
    csr.values[diagonal_place] += static_cast<PetscReal>(diagonal);
    norm = std::max(norm, sum + diagonal);
  }

  const auto scale = static_cast<PetscReal>(kInfinityNorm / over_ranks(MPI_MAX, norm));
#pragma omp parallel for num_threads(threads)
  for (PetscInt k = 0; k < csr.nonzeros(); ++k) csr.values[k] *= scale;
  return csr;
}

Csr generate_on_mesh(PetscInt n, PetscInt unknowns, std::uint64_t seed) {
  checked_index(2 * std::pow(static_cast<double>(n + 1), 3) * static_cast<double>(unknowns), "rows");
  const Mesh mesh(n, unknowns, seed);
  Csr csr = generate(mesh, mesh.nodes() * unknowns, unknowns);
  for (PetscInt row = csr.first_row; row < csr.first_row + csr.rows && unknowns > 1; ++row) {
    csr.coordinates.emplace_back(static_cast<PetscReal>(mesh.position(row / unknowns)[row % unknowns]));
  }
  return csr;
}

Grid grid_family(const std::string& name) {
  const std::string family = name.substr(0, name.find('-'));
  Grid grid;
  grid.symmetric = name != family + "-nonsym";
  const bool known_form = !grid.symmetric || name == family;
  if (known_form && (family == "poisson7" || family == "diffusion7")) {
    grid.set_stencil(1, true);
    grid.constant = family == "poisson7";
  } else if (known_form && (family == "hex27" || family == "block3")) {
    grid.set_stencil(1, false);
    grid.block_size = family == "block3" ? 3 : 1;
  } else if (known_form && (family == "plane5" || family == "plane5x2")) {
    grid.plane = true;
    grid.set_stencil(1, true);
    grid.block_size = family == "plane5" ? 1 : 2;
  } else if (known_form && family == "irregular") {
    grid.set_stencil(2, false);
    grid.density = 0.13;
    grid.shift = 0.1;
  } else {
    throw std::runtime_error("unknown workload " + name);
  }
  return grid;
}

}  // namespace

Csr make_workload(const std::string& name, PetscInt n, std::uint64_t seed) {
  if (std::filesystem::path(name).extension() == ".graph") {
    const Graph graph(name);
    return generate(graph, static_cast<PetscInt>(graph.rows.size()), 1);
  }
  if (n < 4) throw std::runtime_error("a grid needs at least 4 points a side, not " + std::to_string(n));
  const double nodes = std::pow(static_cast<double>(n), 3);
  if (name == "powerlaw") {
    const PowerLaw family{checked_index(nodes, "rows")};
    return generate(family, family.size, 1);
  }
  if (name == "layers" || name == "jumps")
    return generate(Conduction{n, seed, name == "layers"}, checked_index(nodes, "rows"), 1);
  if (name == "tets" || name == "elasticity") return generate_on_mesh(n, name == "tets" ? 1 : 3, seed);
  if (name == "triangles")
    return generate(Triangles{n, seed}, checked_index(nodes / static_cast<double>(n), "rows"), 1);
  if (name == "waves" || name == "stokes" || name == "oseen") {
    using Equation = Quadratics::Equation;
    const int dimensions = name == "stokes" ? 2 : 3;
    checked_index(4 * std::pow(2 * static_cast<double>(n) + 1, dimensions), "rows");
    const Quadratics family(name == "waves"    ? Equation::helmholtz
                            : name == "stokes" ? Equation::stokes
                                               : Equation::oseen,
                            dimensions, n, seed);
    return generate(family, family.rows(), 1);
  }
  Grid grid = grid_family(name);
  grid.n = n;
  grid.seed = seed;
  const double rows = (grid.plane ? nodes / static_cast<double>(n) : nodes) * static_cast<double>(grid.block_size);
  return generate(grid, checked_index(rows, "rows"), grid.block_size);
}

std::vector<PetscScalar> random_entries(const Csr& layout) {
  std::vector<PetscScalar> entries(layout.rows);
  for (PetscInt row = 0; row < layout.rows; ++row) {
    entries[row] = static_cast<PetscReal>(2 * uniform(layout.first_row + row, 0, kVectorStream) - 1);
  }
  return entries;
}

}  // namespace bench
