// Asks the driver and the system about this rank's hardware. That starts no context, and reads no clock.
#pragma once

#include "plan/hardware.hpp"

namespace graft {

// Gives the rates of the host, and of the GPU that this rank has started or else would start. That takes some 20 ms the
// first time, or a second if the driver has to wake the GPU.
Machine own_machine();

}  // namespace graft
