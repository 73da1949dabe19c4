#include "server/fmu/model_description.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <sys/utsname.h>

#include <pugixml.hpp>
#include <set>

#include "common/files.h"
#include "server/fmu/model_variables.h"

namespace nlq {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::string> FindLibrary(const fs::path& folder,
                                        const std::string& identifier) {
  if (identifier.empty() || identifier.contains('/')) {
    return BadInput("modelIdentifier: expected a name, got '", identifier, "'");
  }
  utsname system = {};
  uname(&system);
  const std::string platform = absl::StrCat(system.machine, "-linux");
  std::error_code error;
  // FMI 3.0's name for the platform, then 2.0's.
  for (const char* name : {platform.c_str(), "linux64"}) {
    const fs::path binaries = folder / "binaries" / name;
    if (fs::is_directory(binaries, error) && !fs::is_empty(binaries, error)) {
      return (binaries / (identifier + ".so")).string();
    }
  }
  std::set<std::string> others;
  for (const auto& entry : fs::directory_iterator(folder / "binaries", error)) {
    if (!fs::is_empty(entry, error)) others.insert(entry.path().filename());
  }
  if (fs::is_directory(folder / "sources", error)) {
    return BadInput("it has no compiled code for ", platform,
                    ", but it has its sources: compile them into it, as FMPy's "
                    "'fmpy compile MODEL.fmu' does");
  }
  return BadInput(others.empty() ? "it has no compiled code"
                                 : "it is for another platform, " +
                                       absl::StrJoin(others, " and "),
                  "; export or compile it for ", platform, " (linux64)");
}

absl::Status ReadInterface(const pugi::xml_node root, const fs::path& folder,
                           ModelDescription& model) {
  const std::string version = root.attribute("fmiVersion").value();
  if (!version.starts_with("2.") && !version.starts_with("3.")) {
    return BadInput("expected FMI 2.0 or 3.0, got fmiVersion '", version, "'");
  }
  const bool exchange = !root.child("CoSimulation");
  const pugi::xml_node stepping =
      root.child(exchange ? "ModelExchange" : "CoSimulation");
  if (!stepping) {
    return BadInput("it is for neither co-simulation nor model exchange");
  }
  const pugi::xml_node experiment = root.child("DefaultExperiment");
  const bool is_two = version[0] == '2';
  model.interface = {
      .version = is_two ? 2 : 3,
      .resources = folder / "resources",
      .token = root.attribute(is_two ? "guid" : "instantiationToken").value(),
      .one_instance =
          stepping.attribute("canBeInstantiatedOnlyOncePerProcess").as_bool(),
      .start_time = experiment.attribute("startTime").as_double(),
      .tolerance = experiment.attribute("tolerance").as_double(),
      .exchange = exchange,
      .indicators = root.attribute("numberOfEventIndicators").as_uint()};
  const auto rates =
      root.child("ModelStructure").child("Derivatives").children("Unknown");
  model.interface.states = std::distance(rates.begin(), rates.end());
  for (const pugi::xml_node category : root.child("LogCategories")) {
    const std::string name = category.attribute("name").value();
    if (absl::StartsWith(name, "logStatus")) {
      model.interface.trouble_categories.push_back(name);
    }
  }
  model.varies_step =
      exchange ||
      stepping.attribute("canHandleVariableCommunicationStepSize").as_bool();
  model.default_step = experiment.attribute("stepSize").as_double();
  model.fixed_step = stepping.attribute("fixedInternalStepSize").as_double();
  NLQ_ASSIGN_OR_RETURN(
      model.interface.library,
      FindLibrary(folder, stepping.attribute("modelIdentifier").value()));
  return absl::OkStatus();
}

}  // namespace

Selection ModelDescription::Select(
    const std::vector<std::string>& names) const {
  Selection selection;
  std::map<size_t, size_t> selected;
  for (const std::string& name : names) {
    const Part& part = parts.at(name);
    const auto [entry, added] =
        selected.emplace(part.variable, selected.size());
    if (added) selection.variables.push_back(variables[part.variable].value);
    selection.places.push_back({entry->second, part.first});
  }
  return selection;
}

absl::StatusOr<ModelDescription> ReadModelDescription(const fs::path& folder) {
  const fs::path path = folder / "modelDescription.xml";
  if (std::error_code error; !fs::exists(path, error)) {
    return BadInput("there is no modelDescription.xml at the archive's top");
  }
  NLQ_ASSIGN_OR_RETURN(const std::string text,
                       ReadFile(path, kMaxModelDescriptionBytes));
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer(text.data(), text.size());
      !parsed) {
    return BadInput("modelDescription.xml, byte ", parsed.offset, ": ",
                    parsed.description());
  }
  const pugi::xml_node root = document.child("fmiModelDescription");
  ModelDescription model;
  NLQ_RETURN_IF_ERROR(ReadInterface(root, folder, model));
  NLQ_RETURN_IF_ERROR(
      Within("modelDescription.xml", ReadModelVariables(root, model)));
  return model;
}

}  // namespace nlq
