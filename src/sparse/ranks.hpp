// The processes that share a matrix, as code that knows no MPI sees them. This class itself is a single one.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <vector>

#include "backend/error.hpp"
#include "backend/portable.hpp"

namespace graft {

// Within together(), a rank that fails tells the others at their next collective call, and they fail with it.
class Ranks {
 public:
  struct Transfer {
    int rank;
    void* data;
    std::size_t bytes;
  };

  // Another rank's failure.
  struct Elsewhere : Error {
    using Error::Error;
  };

  virtual ~Ranks() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // Between neighbours that know what to expect of each other. It does not look for failures.
  virtual void exchange(const std::vector<Transfer>& /*out*/, const std::vector<Transfer>& /*in*/) {}

  template <class Work>
  void together(Work work) {
    try {
      work();
    } catch (const Elsewhere&) {
      throw;
    } catch (const Error& error) {
      first_failure(&error);
      throw;
    } catch (const std::exception& other) {
      const Error error(Cause::device, other.what());
      first_failure(&error);
      throw;
    }
    look_for_failures();
  }

  // The rest are collective.
  void look_for_failures() {
    if (const auto failure = first_failure(nullptr)) throw Elsewhere(failure->cause(), failure->what());
  }

  template <class T>
  std::vector<T> gather(const T& own) {
    std::vector<T> all(static_cast<std::size_t>(size()));
    look_for_failures();
    gather_bytes(&own, all.data(), sizeof(T));
    return all;
  }

  template <class T>
  T sum(T own) {
    const std::vector<T> all = gather(own);
    return std::accumulate(all.begin(), all.end(), T(0));
  }
  bool any(bool own) { return sum(own ? 1 : 0) > 0; }

  // Lists for some other ranks, and in return those from them.
  template <class T>
  std::map<int, std::vector<T>> deliver(std::map<int, std::vector<T>>& lists) {
    std::vector<std::int64_t> lengths(static_cast<std::size_t>(size()));
    std::vector<Transfer> out;
    for (auto& [to, list] : lists) {
      lengths[to] = static_cast<std::int64_t>(list.size());
      if (!list.empty()) out.push_back({to, list.data(), list.size() * sizeof(T)});
    }
    look_for_failures();
    swap_counts(lengths);
    std::map<int, std::vector<T>> received;
    std::vector<Transfer> in;
    for (int from = 0; from < size(); ++from) {
      if (lengths[from] == 0) continue;
      received[from].resize(static_cast<std::size_t>(lengths[from]));
      in.push_back({from, received[from].data(), received[from].size() * sizeof(T)});
    }
    look_for_failures();
    exchange(out, in);
    return received;
  }

 protected:
  // That of the first rank that has one, which is named in it; or none.
  virtual std::unique_ptr<Error> first_failure(const Error* /*own*/) { return nullptr; }
  virtual void gather_bytes(const void* own, void* all, std::size_t bytes) { std::memcpy(all, own, bytes); }
  // From one for each rank to one from each.
  virtual void swap_counts(std::vector<std::int64_t>& /*counts*/) {}
};

}  // namespace graft
