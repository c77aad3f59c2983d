// What the benchmark times. A job keeps stock AIJ's answer, so stock AIJ is the first to run it.
#pragma once

#include <functional>
#include <string>

#include "contender.hpp"
#include "record.hpp"
#include "workloads.hpp"

namespace bench {

// Records its figures, then throws if the answer is not stock AIJ's.
using Job = std::function<void(const Contender&, Record&)>;

// The jobs refer to `csr`, which must outlive them.
Job product_job(const Csr& csr);
Job solve_job(const Csr& csr);
Job reassembly_job(const Csr& csr, const std::string& workload, PetscInt n);

// With graftamg or hypre: a first solve, and one with new values. Throws if either misses the tolerance.
void time_solution(const Csr& csr, const std::string& workload, PetscInt n, const std::string& preconditioner,
                   Record& record);

// With graftlu, mumps or cudss, and what -bench_request says. Throws if graftlu leaves too large a residual.
void time_direct_solve(const Csr& csr, const std::string& workload, PetscInt n, const std::string& solver,
                       Record& record);

// Times repeated insertion with and without -graft_assembly, for one entry. Throws if the matrices differ.
void time_assembly(const std::string& workload, PetscInt n, Record& record);

// Graft's format for the matrix and its bytes a nonzero.
void record_format(const Contender& contender, Mat matrix, Record& record);

}  // namespace bench
