// Finds a back end and a GPU that work. Any thread may do that.
#pragma once

#include "backend/backend.hpp"
#include "petsc/neighbours.hpp"

namespace graft {

std::string backend_names();
void require_known_backend(const std::string& name);

class BackendChoice {
 public:
  BackendChoice(Options options, const Neighbours& neighbours, void (*finish_work)() noexcept);

  // Tries the GPUs that the rank may have for itself, and gives null if none of them works. It names its own GPU then.
  std::unique_ptr<Backend> first_choice();
  // Goes on to other ranks' GPUs, and then to the host. It throws instead if the options ask for a GPU.
  std::unique_ptr<Backend> last_choice();

 private:
  std::unique_ptr<Backend> try_gpus(const std::string& name, const std::vector<int>& indices);
  std::unique_ptr<Backend> make(const std::string& name, int index) const;
  std::unique_ptr<Backend> pretend(int index) const;

  Options options_;
  Neighbours neighbours_;
  Seat seat_;
  DeviceChoice choice_;
  std::optional<Error> failure_;  // the first
};

}  // namespace graft
