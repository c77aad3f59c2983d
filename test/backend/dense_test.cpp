// The seam's dense product, against its definition.
#include <array>

#include "matrices.hpp"

namespace test {
namespace {

// Small whole numbers, so that any order of summation gives the same result.
template <class T = Scalar>
T whole_number(std::mt19937& random) {
  const auto part = [&] { return static_cast<Real>(below(random, 7) - 3); };
  if constexpr (std::is_same_v<T, Real>) {
    return part();
  } else {
    return {part(), part()};
  }
}

struct Operand {
  Operand(Index rows, Index columns, Transpose transpose, std::mt19937& random)
      : of(transpose), ld((of == Transpose::none ? rows : columns) + below(random, 3)) {
    values.resize(static_cast<std::size_t>(ld) * (of == Transpose::none ? columns : rows));
    for (Scalar& value : values) value = whole_number(random);
  }

  Scalar operator()(Index i, Index j) const {
    if (of == Transpose::none) return values[i + j * ld];
    return of == Transpose::plain ? values[j + i * ld] : conjugate(values[j + i * ld]);
  }

  Transpose of;
  Index ld;
  std::vector<Scalar> values;
};

void check_product(Index rows, Index columns, Index inner, Transpose of_a, Transpose of_b, Scalar beta,
                   std::mt19937& random) {
  CAPTURE(rows, columns, inner, of_a, of_b, real_part(beta));
  const Operand a(rows, inner, of_a, random);
  const Operand b(inner, columns, of_b, random);
  Operand c(rows, columns, Transpose::none, random);
  const Scalar alpha = whole_number(random);
  std::vector<Scalar> expected = c.values;
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < rows; ++i) {
      Scalar sum = 0;
      for (Index k = 0; k < inner; ++k) sum += a(i, k) * b(k, j);
      expected[i + j * c.ld] = alpha * sum + beta * c(i, j);
      if (beta == Scalar(0)) c.values[i + j * c.ld] = std::numeric_limits<Real>::quiet_NaN();
    }
  }
  const Buffer<Scalar> device_a(device(), a.values);
  const Buffer<Scalar> device_b(device(), b.values);
  const Buffer<Scalar> device_c(device(), c.values);
  const std::int64_t launches = device().counters().kernel_launches;
  device().multiply({rows, columns, inner, of_a, of_b, alpha, device_a.data(), a.ld, device_b.data(), b.ld, beta,
                     device_c.data(), c.ld});
  CHECK(device().counters().kernel_launches - launches == (rows * columns > 0 ? 1 : 0));
  CHECK((device_c.fetch() == expected));
}

TEST_CASE("A dense product of any shape writes its result, and nothing between the columns") {
  std::mt19937 random(5);
  const std::vector<Transpose> all{Transpose::none, Transpose::plain, Transpose::conjugate};
  const std::vector<std::array<Index, 3>> shapes{{0, 3, 2},    {3, 0, 2},   {4, 3, 0},   {4, 1, 0},
                                                 {1, 1, 1},    {1, 1, 300}, {1, 5, 7},   {9, 1, 4},
                                                 {37, 19, 23}, {700, 3, 5}, {3, 4, 5000}};
  for (const auto& [rows, columns, inner] : shapes) {
    for (const Transpose of_a : all) {
      for (const Transpose of_b : all) {
        for (const Scalar beta : {Scalar(0), Scalar(1), whole_number(random)}) {
          check_product(rows, columns, inner, of_a, of_b, beta, random);
        }
      }
    }
  }
}

}  // namespace
}  // namespace test
