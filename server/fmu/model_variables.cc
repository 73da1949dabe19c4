#include "server/fmu/model_variables.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

namespace nlq {
namespace {

using Xml = pugi::xml_node;

std::optional<FmuType> TypeOf(std::string tag, int version) {
  if (tag == "Real") tag = "Float64";
  if (tag == "Integer") tag = "Int32";
  if (tag == "Enumeration") tag = version == 2 ? "Int32" : "Int64";
  const auto* found = std::ranges::find(kFmuTypeNames, tag);
  if (found == std::end(kFmuTypeNames)) return std::nullopt;
  return static_cast<FmuType>(found - kFmuTypeNames);
}

// A list of start values, where one stands for all.
std::vector<double> StartValues(const char* text, size_t count) {
  std::vector<double> values;
  for (const absl::string_view word :
       absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    double value = 0;
    values.push_back(absl::SimpleAtod(word, &value) ? value : word == "true");
  }
  const double rest = values.empty() ? 0 : values[0];
  values.resize(count, rest);
  return values;
}

bool TakesStart(const Xml node, const std::string& causality) {
  const std::string initial = node.attribute("initial").as_string(
      causality == "parameter" ? "exact" : "calculated");
  return initial != "calculated" && causality != "input" &&
         causality != "structuralParameter" &&
         node.attribute("variability").value() != std::string("constant");
}

class VariableReader {
 public:
  VariableReader(const Xml root, ModelDescription& model)
      : model_(model), is_two_(model.interface.version == 2) {
    for (const Xml type : root.child("TypeDefinitions")) {
      types_[type.attribute("name").value()] =
          is_two_ ? type.first_child() : type;
    }
    for (const Xml size : root.child("ModelVariables").children("UInt64")) {
      sizes_[size.attribute("valueReference").as_uint()] =
          size.attribute("start").as_ullong();
    }
  }

  absl::Status Read(const Xml node) {
    // FMI 2.0 has the type and its attributes in a child.
    const Xml typed = is_two_ ? node.first_child() : node;
    const auto type = TypeOf(typed.name(), model_.interface.version);
    const std::vector<std::string> subscripts = Subscripts(node);
    if (!type || subscripts.empty() ||
        (type == FmuType::kString && subscripts.size() > 1)) {
      return absl::OkStatus();
    }
    const std::string name = node.attribute("name").value();
    FmuVariable variable{
        .value = {.type = *type,
                  .numbers = StartValues(typed.attribute("start").value(),
                                         subscripts.size())},
        .causality = node.attribute("causality").as_string("local"),
        .min = Limit(typed, "min", -HUGE_VAL),
        .max = Limit(typed, "max", HUGE_VAL)};
    if (!absl::SimpleAtoi(node.attribute("valueReference").value(),
                          &variable.value.reference)) {
      return BadInput("'", name, "' has no valueReference");
    }
    for (const Xml dimension : node.children("Dimension")) {
      variable.columns = Size(dimension);
    }
    variable.takes_start = TakesStart(node, variable.causality);
    NLQ_RETURN_IF_ERROR(AddNames(name, subscripts));
    for (const Xml alias : node.children("Alias")) {
      NLQ_RETURN_IF_ERROR(
          AddNames(alias.attribute("name").value(), subscripts));
    }
    for (const std::string& subscript : subscripts) {
      variable.names.push_back(name + subscript);
    }
    model_.variables.push_back(std::move(variable));
    return absl::OkStatus();
  }

 private:
  uint64_t Size(const Xml dimension) {
    return dimension.attribute("start").as_ullong(
        sizes_[dimension.attribute("valueReference").as_uint()]);
  }

