#include "vec/scatters.hpp"

#include <petsc/private/sfimpl.h>

#include <algorithm>
#include <list>

#include "comm/exchange.hpp"
#include "petsc/attachment.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "petsc/runtime.hpp"
#include "vec/call.hpp"
#include "vec/shared/scope.hpp"

namespace graft {
namespace {

constexpr const char* kStateKey = "GraftScatter";

struct Flight {
  explicit Flight(const Scatter& begun) : scatter(begun) {}

  Scatter scatter;
  Memory target_memory = Memory::device;
  Span source;  // MPI may be reading it, even after VecResetArray
  std::optional<Transfer> transfer;
};

struct SfState {
  explicit SfState(PetscSF sf) : exchange(sf) {}

  Exchange exchange;
  std::list<Flight> flights;
  std::optional<bool> takes_sequential;  // scatters between two sequential vectors, as the ranks agreed on first use
  PetscErrorCode (*parent_reset)(PetscSF) = nullptr;

  void forget_graph() {
    flights.clear();
    exchange.forget_routes();
  }

  auto find(Vec from, Vec to) {
    return std::find_if(flights.begin(), flights.end(),
                        [&](const Flight& flight) { return flight.scatter.from == from && flight.scatter.to == to; });
  }
};

SfState* find_state(PetscSF sf) { return attachment<SfState>(header(sf), kStateKey); }

PetscErrorCode PetscSFReset_Graft(PetscSF sf) {
  return guarded([&] {
    SfState& state = *find_state(sf);
    state.forget_graph();
    sf->ops->Reset = state.parent_reset;
    if (state.parent_reset != nullptr) check(state.parent_reset(sf));
  });
}

// A new graph or a new type each take Graft's Reset out of the table, so routes are good while it is there.
SfState& sf_state(PetscSF sf) {
  SfState* state = find_state(sf);
  if (state == nullptr) state = &attach(header(sf), kStateKey, std::make_unique<SfState>(sf));
  if (sf->ops->Reset != PetscSFReset_Graft) {
    state->forget_graph();
    state->parent_reset = std::exchange(sf->ops->Reset, PetscSFReset_Graft);
  }
  // VecScatterRemap edits the graph, and then marks the vectors' sizes as unknown. Any negative size means that.
  if (sf->vscat.from_n == -1) {
    state->forget_graph();
    sf->vscat.from_n = -2;
  }
  return *state;
}

// The part of a vector that a scatter touches, in one memory, for the length of a call.
class Access : Immovable {
 public:
  Access(Call& call, Vec v, Memory memory, Range range, Intent intent) {
    if (range.size() == 0) return;
    if (memory == Memory::device && is_attached(v)) {
      data_ = call.span(v, v->map->n, intent).part(range.begin, range.size()).device(intent) - range.begin;
    } else {
      data_ = scalars(array_.emplace(v, intent == Intent::read ? intent : Intent::update).data());
    }
  }

  // Of the whole vector.
  Scalar* data() const { return data_; }

