#include "client/learn/guided.h"

#include <nlohmann/json.hpp>

#include "client/learn/correcting.h"
#include "client/learn/guided_state.h"
#include "client/learn/modelling.h"

namespace nlq {
namespace {

class Guided : public Method {
 public:
  explicit Guided(LearnOptions options) : options_(std::move(options)) {}

  absl::Status Advance(EpisodeRunner& runner, Progress& progress) override {
    const Iteration run{options_, runner, progress, state_, model_};
    if (!progress.start) return BeginModelling(run);
    if (!model_) NLQ_RETURN_IF_ERROR(run.Rebuild());
    return state_.correction ? ContinueCorrecting(run) : ContinueModelling(run);
  }

  nlohmann::json Save() const override { return ToJson(state_); }

  void Load(const nlohmann::json& saved) override {
    state_ = GuidedStateFromJson(saved);
    model_.reset();
  }

 private:
  LearnOptions options_;
  GuidedState state_;
  std::optional<Model> model_;
};

}  // namespace

std::unique_ptr<Method> MakeGuidedMethod(const LearnOptions& options) {
  return std::make_unique<Guided>(options);
}

}  // namespace nlq
