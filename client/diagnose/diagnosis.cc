#include "client/diagnose/diagnosis.h"

#include <algorithm>

#include "client/diagnose/assumptions.h"
#include "client/diagnose/guarantee.h"
#include "client/diagnose/trials.h"

namespace nlq {

absl::StatusOr<std::vector<Finding>> Diagnose(EpisodeRunner& runner,
                                              const Policy& policy,
                                              const SurveyOptions& options) {
  NLQ_ASSIGN_OR_RETURN(const Survey survey,
                       SurveyPlant(runner, policy, options));
  PaperConstants constants;
  std::vector<Finding> findings = {
      CheckForm(survey), CheckBasis(survey, constants),
      CheckCost(survey, constants), CheckStarts(survey, constants),
      CheckControllability(survey, constants)};
  const Judgement assumptions =
      std::ranges::max(findings, {}, &Finding::verdict).verdict;
  findings.push_back(CheckAdmissible(survey, constants));
  findings.push_back(CheckTheorem(survey, constants, assumptions));
  NLQ_ASSIGN_OR_RETURN(findings.emplace_back(),
                       MeasureCurvature(runner, survey, constants));
  NLQ_ASSIGN_OR_RETURN(findings.emplace_back(), MoveOutward(runner, survey));
  return findings;
}

}  // namespace nlq
