#include "device/lookahead.hpp"

#include <algorithm>

#include "backend/error.hpp"

namespace graft {

const Operation* input_to_combine(const std::vector<Operation>& pending) {
  if (pending.empty()) return nullptr;
  const Operation& product = pending.back();
  if (product.matrix == nullptr || product.terms > 1 || product.matrix->room_ahead() == nullptr) return nullptr;
  const Region room = Region::of(product.matrix->room_ahead(), product.size);
  const auto end = pending.end() - 1;
  const auto input =
      std::find_if(pending.begin(), end, [&](const Operation& op) { return op.out == product.term[0].x; });
  if (input == end || input->matrix != nullptr || input->kind != StepKind::combine || input->terms != 2 ||
      input->size != product.columns || (input->term[0].x != input->out && input->term[1].x != input->out)) {
    return nullptr;
  }
  const bool hindered = std::any_of(pending.begin(), end, [&](const Operation& op) {
    const auto is_written = [&](const Region& region) { return op.output().overlaps(region); };
    return op.matrix != nullptr || op.touches(room) || (&op != &*input && input->any_input(is_written));
  });
  return hindered ? nullptr : &*input;
}

bool is_of_input_and_output(const Operation& product, Index size, const Reduction& reduction) {
  return size == product.size && is_light(reduction.kind) && reduction.x == product.term[0].x &&
         reduction.y == product.out;
}

Operation multiply_ahead(const Operation& product, const Operation& input, const Reduction& reduction, Scalar* result) {
  Program program;
  program.size = product.size;
  Scalar* room = product.matrix->room_ahead();
  program.reduction[program.reductions++] = {reduction.x, room, reduction.kind};
  Product whole{product.term[0].x, room, nullptr, product.term[0].coefficient};
  whole.combined = {input.term[0], input.term[1]};
  try {
    product.matrix->multiply(whole, program, result);
  } catch (const Error& error) {
    throw Error(error.cause(), std::string("while running ") + product.name + ": " + error.what());
  }
  Operation delivery(product.name, product.size, product.out);
  delivery.kind = StepKind::copy;
  delivery.term[delivery.terms++] = {room, 1};
  return delivery;
}

}  // namespace graft
