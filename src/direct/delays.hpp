// Pivots that a factorisation has found too small are put off to later fronts, for the next attempt.
//
// Most of those stand for a null vector of a subdomain, as a discontinuous pressure's constant is. Where subdomains
// meet, the rows of all but one of them gain pivots, and that one's rows stand for the null vectors of their union. See
// de Niet and Wubs, "Numerically stable LDL'-factorization of F-type saddle point matrices" (2009).
#pragma once

#include "direct/fronts.hpp"

namespace graft::direct {

// The rows are those whose pivots were too small, in a factorisation that went on without them.
void delay_rows(const std::vector<Index>& rows, Placement& placement);

}  // namespace graft::direct
