#include "vec_fixtures.hpp"

namespace test {
namespace {

bool is_finite(PetscScalar value) {
  return std::isfinite(PetscRealPart(value)) && std::isfinite(PetscImaginaryPart(value));
}

bool same_to_rounding(PetscScalar graft, PetscScalar stock, PetscInt terms) {
  if (graft == stock) return true;
  if (!is_finite(stock)) {
    // Whether a complex product with Inf is Inf or NaN depends on how it is multiplied out.
    if (complex_scalars) return !is_finite(graft);
    return std::isnan(PetscRealPart(stock)) && std::isnan(PetscRealPart(graft));
  }
  if (terms == exactly) return false;
  const PetscReal spread = std::sqrt(static_cast<PetscReal>(std::max<PetscInt>(terms, 1)));
  return PetscAbsScalar(graft - stock) <= 32 * PETSC_MACHINE_EPSILON * spread * std::max(spread, PetscAbsScalar(stock));
}

int share_of(int rank, Split split) {
  if (split == Split::uneven) return 1 + 2 * rank;
  return split == Split::gap && rank == 1 ? 0 : 1;
}

}  // namespace

PetscScalar scalar(double real, [[maybe_unused]] double imaginary) {
#ifdef PETSC_USE_COMPLEX
  return {static_cast<PetscReal>(real), static_cast<PetscReal>(imaginary)};
#else
  return static_cast<PetscReal>(real);
#endif
}

Random::Random(std::uint64_t seed) : state_(seed + (std::stoull(option("-test_seed").value_or("0")) << 32U)) {}

// SplitMix64: unlike the standard engines it costs nothing to seed, and keyed() seeds one for each matrix entry.
std::uint64_t Random::next() {
  std::uint64_t z = state_ += 0x9e3779b97f4a7c15ULL;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31U);
}

Random Random::keyed(PetscInt first, PetscInt second) const {
  Random stream = *this;
  stream.state_ = stream.next() + static_cast<std::uint64_t>(first);
  stream.state_ = stream.next() + static_cast<std::uint64_t>(second);
  return stream;
}

PetscInt Random::below(PetscInt bound) { return static_cast<PetscInt>(next() % static_cast<std::uint64_t>(bound)); }

double Random::real() { return (static_cast<double>(next() >> 12U) + 0.5) * 0x1p-51 - 1; }

PetscScalar Random::value() {
  const double first = real();
  return scalar(first, real());
}

PetscScalar Random::whole_number() {
  const auto first = static_cast<double>(below(5) - 2);
  return scalar(first, static_cast<double>(below(5) - 2));
}

Layout::Layout(PetscInt size, Split split, PetscInt block)
    : comm(split == Split::serial ? PETSC_COMM_SELF : PETSC_COMM_WORLD), size(size), block(block) {
  PetscInt64 before = 0;
  PetscInt64 total = share_of(0, split);
  for (int r = 1; r < ranks(comm); ++r) {
    if (r == rank(comm)) before = total;
    total += share_of(r, split);
  }
  const PetscInt64 blocks = size / block;
  begin = block * static_cast<PetscInt>(blocks * before / total);
  end = block * static_cast<PetscInt>(blocks * (before + share_of(rank(comm), split)) / total);
}

OwnedVec make_vec(const Layout& layout, VecType type) {
  OwnedVec v;
  OK(VecCreate(layout.comm, v.out()));
  OK(VecSetSizes(v, layout.local(), layout.size));
  OK(VecSetBlockSize(v, layout.block));
  OK(VecSetType(v, type));
  return v;
}

VecPair make_vecs(const Layout& layout, Random& random, VecType type) {
  VecPair v{make_vec(layout, VECSTANDARD), make_vec(layout, type)};
  randomize(v, random);
  return v;
}

VecPair duplicate(const VecPair& v) {
  VecPair copy;
  BOTH(VecDuplicate, v, &copy);
  return copy;
}

Pair<std::vector<Vec>> handles(const std::vector<const VecPair*>& pairs) {
  Pair<std::vector<Vec>> list;
  for (const VecPair* pair : pairs) {
    list.stock.push_back(pair->stock);
    list.graft.push_back(pair->graft);
  }
  return list;
}

OwnedIS make_is(MPI_Comm comm, const Indices& indices) {
  OwnedIS is;
  OK(ISCreateGeneral(comm, static_cast<PetscInt>(indices.size()), indices.data(), PETSC_COPY_VALUES, is.out()));
  return is;
}

void fill(Vec v, const std::function<PetscScalar(PetscInt)>& entry) {
  PetscInt begin = 0;
  PetscInt end = 0;
  PetscScalar* values = nullptr;
  OK(VecGetOwnershipRange(v, &begin, &end));
  OK(VecGetArrayWrite(v, &values));
  for (PetscInt i = begin; i < end; ++i) values[i - begin] = entry(i);
  OK(VecRestoreArrayWrite(v, &values));
}

void fill(const VecPair& v, const std::function<PetscScalar(PetscInt)>& entry) {
  fill(v.stock, entry);
  fill(v.graft, entry);
}

void fill(const VecPair& v, PetscScalar value) {
  fill(v, [value](PetscInt) { return value; });
}

void randomize(const VecPair& v, Random& random) {
  const PetscInt key = random.below(1 << 30);
  fill(v, [&](PetscInt i) { return random.keyed(key, i).value(); });
}

void set_entry(const VecPair& v, PetscInt i, PetscScalar value) {
  PetscInt begin = 0;
  PetscInt end = 0;
  Pair<PetscScalar*> values;
  OK(VecGetOwnershipRange(v.stock, &begin, &end));
  BOTH(VecGetArray, v, &values);
  if (begin <= i && i < end) values.stock[i - begin] = values.graft[i - begin] = value;
  BOTH(VecRestoreArray, v, &values);
}

void move_to_device(const VecPair& v) {
  BOTH(VecScale, v, scalar(-1));
  BOTH(VecScale, v, scalar(-1));
}

Scalars local_values(Vec v) {
  PetscInt n = 0;
  const PetscScalar* values = nullptr;
  OK(VecGetLocalSize(v, &n));
  OK(VecGetArrayRead(v, &values));
  Scalars copy(values, values + n);
  OK(VecRestoreArrayRead(v, &values));
  return copy;
}

bool all_finite(const Scalars& values) { return std::all_of(values.begin(), values.end(), is_finite); }

Verdict agree(const Scalars& graft, const Scalars& stock, PetscInt terms) {
  const std::size_t n = stock.size();
  if (graft.size() != n) return {std::to_string(graft.size()) + " entries, not " + std::to_string(n)};
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < n; ++i) {
    if (!same_to_rounding(graft[i], stock[i], terms) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return {};
  std::ostringstream fault;
  fault.precision(std::numeric_limits<PetscReal>::max_digits10);
  fault << wrong << " of " << n << " entries differ; local entry " << first << " is " << graft[first] << ", not "
        << stock[first];
  return {fault.str()};
}

Verdict agree(const Pair<Scalars>& values, PetscInt terms) { return agree(values.graft, values.stock, terms); }

Verdict agree(const VecPair& v, PetscInt terms) { return agree(local_values(v.graft), local_values(v.stock), terms); }

}  // namespace test
