// What the suite takes from outside. This header is precompiled, so none of the suite's own code belongs here.
#ifndef GRAFT_TEST_FRAMEWORK_HPP
#define GRAFT_TEST_FRAMEWORK_HPP

#ifdef GRAFT_CATCH2_V3
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <petscdmda.h>
#include <petscksp.h>
#include <petscsf.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#endif
