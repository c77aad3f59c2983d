#include "slepc/foresight.hpp"

#include "ksp/estimate.hpp"
#include "ksp/rehearsal.hpp"
#include "mat/operators.hpp"
#include "pc/describe.hpp"
#include "pc/weighing.hpp"

namespace graft {
namespace {

// This clock stands still in an eigensolver's linear solves, and in their set-ups.
double own_seconds() {
  const Times now = times();
  return now[Timed::solver] - now[Timed::inner] - now[Timed::set_up];
}

}  // namespace

Foresight::Foresight(const SpectralProblem& problem)
    : problem_(&problem), own_seconds_before_(own_seconds()), moves_before_(Rehearsal::moves()) {
  make_operator_adoptable(problem.matrix);
  obstacle_ = first_of({problem.obstacle, product_blocker(problem.matrix), screen_for_estimate(problem.matrix, false)});
  if (estimate().pays(problem.likely_steps()) && !obstacle_) pretend_start();
}

CostEstimate Foresight::estimate() const {
  Plan wish;
  wish.work = problem_->work();
  wish.outlook = outlook();
  wish.outlook.start_seconds += loading_seconds;
  const Plan agreed = agree(problem_->solver->comm, wish);
  return {agreed.work, agreed.outlook, machine_of_estimate(problem_->solver->comm), false};
}

// In a real run, a stand-in for the linear solves has started the GPU in its set-up. Here that is known only by now.
Blocker Foresight::end(PetscInt restarts) const {
  const SpectralProblem& problem = *problem_;
  const CostEstimate model = estimate();
  if (obstacle_) return obstacle_;
  const auto moves_after = [&](PetscInt done) {
    return !machine().weighs ||
           model.pays(done == 0 ? problem.likely_steps() : problem.steps_after(done), problem.steps_of(done));
  };
  PetscInt on_host = 0;
  while (on_host <= restarts && !moves_after(on_host)) ++on_host;
  const double share = static_cast<double>(on_host) / static_cast<double>(restarts + 1);
  add_predicted_seconds(share * greatest(own_seconds() - own_seconds_before_, 0.0));
  if (on_host > restarts) {
    record_missed_gain(model.gain(problem.steps_of(restarts)));
    return Rehearsal::moves() > moves_before_ ? Blocker() : Blocker{Reason::no_gain};
  }
  pretend_start();
  add_predicted_seconds(std::exchange(loading_seconds, 0) + model.seconds(problem.steps_of(restarts + 1 - on_host)));
  return {};
}

}  // namespace graft
