#include "vec/columns.hpp"

namespace graft {
namespace {

// Whole vectors start where the widest loads may.
constexpr Index kAlignment = 32;

Index small(PetscInt count) { return to_index(count, "columns"); }

}  // namespace

Columns::Columns(PetscLayout layout, PetscScalar* array, PetscInt stride, PetscInt count)
    : group_(group_in_scope(layout->comm)), shared_(SharedScope::around(layout->comm)) {
  for (PetscInt c = 0; c < count; ++c) vectors_.push_back(standard_vector(layout, array + c * stride));
  group_.lead([&] {
    rows_ = Group::size_for_device(group_.displacements_in(layout->range).back());
    stride_ = shared_ != nullptr ? ceil_div(rows_, kAlignment) * kAlignment : to_index(stride, "vector entries");
    const Index size = Group::size_for_device(std::int64_t{stride_} * count);
    all_ = Span(std::make_shared<Mirror>(device(), size, shared_ == nullptr ? scalars(array) : nullptr));
    has_storage_ = true;
  });
  if (shared_ != nullptr) reserve();
  for (PetscInt c = 0; c < count; ++c) {
    const Span own = all_.part(small(c) * stride_, rows_);
    if (shared_ != nullptr) shared_->give_storage(vectors_[c], own);
    if (shared_ == nullptr && has_storage_ && graft::on_device(vectors_[c])) state_of(vectors_[c])->span = own;
  }
}

// A leader's has no values yet, and one entry of another's is enough to have the memory taken.
void Columns::reserve() {
  group_.lead([&] {
    shared_ != nullptr ? all_.operand(Intent::write) : all_.part(0, least(all_.size(), 1)).operand(Intent::read);
  });
}

void Columns::try_product() {
  group_.lead([] {
    const auto in = Buffer<Scalar>::filled(device(), 1, 1);
    const Buffer<Scalar> out(device(), 1);
    device().multiply({1, 1, 1, Transpose::none, Transpose::none, 1, in.data(), 1, in.data(), 1, 0, out.data(), 1});
  });
}

Columns::~Columns() {
  (void)guarded([&] { bring_to_host(Intent::write); });
}

Vec Columns::operator[](PetscInt column) {
  Vec v = vectors_.at(static_cast<std::size_t>(column));
  check(PetscObjectStateIncrease(header(v)));
  return v;
}

void Columns::bring_to_host(Intent intent) {
  if (shared_ != nullptr) {
    for (Vec v : vectors_) shared_->bring_to_host(v, intent);
  } else if (has_storage_) {
    all_.open_host(intent);
    all_.close_host();
  }
}

Scalar* Columns::on_device(PetscInt first, PetscInt count, Intent intent) {
  for (PetscInt c = first; c < first + count && shared_ != nullptr; ++c) shared_->use(vectors_.at(c), intent);
  Scalar* data = nullptr;
  // The gaps between the columns are no one's.
  group_.lead([&] { data = all_.part(small(first) * stride_, small(count) * stride_).device(intent); });
  return data;
}

void Columns::combine(const Run& y, PetscScalar beta, PetscScalar alpha, const Run& x, const Small& q, Transpose of_q) {
  if (y.count == 0) return;
  const Scalar* from = x.of.on_device(x.first, x.count, Intent::read);
  Scalar* to = y.of.on_device(y.first, y.count, beta == PetscScalar(0) ? Intent::write : Intent::update);
  y.of.group_.lead([&] {
    const auto [height, width] = of_q == Transpose::none ? std::pair(x.count, y.count) : std::pair(y.count, x.count);
    std::vector<Scalar> packed;
    for (PetscInt c = 0; c < width; ++c) {
      packed.insert(packed.end(), scalars(q.values + c * q.stride), scalars(q.values + c * q.stride + height));
    }
    const Buffer<Scalar> factor(device(), packed);
    const Index stride = greatest(y.of.stride_, 1);
    const bool in_place = &x.of == &y.of;
    const Buffer<Scalar> apart(device(), in_place ? static_cast<std::size_t>(y.of.stride_) * y.count : 0,
                               Reuse::likely);
    if (in_place && beta != PetscScalar(0)) device().copy(apart.data(), to, apart.bytes(), Direction::within_device);
    device().multiply({y.of.rows_, small(y.count), small(x.count), Transpose::none, of_q, to_scalar(alpha), from,
                       greatest(x.of.stride_, 1), factor.data(), greatest(small(height), 1), to_scalar(beta),
                       in_place ? apart.data() : to, stride});
    if (apart.size() > 0) device().copy(to, apart.data(), apart.bytes(), Direction::within_device);
    check(PetscLogFlops(2.0 * y.of.rows_ * static_cast<double>(x.count * y.count)));
  });
}

void Columns::project(const Run& y, const Run& x, const Small& result) {
  if (x.count == 0 || y.count == 0) return;
  const Scalar* left = y.of.on_device(y.first, y.count, Intent::read);
  const Scalar* right = x.of.on_device(x.first, x.count, Intent::read);
  std::vector<Scalar> sums(static_cast<std::size_t>(x.count * y.count), Scalar(0));
  x.of.group_.lead([&] {
    const Buffer<Scalar> own(device(), sums.size());
    device().multiply({small(y.count), small(x.count), x.of.rows_, Transpose::conjugate, Transpose::none, 1, left,
                       greatest(y.of.stride_, 1), right, greatest(x.of.stride_, 1), 0, own.data(), small(y.count)});
    sums = own.fetch();
    check(PetscLogFlops(2.0 * x.of.rows_ * static_cast<double>(sums.size())));
  });
  // A leader that has failed gives the products of orthonormal columns, at which no eigensolver raises an error.
  for (PetscInt c = 0; c < x.count && x.of.group_.has_stopped(); ++c) {
    if (const PetscInt row = x.first + c - y.first; row >= 0 && row < y.count) sums[c * y.count + row] = 1;
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPIU_SCALAR, MPIU_SUM,
                          comm_of(static_cast<Vec>(x.of.vectors_[0]))),
            "reduce");
  for (PetscInt c = 0; c < x.count; ++c)
    std::copy_n(sums.begin() + c * y.count, y.count, scalars(result.values + c * result.stride));
}

}  // namespace graft
