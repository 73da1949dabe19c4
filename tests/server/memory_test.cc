// Policies with memory or a perturbation, in process and over a real channel.
#include <gmock/gmock.h>
#include <grpcpp/channel.h>

#include <algorithm>
#include <cmath>

#include "common/features.h"
#include "common/file/signals.h"
#include "common/limits.h"
#include "common/lists.h"
#include "common/message_size.h"
#include "common/perturbation.h"
#include "common/random.h"
#include "common/rpc/channel.h"
#include "common/rpc/remote_plant.h"
#include "common/rpc/wire.h"
#include "nlq/v1/plant.grpc.pb.h"
#include "server/service/footprint.h"
#include "server/service/server.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using testing::Must;
using ::testing::Pointwise;

constexpr int kHorizon = 20;
constexpr int kEpisodes = 70;

// A server from before has_memory and has_perturbation.
class Forgetful final : public Plant {
 public:
  explicit Forgetful(Plant& plant)
      : plant_(plant), description_(plant.description()) {
    description_.has_memory = false;
    description_.has_perturbation = false;
  }
  const Description& description() const override { return description_; }
  absl::StatusOr<std::unique_ptr<Batch>> Start(
      const StartRequest& request, const Cancelled& cancelled) override {
    return plant_.Start(request, cancelled);
  }
  absl::StatusOr<RolloutResult> Rollout(const RolloutRequest& request,
                                        const Cancelled& cancelled) override {
    RolloutRequest understood = request;
    understood.memory = nullptr;
    understood.perturbation = 0;
    return plant_.Rollout(understood, cancelled);
  }

 private:
  Plant& plant_;
  Description description_;
};

class PolicyWithMemory : public ::testing::Test {
 protected:
  PolicyWithMemory() {
    FillUniform(2, gains_);
    FillNormal(3, excitation_);
  }

  RolloutRequest Request(bool excited) const {
    RolloutRequest request =
        RolloutRequest::Of(policy_, {seeds_, kHorizon}, /*record=*/true);
    request.gains = gains_;
    if (excited) request.excitation = excitation_;
    return request;
  }

  // How the server answers a request that no client has checked.
  absl::Status Send(const Memory& memory) {
    RolloutRequest request = Request(false);
    request.memory = &memory;
    v1::RolloutRequest message;
    ToWire(request, message);
    grpc::ClientContext context;
    v1::RolloutResponse response;
    return FromWire(
        v1::Plant::NewStub(Must(OpenChannel({.address = server_->address()})))
            ->Rollout(&context, message, &response));
  }

  void ExpectSameBits(const ConnectOptions& options) {
    const RolloutRequest request = Request(true);
    const RolloutResult local = Must(plant_->Rollout(request, NeverCancelled));
    ASSERT_THAT(local.endings, ::testing::IsSupersetOf(
                                   {Ending::kHorizon, Ending::kTerminated}));
    const RolloutResult remote =
        Must(Must(Connect(options))->Rollout(request, NeverCancelled));
    EXPECT_EQ(remote.costs, local.costs);
    EXPECT_EQ(remote.states, local.states);
    EXPECT_EQ(remote.actions, local.actions);
  }

  std::unique_ptr<Plant> plant_ = testing::MakePlant(R"yaml(
    {states: [y], actions: [u], Q: 1, R: 1, next: [0.9*y + u], setpoint: 0.5,
     trim: 0.1, initial_state: {box: 1}, state_limit: 3, action_limit: 0.6,
     noise_std: 0.1, measurement_noise_std: 0.01})yaml");
  std::unique_ptr<Server> server_ =
      Must(Server::Start(*plant_, {.listen = "127.0.0.1:0"}));
  // A leaky sum of the error, and the latest action with a little of a product.
  Policy policy_{.basis = {"sum", "y*past"},
                 .memory = {.names = {"sum", "past"},
                            .terms = {"u*sum"},
                            .update = {1, 0.5, 0, 0, 0, 0, 0, 0, 1, 0.25},
                            .start = {2, 0, 0, -0.3}}};
  std::vector<uint64_t> seeds_ = EpisodeSeeds(1, 0, kEpisodes);
  std::vector<double> gains_ = std::vector<double>(seeds_.size() * 3);
  std::vector<double> excitation_ =
      std::vector<double>(seeds_.size() * kHorizon);
};

TEST_F(PolicyWithMemory, FollowsItsEquationsAndSeesTheAppliedAction) {
  for (const bool excited : {false, true}) {
    const RolloutResult result =
        Must(plant_->Rollout(Request(excited), NeverCancelled));
    int clipped = 0;
    for (ptrdiff_t e = 0; e < kEpisodes; ++e) {
      const auto y = Slice(result.states, e * (kHorizon + 1), result.steps[e]);
      const auto u = Slice(result.actions, e * kHorizon, result.steps[e]);
      const auto k = Slice(gains_, 3 * e, 3);
      double sum = 2 * (y[0] - 0.5);
      double past = -0.3;
      std::vector<double> psi;
      for (int t = 0; t < result.steps[e]; ++t) {
        psi.insert(psi.end(), {y[t] - 0.5, sum, y[t] * past});
        const double wanted = 0.1 - k[0] * (y[t] - 0.5) - k[1] * sum -
                              k[2] * y[t] * past +
                              (excited ? excitation_[e * kHorizon + t] : 0);
        const double limited = std::clamp(wanted, -0.6, 0.6);
        clipped += static_cast<int>(limited != wanted);
        ASSERT_NEAR(u[t], excited ? limited : wanted, 1e-12);
        const double applied = std::clamp(u[t], -0.6, 0.6);
        past = applied - 0.1 + 0.25 * applied * sum;
        sum = y[t] - 0.5 + 0.5 * sum;
      }
      ASSERT_THAT(Must(ReplayFeatures(plant_->description(), policy_, y, u)),
                  Pointwise(DoubleNear(1e-12), psi));
    }
    EXPECT_GT(clipped, 0);
  }
}

