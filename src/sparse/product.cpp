#include "sparse/product.hpp"

#include "sparse/heavy_rows.hpp"
#include "sparse/rows.hpp"

namespace graft {
namespace {

RowBuilder builder_for(Device& device, const ProductRow& recipe) {
  return {device, recipe, recipe.left.rows, recipe.right.columns, mean_length(recipe.left) * mean_length(recipe.right)};
}

RowBuilder builder_for(Device& device, const TripleProductRow& recipe) {
  const double terms = mean_length(recipe.left) * mean_length(recipe.middle) * mean_length(recipe.right);
  return {device, recipe, recipe.left.rows, recipe.right.columns, terms, recipe.middle.columns};
}

// Rows of r * a that would crowd a GPU's shared memory leave it nearly idle. Such a matrix is mostly a coarse one,
// whose a * p is small enough to store.
bool takes_two_steps(const CsrPattern& r, const CsrPattern& a) {
  constexpr double kMostTerms = 30000;
  return mean_length(r.view()) * mean_length(a.view()) > kMostTerms;
}

// Calls use(recipe) with one for r * a * p.
template <class Use>
auto with_triple_recipe(Device& device, const Csr& r, const Csr& a, const Csr& p, Use use) {
  const ProfilerRange range(device, "GraftTripleProduct");
  if (!takes_two_steps(r.pattern, a.pattern)) return use(TripleProductRow{r.view(), a.view(), p.view()});
  const Csr ap = multiply(device, a, p);
  return use(ProductRow{r.view(), ap.view()});
}

std::optional<Csr> multiply_by_rows(Device& device, std::int64_t most, const Csr& r, const Csr& a, const Csr& p) {
  return with_triple_recipe(device, r, a, p, [&](const auto& recipe) -> std::optional<Csr> {
    const RowBuilder builder = builder_for(device, recipe);
    RowLengths lengths = builder.lengths(recipe);
    if (lengths.total > most) return std::nullopt;
    return builder.matrix(recipe, std::move(lengths));
  });
}

std::optional<Csr> multiply_split(Device& device, std::int64_t most, const SplitRows& r, const Csr& a, const Csr& p) {
  if (static_cast<double>(r.heavy_terms) * mean_length(p.view()) > static_cast<double>(most)) return std::nullopt;
  const Csr heavy = multiply_by_sorting(device, multiply_by_sorting(device, r.heavy, a), p);
  const std::optional<Csr> light = multiply_by_rows(device, most - heavy.pattern.nonzeros, r.light, a, p);
  if (!light) return std::nullopt;
  return join_rows(device, heavy.pattern.rows, p.pattern.columns, {light->view()}, {heavy.view()}, kMostLanes);
}

void take_block_sizes(CsrPattern& product, const CsrPattern& first, const CsrPattern& last) {
  product.block_size = first.block_size;
  product.column_block_size = last.column_block_size;
}

}  // namespace

template <class Use>
auto SparseProduct::with_recipe(const Scalar* a, const Scalar* b, const Scalar* transposed, Use use) const {
  if (ab_) return use(ProductRow{left_->pattern.view(transposed), ab_->pattern().view(b)});
  if (kind_ == Kind::btab) return use(TripleProductRow{left_->pattern.view(transposed), a_.view(a), b_.view(b)});
  return use(ProductRow{left_ ? left_->pattern.view(transposed) : a_.view(a), b_.view(b)});
}

SparseProduct::SparseProduct(Device& device, Kind kind, CsrPattern a, CsrPattern b, Index longest)
    : device_(device), kind_(kind), a_(std::move(a)), b_(std::move(b)) {
  if ((kind == Kind::atb ? a_.rows : a_.columns) != b_.rows || (kind == Kind::btab && a_.rows != b_.rows)) {
    throw Error(Cause::bad_size, "the sizes of a product's factors do not match");
  }
  if (kind != Kind::ab) left_.emplace(device, kind == Kind::atb ? a_ : b_);
  for (const CsrPattern* factor : {&a_, &b_, left_ ? &left_->pattern : nullptr}) {
    if (factor == nullptr || factor->columns <= longest || longest_row(device, *factor) <= longest) continue;
    throw Error(Cause::unsupported, "a factor has a row of more than " + std::to_string(longest) + " entries");
  }
  if (kind == Kind::btab && takes_two_steps(left_->pattern, a_))
    ab_ = std::make_shared<SparseProduct>(device, Kind::ab, a_, b_);
  const ProfilerRange range(device, "GraftProductPattern");
  result_ = with_recipe(nullptr, nullptr, nullptr, [&](const auto& recipe) {
    builder_ = std::make_shared<RowBuilder>(builder_for(device, recipe));
    return builder_->pattern(recipe);
  });
  take_block_sizes(result_, left_ ? left_->pattern : a_, b_);
}

void SparseProduct::widen_to(const HostCsr& result) {
  const HostPattern needed = download(device_, result_);
  bool covered = result.rows == result_.rows && result.columns == result_.columns;
  for (Index row = 0; covered && row < result.rows; ++row) {
    covered =
        std::includes(result.column + result.row_start[row], result.column + result.row_start[row + 1],
                      needed.column.begin() + needed.row_start[row], needed.column.begin() + needed.row_start[row + 1]);
  }
  if (!covered) {
    throw Error(Cause::wrong_state,
                "a reused product lacks entries that its factors now give; make it anew with MAT_INITIAL_MATRIX");
  }
  if (result.nonzeros() != result_.nonzeros) result_ = upload_pattern(device_, result);
}

Csr SparseProduct::of(const SharedValues& a, const SharedValues& b) const {
  const ProfilerRange range(device_, "GraftProductValues");
  const SharedValues transposed = left_ ? left_->of(device_, kind_ == Kind::atb ? a : b).values : nullptr;
  const SharedValues right = ab_ ? ab_->of(a, b).values : b;
  return with_recipe(a->data(), right->data(), data_of(transposed),
                     [&](const auto& recipe) { return builder_->refill(recipe, result_); });
}

Csr multiply(Device& device, const Csr& a, const Csr& b, Index most, Real drop) {
  const ProfilerRange range(device, "GraftProduct");
  const ProductRow recipe{a.view(), b.view(), {most, drop}};
  Csr product = builder_for(device, recipe).matrix(recipe);
  take_block_sizes(product.pattern, a.pattern, b.pattern);
  return product;
}

std::optional<Csr> multiply_within(Device& device, std::int64_t most, const Csr& r, const Csr& a, const Csr& p) {
  const std::optional<SplitRows> split = split_heavy_rows(device, r, a.pattern);
  std::optional<Csr> product =
      split ? multiply_split(device, most, *split, a, p) : multiply_by_rows(device, most, r, a, p);
  if (product) take_block_sizes(product->pattern, r.pattern, p.pattern);
  return product;
}

Csr multiply_into(Device& device, const CsrPattern& pattern, const Csr& r, const Csr& a, const Csr& p) {
  if (const std::optional<SplitRows> split = split_heavy_rows(device, r, a.pattern)) {
    return {pattern, multiply_split(device, INT64_MAX, *split, a, p).value().values};
  }
  return with_triple_recipe(device, r, a, p,
                            [&](const auto& recipe) { return builder_for(device, recipe).refill(recipe, pattern); });
}

}  // namespace graft
