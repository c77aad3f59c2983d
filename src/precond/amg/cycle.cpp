// The application of a Multigrid.
#include "precond/amg/multigrid.hpp"

namespace graft::amg {
namespace {

// Entry by entry.
RowUpdate product_of(const Scalar* factors, const Scalar* from, Scalar* to) {
  return {nullptr, 1, from, nullptr, to, nullptr, 1, factors};
}

// The restriction is the adjoint of the interpolation, and a smoother is a polynomial. So the adjoint of a cycle is the
// same cycle with each level's adjoint, and that of a Hermitian matrix is Hermitian.
class Cycle {
 public:
  Cycle(std::deque<Level>& levels, bool w_cycle, bool adjoint)
      : levels_(levels), w_cycle_(w_cycle), adjoint_(adjoint) {}

  // It takes b times the scales, unless those are null.
  void run(const Scalar* b, const Scalar* scales, Scalar* x) {
    Level& finest = levels_.front();
    if (scales != nullptr) {
      attempt([&] { finest.a->update_rows(product_of(scales, b, finest.b.data())); });
      b = finest.b.data();
    }
    if (!finest.omega.empty()) attempt([&] { finest.a->update_rows(first_step(finest, b)); });
    visit(0, b, true, x);
  }

  // After a failure this rank goes on with its messages alone, so that no other is left waiting.
  template <class Work>
  void attempt(Work work) {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  void raise_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const Scalar* weight_of(const Level& level) const { return (adjoint_ ? level.adjoint_weight : level.weight).data(); }

  // From a zero guess, it needs no product.
  RowUpdate first_step(const Level& level, const Scalar* b) const {
    return {nullptr, 1, b, nullptr, level.x.data(), nullptr, level.omega.front(), weight_of(level)};
  }

  // Leaves the result in `out`, or else in the level's x. If it is `fresh`, that has had its first step from zero, and
  // else it has an earlier visit's result.
  void visit(std::size_t l, const Scalar* b, bool fresh, Scalar* out) {
    Level& level = levels_[l];
    Scalar* result = out != nullptr ? out : level.x.data();
    if (level.inverse) return solve(level, b, result);
    if (level.only_gathers()) {
      attempt([&] { level.a->update_rows({nullptr, 1, b, level.other_x.data()}); });
      correct(l, fresh);
      return update(*level.p, {levels_[l + 1].x.data(), 1, nullptr, result});
    }
    const StoredMatrix& a = adjoint_ ? *level.adjoint : *level.a;
    const auto smooth = [&](Real omega, Scalar* to) {
      update(a, {level.x.data(), -1, b, nullptr, to, level.x.data(), omega, weight_of(level)});
      if (to != out) std::swap(level.x, level.other_x);
    };
    for (std::size_t k = fresh ? 1 : 0; k < level.omega.size(); ++k) smooth(level.omega[k], level.other_x.data());
    if (level.p) {
      update(a, {level.x.data(), -1, b, level.other_x.data()});
      correct(l, true);
      update(*level.p, {levels_[l + 1].x.data(), 1, level.x.data(), level.x.data()});
    }
    for (std::size_t k = level.omega.size(); k-- > 0;) {
      smooth(level.omega[k], k == 0 && out != nullptr ? out : level.other_x.data());
    }
  }

  void solve(const Level& coarsest, const Scalar* b, Scalar* x) {
    update(adjoint_ ? *coarsest.adjoint : *coarsest.inverse, {b, 1, nullptr, x}, false);
    if (!coarsest.refines || adjoint_) return;
    update(*coarsest.a, {x, -1, b, coarsest.other_x.data()}, false);
    update(*coarsest.inverse, {coarsest.other_x.data(), 1, x, x}, false);
  }

  // Solves the next level for the residual in this one's other_x.
  void correct(std::size_t l, bool fresh) {
    const Level& level = levels_[l];
    Level& next = levels_[l + 1];
    RowUpdate restriction = next.omega.empty() ? RowUpdate{} : first_step(next, nullptr);
    restriction.x = level.other_x.data();
    restriction.residual = next.b.data();
    if (fresh) update(*level.r, restriction);
    visit(l + 1, next.b.data(), fresh, nullptr);
    if (w_cycle_ && !level.only_gathers() && levels_.size() > l + 2) visit(l + 1, next.b.data(), false, nullptr);
  }

  // The vectors that have ghosts are the levels' own.
  void update(const StoredMatrix& matrix, const RowUpdate& rows, bool has_ghosts = true) {
    using Part = StoredMatrix::Part;
    const Index width = matrix.pattern().column_block_size;
    Halo* halo = has_ghosts ? matrix.columns()->halo(width).get() : nullptr;
    if (halo == nullptr) return attempt([&] { matrix.update_rows(rows); });
    const auto prepare = [&] {
      raise_failure();
      return Halo::Ends{rows.x, const_cast<Scalar*>(rows.x) + std::int64_t{matrix.columns()->owned()} * width};
    };
    try {
      halo->fetch_ghosts(prepare, [&] { matrix.update_rows(rows, Part::interior); });
      matrix.update_rows(rows, Part::boundary);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  std::deque<Level>& levels_;
  bool w_cycle_, adjoint_;
  std::exception_ptr failure_;
};

Buffer<Scalar> conjugated(Device& device, const Scalar* values, Index count) {
  Buffer<Scalar> result(device, static_cast<std::size_t>(count));
  device.copy(result.data(), values, result.bytes(), Direction::within_device);
  device.for_each(count, Conjugate{result.data()});
  return result;
}

}  // namespace

void Multigrid::make_adjoints() {
  for (Level& level : levels_) {
    if (level.only_gathers()) continue;
    const StoredMatrix& matrix = level.inverse ? *level.inverse : *level.a;
    level.adjoint.emplace(adjoint(matrix.matrix(), matrix.columns()->share()), matrix.is_single());
    if (level.inverse) continue;
    level.adjoint_weight = conjugated(matrix.columns()->device(), level.weight.data(), matrix.pattern().rows);
  }
  make_vectors();
  ranks_.look_for_failures();
  has_adjoints_ = true;
}

void Multigrid::make_vectors() {
  for (std::size_t l = 0; l < levels_.size(); ++l) {
    Level& level = levels_[l];
    Device& device = level.a->columns()->device();
    const Index rows = level.a->pattern().rows;
    Index room = rows;
    for (const auto* reader : {&level.a, &level.r, &level.adjoint, l > 0 ? &levels_[l - 1].p : &level.a}) {
      if (*reader) room = greatest(room, (*reader)->pattern().columns);
    }
    for (Buffer<Scalar>* vector : {&level.x, &level.other_x}) *vector = {device, static_cast<std::size_t>(room)};
    if (l > 0 || row_scales_) level.b = {device, static_cast<std::size_t>(rows)};
  }
}

double Multigrid::flops() const {
  double products = 0;
  for (const Level& level : levels_) {
    products += 2.0 * static_cast<double>(level.omega.size()) * level.a->pattern().nonzeros;
    for (const auto* matrix : {&level.p, &level.r, &level.inverse})
      products += *matrix ? (*matrix)->pattern().nonzeros : 0;
  }
  return 2 * products;
}

// With the row scales S, the levels are those of S A. So the cycle takes S b, and its transpose gives S x.
void Multigrid::apply(const std::function<Vectors()>& vectors, bool transposed) {
  Cycle cycle(levels_, settings_.w_cycle, transposed);
  const StoredMatrix& finest = *levels_.front().a;
  Device& device = finest.columns()->device();
  const Index rows = finest.pattern().rows;
  const bool conjugates = GRAFT_COMPLEX != 0 && transposed;
  const Scalar* scales = row_scales_ ? row_scales_->data() : nullptr;
  Vectors given{};
  Buffer<Scalar> conjugate_b;
  cycle.attempt([&] {
    given = vectors();
    if (conjugates) given.b = (conjugate_b = conjugated(device, given.b, rows)).data();
  });
  cycle.run(given.b, transposed ? nullptr : scales, given.x);
  cycle.raise_failure();
  if (conjugates) device.for_each(rows, Conjugate{given.x});
  if (transposed && row_scales_) finest.update_rows(product_of(scales, given.x, given.x));
}

void Multigrid::weigh(const Scalar* residual, Scalar* weighed) const {
  const Level& finest = levels_.front();
  finest.a->update_rows(product_of(finest.weight.data(), residual, weighed));
  if (row_scales_) finest.a->update_rows(product_of(row_scales_->data(), weighed, weighed));
}

}  // namespace graft::amg
