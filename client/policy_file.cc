#include "client/policy_file.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/episodes.h"
#include "common/expression.h"
#include "common/file/field.h"
#include "common/file/signals.h"
#include "common/files.h"
#include "common/limits.h"
#include "common/lists.h"

namespace nlq {
namespace {

using Json = nlohmann::ordered_json;

// Releases that know no memory refuse the second, rather than run half of it.
constexpr int kStaticFormat = 1;
constexpr int kMemoryFormat = 2;

std::optional<Field> FindUnlessNull(const Section& section, const char* key) {
  std::optional<Field> field = section.Find(key);
  return field && field->IsNull() ? std::nullopt : field;
}

absl::Status ExpectFormat(const Field& document) {
  NLQ_ASSIGN_OR_RETURN(const Section file, Section::Open(document));
  const std::optional<Field> field = file.Find("format");
  if (!field) return absl::OkStatus();
  NLQ_ASSIGN_OR_RETURN(const double format, field->Number());
  if (format != kStaticFormat && format != kMemoryFormat) {
    return field->Error("this release reads formats ", kStaticFormat, " and ",
                        kMemoryFormat, ", got ", format);
  }
  const bool has_memory = FindUnlessNull(file, "memory").has_value();
  if (has_memory == (format == kMemoryFormat)) return absl::OkStatus();
  return field->Error(
      "a policy ", has_memory ? "with" : "without", " 'memory' is format ",
      has_memory ? kMemoryFormat : kStaticFormat, ", got ", format);
}

// A map with one of its keys left out.
Value Without(Value map, const std::string& key) {
  const std::span<const Value> items = map.items();
  std::vector<Value> kept;
  for (size_t i = 0; i < items.size(); i += 2) {
    if (items[i].text != key) kept.insert(kept.end(), {items[i], items[i + 1]});
  }
  map.children = std::make_shared<const std::vector<Value>>(std::move(kept));
  return map;
}

// Expressions in `names`.
absl::StatusOr<std::vector<std::string>> ReadTerms(
    const Field& field, const std::vector<std::string>& names) {
  NLQ_ASSIGN_OR_RETURN(std::vector<std::string> terms, ReadExpressions(field));
  Graph graph;
  const Nodes values = graph.Inputs(0, static_cast<int>(names.size()));
  NLQ_RETURN_IF_ERROR(
      field.Blame(ParseBasis(terms, names, values, graph).status()));
  return terms;
}

absl::StatusOr<Memory> ReadMemory(const Field& field,
                                  const Description& plant) {
  NLQ_ASSIGN_OR_RETURN(
      const Section section,
      Section::Open(field, {"names", "terms", "update", "start"}));
  NLQ_ASSIGN_OR_RETURN(const Field names, section.Require("names"));
  NLQ_ASSIGN_OR_RETURN(const Field update, section.Require("update"));
  Memory memory;
  NLQ_ASSIGN_OR_RETURN(memory.names, names.Texts());
  NLQ_RETURN_IF_ERROR(names.Blame(ValidateMemoryNames(memory.names, plant)));
  if (const auto terms = section.Find("terms")) {
    NLQ_ASSIGN_OR_RETURN(memory.terms,
                         ReadTerms(*terms, Join(plant.Names(), memory.names)));
  }
  NLQ_ASSIGN_OR_RETURN(
      memory.update, update.Matrix(memory.size(), UpdateWidth(memory, plant)));
  memory.start.resize(memory.names.size() * (plant.n() + 1));
  if (const auto start = section.Find("start")) {
    NLQ_ASSIGN_OR_RETURN(memory.start,
                         start->Matrix(memory.size(), plant.n() + 1));
  }
  return memory;
}

absl::StatusOr<Verdict> ReadVerdict(const Field& field) {
  NLQ_ASSIGN_OR_RETURN(const Section section,
                       Section::Open(field, {"status", "reason", "gap_bound"}));
  NLQ_ASSIGN_OR_RETURN(const Field status, section.Require("status"));
  NLQ_ASSIGN_OR_RETURN(const std::string name, status.Text());
  const auto* const known = std::ranges::find(Verdict::kNames, name);
  if (known == std::end(Verdict::kNames)) {
    return status.Expected("one of " + absl::StrJoin(Verdict::kNames, ", "));
  }
  Verdict verdict{static_cast<Verdict::Status>(known - Verdict::kNames)};
  if (const auto reason = FindUnlessNull(section, "reason")) {
    NLQ_ASSIGN_OR_RETURN(verdict.reason, reason->Text());
  }
  if (const auto gap = FindUnlessNull(section, "gap_bound")) {
    NLQ_ASSIGN_OR_RETURN(verdict.gap_bound, gap->Number());
  }
  return verdict;
}

// Columns [first, last) of a matrix with `rows` rows.
Json Columns(const std::vector<double>& matrix, int rows, int first, int last) {
  const ptrdiff_t width = std::ssize(matrix) / rows;
  Json table = Json::array();
  for (int row = 0; row < rows; ++row) {
    table.push_back(Slice(matrix, row * width + first, last - first));
  }
  return table;
}

// A line for each key is easier to read than a line for each number.
std::string Lines(const Json& object, const std::string& indent) {
  std::vector<std::string> lines;
  for (const auto& item : object.items()) {
    // A reason is any text, and YAML takes some characters only as escapes.
    const bool ascii = item.key() == "verdict";
    lines.push_back(
        absl::StrCat(indent, "  \"", item.key(), "\": ",
                     item.key() == "memory"
                         ? Lines(item.value(), indent + "  ")
                         : item.value().dump(-1, ' ', ascii,
                                             Json::error_handler_t::replace)));
  }
  return absl::StrCat("{\n", absl::StrJoin(lines, ",\n"), "\n", indent, "}");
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

absl::StatusOr<Policy> ReadPolicy(const Section& file, const Field& k1_field,
                                  const Description& plant) {
  Policy policy{.basis = plant.basis};
  if (const auto memory = FindUnlessNull(file, "memory")) {
    NLQ_ASSIGN_OR_RETURN(policy.memory, ReadMemory(*memory, plant));
    if (const auto basis = file.Find("basis")) {
      NLQ_ASSIGN_OR_RETURN(
          policy.basis,
          ReadTerms(*basis, Join(plant.states, policy.memory.names)));
    }
  }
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

absl::Status ReadAngles(const Field& field, Description& plant) {
  NLQ_ASSIGN_OR_RETURN(const std::vector<std::string> names, field.Texts());
  plant.angles.clear();
  for (int i = 0; i < plant.n(); ++i) {
    if (std::ranges::contains(names, plant.states[i]))
      plant.angles.push_back(i);
  }
  if (plant.angles.size() == names.size()) return absl::OkStatus();
  return field.Error("expected names of states, each of them once");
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
  if (stored.angles != plant.angles)
    return differs("angles", plant.AngleNames());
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
  const int n = plant.n();
  const int d = static_cast<int>(policy.basis.size());
  Json json = {{"K1", Columns(policy.gains, plant.p(), 0, n)},
               {"K2", Columns(policy.gains, plant.p(), n, n + d)}};
  if (const Memory& memory = policy.memory; memory.size() > 0) {
    json["memory"] = {
        {"names", memory.names},
        {"terms", memory.terms},
        {"update",
         Columns(memory.update, memory.size(), 0, UpdateWidth(memory, plant))},
        {"start", Columns(memory.start, memory.size(), 0, n + 1)}};
  }
  return json;
}

std::string FormatPolicyFile(const Description& plant, const Policy& policy,
                             int64_t plant_steps,
                             const std::optional<Verdict>& verdict) {
  Json file = {
      {"format", policy.memory.size() > 0 ? kMemoryFormat : kStaticFormat}};
  if (verdict) {
    file["verdict"] = {
        {"status", verdict->name()},
        {"reason", verdict->reason},
        {"gap_bound", verdict->gap_bound ? Json(*verdict->gap_bound) : Json()}};
  }
  file.update(GainsToJson(plant, policy));
  file["basis"] = policy.basis;
  file["states"] = plant.states;
  file["actions"] = plant.actions;
  file["setpoint"] = plant.setpoint;
  file["trim"] = plant.trim;
  // Releases that know no angles refuse the key, rather than run it unwrapped.
  if (!plant.angles.empty()) file["angles"] = plant.AngleNames();
  // JSON has no infinity, so an open side comes out as null.
  file["action_limit"] = {{"min", plant.action_limit.min},
                          {"max", plant.action_limit.max}};
  file["dt"] = plant.dt > 0 ? Json(plant.dt) : Json();
  file["plant_steps"] = plant_steps;
  return Lines(file, "") + "\n";
}

absl::StatusOr<StoredPolicy> ParsePolicy(const std::string& text,
                                         const Description* plant) {
  NLQ_ASSIGN_OR_RETURN(const Value document, ParseDocument(text));
  NLQ_RETURN_IF_ERROR(ExpectFormat(Field(document, "")));
  // The last three let a line of history.jsonl serve as a policy.
  NLQ_ASSIGN_OR_RETURN(
      const Section file,
      Section::Open(
          Field(document, ""),
          {"format", "K1", "K2", "basis", "memory", "verdict", "states",
           "actions", "setpoint", "trim", "angles", "action_limit", "dt",
           "plant_steps", "iteration", "cost", "standard_error"}));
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
  if (const auto angles = file.Find("angles")) {
    NLQ_RETURN_IF_ERROR(ReadAngles(*angles, stored.plant));
  }
  // A basis that may use the memory is no plant's, and is read with the gains.
  const Value signals =
      FindUnlessNull(file, "memory") ? Without(document, "basis") : document;
  NLQ_RETURN_IF_ERROR(
      ReadSignals(*Section::Open(Field(signals, "")), stored.plant));
  if (plant != nullptr) {
    NLQ_RETURN_IF_ERROR(ExpectFit(file, stored.plant, *plant));
  }
  NLQ_RETURN_IF_ERROR(Complete(stored.plant));
  NLQ_ASSIGN_OR_RETURN(stored.policy, ReadPolicy(file, k1, stored.plant));
  if (const auto verdict = FindUnlessNull(file, "verdict")) {
    NLQ_ASSIGN_OR_RETURN(stored.verdict, ReadVerdict(*verdict));
  }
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
