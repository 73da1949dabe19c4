#include "client/learn/method.h"

#include "client/learn/assessment.h"

namespace nlq {

absl::StatusOr<std::optional<Assessment>> Method::Assess(
    EpisodeRunner& runner, const LearnOptions& options, Progress& progress) {
  NLQ_ASSIGN_OR_RETURN(const Model* model, FittedModel(runner.description()));
  return nlq::Assess(runner, options, model, progress);
}

}  // namespace nlq
