#include "pc/direct/parts.hpp"

#include "mat/types.hpp"
#include "pc/weighing.hpp"

namespace graft {
namespace {

Blocker agreed(MPI_Comm comm, Blocker own) { return agree(comm, {std::move(own)}).obstacle; }

// The parts must read their matrices in the same way.
Blocker find_symmetry(MPI_Comm comm, const std::vector<PC>& parts, direct::Symmetry& declared) {
  const auto any_has = [&](direct::Symmetry symmetry) {
    const auto has = [&](PC pc) { return part_of(pc)->declared_symmetry(pc->pmat) == symmetry; };
    return any_rank(comm, std::any_of(parts.begin(), parts.end(), has));
  };
  declared = any_has(direct::Symmetry::symmetric) ? direct::Symmetry::symmetric : direct::Symmetry::none;
  if (declared == direct::Symmetry::none || !any_has(direct::Symmetry::none)) return {};
  return {Reason::unsupported_blocks, "their solvers are from several packages"};
}

Blocker factor(MPI_Comm comm, GatheredSolver& solver, const std::vector<PC>& parts, const std::function<bool()>& read) {
  Blocker own;
  for (PC pc : parts) own = first_of({own, part_blocker(pc)});
  if (Blocker found = agreed(comm, own)) return found;
  direct::Symmetry declared{};
  if (Blocker found = find_symmetry(comm, parts, declared)) return found;
  if (!solver.start()) return {Reason::host_back_end, "with a direct solver"};
  // The others wait for the rank with the most work.
  if (!any_rank(comm, read())) return {Reason::no_gain};
  solver.take_values(declared);
  const DirectFacts facts = solver.factor(false);
  // The null vectors in a singular part's solutions would be others than the package's, and change the iterates.
  if (facts.outcome == direct::Outcome::singular) own = {Reason::direct_solver_failed, "an inner matrix is singular"};
  for (PC pc : parts) own = first_of({own, part_of(pc)->objection_to(facts)});
  if (Blocker found = agreed(comm, own)) return found;
  for (PC pc : parts) part_of(pc)->note_share_of(facts);
  return {};
}

}  // namespace

bool may_hold_direct_solvers(PC pc) { return pc->pmat != nullptr && may_serve_direct(pc->pmat->rmap->N); }

bool may_have_direct_parts(PC pc) { return kind_of(pc).has_parts() && may_hold_direct_solvers(pc); }

bool has_direct_parts(PC pc) {
  const std::vector<Inner> all = may_have_direct_parts(pc) ? kind_of(pc).inner(pc) : std::vector<Inner>();
  return !all.empty() && std::all_of(all.begin(), all.end(), [](const Inner& one) {
    return is_complete_factor(one.pc) && one.pc->pmat != nullptr && !is_named(one.pc->pmat);
  });
}

DirectRequest* part_of(PC pc) {
  auto* request = dynamic_cast<DirectRequest*>(direct_factor_in(pc));
  if (request == nullptr || !request->is_part()) return nullptr;
  return complete_factor_of(pc)->assembled == PETSC_TRUE ? request : nullptr;
}

Blocker part_blocker(PC pc) {
  const DirectRequest* part = part_of(pc);
  if (part != nullptr) return part->trouble ? part->trouble : part->objection();
  return first_of({kind_of(pc).service(pc).trouble, {Reason::direct_solver, type_name(pc)}});
}

PcWork work_of_direct_parts(PC pc) {
  PcWork work{1, false};
  const Machine own = machine(comm_of(pc));
  DirectWork all;
  bool is_factored = true;
  bool is_served = true;
  for (const Inner& inner : own.weighs ? kind_of(pc).inner(pc) : std::vector<Inner>()) {
    DirectRequest* part = size_of(comm_of(inner.pc)) == 1 ? part_of(inner.pc) : nullptr;
    if (part == nullptr) return work;
    all += part->work_of_part();
    is_factored = is_factored && part->is_factored_by_package();
    is_served = is_served && part->is_served_as_part();
  }
  const DirectGain gain(all, own);
  // A factorisation that has been done counts for nothing, on either side.
  work.direct = {is_factored ? 0 : gain.host_set_up, is_served ? 0 : gain.device_set_up(), gain.solve};
  return work;
}

Blocker serve_parts(Group& group, GatheredSolver& solver, const std::vector<PC>& parts,
                    const std::function<bool()>& read) {
  const OutsideScopes on_host;
  const Timing setting_up(Timed::set_up);
  Blocker trouble;
  try {
    trouble = factor(group.comm(), solver, parts, read);
  } catch (const Error& failure) {
    if (!failure.has_remedy_on_host()) throw;
    trouble = Blocker::from(failure);
  }
  if (!trouble) return {};
  solver.release();
  for (PC pc : parts) {
    if (DirectRequest* part = part_of(pc)) part->trouble = trouble;
  }
  return trouble;
}

std::string all_who_serve(PC pc, const char* stand_in) {
  bool is_direct = false;
  if (pc != nullptr)
    for_each_pc(pc, [&](PC one) { is_direct = is_direct || *kind_of(one).service(one).served_by != 0; });
  if (!is_direct) return stand_in;
  return *stand_in == 0 ? kDirectSolverName : std::string(stand_in) + ", " + kDirectSolverName;
}

}  // namespace graft
