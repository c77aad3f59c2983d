// What the program tells run.py: flat JSON objects, one a line.
#pragma once

#include <string>

namespace bench {

class Record {
 public:
  void set(const std::string& key, const std::string& text);
  void set(const std::string& key, double number);

  // Appends to the file that -bench_records names, or else to stdout, at once: a later crash must not lose it.
  void write() const;

 private:
  void add(const std::string& key, const std::string& json);

  std::string members_;
};

}  // namespace bench
