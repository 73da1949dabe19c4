#include "server/file/plant_file.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/file/section.h"
#include "common/files.h"
#include "common/text.h"
#include "server/file/equation_keys.h"
#include "server/file/matrix_keys.h"
#include "server/file/python_keys.h"
#include "server/fmu/fmu_keys.h"
#include "server/plant_id.h"

namespace nlq {
namespace {

using Keys = std::vector<std::string>;

// A way to give the dynamics.
struct Kind {
  const char* key;
  Keys other_keys;  // Beyond those that every kind honours.
  absl::StatusOr<std::unique_ptr<Simulator>> (*read)(const Section&,
                                                     const ExternalContext&,
                                                     PlantSpec&);
};

// Reads a kind whose dynamics stand in the file.
template <auto kRead>
absl::StatusOr<std::unique_ptr<Simulator>> SelfContained(
    const Section& file, const ExternalContext& /*context*/, PlantSpec& spec) {
  return kRead(file, spec);
}

const Keys& CommonKeys() {
  static const Keys kKeys = {"$schema",     "name",
                             "states",      "actions",
                             "basis",       "horizon",
                             "dt",          "setpoint",
                             "trim",        "Q",
                             "R",           "action_limit",
                             "state_limit", "max_episodes",
                             "replayable",  "measurement_noise_std"};
  return kKeys;
}

const std::vector<Kind>& Kinds() {
  static const std::vector<Kind> kKinds = {
      {"A",
       {"B", "C", "time", "substeps", "initial_state", "noise_std"},
       SelfContained<ReadMatrixPlant>},
      {"next",
       {"parameters", "initial_state", "noise_std"},
       SelfContained<ReadEquationPlant>},
      {"derivatives",
       {"parameters", "substeps", "initial_state", "noise_std"},
       SelfContained<ReadEquationPlant>},
      {"python",
       {"parameters", "observations", "reset_options", "initial_state"},
       ReadPythonPlant},
      {"fmu",
       {"parameters", "inputs", "start_variables", "substeps", "initial_state"},
       ReadFmuPlant},
  };
  return kKinds;
}

bool Has(const Keys& keys, const std::string& key) {
  return std::ranges::count(keys, key) > 0;
}

Keys AllKeys() {
  Keys keys = CommonKeys();
  for (const Kind& kind : Kinds()) {
    keys.emplace_back(kind.key);
    for (const std::string& key : kind.other_keys) {
      if (!Has(keys, key)) keys.push_back(key);
    }
  }
  return keys;
}

absl::StatusOr<const Kind*> FindKind(const Section& file) {
  const Kind* found = nullptr;
  Keys choices;
  for (const Kind& kind : Kinds()) {
    choices.emplace_back(kind.key);
    const std::optional<Field> field = file.Find(kind.key);
    if (!field) continue;
    if (found != nullptr) {
      return field->Error("two kinds of dynamics are given, '", found->key,
                          "' and '", kind.key, "'; keep one");
    }
    found = &kind;
  }
  if (found == nullptr) {
    return file.field().Error("the dynamics are missing: expected one of ",
                              absl::StrJoin(choices, ", "));
  }
  for (const auto& [key, field, line] : file.entries()) {
    if (key != found->key && !Has(CommonKeys(), key) &&
        !Has(found->other_keys, key)) {
      return field.Error("this key doesn't apply to a plant given by '",
                         found->key, "'");
    }
  }
  return found;
}

// The values alone, so that comments, layout and the order of keys don't make
// a different plant.
void AppendDefinition(const Value& value, std::string& definition) {
  absl::StrAppend(&definition, "(", value.text.size(), ":", value.text);
  const std::span<const Value> items = value.items();
  const size_t stride = value.kind == Value::Kind::kMap ? 2 : 1;
  std::vector<const Value*> order;
  for (size_t i = 0; i < items.size(); i += stride) order.push_back(&items[i]);
  if (value.kind == Value::Kind::kMap) {
    std::ranges::sort(order, {}, &Value::text);
  }
  for (const Value* entry : order) {
    for (const Value& item : std::span(entry, stride)) {
      AppendDefinition(item, definition);
    }
  }
  definition += ')';
}

absl::StatusOr<std::unique_ptr<SimulatedPlant>> Parse(
    const std::string& text, const std::filesystem::path& path,
    const WorkerOptions& workers) {
  NLQ_ASSIGN_OR_RETURN(const Value document, ParseDocument(text));
  NLQ_ASSIGN_OR_RETURN(const Section file,
                       Section::Open(Field(document, ""), AllKeys()));
  NLQ_ASSIGN_OR_RETURN(const Kind* kind, FindKind(file));
  std::string definition;
  AppendDefinition(document, definition);
  // A file's name needn't be UTF-8, but the protocol's text must.
  PlantSpec spec{.description = {.plant_id = PlantId(definition),
                                 .name = Printable(path.stem())}};
  const ExternalContext context{std::filesystem::absolute(path).parent_path(),
                                workers};
  NLQ_ASSIGN_OR_RETURN(auto simulator, kind->read(file, context, spec));
  return std::make_unique<SimulatedPlant>(std::move(spec),
                                          std::move(simulator));
}

}  // namespace

absl::StatusOr<std::unique_ptr<SimulatedPlant>> LoadPlant(
    const std::filesystem::path& path, const WorkerOptions& workers) {
  NLQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
  return ParsePlant(text, path, workers);
}

absl::StatusOr<std::unique_ptr<SimulatedPlant>> ParsePlant(
    const std::string& text, const std::filesystem::path& path,
    const WorkerOptions& workers) {
  auto plant = Parse(text, path, workers);
  NLQ_RETURN_IF_ERROR(Within(path.string(), plant.status()));
  return plant;
}

}  // namespace nlq
