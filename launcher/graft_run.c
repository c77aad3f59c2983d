/* graft-run: starts a PETSc program with Graft loaded and its solves adopted. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As env(1) has them, so that a caller can tell the launcher's failures from the program's. */
enum { EXIT_LAUNCHER = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char choices[] = "-graft_adopt 1 -graft_amg 1 -graft_assembly 1 -graft_direct 1 -graft_share 1";

static const char usage[] =
    "Usage: graft-run PROGRAM [ARGUMENT...]\n"
    "       mpirun -n 4 graft-run PROGRAM [ARGUMENT...]\n"
    "       graft-run --view PROGRAM [ARGUMENT...]   the same, with a summary at the end\n"
    "       graft-run --estimate[=CARD] PROGRAM ...  run it on the host, and predict the gain from a GPU\n"
    "       graft-run --check [PROGRAM]              test the installation, and PROGRAM's PETSc\n"
    "\n"
    "Runs a PETSc program with its solves on the GPU. What you give in PETSC_OPTIONS\n"
    "or after PROGRAM wins over the launcher's choices. 'graft-run PROGRAM -help' lists all options:\n"
    "\n"
    "  -graft_backend NAME   cuda, kokkos, host or checked (default: a GPU if there is one, else host)\n"
    "  -graft_adopt 0        leave solves with stock matrices and vectors on the host\n"
    "  -graft_amg 0          run gamg, ml and hypre themselves, not Graft's multigrid in their place\n"
    "  -graft_assembly 0     leave MatSetValues to PETSc\n"
    "  -graft_direct 0       run mumps and other direct solvers themselves, not Graft's in their place\n"
    "  -graft_share 0        let each rank use the GPU by itself, not through one of them\n"
    "  -graft_strict         make a host fallback inside a solve an error\n"
    "  -graft_require_device make a solve that would stay on the host an error\n"
    "  -graft_view           print a summary at the end\n"
    "  -graft_report FILE    write that summary as JSON\n";

__attribute__((noreturn, format(printf, 2, 3))) static void die(int status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("graft-run: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(status);
}

static char* join(const char* first, const char* second) {
  char* joined = NULL;
  if (asprintf(&joined, "%s%s", first, second) < 0) die(EXIT_LAUNCHER, "out of memory");
  return joined;
}

static const char* environment(const char* name) {
  const char* value = getenv(name);
  return value ? value : "";
}

/* A file in lib beside the bin folder that really holds this program. */
static char* find_installed(const char* name) {
  char* prefix = realpath("/proc/self/exe", NULL);
  if (!prefix) die(EXIT_LAUNCHER, "cannot find my own path in /proc/self/exe: %s", strerror(errno));
  for (int level = 0; level < 2; level++) {
    char* slash = strrchr(prefix, '/');
    if (slash) *slash = '\0';
  }
  char* library = join(prefix, name);
  free(prefix);

  if (access(library, R_OK) != 0) {
    die(EXIT_LAUNCHER, "cannot read %s: %s. Keep bin/ and lib/ together; link to graft-run rather than copy it.",
        library, strerror(errno));
  }
  return library;
}

static char* find_library(void) {
  char* library = find_installed("/lib/libgraft.so");
  /* PETSc splits a list of libraries at commas and expands ${NAME}, and has no escape for those or for a quote. */
  if (strpbrk(library, ",\"") || strstr(library, "${")) {
    die(EXIT_LAUNCHER, "PETSc cannot load %s: move Graft to a path with no comma, double quote or ${ in it.", library);
  }
  return library;
}

static bool user_mentions(char** command, const char* word) {
  for (char** argument = command + 1; *argument; argument++) {
    if (strcasestr(*argument, word)) return true;
  }
  return strcasestr(environment("PETSC_OPTIONS"), word) || strcasestr(environment("PETSC_OPTIONS_YAML"), word);
}

static bool has_petscrc(void) {
  char* in_home = join(environment("HOME"), "/.petscrc");
  const bool found = access(in_home, R_OK) == 0 || access(".petscrc", R_OK) == 0 || access("petscrc", R_OK) == 0;
  free(in_home);
  return found;
}

/* PETSc keeps an option's last value alone, so two -dll_append lose a library. Where the user has one, or a file
   that might hold one, Graft goes in by -dll_prepend, which loads a library just the same. */
static const char* load_option(char** command, const char* library) {
  const bool appends = user_mentions(command, "dll_append");
  if (user_mentions(command, "dll_prepend")) {
    if (appends && !user_mentions(command, "libgraft")) {
      die(EXIT_LAUNCHER, "your options use both -dll_append and -dll_prepend: add %s to either list.", library);
    }
    return "-dll_append";
  }
  return appends || user_mentions(command, "options_file") || has_petscrc() ? "-dll_prepend" : "-dll_append";
}

static void set_options(char** command, const char* mode) {
  char* library = find_library();
  const char* quote = strchr(library, ' ') ? "\"" : "";
  const char* user = environment("PETSC_OPTIONS");
  char* options = NULL;
  if (asprintf(&options, "%s %s%s%s %s%s%s%s", load_option(command, library), quote, library, quote, choices, mode,
               *user ? " " : "", user) < 0 ||
      setenv("PETSC_OPTIONS", options, 1) != 0) {
    die(EXIT_LAUNCHER, "out of memory");
  }
  free(options);
  free(library);
}

/* Gives PETSc's options for one of the launcher's own, or null for any other word. */
static const char* options_for(const char* word) {
  static const char with_card[] = "--estimate=";
  if (strcmp(word, "--view") == 0) return " -graft_view";
  if (strcmp(word, "--estimate") == 0) return " -graft_view -graft_estimate h100";
  if (strncmp(word, with_card, strlen(with_card)) != 0) return NULL;
  const char* card = word + strlen(with_card);
  for (const char* c = card; *c || c == card; c++) {
    if (!isalnum((unsigned char)*c)) die(EXIT_LAUNCHER, "%s does not name a card, as --estimate=a100 does.", word);
  }
  return join(" -graft_view -graft_estimate ", card);
}

/* What follows the program's name is of no account. */
__attribute__((noreturn)) static void check_installation(const char* program) {
  free(find_library());
  const char* checker = find_installed("/lib/graft-check");
  execl(checker, checker, program, (char*)NULL);
  die(EXIT_LAUNCHER, "cannot run %s: %s", checker, strerror(errno));
}

int main(int argc, char** argv) {
  char** command = argv + (argc > 0);
  if (*command && strcmp(*command, "--check") == 0) check_installation(command[1]);
  const char* mode = "";
  for (const char* more = NULL; *command && (more = options_for(*command)); command++) mode = join(mode, more);
  if (*command && strcmp(*command, "--") == 0) {
    command++;
  } else if (*command && **command == '-') {
    if (strcmp(*command, "--help") == 0 || strcmp(*command, "-help") == 0 || strcmp(*command, "-h") == 0) {
      fputs(usage, stdout);
    } else if (strcmp(*command, "--version") == 0) {
      puts("graft-run " GRAFT_VERSION);
    } else {
      die(EXIT_LAUNCHER, "%s comes before the program: options go after it. See graft-run --help.", *command);
    }
    return EXIT_SUCCESS;
  }
  if (!*command) die(EXIT_LAUNCHER, "no program given\n%s", usage);

  set_options(command, mode);
  execvp(*command, command);

  const int cause = errno;
  if (cause == ENOENT && !strchr(*command, '/') && access(*command, X_OK) == 0) {
    die(EXIT_NOT_FOUND, "%s is not on PATH: for the one in this folder, write ./%s", *command, *command);
  }
  die(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", *command, strerror(cause));
}
