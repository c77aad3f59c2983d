#include "sparse/choice.hpp"

#include <array>
#include <chrono>

#include "sparse/slice_layout.hpp"

namespace graft {
namespace {

constexpr std::array<const char*, 11> kNames = {"auto",     "tune",  "cusparse",  "csr",        "sell",  "narrow",
                                                "diagonal", "block", "symmetric", "dictionary", "packed"};

struct Structure {
  Index longest_row;
  Index block_size;
  Precision precision;
};

SliceFeatures features_of(FormatRequest request, const Structure& structure) {
  const bool all = request == FormatRequest::automatic;
  SliceFeatures features;
  features.narrow = all || request >= FormatRequest::narrow;
  features.diagonal = all || request >= FormatRequest::diagonal;
  features.block_size = all || request >= FormatRequest::block ? structure.block_size : 1;
  features.symmetric = all || request == FormatRequest::symmetric;
  features.dictionary = all || request == FormatRequest::dictionary;
  features.precision = structure.precision;
  return features;
}

std::size_t csr_bytes(const CsrPattern& pattern) {
  return static_cast<std::size_t>(pattern.nonzeros) * (sizeof(Index) + sizeof(Scalar)) +
         (static_cast<std::size_t>(pattern.rows) + 1) * sizeof(Index);
}

// Slices give a row to one thread, so the longest must be done in about the time that the whole product takes.
bool rows_are_short(const Structure& structure, const CsrPattern& pattern) {
  return structure.longest_row <= 96 + pattern.nonzeros / 40000;
}

std::unique_ptr<Format> try_slices(Device& device, FormatRequest request, const Structure& structure,
                                   const CsrPattern& pattern, const ValueSource& values, std::size_t max_bytes) {
  constexpr Index kMaxRows =
      kMaxIndex - kSliceHeight * (SliceLayout::kLongestStride + 1);  // a slice reaches past the last row
  if (pattern.nonzeros == 0 || pattern.rows > kMaxRows || structure.longest_row > RowTag::kMaxLength) return nullptr;
  if (request == FormatRequest::packed) {
    if (std::unique_ptr<Format> packed = make_packed(device, pattern, values, kMaxIndex)) return packed;
  }
  const SliceFeatures features = features_of(request, structure);
  // A smaller matrix stays in the cache, where bytes do not count.
  constexpr Index kManyNonzeros = 1 << 22;
  const bool packs = request == FormatRequest::automatic && pattern.nonzeros >= kManyNonzeros &&
                     structure.precision == Precision::full;
  const auto off_grids = [&] {
    std::unique_ptr<Format> blocks = make_blocks(device, pattern, values, features.block_size, structure.precision);
    return blocks || !packs ? std::move(blocks) : make_packed(device, pattern, values, pattern.nonzeros / 5);
  };
  const bool has_choice = packs || features.block_size > 1;
  return make_sliced(device, pattern, values, features, max_bytes, has_choice ? std::function(off_grids) : nullptr);
}

double seconds_per_product(Device& device, const Format& format, const Product& product, Index rows) {
  constexpr int kRepeats = 8;
  Program program;
  program.size = rows;
  format.multiply(product, program, nullptr);
  device.wait(device.record());
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kRepeats; ++i) format.multiply(product, program, nullptr);
  device.wait(device.record());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / kRepeats;
}

std::unique_ptr<Format> fastest(Device& device, const Structure& structure, const CsrPattern& pattern,
                                const ValueSource& values) {
  const auto x = Buffer<Scalar>::filled(device, pattern.columns, 1, Reuse::likely);
  const Buffer<Scalar> y(device, static_cast<std::size_t>(pattern.rows), Reuse::likely);
  std::unique_ptr<Format> best;
  double best_seconds = 0;
  for (auto n = static_cast<std::size_t>(FormatRequest::vendor); n < kNames.size(); ++n) {
    const auto request = static_cast<FormatRequest>(n);
    if (request == FormatRequest::vendor && device.info().vendor_format.empty()) continue;
    std::unique_ptr<Format> candidate;
    try {
      candidate = request >= FormatRequest::sell
                      ? try_slices(device, request, structure, pattern, values, 2 * csr_bytes(pattern))
                      : build_format(device, {request, structure.precision}, pattern, structure.block_size, values);
    } catch (const Error& failure) {
      // The vendor's library need not be installed.
      if (request != FormatRequest::vendor || failure.cause() != Cause::unsupported) throw;
    }
    if (!candidate) continue;
    const double seconds = seconds_per_product(device, *candidate, {x.data(), y.data()}, pattern.rows);
    if (best && seconds >= best_seconds) continue;
    best = std::move(candidate);
    best_seconds = seconds;
  }
  return best;
}

}  // namespace

std::string format_names() {
  std::string list;
  for (const char* name : kNames) list += (list.empty() ? "" : ", ") + std::string(name);
  return list + ", kokkos";
}

FormatRequest parse_format(const BackendInfo& backend, const std::string& name) {
  if (name == "cusparse" || name == "kokkos") {
    if (name == backend.vendor_format) return FormatRequest::vendor;
    throw Error(Cause::unsupported, "-mat_graft_format " + name + " needs the " + (name == "kokkos" ? name : "cuda") +
                                        " back end, but " + backend.name + " is running");
  }
  const auto* const found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) {
    throw Error(Cause::bad_option, "unknown -mat_graft_format '" + name + "'; the formats are " + format_names());
  }
  return static_cast<FormatRequest>(found - kNames.begin());
}

std::unique_ptr<Format> build_format(Device& device, Storage storage, const CsrPattern& pattern, Index block_size,
                                     const ValueSource& values) {
  const FormatRequest request = storage.format;
  // A CPU keeps no second copy, and libraries refuse null arrays.
  if (request == FormatRequest::csr || device.info().shares_host_memory || pattern.nonzeros == 0)
    return make_csr(device, {pattern, values()});
  const Structure structure{longest_row(device, pattern), block_size, storage.precision};
  if (request == FormatRequest::tune) return fastest(device, structure, pattern, values);
  const bool automatic = request == FormatRequest::automatic;
  if (request == FormatRequest::vendor || (automatic && device.info().prefers_vendor)) {
    return make_vendor(device, {pattern, values()}, structure.longest_row);
  }
  std::unique_ptr<Format> sliced;
  if (automatic && rows_are_short(structure, pattern)) {
    sliced = try_slices(device, request, structure, pattern, values, csr_bytes(pattern) + csr_bytes(pattern) / 10);
  } else if (request >= FormatRequest::sell) {
    sliced = try_slices(device, request, structure, pattern, values, SIZE_MAX);
  }
  return sliced ? std::move(sliced) : make_csr(device, {pattern, values()});
}

}  // namespace graft
