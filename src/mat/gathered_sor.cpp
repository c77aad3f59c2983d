#include "mat/gathered_sor.hpp"

#include "mat/relaxed_rows.hpp"
#include "mat/shared/analysis.hpp"
#include "mat/usage.hpp"
#include "precond/factor_pattern.hpp"

namespace graft {
namespace {

[[noreturn]] void refuse(const char* what) { throw Error(Cause::unsupported, std::string("SOR meets ") + what); }

}  // namespace

void GatheredSor::analyse(Group& group, const Gathering& gathering, const HostCsr& own, Index size) {
  relaxation_.reset();
  FactorPlan plan;
  const bool multicolor = current_usage.multicolor;
  if (multicolor) plan.rows = plan.columns = multicolor_order(own, size);
  const HostPattern reordered = multicolor ? factor_pattern(own, plan) : HostPattern();
  std::optional<DeviceAnalysis> analysis = analyse_together(group, multicolor ? reordered.view() : own, size);
  const CsrPattern& pattern = pattern_ = gathering.pattern();
  const CsrPattern swept = multicolor ? Gathering(group, LocalRows::block(reordered.view())).pattern() : pattern;
  Buffer<Index> order = multicolor ? group.gather_places(plan.rows, group.displacements_of(own.rows)) : Buffer<Index>();
  group.lead([&] {
    relaxation_.emplace(device()).take_pattern(pattern, swept, std::move(order), std::move(analysis.value()));
  });
}

void GatheredSor::update(Group& group, const std::vector<Mat>& blocks, const Settings& settings) {
  const std::vector<double> more{settings.omega, settings.shift, static_cast<double>(current_usage.multicolor),
                                 static_cast<double>(current_usage.precision)};
  if (watch_.sees_change(group, blocks, more)) load(group, blocks, settings);
}

// Unless all relax blocks of one size, each row that is in no inode counts as one.
void GatheredSor::load(Group& group, const std::vector<Mat>& blocks, const Settings& settings) {
  std::vector<RelaxedRows> rows;
  std::vector<HostCsr> relaxed;
  // These are the size and its negative, and whether any relaxes by inodes and by rows.
  std::array<Index, 4> most{0, -kMaxIndex, 0, 0};
  for (Mat block : blocks) {
    const RelaxedRows& own = rows.emplace_back(block, settings.omega, settings.shift);
    if (relaxed.emplace_back(host_csr(block)).rows == 0) continue;
    most[0] = greatest(most[0], own.size);
    most[1] = greatest(most[1], -own.size);
    most[own.inodes.empty() ? 3 : 2] = 1;
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, most.data(), 4, MPI_INT, MPI_MAX, group.comm()), "compare blocks");
  by_inodes_ = most[2] != 0;
  by_rows_ = most[3] != 0;
  const bool is_uniform = most[0] == -most[1] && most[0] > 0;
  is_scaled_ = by_inodes_ && !is_uniform;
  const Index size = is_uniform ? most[0] : 1;

  std::vector<OwnedCsr> scaled(blocks.size());
  OwnedCsr inverses;
  bool regular = true;
  for (std::size_t b = 0; b < blocks.size() && is_scaled_; ++b) {
    std::vector<HostIndex>& sizes = rows[b].inodes;
    if (sizes.empty()) sizes.assign(static_cast<std::size_t>(relaxed[b].rows), 1);
    const std::optional<std::vector<Scalar>> values = invert_diagonal_blocks(blocks[b], sizes);
    regular = regular && values;
    if (!values) continue;
    append_dense_blocks(inverses, sizes, values->data());
    scaled[b] = scaled_by_blocks(relaxed[b], sizes, values->data());
    relaxed[b] = scaled[b].view();
  }
  if (!group.require(regular, "SOR meets a singular block on the diagonal")) return;
  if (is_scaled_) inverses_.update(group, LocalRows::block(inverses.view()));

  const StackedBlocks stack(relaxed);
  const Gathering gathering(group, stack.rows());
  if (!key_.still_fits(group, mix_hash(stack.rows().pattern_hash(), 2 * size + (current_usage.multicolor ? 1 : 0)))) {
    analyse(group, gathering, stack.rows().inner, size);
  }
  const Extraction extract = is_scaled_ ? Extraction() : extraction_of_blocks(group, blocks);
  SharedValues values = extract ? nullptr : gathering.values();
  group.lead([&] {
    if (extract) values = extract(pattern_);
    if (!relaxation_.value().fill(values, rows[0].settings)) refuse("a zero on the diagonal");
    scaled_ = Buffer<Scalar>(device(), static_cast<std::size_t>(is_scaled_ ? inverses_.rows() : 0));
  });
}

void GatheredSor::relax(Group& group, const Settings& settings, const Span* b, const Span* x) {
  if (is_scaled_) inverses_.multiply(group, false, [&] { return Product{b->operand(Intent::read), scaled_.data()}; });
  group.lead([&] {
    if (by_inodes_ && by_rows_ && settings.local_its != 1)
      refuse("inodes on some ranks only, and several local sweeps");
    const Passes passes = passes_of(settings.type, settings.its * (by_inodes_ ? 1 : settings.local_its));
    device().queue().settle({scaled_.data(), scaled_.bytes()}, Intent::read);
    const Scalar* from = is_scaled_ ? scaled_.data() : b->device(Intent::read);
    if ((settings.type & SOR_EISENSTAT) != 0) return relaxation_.value().eisenstat(from, x->device(Intent::write));
    relaxation_.value().relax(from, x->device(passes.from_zero ? Intent::write : Intent::update), passes);
  });
}

}  // namespace graft