 private:
  std::optional<HostArray<Vec>> array_;
  Scalar* data_ = nullptr;
};

// Beside a vector of another type, one of Graft's stays on the host if that costs no transfer.
Memory memory_for(Vec v, Vec other, Intent intent) {
  if (device().info().shares_host_memory) return Memory::device;
  if (!is_attached(v)) return Memory::host;
  if (is_attached(other)) return Memory::device;
  const Mirror& mirror = state_of(v)->span.mirror();
  return !mirror.host_is_stale() && (intent == Intent::read || mirror.device_is_stale()) ? Memory::host
                                                                                         : Memory::device;
}

void require_room(const Scatter& scatter, Vec v, Range range) {
  if (range.end <= v->map->n) return;
  throw Error(Cause::bad_size, "on rank " + std::to_string(rank_in(comm_of(scatter.sf))) + " the scatter " +
                                   (v == scatter.to ? "writes" : "reads") + " local entry " +
                                   std::to_string(range.end - 1) + " of a vector of local size " +
                                   std::to_string(v->map->n));
}

Intent intent_to_write(const Scatter& scatter, const Reach& writes) {
  return scatter.how == Combine::insert && writes.filled ? Intent::write : Intent::update;
}

bool is_parallel(Vec v) { return size_of(comm_of(v)) > 1; }
bool works_on_device(Vec v) { return is_attached(v) && !keeps_petsc_kernels(); }

}  // namespace

bool stays_local(PetscSF sf, Flow flow, Combine how) {
  return flow == Flow::leaves_to_roots && how == Combine::insert && gathers_on_all(sf);
}

bool graft_takes(const Scatter& scatter) {
  PetscSF sf = scatter.sf;
  const bool wanted = works_on_device(scatter.from) || works_on_device(scatter.to);
  const bool alone = scatter.local || size_of(comm_of(sf)) == 1;
  // The type of a sequential vector may differ from rank to rank, so it cannot decide who sends the messages.
  const bool by_vote = !alone && !is_parallel(scatter.from) && !is_parallel(scatter.to);
  if ((!wanted && !by_vote) || !has_routes(sf)) return false;
  if (alone) return sf->setupcalled == PETSC_TRUE || size_of(comm_of(sf)) == 1;
  if (!by_vote) {
    return (is_parallel(scatter.from) && works_on_device(scatter.from)) ||
           (is_parallel(scatter.to) && works_on_device(scatter.to));
  }
  check(PetscSFSetUp(sf));
  std::optional<bool>& agreed = sf_state(sf).takes_sequential;
  if (!agreed) agreed = any_rank(comm_of(sf), wanted);
  return *agreed;
}

namespace {

void send(SfState& state, Flight& flight) {
  const Scatter& scatter = flight.scatter;
  if (!scatter.local) flight.transfer.emplace(state.exchange, scatter.flow);
  start_device();
  for (Vec v : {scatter.from, scatter.to}) {
    if (!is_parallel(v) || !scatter.local) on_device(v);
  }
  Route& route = state.exchange.route(scatter.flow);
  const Reach& reads = scatter.local ? route.local.reads() : route.reads;
  const Reach& writes = scatter.local ? route.local.writes() : route.writes;
  require_room(scatter, scatter.from, reads.range);
  require_room(scatter, scatter.to, writes.range);
  check(VecSetErrorIfLocked(scatter.to, 3));

  const Memory source_memory = memory_for(scatter.from, scatter.to, Intent::read);
  const Memory target_memory = flight.target_memory = memory_for(scatter.to, scatter.from, Intent::update);
  Call call("VecScatterBegin");
  const Access source(call, scatter.from, source_memory, reads.range, Intent::read);
  const bool keeps_some = route.local.size() > 0;
  if (flight.transfer) {
    // An array of another type's is restored on return, and the local moves may write what the messages hold.
    const VecState* from = state_of(scatter.from);
    const VecState* to = state_of(scatter.to);
    const bool stays =
        is_attached(scatter.from) && is_attached(scatter.to) &&
        (!keeps_some || (!device().info().shares_host_memory && &from->span.mirror() != &to->span.mirror()));
    if (stays) flight.source = from->span;
    flight.transfer->pack({source.data(), source_memory}, stays, {nullptr, target_memory});
  }
  if (keeps_some) {
    const Access target(call, scatter.to, target_memory, writes.range, intent_to_write(scatter, writes));
    route.local.run({source.data(), source_memory}, {target.data(), target_memory}, scatter.how);
    if (source_memory != target_memory) {
      note_fallback("VecScatter (host vector)", static_cast<std::int64_t>(Range{0, route.local.size()}.bytes()));
    }
  }
  // Not left to the end: a rank may wait for these messages before it joins this one in a collective call.
  if (flight.transfer) flight.transfer->send();
  call.finish();
}

void receive(SfState& state, Flight& flight) {
  flight.transfer->receive();
  const Route& route = state.exchange.route(flight.scatter.flow);
  const Reach& writes = route.in.moves.writes();
  Call call("VecScatterEnd");
  const Access target(call, flight.scatter.to, flight.target_memory, writes.range,
                      intent_to_write(flight.scatter, writes));
  flight.transfer->unpack({target.data(), flight.target_memory}, flight.scatter.how);
  call.finish();
}

}  // namespace

void begin_scatter(const Scatter& scatter) {
  check(PetscSFSetUp(scatter.sf));
  SfState& state = sf_state(scatter.sf);
  // A flight joins the state's list only once it is sent, or has told the other ranks that it cannot be.
  std::list<Flight> fresh;
  Flight& flight = fresh.emplace_back(scatter);
  if (!unless_failed([&] { send(state, flight); }, is_named(scatter.to))) flight.transfer.reset();
  state.flights.splice(state.flights.end(), fresh);
}

bool is_under_way(PetscSF sf, Vec from, Vec to) {
  SfState* state = find_state(sf);
  return state != nullptr && state->find(from, to) != state->flights.end();
}

void end_scatter(PetscSF sf, Vec from, Vec to) {
  SfState& state = *find_state(sf);
  std::list<Flight> ending;
  ending.splice(ending.end(), state.flights, state.find(from, to));
  Flight& flight = ending.front();
  // Also where nothing is written: all ranks must drop a cached norm together.
  check(PetscObjectStateIncrease(header(to)));
  if (flight.transfer) unless_failed([&] { receive(state, flight); }, is_named(to));
}

Exchange& exchange_of(PetscSF sf) { return sf_state(sf).exchange; }
const Route& route_of(PetscSF sf, Flow flow) { return exchange_of(sf).route(flow); }

namespace {

// None for what PETSc refuses.
std::optional<Combine> combine_of(InsertMode mode) {
  if (mode == INSERT_VALUES) return Combine::insert;
  if (mode == ADD_VALUES) return Combine::add;
  if (GRAFT_COMPLEX != 0 || (mode != MAX_VALUES && mode != MIN_VALUES)) return std::nullopt;
  return mode == MAX_VALUES ? Combine::max : Combine::min;
}

template <class Work>
void log_as([[maybe_unused]] PetscLogEvent event, [[maybe_unused]] PetscSF sf, Work work) {
  check(PetscLogEventBegin(event, sf, 0, 0, 0));
  const PetscErrorCode code = guarded(work);
  check(PetscLogEventEnd(event, sf, 0, 0, 0));
  check(code);
}

std::optional<Scatter> scatter_of(VecScatter sf, Vec x, Vec y, InsertMode insert_mode, ScatterMode mode) {
  const std::optional<Combine> how = combine_of(insert_mode);
  if (sf == nullptr || x == nullptr || y == nullptr || !how) return std::nullopt;
  const Flow flow = (mode & SCATTER_REVERSE) != 0 ? Flow::leaves_to_roots : Flow::roots_to_leaves;
  return Scatter{sf, x, y, flow, *how, (mode & SCATTER_FORWARD_LOCAL) != 0 || stays_local(sf, flow, *how)};
}

bool is_far_from_devices(PetscSF sf) {
  return running_device() == nullptr && sf != nullptr && size_of(comm_of(sf)) == 1;
}

PetscErrorCode VecScatterBegin_Graft(VecScatter sf, Vec x, Vec y, InsertMode insert_mode, ScatterMode mode) {
  if (is_far_from_devices(sf)) return original<VecScatterBegin_Graft>(sf, x, y, insert_mode, mode);
  return guarded([&] {
    const std::optional<Scatter> scatter = scatter_of(sf, x, y, insert_mode, mode);
    if (scatter && scatters_in_group(*scatter))
      return log_as(VEC_ScatterBegin, sf, [&] { scatter_in_group(*scatter); });
    if (!scatter || !graft_takes(*scatter)) return check(original<VecScatterBegin_Graft>(sf, x, y, insert_mode, mode));
    log_as(VEC_ScatterBegin, sf, [&] {
      begin_scatter(*scatter);
      if (sf->vscat.beginandendtogether == PETSC_TRUE) end_scatter(sf, x, y);
    });
  });
}

PetscErrorCode VecScatterEnd_Graft(VecScatter sf, Vec x, Vec y, InsertMode insert_mode, ScatterMode mode) {
  if (is_far_from_devices(sf)) return original<VecScatterEnd_Graft>(sf, x, y, insert_mode, mode);
  return guarded([&] {
    const std::optional<Scatter> scatter = scatter_of(sf, x, y, insert_mode, mode);
    if (scatter && scatters_in_group(*scatter)) return;
    if (sf == nullptr || !is_under_way(sf, x, y)) {
      return check(original<VecScatterEnd_Graft>(sf, x, y, insert_mode, mode));
    }
    log_as(VEC_ScatterEnd, sf, [&] { end_scatter(sf, x, y); });
  });
}

}  // namespace

void redirect_scatters() {
  GRAFT_REDIRECT(VecScatterBegin, VecScatterBegin_Graft);
  GRAFT_REDIRECT(VecScatterEnd, VecScatterEnd_Graft);
}

}  // namespace graft