TEST_F(PolicyWithMemory, AnEpisodeAloneOnSharedGainsGivesTheSameBits) {
  const RolloutRequest all = Request(true);
  const RolloutRequest one = all.Slice(plant_->description(), kEpisodes - 1, 1);
  EXPECT_EQ(Must(plant_->Rollout(one, NeverCancelled)).costs[0],
            Must(plant_->Rollout(all, NeverCancelled)).costs.back());
}

TEST_F(PolicyWithMemory, StepAndRolloutGiveTheSameBits) {
  ExpectSameBits({.address = server_->address(), .use_rollout = true});
  ExpectSameBits({.address = server_->address(), .use_rollout = false});
}

TEST_F(PolicyWithMemory, RunsOverStepOnAnOlderServerOrReplica) {
  Forgetful forgetful(*plant_);
  const auto older = Must(Server::Start(forgetful, {.listen = "127.0.0.1:0"}));
  ExpectSameBits({.address = older->address()});
  const ConnectOptions both{.address = absl::StrCat("ipv4:", older->address(),
                                                    ",", server_->address())};
  EXPECT_EQ(Must(Connect(both))->replicas(), 2);
  ExpectSameBits(both);
}

TEST_F(PolicyWithMemory, APerturbationGivesTheBitsOfItsGainsOnAnyServer) {
  Forgetful forgetful(*plant_);
  const auto older = Must(Server::Start(forgetful, {.listen = "127.0.0.1:0"}));
  const std::vector<double> centre = {0.4, 0.1, 0};
  WritePerturbedGains(seeds_, centre, 0.2, gains_);
  for (const Policy& policy : {Policy(policy_), Policy{{"y^2", "sin(y)"}}}) {
    policy_ = policy;
    RolloutRequest request = Request(false);
    const RolloutResult sent = Must(plant_->Rollout(request, NeverCancelled));
    request.gains = centre;
    request.perturbation = 0.2;
    for (const ConnectOptions& options :
         {ConnectOptions{.address = server_->address()},
          ConnectOptions{.address = server_->address(), .use_rollout = false},
          ConnectOptions{.address = older->address()}}) {
      EXPECT_EQ(Must(Must(Connect(options))->Rollout(request, NeverCancelled))
                    .actions,
                sent.actions);
    }
  }
}

TEST_F(PolicyWithMemory, APerturbationNeedsARadiusAndOneSetOfGains) {
  RolloutRequest request = Request(false);
  const auto refusal = [&](double radius) {
    request.perturbation = radius;
    return testing::Message(Validate(request, plant_->description()));
  };
  EXPECT_THAT(refusal(-1), HasSubstr("perturbation: expected a finite number"));
  EXPECT_THAT(refusal(NAN), HasSubstr("got nan"));
  EXPECT_THAT(refusal(1), HasSubstr("perturbed: expected 3 values, got 210"));
}

TEST_F(PolicyWithMemory, RunsOverStepWhenTooLargeForAMessage) {
  const size_t small = Footprint(*plant_, Request(true));
  Memory& memory = policy_.memory;
  memory.names = Join(memory.names, DefaultNames("z", 798));
  memory.update.assign(size_t{800} * 803, 1e-3);
  memory.start.assign(size_t{800} * 2, 0.1);
  const Description& plant = plant_->description();
  EXPECT_EQ(MaxRolloutEpisodes(plant, RolloutShape::Of(Request(true), plant)),
            0);
  EXPECT_GT(Footprint(*plant_, Request(true)),
            small + memory.update.size() * sizeof(double));
  ExpectSameBits({.address = server_->address()});
}

TEST_F(PolicyWithMemory, AMalformedOneIsRefusedWithItsCause) {
  const auto expect_refused = [&](const auto& spoil, absl::StatusCode code,
                                  const char* message) {
    Memory memory = policy_.memory;
    spoil(memory);
    const absl::Status status = Send(memory);
    EXPECT_EQ(status.code(), code) << status;
    EXPECT_THAT(testing::Message(status), HasSubstr(message));
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  constexpr auto kTooLarge = absl::StatusCode::kResourceExhausted;
  EXPECT_TRUE(Send(policy_.memory).ok());
  expect_refused([](Memory& m) { m.update.pop_back(); }, kInvalid,
                 "memory: update: expected 10 values, got 9");
  expect_refused([](Memory& m) { m.start.clear(); }, kInvalid,
                 "memory: start: expected 4 values, got 0");
  expect_refused([](Memory& m) { m.names.clear(); }, kInvalid, "at least 1");
  expect_refused([](Memory& m) { m.names[1] = "u"; }, kInvalid,
                 "'u' is already one of the plant's");
  expect_refused([](Memory& m) { m.terms[0] = "w"; }, kInvalid,
                 "unknown name 'w'");
  expect_refused([](Memory& m) { m.names = DefaultNames("z", kMaxMemory + 1); },
                 kTooLarge, "the limit is 1024 names");
  // Refused before it is parsed, which would take forty times its size.
  expect_refused([](Memory& m) { m.terms.resize(100'000); }, kTooLarge,
                 "too many fields");
}

}  // namespace
}  // namespace nlq
