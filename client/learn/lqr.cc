#include "client/learn/lqr.h"

#include <nlohmann/json.hpp>

#include "client/learn/linear_start.h"

namespace nlq {
namespace {

class Lqr : public Method {
 public:
  explicit Lqr(LearnOptions options) : options_(std::move(options)) {}

  absl::Status Advance(EpisodeRunner& runner, Progress& progress) override {
    NLQ_ASSIGN_OR_RETURN(const LinearStart fit,
                         FindLinearStart(runner, options_));
    progress.horizon = fit.horizon;
    progress.start = options_.start.value_or(fit.k_lin);
    progress.iterate = progress.best = fit.k_lin;
    progress.notes = fit.notes;
    if (fit.fallback) {
      progress.stop = Stop{.success = false,
                           .reason =
                               "K^lin is unstable on the plant itself; the "
                               "other methods start from a fit near the "
                               "setpoint instead"};
    } else {
      progress.stop = Stop{.reason = "solved the Riccati equation of the fit"};
    }
    return absl::OkStatus();
  }

  nlohmann::json Save() const override { return {}; }
  void Load(const nlohmann::json& /*saved*/) override {}

 private:
  LearnOptions options_;
};

}  // namespace

std::unique_ptr<Method> MakeLqrMethod(const LearnOptions& options) {
  return std::make_unique<Lqr>(options);
}

}  // namespace nlq
