#include "petsc/linker.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "petsc/boundary.hpp"
#include "petsc/callers.hpp"

namespace graft {
namespace {

using Address = ElfW(Addr);

// The relocations that fill an offset table. Zero on a processor whose tables are not known.
#if defined(__x86_64__) && defined(__LP64__)
constexpr unsigned kCallSlot = R_X86_64_JUMP_SLOT, kDataSlot = R_X86_64_GLOB_DAT;
#elif defined(__aarch64__) && defined(__LP64__)
constexpr unsigned kCallSlot = R_AARCH64_JUMP_SLOT, kDataSlot = R_AARCH64_GLOB_DAT;
#else
constexpr unsigned kCallSlot = 0, kDataSlot = 0;
#endif

bool fills_offset_table(const ElfW(Rela) & relocation) {
  return ELF64_R_TYPE(relocation.r_info) == kCallSlot || ELF64_R_TYPE(relocation.r_info) == kDataSlot;
}

struct Redirection {
  const char* name;
  Address original, replacement;
  Callers callers;
  std::size_t code_bytes;
  Address* symbol_value;  // in the table of the object that defines it
};

std::vector<Redirection>& redirections() { return lasting<std::vector<Redirection>>(); }

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info) : info_(info) {}

  void retarget(const std::unordered_map<std::string_view, const Redirection*>& functions, bool undoes) const {
    for (const auto& [name, function] : functions) {
      write(function->symbol_value, (undoes ? function->original : function->replacement) - info_.dlpi_addr);
    }
    if (!refers_to_petsc()) return;
    for_each_slot([&](const char* name, Address* slot) {
      const auto found = functions.find(name);
      if (found == functions.end()) return;
      const Redirection& function = *found->second;
      // Written all the same, or a slot that is bound lazily would take the replacement from the symbol table.
      const bool stays = undoes || (function.callers == Callers::application && !is_applications());
      write(slot, stays ? function.original : function.replacement);
    });
  }

  bool is_applications() const { return !is_in_petsc(info_.dlpi_phdr) && !is_in_graft(info_.dlpi_phdr); }
  bool is_petsc4py() const { return std::strstr(info_.dlpi_name, "/petsc4py/") != nullptr; }

  // Calls visit(name, slot) for the entries of its offset tables.
  template <class Visit>
  void for_each_slot(Visit visit) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    const auto scan = [&](const ElfW(Rela) * list, std::size_t first, std::size_t bytes) {
      for (std::size_t r = first; list != nullptr && r < bytes / sizeof *list; ++r) {
        if (!fills_offset_table(list[r])) continue;
        visit(names + symbols[ELF64_R_SYM(list[r].r_info)].st_name,
              reinterpret_cast<Address*>(info_.dlpi_addr + list[r].r_offset));
      }
    };
    scan(table<ElfW(Rela)>(DT_JMPREL), 0, entry(DT_PLTRELSZ));
    // The many relocations that name no symbol come first.
    scan(table<ElfW(Rela)>(DT_RELA), entry(DT_RELACOUNT), entry(DT_RELASZ));
  }

 private:
  // Few objects do, and to read the names of all the others takes milliseconds.
  bool refers_to_petsc() const {
    const auto [known, fresh] =
        lasting<std::map<std::pair<Address, std::string>, bool>>().try_emplace({info_.dlpi_addr, info_.dlpi_name});
    bool& refers = known->second;
    if (!fresh) return refers;
    for_each_slot([&](const char* name, Address* /*slot*/) {
      for (const char* start : {"Vec", "Mat", "PC", "DM", "Petsc"}) {
        refers = refers || (*name == *start && std::strncmp(name, start, std::strlen(start)) == 0);
      }
    });
    return refers;
  }

  // Zero if the dynamic section has none.
  Address entry(ElfW(Sxword) tag) const {
    for (int s = 0; s < info_.dlpi_phnum; ++s) {
      if (info_.dlpi_phdr[s].p_type != PT_DYNAMIC) continue;
      const auto* item = reinterpret_cast<const ElfW(Dyn)*>(info_.dlpi_addr + info_.dlpi_phdr[s].p_vaddr);
      for (; item->d_tag != DT_NULL; ++item) {
        if (item->d_tag == tag) return item->d_un.d_ptr;
      }
    }
    return 0;
  }

  template <class T>
  const T* table(ElfW(Sxword) tag) const {
    const Address value = entry(tag);
    // The loader adds the base to these only where the section is writable.
    return reinterpret_cast<const T*>(value != 0 && value < info_.dlpi_addr ? value + info_.dlpi_addr : value);
  }

  // As the loader left it; PROT_NONE for an address outside this object.
  int protection_at(Address address, Address page_size) const {
    int protection = PROT_NONE;
    for (int s = 0; s < info_.dlpi_phnum; ++s) {
      const ElfW(Phdr)& segment = info_.dlpi_phdr[s];
      const Address begin = info_.dlpi_addr + segment.p_vaddr;
      const Address end = begin + segment.p_memsz;
      if (address < begin || address >= end) continue;
      // A last page that is only partly RELRO stays writable.
      if (segment.p_type == PT_GNU_RELRO && address < end - end % page_size) return PROT_READ;
      if (segment.p_type != PT_LOAD) continue;
      protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                   ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
    return protection;
  }

  // Leaves alone a word of another object, and one that the system will not make writable.
  void write(Address* word, Address value) const {
    const auto page_size = static_cast<Address>(sysconf(_SC_PAGESIZE));
    const auto address = reinterpret_cast<Address>(word);
    void* page = reinterpret_cast<void*>(address - address % page_size);
    const int protection = protection_at(address, page_size);
    const bool locked = (protection & PROT_WRITE) == 0;
    if (protection == PROT_NONE || (locked && mprotect(page, page_size, protection | PROT_WRITE) != 0)) return;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (locked) mprotect(page, page_size, protection);
  }

  const dl_phdr_info& info_;
};

