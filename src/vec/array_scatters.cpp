// PetscSF broadcasts and reductions on arrays that the caller says are on the device. A PETSc built without a GPU would
// read them on the host.
#include <petsc/private/sfimpl.h>

#include <algorithm>
#include <list>

#include "comm/exchange.hpp"
#include "petsc/attachment.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/runtime.hpp"
#include "vec/scatters.hpp"
#include "vec/star_forests.hpp"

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

void begin_on_device(Flight& flight, PetscSF sf, Flow flow) {
  Exchange& exchange = exchange_of(sf);
  flight.transfer.emplace(exchange, flow);
  device().queue().flush();
  flight.transfer->pack(flight.from, false, {nullptr, flight.to.memory});
  Moves& local = exchange.route(flow).local;
  if (local.size() > 0) local.run(flight.from, flight.to, flight.how);
  flight.transfer->send();
}

void stage(Flight& flight, PetscSF sf, Flow flow, MPI_Datatype unit) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  check_mpi(MPI_Type_get_extent(unit, &lower, &extent), "measure a unit");
  auto from_bytes = static_cast<std::size_t>(sf->nroots * extent);
  auto to_bytes = static_cast<std::size_t>(sf->nleaves > 0 ? (sf->maxleaf + 1) * extent : 0);
  if (flow == Flow::leaves_to_roots) std::swap(from_bytes, to_bytes);
  device().queue().flush();
  flight.staged_from.emplace(flight.from.data, flight.from.memory, from_bytes);
  flight.staged_to.emplace(flight.to.data, flight.to.memory, to_bytes);
  note_fallback("PetscSF", static_cast<std::int64_t>(flight.staged_from->bytes() + 2 * flight.staged_to->bytes()));
}

// Takes it off the PetscSF's list; empty if there is none.
Flights flight_between(PetscSF sf, const void* from, const void* to) {
  Flights found;
  auto* flights = attachment<Flights>(header(sf), kFlightsKey);
  if (flights == nullptr) return found;
  const auto match = std::find_if(flights->begin(), flights->end(), [&](const Flight& flight) {
    return flight.from.data == from && flight.to.data == to;
  });
  if (match != flights->end()) found.splice(found.end(), *flights, match);
  return found;
}

}  // namespace

// As with PETSc's own GPU types, the caller's work may be pending at the start, and its next work needs no wait.
void begin_with_arrays(const SfOperation& operation, Memory from, Memory to) {
  if (start_device().info().shares_host_memory) return operation.begin_on_host(operation.from, operation.to);
  device().backend().finish_foreign_work();
  Flights fresh;
  Flight& flight = fresh.emplace_back(Source{static_cast<const Scalar*>(operation.from), from},
                                      Target{static_cast<Scalar*>(operation.to), to});
  if (const std::optional<Combine> how = operation.on_device()) {
    flight.how = *how;
    begin_on_device(flight, operation.sf, operation.flow);
  } else {
    stage(flight, operation.sf, operation.flow, operation.unit);
    operation.begin_on_host(flight.staged_from->data(), flight.staged_to->data());
  }
  auto& flights = attached<Flights>(header(operation.sf), kFlightsKey);
  flights.splice(flights.end(), fresh);
}

bool end_with_arrays(const SfOperation& operation) {
  if (running_device() == nullptr) return false;
  Flights ending = flight_between(operation.sf, operation.from, operation.to);
  if (ending.empty()) return false;
  Flight& flight = ending.front();
  if (flight.transfer) {
    flight.transfer->receive();
    flight.transfer->unpack(flight.to, flight.how);
  } else {
    operation.end_on_host(flight.staged_from->data(), flight.staged_to->data());
    flight.staged_to->write_back();
  }
  device().wait(device().record());
  return true;
}

}  // namespace graft
