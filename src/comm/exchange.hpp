// Carries entries of vectors between ranks: those that a PetscSF names, or the halo of the leaders of groups.
//
// They are packed on the device, and MPI gets them in pinned memory or, if it is GPU-aware, where they are. The
// messages are the same either way, and for vectors on the host too, so each rank chooses for itself.
#pragma once

#include <array>
#include <optional>

#include "comm/route.hpp"

namespace graft {

// The buffers of one transfer: what goes out, and behind it what comes in.
struct Lane {
  std::size_t size = 0;
  Pinned<Scalar> pinned;
  Buffer<Scalar> on_device;
  bool busy = false;  // the device may not have finished with them
  std::vector<MPI_Request> requests;
};
// Those that no transfer is using. Pinned memory is slow to get, so the many exchanges of a multigrid share theirs.
using IdleLanes = std::shared_ptr<std::vector<Lane>>;

// What is kept between transfers.
class Exchange final : public Halo {
 public:
  // The PetscSF outlives this, and is set up whenever it is used.
  explicit Exchange(PetscSF sf);
  // For the halo that Ranks::make_halo() describes.
  Exchange(MPI_Comm comm, int tag, Ranks::Places read, Ranks::Places ghosts, IdleLanes idle);

  // Planned on first use. Not collective.
  Route& route(Flow flow);
  // For a change of the PetscSF, with no transfer under way. Not collective.
  void forget_routes() { routes_ = {}; }

  void fetch_ghosts(const std::function<Ends()>& prepare, const std::function<void()>& meanwhile) override;
  void add_to_owners(const std::function<const Scalar*()>& prepare, const std::function<Scalar*()>& meanwhile) override;

 private:
  friend class Transfer;

  PetscSF sf_ = nullptr;
  MPI_Comm comm_;
  std::optional<int> tag_;
  std::function<Route(Flow)> plan_;
  std::array<std::optional<Route>, 2> routes_;
  IdleLanes idle_;
};

// One passage of values between ranks; the route's local moves are the caller's. Every rank makes its
// transfers, and sends them, in the same order.
//
// A transfer that ends before it was sent tells the ranks that wait for it, which then fail too instead of hanging.
// So make it before anything that can fail.
class Transfer : Immovable {
 public:
  Transfer(Exchange& exchange, Flow flow);
  ~Transfer();

  // Starts to pack. A source that `stays` unchanged until receive() may be sent from where it is. A target with data
  // takes its entries by insertion, once each, and nothing else touches it meanwhile; so they may land right in it.
  void pack(Source source, bool stays, Target target);
  // Waits for the packing alone: work given since then overlaps the messages.
  void send();
  // Waits for all messages, and throws if one is wrong.
  void receive();
  void unpack(Target target, Combine how);

 private:
  // Where MPI finds or puts the messages: in a buffer, or else at their places in a vector.
  template <class T>
  struct MessageBuffer {
    T* data = nullptr;
    bool is_vector = false;

    T* at(const Message& message) const { return data + (is_vector ? message.place : message.offset); }
  };

  Scalar* buffer(Memory memory, const Messages& messages);
  void pack_on_device(Source source, bool stays, bool direct);
  void post(bool failed);
  std::string complete();

  Exchange& exchange_;
  Route& route_;
  MPI_Comm comm_;
  Lane lane_;
  MessageBuffer<const Scalar> send_buffer_;
  MessageBuffer<Scalar> receive_buffer_;
  Memory receive_memory_ = Memory::host;
  Fence packed_ = 0;
  bool lends_ = false;  // device memory to MPI
  bool posted_ = false;
  bool sender_has_failed_ = false;
};

// Collective, once the back end runs on every rank. An MPI that claims to be GPU-aware is believed until a message
// between two of these ranks shows otherwise.
void try_gpu_aware_mpi(MPI_Comm comm);

// For the running back end. -graft_gpu_aware_mpi overrides what was found.
bool mpi_takes_device_memory();

}  // namespace graft
