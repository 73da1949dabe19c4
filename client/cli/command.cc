#include "client/cli/command.h"

#include <algorithm>
#include <string_view>

namespace nlq {
namespace {

std::vector<const Command*>& Registry() {
  static std::vector<const Command*> commands;
  return commands;
}

}  // namespace

Command::Command(const char* name, const char* summary,
                 void (*declare)(Flags)) noexcept
    : name(name), summary(summary), declare(declare) {
  Registry().push_back(this);
}

std::vector<const Command*> AllCommands() {
  std::vector<const Command*> commands = Registry();
  std::ranges::sort(commands, {}, [](const Command* command) {
    return std::string_view(command->name);
  });
  return commands;
}

}  // namespace nlq