  // "" for a scalar; "[1,1]", "[1,2]" and so on; or none if there are too many.
  std::vector<std::string> Subscripts(const Xml node) {
    std::vector<std::string> all = {""};
    for (const Xml dimension : node.children("Dimension")) {
      const uint64_t size = Size(dimension);
      if (size == 0 || size > kMaxFmuArrayElements / all.size()) return {};
      std::vector<std::string> longer;
      for (const std::string& head : all) {
        for (uint64_t index = 1; index <= size; ++index) {
          longer.push_back(absl::StrCat(head, head.empty() ? "[" : ",", index));
        }
      }
      all = std::move(longer);
    }
    for (std::string& subscript : all)
      subscript += subscript.empty() ? "" : "]";
    return all;
  }

  // Exporters write a huge number where they mean no limit.
  double Limit(const Xml typed, const char* side, double open) {
    constexpr double kHuge = 1e30;
    const Xml declared = types_[typed.attribute("declaredType").value()];
    const double limit = typed.attribute(side).as_double(
        declared.attribute(side).as_double(open));
    return std::abs(limit) < kHuge ? limit : open;
  }

  absl::Status AddNames(const std::string& name,
                        const std::vector<std::string>& subscripts) {
    constexpr size_t kUsualNameBytes = 100;
    const size_t variable = model_.variables.size();
    elements_ += subscripts.size() * (1 + name.size() / kUsualNameBytes);
    if (elements_ > kMaxFmuElements) {
      return BadInput("it has more than the limit of ", kMaxFmuElements,
                      " variables and elements");
    }
    if (!model_.parts.insert({name, {variable, 0, subscripts.size()}}).second) {
      return BadInput("two variables are called '", name, "'");
    }
    for (size_t i = 0; i < subscripts.size(); ++i) {
      model_.parts.insert({name + subscripts[i], {variable, i, 1}});
    }
    return absl::OkStatus();
  }

  ModelDescription& model_;
  const bool is_two_;
  std::map<std::string, Xml> types_;
  std::map<uint32_t, uint64_t> sizes_;  // Of structural parameters.
  size_t elements_ = 0;
};

// In FMI 2.0 aliases share a reference, and only one has the start value.
void ShareStarts(std::vector<FmuVariable>& variables) {
  std::set<std::pair<FmuType, uint32_t>> settable;
  for (const FmuVariable& variable : variables) {
    if (!variable.takes_start) continue;
    settable.emplace(variable.value.type, variable.value.reference);
  }
  for (FmuVariable& variable : variables) {
    variable.takes_start =
        settable.contains({variable.value.type, variable.value.reference});
  }
}

void ReadDependencies(const Xml structure,
                      const std::map<uint32_t, size_t>& numbered,
                      ModelDescription& model) {
  const bool is_two = model.interface.version == 2;
  for (const Xml node : is_two ? structure.child("Outputs").children("Unknown")
                               : structure.children("Output")) {
    const auto output = numbered.find(
        node.attribute(is_two ? "index" : "valueReference").as_uint());
    if (output == numbered.end()) continue;
    for (const absl::string_view word :
         absl::StrSplit(node.attribute("dependencies").value(), ' ')) {
      uint32_t number = 0;
      if (!absl::SimpleAtoi(word, &number) || !numbered.contains(number))
        continue;
      model.variables[output->second].dependencies.push_back(
          numbered.at(number));
    }
  }
}

}  // namespace

absl::Status ReadModelVariables(const Xml root, ModelDescription& model) {
  VariableReader reader(root, model);
  // The structure refers to them by position in FMI 2.0, and then by reference.
  std::map<uint32_t, size_t> numbered;
  uint32_t position = 0;
  for (const Xml node : root.child("ModelVariables")) {
    const size_t index = model.variables.size();
    NLQ_RETURN_IF_ERROR(reader.Read(node));
    ++position;
    if (model.variables.size() == index) continue;
    numbered[model.interface.version == 2
                 ? position
                 : model.variables[index].value.reference] = index;
  }
  ReadDependencies(root.child("ModelStructure"), numbered, model);
  ShareStarts(model.variables);
  return absl::OkStatus();
}

}  // namespace nlq
