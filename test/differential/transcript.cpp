#include "transcript.hpp"

#include <cmath>
#include <iostream>

#include "random.hpp"

Transcript::Transcript(const std::string& path) : file_(path) {
  if (!file_) {
    std::cerr << "random_program: cannot write " << path << '\n';
    ok(PETSC_ERR_FILE_OPEN);
  }
  file_.precision(17);
}

// Flushed here and at each step, so that a crash leaves the steps that led to it.
void Transcript::begin(PetscInt seed) { file_ << "seed\t" << seed << std::endl; }
void Transcript::end() { file_ << "end" << std::endl; }
void Transcript::step(const std::string& text) { file_ << "step\t" << text << std::endl; }

void Transcript::name(const std::string& label, const char* text) {
  file_ << "name\t" << label << '\t' << (text ? text : "none") << '\n';
}

void Transcript::count(const std::string& label, std::int64_t number) {
  file_ << "count\t" << label << '\t' << number << '\n';
}

void Transcript::value(const std::string& label, PetscScalar number, double scale) {
  const double tolerance = 4 * PETSC_SQRT_MACHINE_EPSILON * (scale + PetscAbsScalar(number));
  file_ << "value\t" << label << '\t' << PetscRealPart(number) << '\t' << PetscImaginaryPart(number) << '\t'
        << tolerance << '\n';
}

void Transcript::bound(const std::string& label, double size, double tolerance) {
  file_ << "bound\t" << label << '\t' << size << '\t' << tolerance << '\n';
}

// No weight is near zero, so that a single wrong entry shows. Their signs vary, so that rounding errors do not add up.
void Transcript::array(const std::string& label, const PetscScalar* entries, PetscInt size) {
  double real = 0, imaginary = 0, squares = 0;
  for (PetscInt i = 0; i < size; ++i) {
    const std::uint64_t bits = mix(0, i);
    const double weight = (bits % 2 ? 1 : -1) * (1 + fraction(bits));
    real += weight * PetscRealPart(entries[i]);
    imaginary += weight * PetscImaginaryPart(entries[i]);
    squares += std::pow(PetscAbsScalar(entries[i]), 2);
  }
  value(label, scalar(real, imaginary), 1 + std::sqrt(squares));
}

void Transcript::entries(const std::string& label, Vec vector) {
  PetscInt size = 0;
  const PetscScalar* values = nullptr;
  ok(VecGetLocalSize(vector, &size));
  ok(VecGetArrayRead(vector, &values));
  array(label, values, size);
  ok(VecRestoreArrayRead(vector, &values));
}

void Transcript::type(const std::string& label, Vec vector) {
  VecType text = nullptr;
  ok(VecGetType(vector, &text));
  name(label, text);
}

void Transcript::type(const std::string& label, Mat matrix) {
  MatType text = nullptr;
  ok(MatGetType(matrix, &text));
  name(label, text);
}
