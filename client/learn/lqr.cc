#include "client/learn/lqr.h"

#include <nlohmann/json.hpp>

#include "client/learn/guided_state.h"
#include "client/learn/linear_start.h"

namespace nlq {
namespace {

class Lqr : public Method {
 public:
  explicit Lqr(LearnOptions options) : options_(std::move(options)) {}

  absl::Status Advance(EpisodeRunner& runner, Progress& progress) override {
    NLQ_ASSIGN_OR_RETURN(LinearStart fit, FindLinearStart(runner, options_));
    progress.horizon = fit.horizon;
    progress.start = options_.start.value_or(fit.k_lin);
    progress.iterate = progress.best = fit.k_lin;
    progress.stop = Stop{"solved the Riccati equation of the fit, for K^lin"};
    data_ = std::move(fit.data);
    NLQ_ASSIGN_OR_RETURN(const Model* model, FittedModel(runner.description()));
    if (model->equations.hidden) {
      progress.notes.emplace_back(
          "the plant has hidden states, such as dead time or a lag, which "
          "K^lin leaves out; "
          "--method guided makes up for them");
    }
    return absl::OkStatus();
  }

  // It stands in for the plant on the rare starts.
  absl::StatusOr<const Model*> FittedModel(const Description& plant) override {
    if (data_.rows() == 0) return nullptr;
    if (!model_) {
      NLQ_ASSIGN_OR_RETURN(
          model_,
          ModelOf(plant, ClassOf(options_, plant).basis, data_, options_.seed));
    }
    return &*model_;
  }

  nlohmann::json Save() const override { return ToJson({.data = data_}); }
  void Load(const nlohmann::json& saved) override {
    if (!saved.is_null()) data_ = GuidedStateFromJson(saved).data;
  }

 private:
  Dataset data_;
  std::optional<Model> model_;
  LearnOptions options_;
};

}  // namespace

std::unique_ptr<Method> MakeLqrMethod(const LearnOptions& options) {
  return std::make_unique<Lqr>(options);
}

}  // namespace nlq
