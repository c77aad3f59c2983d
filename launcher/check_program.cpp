#include <dlfcn.h>

#include "check.hpp"
#include "plugin/front/build_check.hpp"
#include "shell.hpp"

namespace graft {
namespace {

constexpr const char* kRebuild = "build Graft again with PETSC_DIR naming that PETSc, or run the program with Graft's";

Finding compare(const std::string& name, const std::string& petsc, const std::filesystem::path& libraries) {
  void* library = dlopen(petsc.c_str(), RTLD_LAZY | RTLD_LOCAL);
  // All its libraries have been found, so it clashes with those of Graft's PETSc, which this process has loaded.
  if (library == nullptr) return {name + " has a PETSc that does not load beside Graft's: " + dlerror(), kRebuild};
  const RunningPetsc running(dlsym(library, "PetscGetVersionNumber"));
  std::string fault = running.against_build();
  void* plugin = fault.empty() ? dlopen((libraries / "libgraft_plugin.so").c_str(), RTLD_LAZY | RTLD_LOCAL) : nullptr;
  if (fault.empty()) fault = plugin != nullptr ? running.against_binding(plugin) : dlerror();
  if (fault.empty()) return {name + " runs a PETSc that matches, " + petsc};
  return {fault.substr(0, fault.rfind("; rebuild")), kRebuild};
}

// It does not start PETSc, and with that MPI a second time.
Finding check_python(const std::string& name, const std::string& python, const std::filesystem::path& libraries) {
  const Output output = run_shell(R"sh("$ARGUMENT" -c '
import petsc4py.lib
petsc4py.lib.ImportPETSc()
paths = [line.split(None, 5)[-1] for line in open("/proc/self/maps") if "/libpetsc" in line]
print("its PETSc is", paths[0])')sh",
                                  python);
  const std::string petsc = output.after("its PETSc is ");
  if (!petsc.empty()) return compare(name, petsc, libraries);
  return {python + " cannot import petsc4py", "install petsc4py for it, or name the Python that has it"};
}

}  // namespace

Finding check_program(const std::string& name, const std::filesystem::path& libraries) {
  const std::filesystem::path given = name;
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(given, ignored);
  if (is_file && given.extension() == ".py") return check_python(name, "python3", libraries);
  const Output search = run_shell(R"(command -v -- "$ARGUMENT")", name);
  if (!search.succeeded && !is_file) return {name + " was not found", "give the program's path"};
  const std::string path = search.succeeded ? search.after("") : "./" + name;
  if (given.filename().string().rfind("python", 0) == 0) return check_python(name, path, libraries);

  const Output links = run_shell(R"(LC_ALL=C ldd -- "$ARGUMENT")", path);
  const Output line{links.after("\tlibpetsc")};
  if (line.text.empty()) {
    return {name + " is not linked with a shared PETSc",
            "if it starts or loads another program, check that one; if its PETSc is static, link it with a shared one"};
  }
  const std::string petsc = line.after("=> ");
  if (const std::size_t end = links.text.find(" => not found"); end != std::string::npos) {
    const std::size_t start = links.text.rfind('\t', end) + 1;
    const std::string missing = petsc == "not found" ? "its PETSc" : links.text.substr(start, end - start);
    return {name + " cannot find " + missing, "put that library's folder on LD_LIBRARY_PATH"};
  }
  return compare(name, petsc.substr(0, petsc.rfind(" (")), libraries);
}

}  // namespace graft
