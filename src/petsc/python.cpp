// What can be told of a program that runs in Python.
#include "petsc/callers.hpp"

#include <dlfcn.h>

#include <string>

#include "backend/traps.hpp"

namespace graft {
namespace {

// It leaves a name `found` behind if it finds one of `names`.
constexpr const char* kSearch = R"(
import gc, sys, types
codes = [one.__code__ for one in gc.get_objects() if type(one) is types.FunctionType]
for frame in sys._current_frames().values():
    while frame is not None:
        codes.append(frame.f_code)
        frame = frame.f_back
codes = [code for code in codes if "-packages/" not in code.co_filename]
for code in codes:
    codes += [inner for inner in code.co_consts if type(inner) is types.CodeType]
    if names.intersection(code.co_names):
        found = True
)";

// Graft does not link Python, whose stable interface this is.
template <class Result, class... Arguments>
Result call(const char* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, function))(arguments...);
}

}  // namespace

bool python_program_mentions(std::initializer_list<const char*> names) {
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") == nullptr || call<int>("Py_IsInitialized") == 0) return false;
  std::string source = "names = {";
  for (const char* name : names) source.append("'").append(name).append("',");
  source.append("}").append(kSearch);

  constexpr int kFileInput = 257;
  const NoTraps quietly;
  const int lock = call<int>("PyGILState_Ensure");
  void* scope = call<void*>("PyDict_New");
  void* code = call<void*>("Py_CompileString", source.c_str(), "<graft>", kFileInput);
  call<int>("PyDict_SetItemString", scope, "__builtins__", call<void*>("PyEval_GetBuiltins"));
  void* result = code != nullptr ? call<void*>("PyEval_EvalCode", code, scope, scope) : nullptr;
  // A search that has failed rules nothing out.
  if (result == nullptr) call<void>("PyErr_Clear");
  const bool found = result == nullptr || call<void*>("PyDict_GetItemString", scope, "found") != nullptr;
  for (void* object : {result, code, scope}) call<void>("Py_DecRef", object);
  call<void>("PyGILState_Release", lock);
  return found;
}

}  // namespace graft
