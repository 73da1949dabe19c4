#include "client/explore/takeover.h"

#include <gmock/gmock.h>

#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

// "" if the probe leaves the plant to a regulator.
std::string ReasonToExplore(const std::string& yaml, uint64_t seed) {
  const auto plant = MakePlant(yaml);
  EpisodeRunner runner(*plant);
  return LacksSetpoint(plant->description(),
                       Must(ProbePlant(runner, {}, std::nullopt, seed)))
      .value_or("");
}

TEST(Takeover, FollowsFromACostThatIsHighestAtTheStart) {
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    EXPECT_THAT(ReasonToExplore(R"(
actions: [torque]
derivatives: {angle: rate, rate: -9*sin(angle) - 0.1*rate + 3*torque}
initial_state: {box: [0.3, 0.2]}
action_limit: 1
dt: 0.1
horizon: 100
cost: 1 + cos(angle) + 0.01*rate^2 + 0.01*torque^2
)",
                                seed),
                ::testing::HasSubstr("at its highest"));
  }
}

// The probe sees only a few speeds, which a quadratic can fit in any way.
TEST(Takeover, DoesNotFollowFromAnOutputThatIsConstantInEachEpisode) {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    EXPECT_EQ(ReasonToExplore(R"(
actions: [steer]
derivatives: {offset: speed*heading, heading: yaw - speed*bend, yaw: 3*speed*steer - 8*yaw, bend: -0.2*bend, speed: 0}
setpoint: [0, 0, 0, 0, 20]
initial_state: {box: [0.5, 0.02, 0, 0.003, 8]}
measurement_noise_std: [0.01, 0.001, 0.002, 0, 0]
delay: 0.15
action_limit: 0.3
dt: 0.05
horizon: 150
cost: offset^2 + 5*heading^2 + 300*change(steer)^2
)",
                              seed),
              "")
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace nlq::testing
