#include "client/report/response.h"

#include <gmock/gmock.h>

#include "client/episode_runner.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

// One episode of 20 steps from x = 11, which is 1 above the setpoint.
Response ResponseTo(double gain, const std::string& keys) {
  const auto plant = testing::MakePlant(
      "{A: [[1]], B: [[1]], Q: 1, R: 1, setpoint: 10, trim: 2, "
      "initial_state: {box: 1}, " +
      keys + "}");
  Recording recording{.policy = {.gains = {gain}}, .horizon = 20, .seeds = {1}};
  const std::vector<double> starts = {11};
  recording.episodes = testing::Must(EpisodeRunner(*plant).Run(
      {.start = {recording.seeds, recording.horizon, starts},
       .gains = recording.policy.gains,
       .record = true}));
  return MeasureResponse(plant->description(), recording);
}

TEST(Response, HalvingTakesFiveStepsToReachFivePercent) {
  const Response response = ResponseTo(0.5, "");
  EXPECT_EQ(response.settling_steps, 5);
  EXPECT_THAT(response.peak_action, ::testing::ElementsAre(1.5));
  EXPECT_EQ(response.saturated_share, 0);
}

TEST(Response, CountsStepsAtALimit) {
  // The deviation falls by 1/8 a step for as long as it is 1/4 or more.
  EXPECT_DOUBLE_EQ(
      ResponseTo(0.5, "action_limit: {min: 1.875, max: 3}").saturated_share,
      7.0 / 20);
}

TEST(Response, ASlowOrTerminatedLoopHasNoSettlingTime) {
  EXPECT_FALSE(ResponseTo(0.01, "").settling_steps);
  EXPECT_FALSE(ResponseTo(-1, "state_limit: 20").settling_steps);
}

}  // namespace
}  // namespace nlq
