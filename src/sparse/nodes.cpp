#include "sparse/nodes.hpp"

#include "device/teams.hpp"

namespace graft {
namespace {

// The lists' records lie one after another in `records`.
std::vector<Ranks::Transfer> transfers(const std::map<int, std::vector<Index>>& lists, std::vector<char>& records,
                                       std::size_t bytes) {
  std::size_t count = 0;
  for (const auto& [rank, list] : lists) count += list.size();
  records.resize(count * bytes);
  std::vector<Ranks::Transfer> result;
  char* at = records.data();
  for (const auto& [rank, list] : lists) {
    result.push_back({rank, at, list.size() * bytes});
    at += list.size() * bytes;
  }
  return result;
}

}  // namespace

Nodes::Share Nodes::Share::of(Ranks& ranks, Index owned) {
  const std::vector<double> all = ranks.reduce(Ranks::Reduction::sum, {1.0 * owned, owned > 0 ? 1.0 : 0});
  const double before = ranks.reduce(Ranks::Reduction::sum_before, {1.0 * owned})[0];
  return {owned, static_cast<std::int64_t>(before), static_cast<std::int64_t>(all[0]), static_cast<int>(all[1])};
}

Index Nodes::local(std::int64_t global) {
  if (owner(global) == ranks_->rank()) return at_owner(global);
  const auto [known, is_new] = ghost_of_.try_emplace(global, size());
  if (is_new) ghosts_.push_back(global);
  return known->second;
}

void Nodes::connect() {
  Lists wanted;
  owners_.clear();
  halos_.clear();
  for (std::size_t g = 0; g < ghosts_.size(); ++g) {
    const int rank = owner(ghosts_[g]);
    wanted[rank].push_back(at_owner(ghosts_[g]));
    owners_[rank].push_back(static_cast<Index>(g));
  }
  readers_ = ranks_->deliver(wanted);
  std::vector<Index> read;
  for (const auto& [rank, list] : readers_) read.insert(read.end(), list.begin(), list.end());
  read_ = std::make_shared<Buffer<Index>>(*device_, read);
}

std::vector<char> Nodes::pack(const void* records, std::size_t bytes) const {
  const Buffer<char> packed(*device_, read_->size() * bytes);
  for_items(*device_, static_cast<Index>(packed.size() / sizeof(Index)),
            PackWords{read_->data(), static_cast<Index>(bytes / sizeof(Index)), static_cast<const char*>(records),
                      packed.data()});
  return packed.fetch();
}

void Nodes::fill_bytes(void* records, std::size_t bytes) const {
  std::vector<char> sent = pack(records, bytes);
  ranks_->look_for_failures();
  std::vector<char> arrived;
  ranks_->exchange(transfers(readers_, sent, bytes), transfers(owners_, arrived, bytes));
  std::vector<char> received(arrived.size());
  const char* record = arrived.data();
  for (const auto& [rank, list] : owners_) {
    for (const Index ghost : list) std::memcpy(&received[ghost * bytes], std::exchange(record, record + bytes), bytes);
  }
  device_->upload(static_cast<char*>(records) + owned() * bytes, received.data(), received.size());
}

const std::shared_ptr<Halo>& Nodes::halo(Index width) const {
  const auto [found, is_new] = halos_.try_emplace(width);
  const auto entries_of = [&](const Lists& nodes) {
    Lists entries;
    for (const auto& [rank, list] : nodes) {
      for (const Index node : list) {
        for (Index k = 0; k < width; ++k) entries[rank].push_back(node * width + k);
      }
    }
    return entries;
  };
  if (is_new) found->second = ranks_->make_halo(entries_of(readers_), entries_of(owners_));
  return found->second;
}

std::vector<std::int64_t> Nodes::tell_readers(const std::vector<std::int64_t>& numbers) const {
  std::map<int, std::vector<std::int64_t>> sent;
  auto next = numbers.begin();
  for (const auto& [rank, list] : readers_) {
    const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(list.size()));
    sent[rank].assign(first, next);
  }
  std::vector<std::int64_t> of_ghosts(ghosts_.size());
  for (const auto& [rank, list] : ranks_->deliver(sent)) {
    for (std::size_t k = 0; k < list.size(); ++k) of_ghosts[owners_.at(rank)[k]] = list[k];
  }
  return of_ghosts;
}

void Nodes::add_to_owners(Index* counts) const {
  const std::vector<Index> of_ghosts = fetch_array(*device_, counts + owned(), ghosts_.size());
  Lists parts = owners_;
  for (auto& [rank, list] : parts) {
    for (Index& entry : list) entry = of_ghosts[entry];
  }
  std::vector<Index> received;
  for (const auto& [rank, list] : ranks_->deliver(parts)) received.insert(received.end(), list.begin(), list.end());
  const Buffer<Index> added(*device_, received);
  for_items(*device_, static_cast<Index>(added.size()), AddCounts{read_->data(), added.data(), counts});
}

void Nodes::fill_references(Index* references, Nodes& other) const {
  const std::vector<char> packed = pack(references, sizeof(Index));
  std::vector<std::int64_t> names(read_->size());
  for (std::size_t k = 0; k < names.size(); ++k) {
    Index node = 0;
    std::memcpy(&node, &packed[k * sizeof node], sizeof node);
    names[k] = node >= 0 ? other.global(node) : -1;
  }
  std::vector<Index> of_ghosts;
  for (const std::int64_t name : tell_readers(names)) of_ghosts.push_back(name >= 0 ? other.local(name) : -1);
  device_->upload(references + owned(), of_ghosts.data(), of_ghosts.size() * sizeof(Index));
}

}  // namespace graft
