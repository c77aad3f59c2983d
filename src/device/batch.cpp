#include "device/batch.hpp"

#include <algorithm>

#include "device/device.hpp"

namespace graft {

template <class Test>
bool Batch::any_member(Test test) const {
  return std::any_of(member_.begin(), member_.begin() + members_, [&](const Operation* op) { return test(*op); });
}

bool Batch::writes_askew(const Region& region) const {
  return any_member([&](const Operation& op) { return op.output().overlaps_askew(region); });
}

bool Batch::accepts(const Operation& operation) const {
  if (empty()) return true;
  if (operation.matrix != nullptr || operation.size != program_.size) return false;
  const int most_steps = product_ != nullptr ? ShortProgram::kMaxSteps : Program::kMaxSteps;
  const int most_terms = product_ != nullptr ? ShortProgram::kMaxTerms : Program::kMaxTerms;
  if (program_.steps == most_steps || program_.terms + operation.terms > most_terms) return false;
  const Region output = operation.output();
  // Any row may read any part of x, so x is not written in the same kernel.
  if (product_ != nullptr &&
      !(product_->matrix->absorbs() && is_light(operation.kind) && !product_->input(0).overlaps(output))) {
    return false;
  }
  const auto askew_of_output = [&](const Region& in) { return in.overlaps_askew(output); };
  return !writes_askew(output) && !operation.any_input([&](const Region& in) { return writes_askew(in); }) &&
         !any_member([&](const Operation& op) { return op.any_input(askew_of_output); });
}

void Batch::add(const Operation& operation) {
  member_[members_++] = &operation;
  program_.size = operation.size;
  if (operation.matrix != nullptr) {
    product_ = &operation;
    return;
  }
  program_.step[program_.steps++] = {operation.out, operation.kind, static_cast<std::uint8_t>(program_.terms),
                                     static_cast<std::uint8_t>(operation.terms)};
  std::copy_n(operation.term.begin(), operation.terms, program_.term + program_.terms);
  program_.terms += operation.terms;
}

bool Batch::accepts(Index size, const Reduction* reductions, int count) const {
  if (empty()) return true;
  if (size != program_.size) return false;
  if (product_ != nullptr && (!product_->matrix->absorbs() || count > product_->matrix->most_reductions()))
    return false;
  return std::all_of(reductions, reductions + count, [&](const Reduction& r) {
    return (product_ == nullptr || is_light(r.kind)) && !writes_askew(Region::of(r.x, size)) &&
           !writes_askew(Region::of(r.y, size));
  });
}

void Batch::add(const char* name, Index size, const Reduction* reductions, int count) {
  reduction_name_ = name;
  program_.size = size;
  program_.reductions = count;
  std::copy_n(reductions, count, program_.reduction);
}

std::string Batch::names() const {
  std::string list;
  for (int m = 0; m < members_; ++m) list += std::string(m == 0 ? "" : ", ") + member_[m]->name;
  if (reduction_name_ != nullptr) list += std::string(list.empty() ? "" : ", ") + reduction_name_;
  return list;
}

void Batch::launch(Device& device, Scalar* results) const {
  const ProfilerRange range(device, members_ > 0 ? member_[0]->name : reduction_name_);
  try {
    if (product_ == nullptr) return device.run(program_, results);
    Product product{product_->term[0].x, product_->out, nullptr, product_->term[0].coefficient};
    if (product_->terms > 1) {
      product.z = product_->term[1].x;
      product.beta = product_->term[1].coefficient;
    }
    product_->matrix->multiply(product, program_, results);
  } catch (const Error& error) {
    throw Error(error.cause(), "while running " + names() + ": " + error.what());
  }
}

}  // namespace graft