template <class Visit>
void for_each_object(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
        (*static_cast<Visit*>(context))(LoadedObject(*info));
        return 0;
      },
      &visit);
}

// In one pass, since PETSc and its libraries have hundreds of thousands of slots.
void retarget_everywhere(bool undoes) {
  std::unordered_map<std::string_view, const Redirection*> functions;
  for (const Redirection& function : redirections()) functions[function.name] = &function;
  if (!functions.empty()) for_each_object([&](const LoadedObject& object) { object.retarget(functions, undoes); });
}

}  // namespace

void redirect_function(const char* name, void* replacement, Callers callers, void (*store_original)(void*)) {
  void* address = petsc_symbol(name);
  if (kCallSlot == 0 || address == nullptr) return;
  for (const Redirection& known : redirections()) {
    if (std::strcmp(known.name, name) == 0) throw Error(Cause::wrong_state, std::string(name) + " is redirected twice");
  }
  Redirection function{name,   reinterpret_cast<Address>(address), reinterpret_cast<Address>(replacement), callers, 0,
                       nullptr};
  Dl_info info{};
  void* found = nullptr;
  if (dladdr1(address, &info, &found, RTLD_DL_SYMENT) != 0 && found != nullptr &&
      std::strcmp(info.dli_sname, name) == 0) {
    auto* symbol = static_cast<ElfW(Sym)*>(found);
    function.code_bytes = symbol->st_size;
    function.symbol_value = &symbol->st_value;
  }
  store_original(address);
  redirections().push_back(function);
}

void apply_redirections() { retarget_everywhere(false); }

void undo_redirections() {
  retarget_everywhere(true);
  redirections().clear();
}

bool application_imports(bool (*is_wanted)(const char* name), Bindings bindings) {
  bool found = kCallSlot == 0;
  for_each_object([&](const LoadedObject& object) {
    if (found || !object.is_applications() || (bindings == Bindings::ignore && object.is_petsc4py())) return;
    object.for_each_slot([&](const char* name, Address* /*slot*/) { found = found || is_wanted(name); });
  });
  return found;
}

const char* redirected_function_at(const void* address) {
  for (const Redirection& function : redirections()) {
    if (reinterpret_cast<Address>(address) - function.original < function.code_bytes) return function.name;
  }
  return nullptr;
}

}  // namespace graft
