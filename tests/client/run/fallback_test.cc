// A run on a rig that rejects the finished design.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>

#include "client/run/run.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// The cheapest loop of this unstable plant has a phase margin of about 40°.
constexpr char kUnstableRig[] = R"(
A: [[1.1, 0.1], [0, 1.1]]
B: [[0], [0.1]]
Q: 1
R: 10
noise_std: 0.01
initial_state: {box: 0.1}
horizon: 60
replayable: false
)";

// Loses every episode of the first policy that is tried once it is armed.
class TrippingRig final : public Plant {
 public:
  const Description& description() const override {
    return rig_->description();
  }
  absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) override {
    return rig_->Start(request, cancelled);
  }
  absl::StatusOr<RolloutResult> Rollout(const RolloutRequest& request,
                                        const Cancelled& cancelled) override {
    RolloutResult result = Must(rig_->Rollout(request, cancelled));
    if (armed && rejected.empty())
      rejected.assign(request.gains.begin(), request.gains.end());
    if (std::ranges::equal(request.gains, rejected))
      std::ranges::fill(result.endings, Ending::kDiverged);
    return result;
  }

  bool armed = false;
  std::vector<double> rejected;

 private:
  std::unique_ptr<Plant> rig_ = MakePlant(kUnstableRig);
};

RunState LearnOnTrippingRig(const LearnOptions& options) {
  TrippingRig rig;
  const std::filesystem::path folder =
      absl::StrCat(::testing::TempDir(), "nlq-fallback-", getpid());
  RunState state{.options = options, .plant = rig.description()};
  const RunObserver observer{[&](const RunState& now) {
                               rig.armed = now.progress.stop.has_value();
                               return true;
                             },
                             [](int64_t) { return true; }};
  EXPECT_EQ(
      Message(Learn(rig, *Must(RunDirectory::Open(folder)), state, observer)),
      "");
  std::filesystem::remove_all(folder);
  EXPECT_FALSE(rig.rejected.empty());
  EXPECT_NE(state.progress.best->gains, rig.rejected);
  return state;
}

TEST(RejectedDesign, GivesWayToTheLastControllerThatRanWell) {
  const RunState state = LearnOnTrippingRig({.method = "guided"});
  EXPECT_EQ(state.verdict().status, Verdict::kWorks);
  EXPECT_THAT(state.progress.policy_notes,
              Contains(HasSubstr("the final design lost episodes")));
  EXPECT_THAT(state.verdict().reason, Not(HasSubstr("required")));
}

TEST(RejectedDesign, TakesItsMarginsWithIt) {
  const RunState state =
      LearnOnTrippingRig({.method = "guided", .phase_margin = 55});
  EXPECT_THAT(state.verdict().reason,
              HasSubstr("the required 55° can't be met"));
}

}  // namespace
}  // namespace nlq::testing
