#include "mat/fingerprint.hpp"

#include <atomic>
#include <numeric>

#include "backend/traps.hpp"
#include "petsc/attachment.hpp"

namespace graft {
namespace {

struct Fingerprint {
  static constexpr const char* kName = "GraftFingerprint";

  // Gives the one for the block's present version. MatHeaderMerge moves attachments to another matrix.
  static Fingerprint& of(Mat block) {
    auto& print = attached<Fingerprint>(header(block), kName);
    const std::tuple now(header(block)->id, block->data, state_of(block).copies.version(block));
    if (std::exchange(print.version, now) != now) print.pattern = print.values = std::nullopt;
    return print;
  }

  std::tuple<PetscObjectId, void*, DeviceCopies::Version> version{};
  std::optional<std::uint64_t> pattern, values;
  std::uint64_t last_sample = 0;
};

std::uint64_t pattern_key(Mat block) {
  // The device's copies follow many changes of the values without a look at the pattern.
  if (const DeviceCopies* copies = current_copies(block); copies != nullptr && copies->pattern_hash() != 0)
    return copies->pattern_hash();
  Fingerprint& print = Fingerprint::of(block);
  if (!print.pattern) print.pattern = host_csr(block).pattern_hash();
  return *print.pattern;
}

// Hashes every step-th value. A time stepper that negates its Jacobian turns the sign of the zeros that are never set,
// so that does not count.
std::uint64_t hash_values(const HostCsr& rows, std::size_t step) {
  const std::size_t count = static_cast<std::size_t>(rows.nonzeros()) / step;
  std::atomic<std::uint64_t> hash{count};
  share_out(count * sizeof(Scalar), [&](std::size_t offset, std::size_t bytes) {
    const NoTraps quietly;
    std::array<Scalar, 1024> piece;
    for (std::size_t at = offset / sizeof(Scalar), end = (offset + bytes) / sizeof(Scalar); at < end;
         at += piece.size()) {
      const std::size_t part = least(piece.size(), end - at);
      for (std::size_t k = 0; k < part; ++k) piece[k] = rows.value[(at + k) * step] + Scalar(0);
      hash += mix_hash(hash_piece(piece.data(), part * sizeof(Scalar)), at);
    }
  });
  return hash;
}

// Values that keep changing mostly show that in a sample, and are then not read at all.
std::uint64_t values_key(Mat block) {
  static std::uint64_t changes = 0;
  Fingerprint& print = Fingerprint::of(block);
  if (print.values) return *print.values;
  const HostCsr rows = host_csr(block);
  const std::uint64_t sample = hash_values(rows, static_cast<std::size_t>(rows.nonzeros()) / 1024 | 1U);
  return print.values.emplace(std::exchange(print.last_sample, sample) == sample ? hash_values(rows, 1) : ++changes);
}

}  // namespace

std::uint64_t pattern_key(const Blocks& blocks) {
  const std::uint64_t own = pattern_key(blocks.diagonal);
  if (blocks.off_diagonal == nullptr) return own;
  return std::accumulate(blocks.columns, blocks.columns + host_csr(blocks.off_diagonal).columns,
                         mix_hash(own, pattern_key(blocks.off_diagonal)), mix_hash);
}

std::uint64_t values_key(const Blocks& blocks) {
  const std::uint64_t own = values_key(blocks.diagonal);
  return blocks.off_diagonal == nullptr ? own : mix_hash(mix_hash(0, own), values_key(blocks.off_diagonal));
}

}  // namespace graft
