// Marks its own lifetime, for code that PETSc calls meanwhile.
#pragma once

namespace graft {

template <class Tag>
class Period {
 public:
  Period() { ++count_; }
  ~Period() { --count_; }
  Period(const Period&) = delete;
  Period& operator=(const Period&) = delete;

  static bool is_under_way() { return count_ > 0; }

 private:
  static inline int count_ = 0;
};

}  // namespace graft
