#include "comm/exchange.hpp"

#include <petsc/private/sfimpl.h>

#include "petsc/runtime.hpp"

namespace graft {
namespace {

// Empty if the message came as planned.
std::string fault_in(const Message& message, int code, const MPI_Status& status, bool& sender_has_failed) {
  int count = 0;
  if (code == MPI_SUCCESS) check_mpi(MPI_Get_count(&status, MPIU_SCALAR, &count), "measure a message");
  if (code == MPI_SUCCESS && count == message.size) return "";
  const std::string expected = std::to_string(message.size) + " entries from rank " + std::to_string(message.rank);
  if (code == MPI_SUCCESS && count == 0) {
    sender_has_failed = true;
    return "expected " + expected + ", which failed before it could send them";
  }
  int kind = MPI_SUCCESS;
  MPI_Error_class(code, &kind);
  if (kind != MPI_SUCCESS && kind != MPI_ERR_TRUNCATE) {
    return "got MPI error " + std::to_string(code) + " instead of " + expected;
  }
  return "expected " + expected + ", but got " + (kind == MPI_SUCCESS ? std::to_string(count) : "more") +
         "; do both ranks scatter in the same direction?";
}

}  // namespace

Exchange::Exchange(PetscSF sf) : sf_(sf), comm_(comm_of(sf)), idle_(std::make_shared<std::vector<Lane>>()) {
  plan_ = [sf](Flow flow) {
    int bytes = 0;
    check_mpi(MPI_Type_size(sf->vscat.unit, &bytes), "measure a scatter's blocks");
    return plan_route(sf, flow, bytes / static_cast<Index>(sizeof(Scalar)));
  };
}

Exchange::Exchange(MPI_Comm comm, int tag, Ranks::Places read, Ranks::Places ghosts, IdleLanes idle)
    : comm_(comm), tag_(tag), idle_(std::move(idle)) {
  plan_ = [read = std::move(read), ghosts = std::move(ghosts)](Flow flow) {
    return flow == Flow::roots_to_leaves ? plan_route(read, ghosts) : plan_route(ghosts, read);
  };
}

Route& Exchange::route(Flow flow) {
  std::optional<Route>& route = routes_[static_cast<std::size_t>(flow)];
  return route ? *route : route.emplace(plan_(flow));
}

// A rank's own entries are not among its ghosts, so these routes have no local moves.
void Exchange::fetch_ghosts(const std::function<Ends()>& prepare, const std::function<void()>& meanwhile) {
  Transfer transfer(*this, Flow::roots_to_leaves);
  const Ends ends = prepare();
  const Target ghosts{ends.ghosts, Memory::device};
  transfer.pack({ends.own, Memory::device}, true, ghosts);
  meanwhile();
  transfer.send();
  transfer.receive();
  transfer.unpack(ghosts, Combine::insert);
}

void Exchange::add_to_owners(const std::function<const Scalar*()>& prepare, const std::function<Scalar*()>& meanwhile) {
  Transfer transfer(*this, Flow::leaves_to_roots);
  transfer.pack({prepare(), Memory::device}, true, {nullptr, Memory::device});
  Scalar* own = meanwhile();
  transfer.send();
  transfer.receive();
  transfer.unpack({own, Memory::device}, Combine::add);
}

Transfer::Transfer(Exchange& exchange, Flow flow)
    : exchange_(exchange), route_(exchange.route(flow)), comm_(exchange.comm_) {
  if (!exchange.tag_) check(PetscObjectGetNewTag(header(exchange.sf_), &exchange.tag_.emplace()));
  if (exchange.idle_->empty()) return;
  lane_ = std::move(exchange.idle_->back());
  exchange.idle_->pop_back();
}

Transfer::~Transfer() {
  (void)guarded([&] {
    std::vector<Scalar> discarded;
    if (!posted_) {
      // The other ranks' sends end only when they are received.
      discarded.resize(static_cast<std::size_t>(route_.in.size()));
      receive_buffer_ = {discarded.data()};
      post(true);
    }
    complete();
    exchange_.idle_->push_back(std::move(lane_));
  });
}

Scalar* Transfer::buffer(Memory memory, const Messages& messages) {
  const std::size_t size = static_cast<std::size_t>(route_.out.size()) + static_cast<std::size_t>(route_.in.size());
  if (lane_.size < size) lane_ = {size, {}, {}, false, {}};
  if (memory == Memory::host && !lane_.pinned) lane_.pinned = allocate_pinned<Scalar>(device(), lane_.size);
  if (memory == Memory::device && lane_.on_device.size() == 0)
    lane_.on_device = Buffer<Scalar>(device(), lane_.size, Reuse::likely);
  Scalar* start = memory == Memory::host ? lane_.pinned.get() : lane_.on_device.data();
  return &messages == &route_.in ? start + route_.out.size() : start;
}

void Transfer::pack_on_device(Source source, bool stays, bool direct) {
  Messages& out = route_.out;
  if (direct && stays && out.unbroken) {
    send_buffer_ = {source.data, true};
    return;
  }
  Scalar* outgoing = buffer(direct ? Memory::device : Memory::host, out);
  send_buffer_ = {outgoing};
  lane_.busy = true;
  if (!direct && !out.copies.empty()) {
    for (const Stretch& part : out.copies) {
      device().copy(outgoing + part.offset, source.data + part.place, part.bytes(), Direction::to_host);
    }
    return;
  }
  Scalar* packed = buffer(Memory::device, out);
  out.moves.run(source, {packed, Memory::device}, Combine::insert);
  if (!direct) device().copy(outgoing, packed, Range{0, out.size()}.bytes(), Direction::to_host);
}

void Transfer::pack(Source source, bool stays, Target target) {
  const bool sends = route_.out.size() > 0;
  const bool receives = route_.in.size() > 0;
  if (!sends && !receives) return;
  const bool direct = mpi_takes_device_memory();
  if (receives) {
    receive_memory_ = direct ? target.memory : Memory::host;
    const bool lands = receive_memory_ == Memory::device && target.data != nullptr && route_.in.unbroken;
    receive_buffer_ = {lands ? target.data : buffer(receive_memory_, route_.in), lands};
  }
  const bool sends_from_device = sends && source.memory == Memory::device;
  if (sends_from_device) {
    pack_on_device(source, stays, direct);
  } else if (sends) {
    Scalar* outgoing = buffer(Memory::host, route_.out);
    if (lane_.busy) device().wait(device().record());
    lane_.busy = false;
    route_.out.moves.run(source, {outgoing, Memory::host}, Combine::insert);
    send_buffer_ = {outgoing};
  }
  // MPI knows nothing of the order of the device's work, so all that touches what it is given must be over.
  lends_ = direct && (sends_from_device || receive_memory_ == Memory::device);
  if (lends_ || lane_.busy) packed_ = device().record();
}

void Transfer::send() {
  device().wait(packed_);
  // With no messages there is no fence, and the lane's last user may still be at work.
  lane_.busy = lane_.busy && route_.in.size() + route_.out.size() == 0;
  post(false);
}

// No message of a route is empty, so an empty one says that its sender has failed.
void Transfer::post(bool failed) {
  lane_.requests.assign(route_.in.list.size() + route_.out.list.size(), MPI_REQUEST_NULL);
  posted_ = true;
  if (lends_) device().backend().lend_memory(true);
  MPI_Request* request = lane_.requests.data();
  for (const Message& message : route_.in.list) {
    check_mpi(MPI_Irecv(receive_buffer_.at(message), message.size, MPIU_SCALAR, message.rank, *exchange_.tag_, comm_,
                        request),
              "receive a halo");
    ++request;
  }
  for (const Message& message : route_.out.list) {
    const Scalar* data = failed ? nullptr : send_buffer_.at(message);
    const int size = failed ? 0 : message.size;
    check_mpi(MPI_Isend(data, size, MPIU_SCALAR, message.rank, *exchange_.tag_, comm_, request), "send a halo");
    ++request;
  }
}

// One request at a time, since MPI_Waitall may leave some active after an error.
std::string Transfer::complete() {
  std::string faults;
  const std::size_t receives = route_.in.list.size();
  for (std::size_t r = 0; r < lane_.requests.size(); ++r) {
    MPI_Status status{};
    // In parentheses, past PETSc's logging macro, which loses the error's code.
    const int code = (MPI_Wait)(&lane_.requests[r], &status);
    std::string fault = r < receives ? fault_in(route_.in.list[r], code, status, sender_has_failed_) : "";
    if (r >= receives && code != MPI_SUCCESS) {
      fault = "could not send to rank " + std::to_string(route_.out.list[r - receives].rank);
    }
    if (!fault.empty()) faults += (faults.empty() ? " " : ", and ") + fault;
  }
  lane_.requests.clear();
  if (std::exchange(lends_, false) && running_device()) device().backend().lend_memory(false);
  return faults;
}

void Transfer::receive() {
  const std::string faults = complete();
  if (faults.empty()) return;
  throw Error(sender_has_failed_ ? Cause::other_rank : Cause::communication,
              "rank " + std::to_string(rank_in(comm_)) + faults);
}

void Transfer::unpack(Target target, Combine how) {
  Messages& in = route_.in;
  if (in.size() == 0 || receive_buffer_.is_vector) return;
  lane_.busy = target.memory == Memory::device;
  if (receive_memory_ == target.memory) return in.moves.run({receive_buffer_.data, receive_memory_}, target, how);
  if (how == Combine::insert && !in.copies.empty()) {
    for (const Stretch& part : in.copies) {
      device().copy(target.data + part.place, receive_buffer_.data + part.offset, part.bytes(), Direction::to_device);
    }
    return;
  }
  Scalar* packed = buffer(Memory::device, in);
  device().copy(packed, receive_buffer_.data, Range{0, in.size()}.bytes(), Direction::to_device);
  in.moves.run({packed, Memory::device}, target, how);
}

}  // namespace graft
