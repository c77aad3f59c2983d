// The table of operations of a PC with a request, and its composed functions.
#include "pc/amg/request.hpp"
#include "petsc/hooks.hpp"

namespace graft {

// Graft's hook calls this for an application that the stand-in does not take.
template <auto Operation, class... Arguments>
PetscErrorCode Request::pass_on(PC pc, Arguments... arguments) {
  return guarded([&] {
    const auto stock = (of(pc)->shows_own_ ? of(pc)->hidden_ : *pc->ops).*Operation;
    if (stock == nullptr) throw Error(Cause::unsupported, std::string(type_name(pc)) + " does not have this operation");
    check(stock(pc, arguments...));
  });
}

// Exchanges all entries that apply or view the preconditioner.
void Request::exchange_operations() {
  _PCOps lasting{};
  lasting.setup = lasting.reset = lasting.destroy = pc_->ops->setup;
  lasting.setfromoptions = pc_->ops->setfromoptions;
  lasting.load = pc_->ops->load;
  for (std::size_t k = 0; k < entries_of(hidden_).size(); ++k) {
    if (entries_of(lasting)[k] == nullptr) std::swap(entries_of(*pc_->ops)[k], entries_of(hidden_)[k]);
  }
  shows_own_ = !shows_own_;
}

// The entries that stay null are those that PETSc makes up for by single applications.
void Request::start_serving() {
  hidden_ = {};
  hidden_.apply = pass_on<&_PCOps::apply>;
  hidden_.applytranspose = pass_on<&_PCOps::applytranspose>;
  hidden_.applyrichardson = pass_on<&_PCOps::applyrichardson>;
  hidden_.view = [](PC pc, PetscViewer viewer) {
    return guarded([&] {
      if (!has_type(viewer, PETSCVIEWERASCII)) return;
      check(PetscViewerASCIIPrintf(viewer, "  served by graftamg; -graft_amg 0 runs %s itself\n", type_name(pc)));
      of(pc)->view(viewer);
    });
  };
  is_served_ = true;
  exchange_operations();
}

void Request::stop_serving() {
  if (shows_own_) exchange_operations();
  is_served_ = false;
  drop_levels();
}

struct Request::Choosing {
  using OfType = PetscErrorCode (*)(PC, const char*);
  using OfSteps = PetscErrorCode (*)(PC, PetscInt);

  // A choice of type replaces operations and composed functions.
  static PetscErrorCode call(OfType stock, PC pc, const char* type) {
    return guarded([&] {
      of(pc)->with_stock_operations([&] { check(stock(pc, type)); });
      of(pc)->wrap_operations();
    });
  }
  static PetscErrorCode call(OfSteps stock, PC pc, PetscInt steps) {
    return guarded([&] {
      check(stock(pc, steps));
      of(pc)->options_["pc_gamg_agg_nsmooths"] = std::to_string(steps);
    });
  }
};

void Request::wrap_operations() {
  constexpr auto kSetFromOptions = +[](PC pc, compat::OptionItems items) {
    return guarded([&] {
      Request& request = *of(pc);
      // hypre's function calls the table's entry again, for that of the type that it has chosen.
      pc->ops->setfromoptions = request.stock_.setfromoptions;
      PetscErrorCode code = PETSC_SUCCESS;
      request.with_stock_operations([&] { code = request.stock_.setfromoptions(pc, items); });
      request.wrap_operations();
      check(code);
      collect_options(pc, false, request.options_);
    });
  };
  take_over(pc_->ops->setfromoptions, kSetFromOptions, stock_.setfromoptions);
  for (const char* name : {"PCGAMGSetType_C", "PCHYPRESetType_C"})
    wrap_composed<Choosing, 2, Choosing::OfType>(header(pc_), name);
  wrap_composed<Choosing, 2, Choosing::OfSteps>(header(pc_), "PCGAMGSetNSmooths_C");
  wrap_level_functions(pc_);
}

void Request::watch(PC pc) {
  if (!options().amg) return;
  const auto request = std::make_shared<Request>(pc);
  PcRecord::of(pc).stand_in = request;
  const auto reset = [](PC ending) {
    return guarded([&] {
      Request& own = *of(ending);
      own.stop_serving();
      own.modes = {};
      own.first_missed_.reset();
      own.last_missed_.reset();
      own.stock_has_levels_ = false;
      check(own.stock_.reset(ending));
    });
  };
  take_over(pc->ops->reset, reset, request->stock_.reset);
  request->wrap_operations();
}

}  // namespace graft
