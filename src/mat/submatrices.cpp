#include "mat/submatrices.hpp"

#include "mat/shared/operations.hpp"
#include "mat/submatrix_refill.hpp"
#include "mat/types.hpp"
#include "petsc/arrays.hpp"
#include "petsc/attachment.hpp"
#include "petsc/frames.hpp"
#include "petsc/hooks.hpp"

namespace graft {
namespace {

// It is attached to a submatrix's diagonal block.
struct Origin {
  static constexpr const char* kName = "GraftOrigin";

  PetscObjectId whole = 0;
  Versions of_whole, own;
  RowsAndColumns places;

  std::array<Buffer<Index>, 2> on_device;
  std::optional<int> generation;  // of the group that has those; 0 for the rank's own device
};

// To follow one whose arrays the program has would cost a hash at each step.
bool can_be_followed(Mat A) {
  const auto is_plain = [](Mat one) { return (is_named(one) || is_stock_aij(one)) && one->assembled == PETSC_TRUE; };
  if (!is_plain(A)) return false;
  const Blocks blocks = sequential_blocks_of(A);
  const auto is_hidden = [&](Mat block) { return is_plain(block) && (is_named(block) || !is_exposed(block)); };
  return is_hidden(blocks.diagonal) && is_hidden(blocks.off_diagonal);
}

// Null unless it is as it was extracted.
Origin* origin_of(Mat A) {
  Origin* origin = attachment<Origin>(header(sequential_blocks_of(A).diagonal), Origin::kName);
  if (origin == nullptr) return nullptr;
  const Versions now = versions_of(A);
  return now.size() <= origin->own.size() && std::equal(now.begin(), now.end(), origin->own.begin()) ? origin : nullptr;
}

// Nothing if some are another rank's. No index set stands for all.
std::optional<std::vector<Index>> own_places(IS set, PetscLayout layout) {
  std::vector<Index> places;
  for (const PetscInt index : indices_of(set, layout->n, layout->rstart)) {
    if (index < layout->rstart || index >= layout->rend || index - layout->rstart > kMaxIndex) return std::nullopt;
    places.push_back(static_cast<Index>(index - layout->rstart));
  }
  return places;
}

// Nothing unless both matrices can be followed, and the part has only this rank's rows and columns.
std::optional<RowsAndColumns> places_of(Mat part, Mat A, IS row_set, IS column_set) {
  if (part == A || !can_be_followed(A) || !can_be_followed(part)) return std::nullopt;
  std::optional<std::vector<Index>> rows = own_places(row_set, A->rmap);
  std::optional<std::vector<Index>> columns = own_places(column_set, A->cmap);
  if (!rows || !columns || columns->size() != static_cast<std::size_t>(part->cmap->n)) return std::nullopt;
  return RowsAndColumns{std::move(*rows), std::move(*columns)};
}

void note_origin(Mat part, Mat A, RowsAndColumns places) {
  // A split inside a split.
  const Origin* outer = origin_of(A);
  for (std::size_t side = 0; outer != nullptr && side < places.size(); ++side) {
    for (Index& place : places[side]) place = outer->places[side][place];
  }
  auto& origin = attached<Origin>(header(block_list_of(part)[0]), Origin::kName);
  if (origin.places != places) origin.generation.reset();
  origin.places = std::move(places);
  origin.whole = outer != nullptr ? outer->whole : header(A)->id;
  origin.of_whole = outer != nullptr ? outer->of_whole : versions_of(A);
  origin.own = versions_of(part);
}

PetscErrorCode MatCreateSubMatrix_Graft(Mat A, IS rows, IS columns, MatReuse reuse, Mat* part) {
  const CreateSubMatrix stock = [](auto... arguments) { return original<MatCreateSubMatrix_Graft>(arguments...); };
  if (!NotingSubmatrices::is_under_way()) return stock(A, rows, columns, reuse, part);
  const bool refills = reuse == MAT_REUSE_MATRIX && is_stock_aij(A);
  const PetscErrorCode code = refills ? PETSC_SUCCESS : stock(A, rows, columns, reuse, part);
  return code != PETSC_SUCCESS ? code : guarded([&] {
    std::optional<RowsAndColumns> places = places_of(*part, A, rows, columns);
    if (refills) refill_submatrix(stock, A, rows, columns, *part, places && is_stock_aij(*part) ? &*places : nullptr);
    if (places) note_origin(*part, A, std::move(*places));
  });
}

// Null unless it is multiplied on the device, and has not changed.
Mat whole_of(const Origin* origin) {
  const Frame* frame = Frame::find<Frame>([&](const Frame& one) {
    return origin != nullptr && one.multiplied != nullptr &&
           header(static_cast<Mat>(one.multiplied))->id == origin->whole;
  });
  Mat whole = frame != nullptr ? static_cast<Mat>(frame->multiplied) : nullptr;
  return whole != nullptr && can_be_followed(whole) && versions_of(whole) == origin->of_whole ? whole : nullptr;
}

SharedValues extract(const Csr& whole, const CsrPattern& part, const Origin& origin = {}) {
  Buffer<Scalar> values(device(), static_cast<std::size_t>(part.nonzeros));
  device().for_each(part.nonzeros, ExtractValues{whole.view(), part.view(), origin.on_device[0].data(),
                                                 origin.on_device[1].data(), values.data()});
  return shared(std::move(values));
}

}  // namespace

Extraction extraction_of(Mat A) {
  Origin* origin = device().info().shares_host_memory ? nullptr : origin_of(A);
  Mat whole = whole_of(origin);
  if (whole == nullptr) return {};
  return [origin, block = block_list_of(whole)[0]](const CsrPattern& pattern) {
    if (origin->generation != 0) {
      origin->on_device = {Buffer<Index>(device(), origin->places[0]), Buffer<Index>(device(), origin->places[1])};
      origin->generation = 0;
    }
    return extract(on_device(block, Form::plain).format().csr(), pattern, *origin);
  };
}

// With several groups, the columns of each other's ghosts would have to be matched.
Extraction extraction_of(Group& group, Mat A) {
  SharedScope* scope = SharedScope::around(group.comm());
  if (scope == nullptr || !group.is_only_one()) return {};
  Origin* origin = A != nullptr ? origin_of(A) : nullptr;
  Mat whole = whole_of(origin);
  if (!all_ranks(group.comm(), whole != nullptr && SharedScope::around(comm_of(whole)) == scope)) return {};
  if (!all_ranks(group.comm(), origin->generation == group.generation())) {
    origin->on_device[0] = group.gather_places(origin->places[0], group.displacements_in(whole->rmap->range));
    origin->on_device[1] = group.gather_places(origin->places[1], group.displacements_in(whole->cmap->range));
    origin->generation = group.generation();
  }
  return [origin, &all = gathered(*scope, whole)](const CsrPattern& pattern) {
    return extract(all.format().csr(), pattern, *origin);
  };
}

Extraction extraction_of_blocks(Group& group, const std::vector<Mat>& blocks) {
  SharedScope* scope = SharedScope::around(group.comm());
  if (scope == nullptr) return {};
  Mat whole = blocks.size() == 1 ? gathered_whole_of(blocks[0]) : nullptr;
  if (!all_ranks(group.comm(), whole != nullptr && SharedScope::around(comm_of(whole)) == scope))
    return extraction_of(group, blocks.size() == 1 ? blocks[0] : nullptr);
  return [&all = gathered(*scope, whole)](const CsrPattern& pattern) { return extract(all.format().csr(), pattern); };
}

void redirect_submatrices() { GRAFT_REDIRECT(MatCreateSubMatrix, MatCreateSubMatrix_Graft); }

}  // namespace graft
