#include "client/policy_file.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/file/field.h"
#include "common/file/signals.h"
#include "common/files.h"
#include "common/limits.h"

namespace nlq {
namespace {

constexpr int kFormat = 1;

absl::Status ExpectFormat(const Field& document) {
  NLQ_ASSIGN_OR_RETURN(const Section file, Section::Open(document));
  const std::optional<Field> field = file.Find("format");
  if (!field) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(const double format, field->Number());
  if (format == kFormat) return absl::OkStatus();
  return field->Error("this release reads format ", kFormat, ", got ", format);
}

// Without a plant the names give the sizes, or else K1 does.
absl::StatusOr<Description> SizeFromGains(const Section& file,
                                          const Field& k1) {
  const std::optional<Field> states = file.Find("states");
  const std::optional<Field> actions = file.Find("actions");
  int p = k1.IsNested() ? k1.Count() : 1;
  int n = k1.IsNested() ? k1.Items()[0].Count() : k1.Count();
  // A flat list is a row, unless the names show it to be a column.
  if (!k1.IsNested() &&
      (actions ? actions->Count() > 1 : states && states->Count() == 1)) {
    std::swap(n, p);
  }
  if (states && states->Count() > 0) n = states->Count();
  if (actions && actions->Count() > 0) p = actions->Count();
  if (std::min(n, p) < 1 || n > kMaxStates || p > kMaxActions) {
    return k1.Expected(absl::StrCat("a matrix of 1 to ", kMaxActions,
                                    " rows and 1 to ", kMaxStates, " columns"));
  }
  return Description{.states = DefaultNames("x", n),
                     .actions = DefaultNames("u", p)};
}

absl::StatusOr<Policy> ReadGains(const Section& file, const Field& k1_field,
                                 const Description& plant) {
  Policy policy{.basis = plant.basis};
  const std::optional<Field> k2_field = file.Find("K2");
  const bool linear =
      !k2_field || std::ranges::all_of(k2_field->Items(), [](const Field& row) {
        return row.Count() == 0;
      });
  if (linear && !file.Find("basis")) policy.basis.clear();
  const auto n = static_cast<ptrdiff_t>(plant.n());
  const auto d = std::ssize(policy.basis);
  NLQ_ASSIGN_OR_RETURN(const auto k1, k1_field.Matrix(plant.p(), plant.n()));
  std::vector<double> k2;
  if (d == 0 && !linear) {
    return k2_field->Error(
        "these gains have no terms to multiply; list them under 'basis'");
  }
  if (d > 0) {
    NLQ_ASSIGN_OR_RETURN(const Field field, file.Require("K2"));
    NLQ_ASSIGN_OR_RETURN(k2, field.Matrix(plant.p(), static_cast<int>(d)));
  }
  for (int row = 0; row < plant.p(); ++row) {
    std::copy_n(k1.begin() + row * n, n, std::back_inserter(policy.gains));
    std::copy_n(k2.begin() + row * d, d, std::back_inserter(policy.gains));
  }
  return policy;
}

bool NearlyEqual(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, [](double x, double y) {
    return std::abs(x - y) <= 1e-12 * std::abs(y);
  });
}

// Gains mean something else for other signals, about another point or at
// another rate. Other limits do no harm.
absl::Status ExpectFit(const Section& file, const Description& stored,
                       const Description& plant) {
  const auto differs = [&](const char* key, const auto& values) {
    return file.Find(key)
        .value_or(file.field())
        .Error("the policy is for another plant: this one has [",
               absl::StrJoin(values, ", "), "]");
  };
  if (stored.states != plant.states) return differs("states", plant.states);
  if (stored.actions != plant.actions) return differs("actions", plant.actions);
  if (!NearlyEqual(stored.setpoint, plant.setpoint)) {
    return differs("setpoint", plant.setpoint);
  }
  if (!NearlyEqual(stored.trim, plant.trim)) return differs("trim", plant.trim);
  if (plant.dt > 0 && !NearlyEqual({stored.dt}, {plant.dt})) {
    return differs("dt", std::vector{plant.dt});
  }
  return absl::OkStatus();
}

absl::StatusOr<StoredPolicy> Read(const std::filesystem::path& path,
                                  const Description* plant) {
  NLQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
  absl::StatusOr<StoredPolicy> stored = ParsePolicy(text, plant);
  NLQ_RETURN_IF_ERROR(Within(path.string(), stored.status()));
  return stored;
}

}  // namespace

