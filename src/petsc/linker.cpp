#include "petsc/linker.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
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
  std::size_t code_bytes = 0;
};

std::vector<Redirection>& redirections() { return lasting<std::vector<Redirection>>(); }

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info) : info_(info) {}

  void retarget(const std::unordered_map<std::string_view, Redirection*>& functions, bool undoes) const {
    if (is_in_petsc(info_.dlpi_phdr)) {
      for (const auto& [name, function] : functions) redefine(*function, undoes);
    } else if (!refers_to_petsc()) {
      return;
    }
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

  // Whether it takes a function with such a name from another object. A library lists those ahead of the symbols in
  // its hash table, and they are far fewer than its slots. An executable may have them anywhere, and the table of a
  // library that exports nothing does not count them.
  bool imports(bool (*is_wanted)(const char* name)) const {
    bool found = false;
    const auto* counts = table<std::uint32_t>(DT_GNU_HASH);
    if (counts == nullptr || counts[1] <= 1 || *info_.dlpi_name == 0) {
      for_each_slot([&](const char* name, Address* /*slot*/) { found = found || is_wanted(name); });
      return found;
    }
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    return std::any_of(symbols, symbols + counts[1], [&, names = table<char>(DT_STRTAB)](const ElfW(Sym) & symbol) {
      return is_wanted(names + symbol.st_name);
    });
  }

 private:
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

  // Objects that are loaded later take the function's address from here.
  void redefine(Redirection& function, bool undoes) const {
    ElfW(Sym)* symbol = definition_of(function.name);
    if (symbol == nullptr) return;
    function.code_bytes = symbol->st_size;
    write(&symbol->st_value, (undoes ? function.original : function.replacement) - info_.dlpi_addr);
  }

  // Gives null if it has no such symbol. dladdr would take 0.1 ms for each, since it searches the whole table.
  ElfW(Sym) * definition_of(std::string_view name) const {
    auto* symbols = const_cast<ElfW(Sym)*>(table<ElfW(Sym)>(DT_SYMTAB));
    const auto defines = [&, names = table<char>(DT_STRTAB)](const ElfW(Sym) & symbol) {
      return symbol.st_shndx != SHN_UNDEF && names + symbol.st_name == name;
    };
    const auto [first, end] = places_for(name);
    ElfW(Sym)* found = std::find_if(symbols + first, symbols + end, defines);
    return found != symbols + end ? found : nullptr;
  }

  // Gives the part of its symbol table that may have the name. GNU's hash table has the counts of its buckets, of the
  // symbols that it leaves out and of its filter's words, and a shift. The filter, the buckets and the chains follow.
  std::pair<std::uint32_t, std::uint32_t> places_for(std::string_view name) const {
    const auto* counts = table<std::uint32_t>(DT_GNU_HASH);
    // The older kind of table has the number of symbols in its second word.
    if (counts == nullptr) return {0, table<std::uint32_t>(DT_HASH)[1]};
    std::uint32_t hash = 5381;
    for (const unsigned char letter : name) hash = 33 * hash + letter;
    const std::uint32_t* buckets = counts + 4 + counts[2] * sizeof(Address) / sizeof(std::uint32_t);
    const std::uint32_t first = buckets[hash % counts[0]];
    if (first == 0) return {};
    std::uint32_t last = first;
    while ((buckets[counts[0] + last - counts[1]] & 1U) == 0) ++last;
    return {first, last + 1};
  }

  // Few objects do, and to read the slots of all the others takes milliseconds.
  bool refers_to_petsc() const {
    return imports([](const char* name) {
      const auto starts = {"Vec", "Mat", "PC", "DM", "Petsc"};
      return std::any_of(starts.begin(), starts.end(), [&](const char* start) {
        return *name == *start && std::strncmp(name, start, std::strlen(start)) == 0;
      });
    });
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
  std::unordered_map<std::string_view, Redirection*> functions;
  for (Redirection& function : redirections()) functions[function.name] = &function;
  if (!functions.empty()) for_each_object([&](const LoadedObject& object) { object.retarget(functions, undoes); });
}

}  // namespace

void redirect_function(const char* name, void* replacement, Callers callers, void (*store_original)(void*)) {
  void* address = petsc_symbol(name);
  if (kCallSlot == 0 || address == nullptr) return;
  for (const Redirection& known : redirections()) {
    if (std::strcmp(known.name, name) == 0) throw Error(Cause::wrong_state, std::string(name) + " is redirected twice");
  }
  store_original(address);
  redirections().push_back({name, reinterpret_cast<Address>(address), reinterpret_cast<Address>(replacement), callers});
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
    found = object.imports(is_wanted);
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
