#include "server/file/plant_file.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/file/section.h"
#include "common/files.h"
#include "common/lists.h"
#include "common/text.h"
#include "server/file/equation_keys.h"
#include "server/file/matrix_keys.h"
#include "server/file/parameter_keys.h"
#include "server/file/python_keys.h"
#include "server/file/spec_keys.h"
#include "server/file/transfer_keys.h"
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
                                                     const FileContext&,
                                                     PlantSpec&);
  ParameterOwner parameters = ParameterOwner::kFile;
};

const Keys& CommonKeys() {
  static const Keys kKeys = Join(
      Keys{"$schema", "name", "states", "actions", "horizon", "dt", "setpoint",
           "trim", "action_limit", "state_limit", "max_episodes", "replayable"},
      TaskKeys());
  return kKeys;
}

const std::vector<Kind>& Kinds() {
  static const std::vector<Kind> kKinds = {
      {"A",
       {"B", "C", "D", "time", "substeps", "initial_state", "noise_std"},
       ReadMatrixPlant},
      {"num", {"den", "time", "substeps"}, ReadTransferPlant},
      {"next", {"initial_state", "noise_std"}, ReadEquationPlant},
      {"derivatives",
       {"substeps", "initial_state", "noise_std"},
       ReadEquationPlant},
      {"python",
       {"observations", "reset_options", "initial_state"},
       ReadPythonPlant,
       ParameterOwner::kPython},
      {"fmu",
       {"inputs", "start_variables", "substeps", "initial_state"},
       ReadFmuPlant,
       ParameterOwner::kFmu},
  };
  return kKinds;
}

bool Has(const Keys& keys, const std::string& key) {
  return std::ranges::contains(keys, key);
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
  PlantSpec spec;
  Vocabulary words(spec);
  NLQ_ASSIGN_OR_RETURN(
      const Section file,
      Section::Open(Field(document, "", &words.constants()), AllKeys()));
  NLQ_ASSIGN_OR_RETURN(const Kind* kind, FindKind(file));
  std::string definition;
  AppendDefinition(document, definition);
  // In these maps alone, the order of keys is that of the outputs or states.
  for (const char* key : {"outputs", "next", "derivatives"}) {
    const std::optional<Field> field = file.Find(key);
    if (!field || !field->IsMap()) continue;
    for (const Value& item : field->value().items()) {
      AppendDefinition(item, definition);
    }
  }
  // A file's name needn't be UTF-8, but the protocol's text must.
  spec.description = {.plant_id = PlantId(definition),
                      .name = Printable(path.stem())};
  const FileContext context{std::filesystem::absolute(path).parent_path(),
                            workers, words};
  NLQ_RETURN_IF_ERROR(ReadParameters(file, kind->parameters, words));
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
