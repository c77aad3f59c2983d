#include "record.hpp"

#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "petsc_support.hpp"

namespace bench {

void Record::add(const std::string& key, const std::string& json) {
  members_ += (members_.empty() ? "\"" : ", \"") + key + "\": " + json;
}

void Record::set(const std::string& key, const std::string& text) {
  std::string line = text;
  for (char& letter : line) {
    if (static_cast<unsigned char>(letter) < ' ') letter = ' ';
  }
  std::ostringstream json;
  json << std::quoted(line);
  add(key, json.str());
}

void Record::set(const std::string& key, double number) {
  std::ostringstream json;
  json << std::setprecision(12) << number;
  add(key, std::isfinite(number) ? json.str() : "null");
}

void Record::write() const {
  if (!is_first_rank()) return;
  const std::string path = text_option("-bench_records");
  std::ofstream file(path, std::ios::app);
  std::ostream& out = path.empty() ? std::cout : file;
  if (!(out << '{' << members_ << "}\n" << std::flush)) throw std::runtime_error("cannot write a record to " + path);
}

}  // namespace bench
