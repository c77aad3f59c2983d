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

Nodes::Starts Nodes::starts_for(Ranks& ranks, Index owned) {
  Starts starts = ranks.gather(std::int64_t{owned});
  starts.insert(starts.begin(), 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

int Nodes::owner(std::int64_t global) const {
  return static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), global) - starts_.begin()) - 1;
}

int Nodes::active_ranks() const {
  int active = 0;
  for (std::size_t r = 1; r < starts_.size(); ++r) active += starts_[r] > starts_[r - 1] ? 1 : 0;
  return active;
}

Index Nodes::local(std::int64_t global) {
  if (global >= first() && global - first() < owned()) return static_cast<Index>(global - first());
  const auto [known, is_new] = ghost_of_.try_emplace(global, size());
  if (is_new) ghosts_.push_back(global);
  return known->second;
}

void Nodes::connect() {
  Lists wanted;
  owners_.clear();
  for (std::size_t g = 0; g < ghosts_.size(); ++g) {
    const int rank = owner(ghosts_[g]);
    wanted[rank].push_back(static_cast<Index>(ghosts_[g] - starts_[rank]));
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

std::vector<char> Nodes::pass(std::vector<char> sent, std::size_t bytes) const {
  std::vector<char> arrived;
  ranks_->exchange(transfers(readers_, sent, bytes), transfers(owners_, arrived, bytes));
  std::vector<char> received(arrived.size());
  const char* record = arrived.data();
  for (const auto& [rank, list] : owners_) {
    for (const Index ghost : list) std::memcpy(&received[ghost * bytes], std::exchange(record, record + bytes), bytes);
  }
  return received;
}

void Nodes::unpack(const std::vector<char>& received, void* records, std::size_t bytes) const {
  device_->upload(static_cast<char*>(records) + owned() * bytes, received.data(), received.size());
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
  const char* next = packed.data();
  std::map<int, std::vector<std::int64_t>> sent;
  for (const auto& [rank, list] : readers_) {
    for (std::size_t k = 0; k < list.size(); ++k, next += sizeof(Index)) {
      Index node = 0;
      std::memcpy(&node, next, sizeof node);
      sent[rank].push_back(node >= 0 ? other.global(node) : -1);
    }
  }
  std::vector<Index> of_ghosts(ghosts_.size());
  for (const auto& [rank, list] : ranks_->deliver(sent)) {
    const std::vector<Index>& ghosts = owners_.at(rank);
    for (std::size_t k = 0; k < list.size(); ++k) of_ghosts[ghosts[k]] = list[k] >= 0 ? other.local(list[k]) : -1;
  }
  device_->upload(references + owned(), of_ghosts.data(), of_ghosts.size() * sizeof(Index));
}

}  // namespace graft
