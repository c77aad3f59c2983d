// The processes that share a matrix, as code that knows no MPI sees them. This class itself is a single one.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "backend/error.hpp"
#include "sparse/halo.hpp"

namespace graft {

// Within together(), a rank that fails tells the others at their next collective call, and they fail with it.
// Nothing here grows with the number of ranks, but for reductions.
class Ranks {
 public:
  struct Transfer {
    int rank;
    void* data;
    std::size_t bytes;
  };

  // Places in a vector, by the rank at the other end.
  using Places = std::map<int, std::vector<Index>>;

  // Another rank's failure.
  struct Elsewhere : Error {
    using Error::Error;
  };

  virtual ~Ranks() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // Between neighbours that know what to expect of each other. It does not look for failures.
  virtual void exchange(const std::vector<Transfer>& /*out*/, const std::vector<Transfer>& /*in*/) {}

  // It sends the places that are `read`, and receives those of the `ghosts`. One rank has none.
  virtual std::shared_ptr<Halo> make_halo(const Places& /*read*/, const Places& /*ghosts*/) { return nullptr; }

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

  // These take counts up to 2^53, and real numbers.
  enum class Reduction { sum, most, sum_before };
  std::vector<double> reduce(Reduction how, std::vector<double> own) {
    look_for_failures();
    combine(how, own);
    return own;
  }
  template <class T>
  T sum(T own) {
    return static_cast<T>(reduce(Reduction::sum, {static_cast<double>(own)})[0]);
  }
  bool any(bool own) { return sum(own ? 1 : 0) > 0; }

  // Lists for some other ranks, and in return those from them.
  template <class T>
  std::map<int, std::vector<T>> deliver(std::map<int, std::vector<T>>& lists) {
    Lengths lengths;
    std::vector<Transfer> out;
    for (auto& [to, list] : lists) {
      if (list.empty()) continue;
      lengths[to] = static_cast<std::int64_t>(list.size());
      out.push_back({to, list.data(), list.size() * sizeof(T)});
    }
    look_for_failures();
    std::map<int, std::vector<T>> received;
    std::vector<Transfer> in;
    for (const auto& [from, length] : announce(lengths)) {
      received[from].resize(static_cast<std::size_t>(length));
      in.push_back({from, received[from].data(), received[from].size() * sizeof(T)});
    }
    look_for_failures();
    exchange(out, in);
    return received;
  }

 protected:
  using Lengths = std::map<int, std::int64_t>;

  // That of the first rank that has one, which is named in it; or none.
  virtual std::unique_ptr<Error> first_failure(const Error* /*own*/) { return nullptr; }
  virtual void combine(Reduction how, std::vector<double>& values) {
    if (how == Reduction::sum_before) std::fill(values.begin(), values.end(), 0);
  }
  // From those for some ranks to those from some. A reduction comes between any two calls.
  virtual Lengths announce(const Lengths& lengths) { return lengths; }
};

}  // namespace graft
