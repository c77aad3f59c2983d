// Element-wise vector operations. Each becomes one step for the queue.
#include <initializer_list>

#include "vec/call.hpp"

namespace graft {
namespace {

struct Input {
  Vec vector;
  PetscScalar coefficient = 1;
};

template <class Inputs>
void defer(Call& call, StepKind kind, Vec out, const Inputs& inputs) {
  const PetscInt size = out->map->n;
  Operation operation(call.name(), static_cast<Index>(size), nullptr);
  operation.kind = kind;
  for (const Input& input : inputs) {
    const Scalar* x = input.vector != nullptr ? call.read(input.vector, size) : nullptr;
    operation.term[operation.terms++] = {x, to_scalar(input.coefficient)};
  }
  operation.out = call.write(out, size);
  device().queue().push(operation);
  if (kind == StepKind::fill) call.span(out, size, Intent::read).note_uniform(operation.term[0].coefficient);
}

PetscErrorCode step(const char* name, StepKind kind, Vec out, std::initializer_list<Input> inputs, int flops_each,
                    const Place& place = Place::of_caller()) {
  return device_call(
      name,
      [&](Call& call) {
        call.will_write(out);
        defer(call, kind, out, inputs);
        check(PetscLogFlops(flops_each * static_cast<PetscLogDouble>(out->map->n)));
      },
      place);
}

// Where PETSc does not read a vector whose coefficient is zero, neither may Graft: it can hold NaN.
bool is_zero(PetscScalar value) { return value == PetscScalar(0); }

PetscErrorCode VecSet_Graft(Vec x, PetscScalar alpha) {
  return step("VecSet", StepKind::fill, x, {{nullptr, alpha}}, 0);
}

PetscErrorCode VecCopy_Graft(Vec x, Vec y) {
  if (x == y) return PETSC_SUCCESS;
  if (on_device(y)) return step("VecCopy", StepKind::copy, y, {{x}}, 0);
  return guarded([&] {
    const HostArray from(x, Intent::read);
    check(PetscArraymove(HostArray(y, Intent::write).data(), from.data(), x->map->n));
  });
}

PetscErrorCode VecSwap_Graft(Vec x, Vec y) {
  return device_call("VecSwap", [&](Call& call) {
    if (x == y) return;
    const PetscInt size = x->map->n;
    const Swap swap{call.direct(x, size, Intent::update), call.direct(y, size, Intent::update)};
    device().for_each(static_cast<Index>(size), swap);
  });
}

PetscErrorCode VecScale_Graft(Vec x, PetscScalar alpha) {
  if (is_zero(alpha)) return VecSet_Graft(x, alpha);
  return step("VecScale", StepKind::combine, x, {{x, alpha}}, 1);
}

PetscErrorCode VecShift_Graft(Vec x, PetscScalar shift) {
  return step("VecShift", StepKind::shift, x, {{x, shift}}, 1);
}

PetscErrorCode VecAXPY_Graft(Vec y, PetscScalar alpha, Vec x) {
  if (is_zero(alpha)) return PETSC_SUCCESS;
  return step("VecAXPY", StepKind::combine, y, {{y}, {x, alpha}}, 2);
}

PetscErrorCode VecAYPX_Graft(Vec y, PetscScalar beta, Vec x) {
  if (is_zero(beta)) return step("VecAYPX", StepKind::copy, y, {{x}}, 0);
  return step("VecAYPX", StepKind::combine, y, {{x}, {y, beta}}, 2);
}

PetscErrorCode VecAXPBY_Graft(Vec y, PetscScalar alpha, PetscScalar beta, Vec x) {
  if (is_zero(alpha)) return VecScale_Graft(y, beta);
  if (is_zero(beta)) return step("VecAXPBY", StepKind::combine, y, {{x, alpha}}, 1);
  return step("VecAXPBY", StepKind::combine, y, {{x, alpha}, {y, beta}}, 3);
}

PetscErrorCode VecWAXPY_Graft(Vec w, PetscScalar alpha, Vec x, Vec y) {
  if (is_zero(alpha)) return step("VecWAXPY", StepKind::copy, w, {{y}}, 0);
  return step("VecWAXPY", StepKind::combine, w, {{y}, {x, alpha}}, 2);
}

PetscErrorCode VecAXPBYPCZ_Graft(Vec z, PetscScalar alpha, PetscScalar beta, PetscScalar gamma, Vec x, Vec y) {
  if (is_zero(gamma)) return step("VecAXPBYPCZ", StepKind::combine, z, {{x, alpha}, {y, beta}}, 3);
  return step("VecAXPBYPCZ", StepKind::combine, z, {{x, alpha}, {y, beta}, {z, gamma}}, 5);
}

PetscErrorCode VecMAXPBY_Graft(Vec y, PetscInt count, const PetscScalar* alpha, PetscScalar beta, Vec* x) {
  return device_call("VecMAXPY", [&](Call& call) {
    // All are fetched first, so that a failure leaves y as it was.
    for (PetscInt i = 0; i < count; ++i) call.read(x[i], y->map->n);
    std::vector<Input> inputs;
    inputs.reserve(Operation::kMaxTerms);
    if (!is_zero(beta)) inputs.push_back({y, beta});
    for (PetscInt i = 0; i < count; ++i) {
      inputs.push_back({x[i], alpha[i]});
      if (inputs.size() < Operation::kMaxTerms && i + 1 < count) continue;
      defer(call, StepKind::combine, y, inputs);
      inputs.assign({{y}});
    }
    check(PetscLogFlops(2.0 * static_cast<PetscLogDouble>(count) * static_cast<PetscLogDouble>(y->map->n)));
  });
}

PetscErrorCode VecMAXPY_Graft(Vec y, PetscInt count, const PetscScalar* alpha, Vec* x) {
  return VecMAXPBY_Graft(y, count, alpha, 1, x);
}

}  // namespace

void install_arithmetic(_VecOps& ops) {
  ops.set = VecSet_Graft;
  ops.copy = VecCopy_Graft;
  ops.swap = VecSwap_Graft;
  ops.scale = VecScale_Graft;
  ops.shift = VecShift_Graft;
  ops.axpy = VecAXPY_Graft;
  ops.aypx = VecAYPX_Graft;
  ops.axpby = VecAXPBY_Graft;
  ops.waxpy = VecWAXPY_Graft;
  ops.axpbypcz = VecAXPBYPCZ_Graft;
  ops.maxpy = VecMAXPY_Graft;
  compat::with_maxpby([&](auto entry) { ops.*entry() = VecMAXPBY_Graft; });

  using Kind = StepKind;
  ops.pointwisemult = [](Vec w, Vec x, Vec y) { return step("VecPointwiseMult", Kind::multiply, w, {{x}, {y}}, 1); };
  ops.pointwisedivide = [](Vec w, Vec x, Vec y) {
    return step("VecPointwiseDivide", Kind::divide, w, {{x, compat::kZeroOverZero}, {y}}, 1);
  };
  ops.pointwisemax = [](Vec w, Vec x, Vec y) { return step("VecPointwiseMax", Kind::max, w, {{x}, {y}}, 1); };
  ops.pointwisemin = [](Vec w, Vec x, Vec y) { return step("VecPointwiseMin", Kind::min, w, {{x}, {y}}, 1); };
  ops.pointwisemaxabs = [](Vec w, Vec x, Vec y) { return step("VecPointwiseMaxAbs", Kind::max_abs, w, {{x}, {y}}, 1); };
  ops.reciprocal = [](Vec x) { return step("VecReciprocal", Kind::reciprocal, x, {{x}}, 1); };
  ops.abs = [](Vec x) { return step("VecAbs", Kind::abs, x, {{x}}, 0); };
  ops.sqrt = [](Vec x) { return step("VecSqrtAbs", Kind::sqrt_abs, x, {{x}}, 1); };
  ops.exp = [](Vec x) { return step("VecExp", Kind::exp, x, {{x}}, 1); };
  ops.log = [](Vec x) { return step("VecLog", Kind::log, x, {{x}}, 1); };
  ops.conjugate = [](Vec x) { return step("VecConjugate", Kind::conjugate, x, {{x}}, 0); };
}

}  // namespace graft
