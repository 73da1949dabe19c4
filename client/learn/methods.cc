#include "client/learn/methods.h"

#include "client/explore/explore.h"
#include "client/learn/descent.h"
#include "client/learn/guided.h"
#include "client/learn/lqr.h"

namespace nlq {

std::span<const MethodEntry> AllMethods() {
  static const std::vector<std::string> kDescentFlags = {
      "--rollouts", "--radius", "--step-size", "--iterations"};
  static const std::vector<MethodEntry> kMethods = {
      {"guided",
       MakeGuidedMethod,
       {"--tolerance", "--basis auto", "--memory", "--structure", "--data"}},
      {kExploreMethod,
       [](const LearnOptions& options) { return MakeExploreMethod(options); }},
      {"two-point", MakeTwoPointMethod, kDescentFlags},
      {"paper", MakePaperMethod, kDescentFlags},
      {"lqr", MakeLqrMethod},
  };
  return kMethods;
}

absl::StatusOr<const MethodEntry*> FindMethod(const std::string& name) {
  for (const MethodEntry& method : AllMethods()) {
    if (method.name == name) return &method;
  }
  return BadInput("there is no method called '", name, "'");
}

}  // namespace nlq
