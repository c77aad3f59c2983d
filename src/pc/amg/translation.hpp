// What a request for GAMG or BoomerAMG means for Graft's multigrid.
#pragma once

#include <map>
#include <string>

#include "pc/amg/pc_multigrid.hpp"

namespace graft {

// Options without their dash and prefix, in lower case, with their values.
using RequestOptions = std::map<std::string, std::string>;

// Adds those that the PC has read, which a program may then remove; and with `unread`, those that its set-up would
// read.
void collect_options(PC pc, bool unread, RequestOptions& options);

// Fills in the multigrid's settings. Returns what would change the method and has no meaning here, or nothing.
std::string translate_request(PC pc, const RequestOptions& options, PcMultigrid& multigrid);

// Before the stock method is set up, for a request that may be served later: GAMG then frees its rigid motions, and
// overwrites its limit on the levels.
void keep_request_data(PC pc, PcMultigrid& multigrid);

// Whether the stock method would keep its interpolations when only the values change.
bool keeps_interpolations(PC pc);

// For those that the stock type would only have read in its set-up.
void mark_as_used(PC pc, const RequestOptions& options);

}  // namespace graft
