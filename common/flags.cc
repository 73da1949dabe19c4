#include "common/flags.h"

#include <absl/strings/numbers.h>
#include <absl/synchronization/mutex.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>
#include <new>
#include <type_traits>

#include "common/text.h"

namespace nlq {
namespace {

// Carries an action's error out of CLI11's callback.
struct ActionFailed {
  absl::Status status;
};

// Stricter than CLI11's own, which reads 010 as 8 and takes -1 as unsigned.
template <typename Number>
void Store(const std::string& name, const std::string& text, bool positive,
           Number* target) {
  constexpr bool kWhole = std::is_integral_v<Number>;
  double real = 0;
  bool valid = absl::SimpleAtod(text, &real) && std::isfinite(real);
  if constexpr (kWhole) {
    // 1e6 is a whole number too.
    valid = absl::SimpleAtoi(text, target) ||
            (valid && real == std::trunc(real) &&
             absl::SimpleAtoi(std::to_string(std::llround(real)), target) &&
             static_cast<double>(*target) == real);
  } else {
    *target = real;
  }
  if (!valid || (positive && real <= 0)) {
    throw CLI::ValidationError(
        name, absl::StrCat("expected a ", positive ? "positive " : "",
                           kWhole ? "whole " : "", "number",
                           valid ? "" : " in range", ", got '", text, "'"));
  }
}

void Store(const std::string&, const std::string& text, bool,
           std::string* target) {
  *target = text;
}

template <typename Value>
void Store(const std::string& name, const std::string& text, bool positive,
           std::optional<Value>* target) {
  Store(name, text, positive, &target->emplace());
}

template <typename Value>
const char* TypeName(const Value*) {
  return std::is_integral_v<Value>         ? "N"
         : std::is_floating_point_v<Value> ? "NUMBER"
                                           : "TEXT";
}

template <typename Value>
const char* TypeName(const std::optional<Value>*) {
  return TypeName(static_cast<const Value*>(nullptr));
}

template <typename Value>
CLI::Option* AddOption(CLI::App& app, const std::string& name, Value* target,
                       const std::string& help, bool positive) {
  if constexpr (std::is_same_v<Value, bool>) {
    return app.add_flag(name, *target, help);
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    return app.add_option(name, *target, help);
  } else {
    CLI::Option* option = app.add_option_function<std::string>(
        name,
        [=](const std::string& text) { Store(name, text, positive, target); },
        help);
    if constexpr (std::is_constructible_v<absl::AlphaNum, Value>) {
      option->default_str(absl::StrCat(*target));
    }
    return option->type_name(TypeName(target));
  }
}

// False if the program has no subcommands, or one was given.
bool ExplainMissingCommand(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names.push_back(command->get_name());
  }
  if (names.empty() || !app.get_subcommands().empty()) return false;
  if (const std::vector<std::string> words = app.remaining(); !words.empty()) {
    std::cerr << "error: there is no command '" << Printable(words[0]) << "'"
              << Suggestion(words[0], names) << "\n\n";
  }
  std::cerr << app.help();
  return true;
}

}  // namespace

void Flags::Add(const std::string& name, Target target, const std::string& help,
                const Rules& rules) {
  CLI::Option* option = std::visit(
      [&](auto* value) {
        return AddOption(*app_, name, value, help, rules.positive);
      },
      target);
  option->required(rules.required);
  if (!rules.choices.empty()) option->check(CLI::IsMember(rules.choices));
}

void Flags::SetExample(const std::string& command) {
  app_->footer("Example:\n  " + command);
}

void Flags::SetAction(std::function<absl::Status()> action) {
  app_->callback([action = std::move(action)] {
    if (absl::Status status = action(); !status.ok()) {
      throw ActionFailed{std::move(status)};
    }
  });
}

Flags Flags::AddSubcommand(const std::string& name,
                           const std::string& summary) {
  app_->require_subcommand(1);
  return Flags(*app_->add_subcommand(name, summary));
}

int RunProgram(int argc, const char* const* argv, const std::string& summary,
               const std::function<void(Flags)>& declare) {
  // Debian's Abseil leaves this on, which slows every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  CLI::App app(summary);
  app.set_version_flag("--version", NLQ_VERSION);
  declare(Flags(app));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0 && ExplainMissingCommand(app)) return 2;
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const ActionFailed& failed) {
    std::cout.flush();
    std::cerr << "error: " << Printable(std::string(failed.status.message()))
              << '\n';
    return absl::IsInvalidArgument(failed.status) ? 2 : 1;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory\n";
    return 1;
  }
  if (!std::cout.flush()) {
    std::cerr << "error: standard output can't be written\n";
    return 1;
  }
  return 0;
}

}  // namespace nlq
