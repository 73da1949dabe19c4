#pragma once

#include <string>
#include <vector>

#include "common/flags.h"

namespace nlq {

// A subcommand of nlq. Defining one at namespace scope adds it to the program.
struct Command {
  Command(const char* name, const char* summary,
          void (*declare)(Flags)) noexcept;

  const char* name;
  const char* summary;
  void (*declare)(Flags);
};

// In alphabetical order.
std::vector<const Command*> AllCommands();

}  // namespace nlq
