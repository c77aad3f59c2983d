// A direct solver as the benchmark times it: from arrays on the host to x on the host. One from a library that is no
// dependency of Graft's is a module, which exports `make_factorisation`.
#pragma once

#include <vector>

#include "workloads.hpp"

namespace bench {

enum class Request { lu, indefinite, definite };

class Factorisation {
 public:
  virtual ~Factorisation() = default;
  // What a program has done before it solves. No clock sees it.
  virtual void assemble(const Csr& csr) = 0;
  virtual void factor() = 0;
  // The arrays hold so many columns, one after another.
  virtual void solve(const std::vector<PetscScalar>& b, std::vector<PetscScalar>& x, PetscInt columns) = 0;
};

using MakeFactorisation = Factorisation* (*)(Request request, int threads);

}  // namespace bench
