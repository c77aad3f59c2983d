#include "petsc/options.hpp"

#include <climits>
#include <cstdio>
#include <sstream>

#include "petsc/boundary.hpp"
#include "petsc/option_reader.hpp"
#include "petsc/runtime.hpp"
#include "petsc/type_name.hpp"
#include "plan/hardware.hpp"
#include "sparse/choice.hpp"

namespace graft {
namespace {

constexpr const char* kDefaultCard = "h100";

void read_pretence(OptionReader& read, Pretence& p) {
  constexpr int kMostGpus = 64;
  read.number("-graft_checked_gpus", "On checked, pretend that each node has so many GPUs", 0, kMostGpus, p.gpus);
  read.number("-graft_checked_nodes", "On checked, divide the ranks among so many nodes", 0, kMaxIndex, p.nodes);
  read.text("-graft_checked_dev", "On checked, look for the GPUs' files in this folder", p.dev);
  std::string list;
  read.text("-graft_checked_states", "On checked, the state of each GPU: free, busy, exclusive, old or slow", list);
  std::istringstream words(list);
  for (std::string word; std::getline(words, word, ','); p.states.push_back(word)) {
    if (!is_among(word.c_str(), {"free", "busy", "exclusive", "old", "slow"}))
      throw Error(Cause::bad_option,
                  "-graft_checked_states takes free, busy, exclusive, old and slow, and not '" + word + "'");
  }
}

void read_estimate(OptionReader& read, Options& o) {
  std::string card;
  if (!read.text("-graft_estimate", "Run on the host, and predict the gain from a card: " + card_names(), card)) return;
  if (card.empty()) card = kDefaultCard;
  card_named(card);
  o.estimate = {card, o.amg, o.direct};
  o.adopt = o.amg = o.direct = o.share = o.require_device = o.strict = false;
  o.backend = "host";
}

void read_all(OptionReader read, Options& o) {
  if (read.text("-graft_backend", "One of " + backend_names() + "; by default a GPU if there is one", o.backend))
    require_known_backend(o.backend);
  read.number("-graft_device", "The GPU to use; -1 spreads a node's ranks over its GPUs", -1, kMaxIndex, o.device);
  read.flag("-graft_fuse", "Defer operations and run them as few kernels", o.fuse);
  std::string word = "auto";
  read.text("-graft_gpu_aware_mpi", "Hand MPI device memory: true, false, or auto to ask it", word);
  if (PetscBool aware = PETSC_FALSE; word != "auto") {
    check(PetscOptionsStringToBool(word.c_str(), &aware));
    o.gpu_aware_mpi = aware == PETSC_TRUE;
  }
  read.number("-graft_memory_limit", "Device bytes that a rank may hold; 0 for no limit", 0, 1e18, o.memory_limit);
  read.flag("-graft_adopt", "Solve on the device with stock matrices and vectors too", o.adopt);
  read.number("-graft_adopt_rows", "The fewest rows a rank to adopt; -1 for 2000 on a GPU, else 0", -1, 1e18,
              o.adopt_rows);
  read.flag("-graft_amg", "Serve requests for gamg, ml and boomeramg with graftamg", o.amg);
  read.number("-graft_amg_rows", "The fewest global rows for which it does; by default 20000", 0, 1e18, o.amg_rows);
  read.flag("-graft_direct", "Serve requests for LU and Cholesky factors with graftlu", o.direct);
  if (bool assembly = true; read.flag("-graft_assembly", "Set values in a fixed pattern more quickly", assembly))
    o.assembly = assembly;
  read.flag("-graft_share", "Let ranks with one GPU solve through one of them", o.share);
  read.number("-graft_ranks_per_device", "Form groups of this many ranks; 0 to go by their GPUs", 0, kMaxIndex,
              o.ranks_per_device);
  if (bool if_faster = true; read.flag(
          "-graft_if_faster", "Adopt only solves that should gain, counting start-up; by default on a GPU", if_faster))
    o.if_faster = if_faster ? 1 : 0;
  read.choice("-graft_precision",
              "With mixed, preconditioners and direct solvers have single precision; with auto, direct solvers may",
              {"auto", "full", "mixed"}, o.precision);
  read.flag("-graft_require_device", "Make an iterative solve that is left alone an error", o.require_device);
  read.flag("-graft_redirects", "Redirect some of PETSc's public functions, for speed", o.redirects);
  read.flag("-graft_strict", "Make a host fallback inside a solve an error", o.strict);
  read.flag("-graft_view", "Print a summary at PetscFinalize()", o.view);
  if (read.text("-graft_report", "Write that summary to a JSON file", o.report) && o.report.empty())
    throw Error(Cause::bad_option, "-graft_report needs a file name");
  o.gathers_summary = o.view || !o.report.empty();
  // Matrices read this. It is listed here since -help shows the Mat options only once, maybe for a stock matrix.
  read.text("-mat_graft_format", "The device format of matrices: " + format_names(), word = "auto");
  read.number("-graft_fault", "On checked, the first allocation, copy or launch to fail; 0 for none", 0, 1e18, o.fault);
  read.number("-graft_fault_length", "How many in a row fail", 0, 1e18, o.fault_length);
  read_pretence(read, o.pretence);
  read_estimate(read, o);
  if (o.backend != "checked") o.pretence = {};
}

PetscErrorCode query(Options& options) {
  PetscFunctionBegin;
  PetscOptionsBegin(PETSC_COMM_WORLD, nullptr, "Graft options", nullptr);
  PetscCall(guarded([&] { read_all({PetscOptionsObject, ""}, options); }));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

// These options decide which collective calls a rank makes, so ranks that differed in one would hang.
void take_common_options_from_first_rank(Options& o) {
  std::string differing;
  const auto agree = [&](const char* name, auto& value) {
    const auto own = value;
    check_mpi((MPI_Bcast)(&value, sizeof value, MPI_BYTE, 0, PETSC_COMM_WORLD), "compare options");
    if (value != own) differing.append(" ").append(name);
  };
  agree("-graft_adopt", o.adopt);
  agree("-graft_adopt_rows", o.adopt_rows);
  agree("-graft_amg", o.amg);
  agree("-graft_amg_rows", o.amg_rows);
  agree("-graft_assembly", o.assembly);
  agree("-graft_direct", o.direct);
  agree("-graft_share", o.share);
  agree("-graft_ranks_per_device", o.ranks_per_device);
  agree("-graft_if_faster", o.if_faster);
  agree("-graft_precision", o.precision);
  agree("-graft_require_device", o.require_device);
  agree("-graft_checked_nodes", o.pretence.nodes);
  agree("-graft_redirects", o.redirects);
  agree("-graft_view or -graft_report", o.gathers_summary);
  bool estimates = o.estimate.has_value();
  agree("-graft_estimate", estimates);
  if (estimates != o.estimate.has_value())
    o.estimate = estimates ? std::optional(EstimateOptions{kDefaultCard}) : std::nullopt;
  int first = differing.empty() ? INT_MAX : rank_in(PETSC_COMM_WORLD);
  check_mpi((MPI_Allreduce)(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, PETSC_COMM_WORLD), "compare options");
  if (first != rank_in(PETSC_COMM_WORLD)) return;
  (void)std::fprintf(stderr, "Graft: rank %d differs from rank 0 in%s; all ranks use rank 0's\n", first,
                     differing.c_str());
}

}  // namespace

Options read_options() {
  Options options;
  const PetscErrorCode code = query(options);
  const bool are_all_right = all_ranks(PETSC_COMM_WORLD, code == PETSC_SUCCESS);
  check(code);
  if (!are_all_right) throw Error(Cause::bad_option, "another rank has a -graft_ option that is wrong");
  take_common_options_from_first_rank(options);
  return options;
}

}  // namespace graft
