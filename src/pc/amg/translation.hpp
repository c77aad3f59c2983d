// What a request for GAMG, ML or BoomerAMG means for Graft's multigrid.
#pragma once

#include <petscpc.h>

#include <map>

#include "pc/amg/input.hpp"
#include "precond/amg/settings.hpp"

namespace graft {

// Options without their dash and prefix, in lower case, with their values.
using RequestOptions = std::map<std::string, std::string>;

// Adds those that the PC has read, which a program may then remove; and with `unread`, those that its set-up would
// read.
void collect_options(PC pc, bool unread, RequestOptions& options);

// Fills in the settings, and returns what would change the method and has no meaning here, or nothing. `levels` takes
// the place of GAMG's own limit.
std::string translate_request(PC pc, const RequestOptions& options, std::optional<PetscInt> levels,
                              amg::Settings& settings);

// These two read what GAMG's set-up would destroy. The first leaves the modes as they are unless it has some.
void take_rigid_motions(PC pc, HostModes& modes);
std::optional<PetscInt> level_limit_of(PC pc);

// Whether the stock method would keep its interpolations when only the values change.
bool keeps_interpolations(PC pc);

// For those that the stock type would only have read in its set-up.
void mark_as_used(PC pc, const RequestOptions& options);

}  // namespace graft
