// A cart with an upright pole, as a plant server of its own.
#include <nlq/plant.h>

#include <array>
#include <cmath>
#include <random>

namespace {

constexpr double kDt = 0.04;
using State = std::array<double, 4>;

State Derivative(const State& x, double force) {
  constexpr double kCart = 1.0, kPole = 0.3, kLength = 0.6, kGravity = 9.81;
  const auto [pos, vel, theta, omega] = x;
  const double s = std::sin(theta), c = std::cos(theta);
  const double push =
      (force + kPole * s * (kLength * omega * omega - kGravity * c)) /
      (kCart + kPole * s * s);
  return {vel, push, omega, (kGravity * s - push * c) / kLength};
}

class CartPole : public nlq::sdk::Episode {
 public:
  void Reset(uint64_t seed, std::span<double> state) override {
    constexpr State kSpread = {1, 0.5, 0.7, 0.5};
    std::mt19937_64 generator(seed);
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (int i = 0; i < 4; ++i) state[i] = kSpread[i] * uniform(generator);
  }

  // One Runge-Kutta step.
  nlq::sdk::StepResult Step(std::span<const double> action,
                            std::span<double> state) override {
    const auto slope = [&](const State& direction, double time) {
      State x;
      for (int i = 0; i < 4; ++i) x[i] = state[i] + time * direction[i];
      return Derivative(x, action[0]);
    };
    const State a = slope({}, 0), b = slope(a, kDt / 2);
    const State c = slope(b, kDt / 2), d = slope(c, kDt);
    for (int i = 0; i < 4; ++i) {
      state[i] += kDt / 6 * (a[i] + 2 * b[i] + 2 * c[i] + d[i]);
    }
    return {};  // The cost comes from q and r.
  }
};

}  // namespace

int main(int argc, char** argv) {
  const nlq::sdk::PlantInfo info{
      .name = "cartpole",
      .states = {"pos", "vel", "theta", "omega"},
      .actions = {"force"},
      .basis = {"sin(theta) - theta", "omega^2*sin(theta)",
                "omega*(cos(theta) - 1)"},
      .horizon = 150,
      .dt = kDt,
      .accepts_starts = true,
      .q = {1, 0.1, 5, 0.1},
      .r = {0.05}};
  return nlq::sdk::Serve(argc, argv, info,
                         [] { return std::make_unique<CartPole>(); });
}
