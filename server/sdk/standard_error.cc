// Debian's AsmJit is a static library that takes `stderr` to be in the same
// file as itself, as it is in a program. A shared library can link it only with
// a pointer of its own, to which the linker's --wrap sends those references.
#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
extern FILE* __real_stderr;
__attribute__((visibility("hidden"))) FILE* __wrap_stderr;
}

// Before the library's other initialisers.
__attribute__((constructor(101))) static void FindStandardError() {
  __wrap_stderr = __real_stderr;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
