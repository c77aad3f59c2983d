#include "shell.hpp"

#include <cstdio>
#include <cstdlib>

namespace graft {

std::string Output::after(const std::string& words) const {
  const std::size_t place = text.find(words);
  if (place == std::string::npos) return {};
  const std::size_t start = place + words.size();
  return text.substr(start, text.find('\n', start) - start);
}

Output run_shell(const std::string& command, const std::string& argument) {
  Output output;
  setenv("ARGUMENT", argument.c_str(), 1);
  FILE* pipe = popen(("exec 2>&1 </dev/null; " + command).c_str(), "r");  // NOLINT(cert-env33-c)
  if (pipe == nullptr) return output;
  for (int c = 0; (c = std::getc(pipe)) != EOF;) output.text += static_cast<char>(c);
  output.succeeded = pclose(pipe) == 0;
  return output;
}

}  // namespace graft
