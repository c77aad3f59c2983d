// What one rank sees, a line for each observation. transcripts.py reads it.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>

#include "petsc.hpp"

class Transcript {
 public:
  explicit Transcript(const std::string& path);

  void begin(PetscInt seed);
  void end();
  void step(const std::string& text);

  void name(const std::string& label, const char* text);
  void count(const std::string& label, std::int64_t number);
  // Rounding errors follow the data, whose entries are near 1, so a small value is not held to its own size.
  void value(const std::string& label, PetscScalar number, double scale = 1);
  // An error or a residual, which another method may leave larger by a small factor, or as large as that factor times
  // the tolerance. It is infinite where the solve has failed.
  void bound(const std::string& label, double size, double tolerance);
  void array(const std::string& label, const PetscScalar* entries, PetscInt size);

  // These are not collective.
  void entries(const std::string& label, Vec vector);
  void type(const std::string& label, Vec vector);
  void type(const std::string& label, Mat matrix);

 private:
  std::ofstream file_;
};
