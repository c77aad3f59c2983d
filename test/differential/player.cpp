#include "player.hpp"

#include <unistd.h>

namespace {

constexpr char kHelp[] =
    "Plays random programs and writes a transcript for each rank; see compare.py.\n"
    "  -first_seed S, -seeds N  the programs to play\n"
    "  -transcript PATH         rank R writes PATH.R\n"
    "  -seed_timeout SECONDS    ends the process when one program takes longer; 0 never does\n";

void play_all(Play play) {
  const PetscInt first = option("-first_seed", 1), seeds = option("-seeds", 1), timeout = option("-seed_timeout", 0);
  char path[PETSC_MAX_PATH_LEN] = "transcript";
  PetscMPIInt rank = 0;
  ok(PetscOptionsGetString(nullptr, nullptr, "-transcript", path, sizeof path, nullptr));
  ok(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  Transcript out(path + ("." + std::to_string(rank)));
  for (PetscInt seed = first; seed < first + seeds; ++seed) {
    alarm(static_cast<unsigned>(timeout));
    out.begin(seed);
    play(seed, out);
    ok(MPI_Barrier(PETSC_COMM_WORLD));  // so that a failure is charged to this seed on every rank
    out.end();
    ok(MPI_Barrier(PETSC_COMM_WORLD));
  }
}

}  // namespace

PetscInt option(const char* name, PetscInt value) {
  ok(PetscOptionsGetInt(nullptr, nullptr, name, &value, nullptr));
  return value;
}

int play_seeds(int argc, char** argv, const char* help, Play play) {
  ok(PetscInitialize(&argc, &argv, nullptr, (std::string(kHelp) + help).c_str()));
  play_all(play);
  return PetscFinalize();
}
