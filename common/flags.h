#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/status.h"

namespace CLI {
class App;
}

namespace nlq {

// Declares the arguments of a program or of a subcommand. It confines CLI11,
// which is slow to compile, to one source file.
class Flags {
 public:
  // Its value before parsing is the default. A bool is a switch.
  using Target =
      std::variant<bool*, int*, int64_t*, uint64_t*, double*, std::string*,
                   std::optional<int>*, std::optional<int64_t>*,
                   std::optional<uint64_t>*, std::optional<double>*,
                   std::optional<std::string>*, std::vector<std::string>*>;

  struct Rules {
    bool required = false;
    bool positive = false;
    std::vector<std::string> choices;
  };

  explicit Flags(CLI::App& app) : app_(&app) {}

  // `name` is "--option", or a word without dashes for a positional argument.
  void Add(const std::string& name, Target target, const std::string& help,
           const Rules& rules);
  void Add(const std::string& name, Target target, const std::string& help) {
    Add(name, target, help, {});
  }
  // Shown at the end of --help.
  void SetExample(const std::string& command);
  // What to do once the arguments are parsed.
  void SetAction(std::function<absl::Status()> action);
  Flags AddSubcommand(const std::string& name, const std::string& summary);

 private:
  CLI::App* app_;
};

// Parses the arguments that `declare` names, runs the chosen action, prints any
// error and returns the exit status.
int RunProgram(int argc, const char* const* argv, const std::string& summary,
               const std::function<void(Flags)>& declare);

}  // namespace nlq
