#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/command.h"
#include "client/cli/connection_flags.h"
#include "common/text.h"

namespace nlq {
namespace {

struct DescribeArguments {
  ConnectionFlags connection;
  bool json = false;
};

template <typename Number>
nlohmann::ordered_json NullIfZero(Number value) {
  return value == 0 ? nlohmann::ordered_json() : nlohmann::ordered_json(value);
}

// JSON has no infinity, so an open side comes out as null.
nlohmann::ordered_json ToJson(const Bounds& bounds) {
  return {{"min", bounds.min}, {"max", bounds.max}};
}

nlohmann::ordered_json ToJson(const Description& plant) {
  return {{"name", plant.name},
          {"plant_id", plant.plant_id},
          {"states", plant.states},
          {"actions", plant.actions},
          {"basis", plant.basis},
          {"horizon", NullIfZero(plant.horizon)},
          {"dt", NullIfZero(plant.dt)},
          {"setpoint", plant.setpoint},
          {"trim", plant.trim},
          {"action_limit", ToJson(plant.action_limit)},
          {"state_limit", ToJson(plant.state_limit)},
          {"angles", plant.AngleNames()},
          {"replayable", plant.replayable},
          {"max_episodes", NullIfZero(plant.max_episodes)},
          {"accepts_starts", plant.accepts_starts},
          {"has_rollout", plant.has_rollout},
          {"has_memory", plant.has_memory},
          {"has_perturbation", plant.has_perturbation}};
}

void PrintLine(const char* label, const std::string& value) {
  std::cout << absl::StrFormat("%-18s%s\n", label, Printable(value));
}

void PrintSignals(const char* label, const std::vector<std::string>& names,
                  const char* rest_label, const std::vector<double>& rest,
                  const Bounds& limit) {
  for (size_t i = 0; i < names.size(); ++i) {
    std::string line = absl::StrCat(names[i], ": ", rest_label, " ", rest[i]);
    if (std::isfinite(limit.min[i]) || std::isfinite(limit.max[i])) {
      absl::StrAppend(&line, ", from ", limit.min[i], " to ", limit.max[i]);
    }
    PrintLine(i == 0 ? label : "", line);
  }
}

void Print(const Description& plant) {
  const auto number_or = [](auto value, const char* otherwise) {
    return value == 0 ? otherwise : absl::StrCat(value);
  };
  const auto yes_no = [](bool value) { return value ? "yes" : "no"; };
  PrintLine("name", plant.name);
  PrintSignals("states", plant.states, "setpoint", plant.setpoint,
               plant.state_limit);
  if (!plant.angles.empty()) {
    PrintLine("angles", absl::StrJoin(plant.AngleNames(), ", "));
  }
  PrintSignals("actions", plant.actions, "trim", plant.trim,
               plant.action_limit);
  PrintLine("basis",
            plant.basis.empty() ? "none" : absl::StrJoin(plant.basis, "; "));
  PrintLine("horizon", number_or(plant.horizon, "not published"));
  PrintLine("sample time", number_or(plant.dt, "not published"));
  PrintLine("episodes at once", number_or(plant.max_episodes, "no limit"));
  PrintLine("seeds replay", yes_no(plant.replayable));
  PrintLine("chosen starts", yes_no(plant.accepts_starts));
  PrintLine("has Rollout", yes_no(plant.has_rollout));
  PrintLine("memory in Rollout", yes_no(plant.has_memory));
  PrintLine("draws gains", yes_no(plant.has_perturbation));
  PrintLine("plant id", plant.plant_id);
}

absl::Status Describe(const DescribeArguments& arguments) {
  NLQ_ASSIGN_OR_RETURN(const auto plant, arguments.connection.Connect());
  if (arguments.json) {
    // In ASCII, since JSON lets some of a terminal's controls stand unescaped.
    std::cout << ToJson(plant->description()).dump(2, ' ', true) << '\n';
  } else {
    Print(plant->description());
  }
  return absl::OkStatus();
}

const Command kDescribe(
    "describe", "Print what a plant makes public", [](Flags flags) {
      auto arguments = std::make_shared<DescribeArguments>();
      arguments->connection.Declare(flags);
      flags.Add("--json", &arguments->json, "Print JSON");
      flags.SetExample("nlq describe 127.0.0.1:50051");
      flags.SetAction([arguments] { return Describe(*arguments); });
    });

}  // namespace
}  // namespace nlq