nlohmann::ordered_json GainsToJson(const Description& plant,
                                   const Policy& policy) {
  const ptrdiff_t width = plant.n() + std::ssize(policy.basis);
  std::vector<std::vector<double>> k1;
  std::vector<std::vector<double>> k2;
  for (int row = 0; row < plant.p(); ++row) {
    const auto first = policy.gains.begin() + row * width;
    k1.emplace_back(first, first + plant.n());
    k2.emplace_back(first + plant.n(), first + width);
  }
  return {{"K1", k1}, {"K2", k2}};
}

std::string FormatPolicyFile(const Description& plant, const Policy& policy,
                             int64_t plant_steps) {
  using Json = nlohmann::ordered_json;
  Json file = {{"format", kFormat}};
  file.update(GainsToJson(plant, policy));
  file["basis"] = policy.basis;
  file["states"] = plant.states;
  file["actions"] = plant.actions;
  file["setpoint"] = plant.setpoint;
  file["trim"] = plant.trim;
  // JSON has no infinity, so an open side comes out as null.
  file["action_limit"] = {{"min", plant.action_limit.min},
                          {"max", plant.action_limit.max}};
  file["dt"] = plant.dt > 0 ? Json(plant.dt) : Json();
  file["plant_steps"] = plant_steps;
  // A line for each key is easier to read than a line for each number.
  std::vector<std::string> lines;
  for (const auto& item : file.items()) {
    lines.push_back(
        absl::StrCat("  \"", item.key(), "\": ", item.value().dump()));
  }
  return absl::StrCat("{\n", absl::StrJoin(lines, ",\n"), "\n}\n");
}

absl::StatusOr<StoredPolicy> ParsePolicy(const std::string& text,
                                         const Description* plant) {
  NLQ_ASSIGN_OR_RETURN(const Value document, ParseDocument(text));
  NLQ_RETURN_IF_ERROR(ExpectFormat(Field(document, "")));
  // The last three let a line of history.jsonl serve as a policy.
  NLQ_ASSIGN_OR_RETURN(
      const Section file,
      Section::Open(Field(document, ""),
                    {"format", "K1", "K2", "basis", "states", "actions",
                     "setpoint", "trim", "action_limit", "dt", "plant_steps",
                     "iteration", "cost", "standard_error"}));
  NLQ_ASSIGN_OR_RETURN(const Field k1, file.Require("K1"));
  if (const auto line = file.Find("iteration"); line && plant == nullptr) {
    return line->Error(
        "a line of history.jsonl lacks the plant's names, operating point and "
        "limits; use policy.json");
  }
  StoredPolicy stored;
  NLQ_ASSIGN_OR_RETURN(stored.plant,
                       plant == nullptr ? SizeFromGains(file, k1) : *plant);
  NLQ_RETURN_IF_ERROR(ReadNames(file, stored.plant));
  NLQ_RETURN_IF_ERROR(ReadSignals(file, stored.plant));
  if (plant != nullptr) {
    NLQ_RETURN_IF_ERROR(ExpectFit(file, stored.plant, *plant));
  }
  NLQ_RETURN_IF_ERROR(Complete(stored.plant));
  NLQ_ASSIGN_OR_RETURN(stored.policy, ReadGains(file, k1, stored.plant));
  return stored;
}

absl::StatusOr<StoredPolicy> ReadPolicyFile(const std::filesystem::path& path) {
  return Read(path, nullptr);
}

absl::StatusOr<Policy> ReadPolicyFor(const std::filesystem::path& path,
                                     const Description& plant) {
  NLQ_ASSIGN_OR_RETURN(StoredPolicy stored, Read(path, &plant));
  return std::move(stored.policy);
}

}  // namespace nlq
