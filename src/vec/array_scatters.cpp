// PetscSF broadcasts and reductions on arrays that the caller says are on the device. A PETSc built without a GPU would
// read them on the host.
#include <petsc/private/sfimpl.h>

#include <algorithm>
#include <list>

#include "comm/exchange.hpp"
#include "petsc/attachment.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/redirect.hpp"
#include "petsc/runtime.hpp"
#include "vec/scatters.hpp"

namespace graft {
namespace {

constexpr const char* kFlightsKey = "GraftArrayScatters";

// A host copy of a device array, or the array itself if it is on the host.
class Staged {
 public:
  Staged(const void* array, Memory memory, std::size_t bytes)
      : array_(const_cast<void*>(array)), copy_(memory == Memory::device ? bytes : 0) {
    device().download(copy_.data(), array, copy_.size());
  }

  void* data() { return copy_.empty() ? array_ : copy_.data(); }
  std::size_t bytes() const { return copy_.size(); }
  void write_back() const { device().upload(array_, copy_.data(), copy_.size()); }

 private:
  void* array_;
  std::vector<char> copy_;
};

struct Flight {
  Flight(Source from, Target to) : from(from), to(to) {}

  Source from;
  Target to;
  Combine how = Combine::insert;
  std::optional<Transfer> transfer;
  std::optional<Staged> staged_from, staged_to;  // for what has no transfer
};

using Flights = std::list<Flight>;

std::optional<Combine> combine_of(MPI_Op op) {
  if (op == MPI_REPLACE) return Combine::insert;
  if (op == MPI_SUM || op == MPIU_SUM) return Combine::add;
  if (GRAFT_COMPLEX == 0 && (op == MPI_MAX || op == MPIU_MAX)) return Combine::max;
  if (GRAFT_COMPLEX == 0 && (op == MPI_MIN || op == MPIU_MIN)) return Combine::min;
  return std::nullopt;
}

void begin_on_device(Flight& flight, PetscSF forest, Flow flow) {
  Exchange& exchange = exchange_of(forest);
  flight.transfer.emplace(exchange, flow);
  device().queue().flush();
  flight.transfer->pack(flight.from, false, {nullptr, flight.to.memory});
  Moves& local = exchange.route(flow).local;
  if (local.size() > 0) local.run(flight.from, flight.to, flight.how);
  flight.transfer->send();
}

void stage(Flight& flight, PetscSF forest, Flow flow, MPI_Datatype unit) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  check_mpi(MPI_Type_get_extent(unit, &lower, &extent), "measure a unit");
  auto from_bytes = static_cast<std::size_t>(forest->nroots * extent);
  auto to_bytes = static_cast<std::size_t>(forest->nleaves > 0 ? (forest->maxleaf + 1) * extent : 0);
  if (flow == Flow::leaves_to_roots) std::swap(from_bytes, to_bytes);
  device().queue().flush();
  flight.staged_from.emplace(flight.from.data, flight.from.memory, from_bytes);
  flight.staged_to.emplace(flight.to.data, flight.to.memory, to_bytes);
  note_fallback("PetscSF", static_cast<std::int64_t>(flight.staged_from->bytes() + 2 * flight.staged_to->bytes()));
}

Memory memory_of(PetscMemType type) { return PetscMemTypeHost(type) ? Memory::host : Memory::device; }

template <Flow Way>
PetscErrorCode PetscSFBegin_Graft(PetscSF forest, MPI_Datatype unit, PetscMemType from_type, const void* from,
                                  PetscMemType to_type, void* to, MPI_Op op) {
  const auto by_petsc = [&](const void* source, void* target) {
    return original<PetscSFBegin_Graft<Way>>(forest, unit, PETSC_MEMTYPE_HOST, source, PETSC_MEMTYPE_HOST, target, op);
  };
  if (PetscMemTypeHost(from_type) && PetscMemTypeHost(to_type)) return by_petsc(from, to);
  return guarded([&] {
    if (start_device().info().shares_host_memory) return check(by_petsc(from, to));
    check(PetscSFSetUp(forest));
    Flights fresh;
    Flight& flight = fresh.emplace_back(Source{static_cast<const Scalar*>(from), memory_of(from_type)},
                                        Target{static_cast<Scalar*>(to), memory_of(to_type)});
    const std::optional<Combine> how = combine_of(op);
    if (how && unit == forest->vscat.unit && has_routes(forest)) {
      flight.how = *how;
      begin_on_device(flight, forest, Way);
    } else {
      stage(flight, forest, Way, unit);
      check(by_petsc(flight.staged_from->data(), flight.staged_to->data()));
    }
    auto& flights = attached<Flights>(header(forest), kFlightsKey);
    flights.splice(flights.end(), fresh);
  });
}

// Takes it off the forest's list; empty if there is none.
Flights flight_between(PetscSF forest, const void* from, const void* to) {
  Flights found;
  auto* flights = forest != nullptr ? attachment<Flights>(header(forest), kFlightsKey) : nullptr;
  if (flights == nullptr) return found;
  const auto match = std::find_if(flights->begin(), flights->end(), [&](const Flight& flight) {
    return flight.from.data == from && flight.to.data == to;
  });
  if (match != flights->end()) found.splice(found.end(), *flights, match);
  return found;
}

template <Flow Way>
PetscErrorCode PetscSFEnd_Graft(PetscSF forest, MPI_Datatype unit, const void* from, void* to, MPI_Op op) {
  return guarded([&] {
    Flights ending = flight_between(forest, from, to);
    if (ending.empty()) return check(original<PetscSFEnd_Graft<Way>>(forest, unit, from, to, op));
    Flight& flight = ending.front();
    if (flight.transfer) {
      flight.transfer->receive();
      flight.transfer->unpack(flight.to, flight.how);
      return;
    }
    check(original<PetscSFEnd_Graft<Way>>(forest, unit, flight.staged_from->data(), flight.staged_to->data(), op));
    flight.staged_to->write_back();
  });
}

}  // namespace

void redirect_array_scatters() {
  // A PETSc with a GPU of its own takes device arrays itself.
  if (PetscDefined(HAVE_DEVICE) != 0) return;
  GRAFT_REDIRECT(PetscSFBcastWithMemTypeBegin, PetscSFBegin_Graft<Flow::roots_to_leaves>);
  GRAFT_REDIRECT(PetscSFBcastEnd, PetscSFEnd_Graft<Flow::roots_to_leaves>);
  GRAFT_REDIRECT(PetscSFReduceWithMemTypeBegin, PetscSFBegin_Graft<Flow::leaves_to_roots>);
  GRAFT_REDIRECT(PetscSFReduceEnd, PetscSFEnd_Graft<Flow::leaves_to_roots>);
}

}  // namespace graft
