// Reads options between PetscOptionsBegin and PetscOptionsEnd, which also lists them for -help.
#pragma once

#include <array>
#include <map>
#include <string>

#include "petsc/boundary.hpp"

namespace graft {

// Each function leaves the value as it is unless the option is given, and returns whether it was.
class OptionReader {
 public:
  OptionReader(compat::OptionItems items, std::string prefix) : PetscOptionsObject(items), prefix_(std::move(prefix)) {}

  bool flag(const char* name, const char* help, bool& value) {
    PetscBool read = value ? PETSC_TRUE : PETSC_FALSE;
    check(PetscOptionsBool(name, help, nullptr, read, &read, &given_));
    value = read == PETSC_TRUE;
    return given_ == PETSC_TRUE;
  }
  template <class Choice>
  void choice(const char* name, const char* help, std::initializer_list<const char*> words, Choice& value) {
    auto index = static_cast<PetscInt>(value);
    check(PetscOptionsEList(name, help, nullptr, words.begin(), static_cast<PetscInt>(words.size()),
                            words.begin()[index], &index, nullptr));
    value = static_cast<Choice>(index);
  }
  // The default may lie outside the range.
  template <class Number>
  void number(const char* name, const char* help, double low, double high, Number& value) {
    std::conditional_t<std::is_integral_v<Number>, PetscInt, PetscReal> read = value;
    if constexpr (std::is_integral_v<Number>) {
      check(PetscOptionsInt(name, help, nullptr, read, &read, &given_));
    } else {
      check(PetscOptionsReal(name, help, nullptr, read, &read, &given_));
    }
    if (given_ == PETSC_TRUE && !(read >= low && read <= high)) {
      throw Error(Cause::bad_option, "-" + prefix_ + (name + 1) + " takes a number from " +
                                         std::to_string(std::llround(low)) + " to " +
                                         std::to_string(std::llround(high)));
    }
    value = static_cast<Number>(read);
  }
  bool text(const char* name, const std::string& help, std::string& value) {
    std::array<char, PETSC_MAX_PATH_LEN> read{};
    check(PetscOptionsString(name, help.c_str(), nullptr, value.c_str(), read.data(), read.size(), &given_));
    if (given_ == PETSC_TRUE) value = read.data();
    return given_ == PETSC_TRUE;
  }

 private:
  compat::OptionItems PetscOptionsObject;  // PETSc's macros want this name.
  std::string prefix_;
  PetscBool given_ = PETSC_FALSE;
};

// Looks at the options without counting as a use of them.
// It gives those with the object's prefix: their names without it and in lower case, and the first words of their
// values.
std::map<std::string, std::string> options_for(PetscObject object);

}  // namespace graft
