// The service and the client, over a real channel.
#include <gmock/gmock.h>
#include <grpcpp/channel.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common/random.h"
#include "common/rpc/channel.h"
#include "common/rpc/remote_plant.h"
#include "common/rpc/wire.h"
#include "nlq/v1/plant.grpc.pb.h"
#include "server/service/server.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Must;
using ::testing::Not;

class Protocol : public ::testing::Test {
 protected:
  // How the server answers the last of these requests.
  grpc::Status Step(const std::vector<v1::StepRequest>& requests) {
    grpc::ClientContext context;
    const auto stream = stub_->Step(&context);
    for (const v1::StepRequest& request : requests) {
      if (!stream->Write(request) || !stream->Read(&response_)) break;
    }
    stream->WritesDone();
    return stream->Finish();
  }

  grpc::Status Rollout(const v1::RolloutRequest& request) {
    grpc::ClientContext context;
    return stub_->Rollout(&context, request, &rollout_);
  }

  static v1::StepRequest Start(int episodes, int horizon) {
    v1::StepRequest request;
    request.mutable_start()->mutable_seeds()->Resize(episodes, 7);
    request.mutable_start()->set_horizon(horizon);
    return request;
  }

  static v1::StepRequest Actions(const std::vector<double>& actions) {
    v1::StepRequest request;
    request.mutable_actions()->Assign(actions.begin(), actions.end());
    return request;
  }

  std::unique_ptr<Plant> plant_ = testing::MakePlant(R"yaml(
    {states: [a, b], actions: [u], basis: ["sin(a)"], horizon: 30, Q: 1, R: 1,
     parameters: {secret: 0.87654}, next: [secret*a + 0.1*b, 0.9*b + u],
     initial_state: {box: 1}, state_limit: 5, action_limit: 9, noise_std: 0.1,
     measurement_noise_std: 0.01, setpoint: [0, 0.5], trim: 0.1, dt: 0.25})yaml");
  std::unique_ptr<Server> server_ =
      Must(Server::Start(*plant_, {.listen = "127.0.0.1:0"}));
  std::unique_ptr<v1::Plant::Stub> stub_ =
      v1::Plant::NewStub(Must(OpenChannel({.address = server_->address()})));
  v1::StepResponse response_;
  v1::RolloutResponse rollout_;
};

TEST_F(Protocol, DescribeCarriesAllThatIsPublicAndNoEquation) {
  EXPECT_EQ(Must(Connect({.address = server_->address()}))->description(),
            plant_->description());
  grpc::ClientContext context;
  v1::DescribeResponse response;
  ASSERT_TRUE(stub_->Describe(&context, {}, &response).ok());
  EXPECT_THAT(response.DebugString(), Not(HasSubstr("secret")));
  EXPECT_THAT(response.DebugString(), Not(HasSubstr("0.87654")));
}

TEST_F(Protocol, StepAndRolloutGiveTheSameBits) {
  const std::vector<uint64_t> seeds = EpisodeSeeds(1, 0, 70);
  std::vector<double> gains(seeds.size() * 3);
  std::vector<double> excitation(seeds.size() * 30);
  FillUniform(2, gains);
  FillNormal(3, excitation);
  const RolloutRequest request{
      {seeds, 30}, plant_->description().basis, gains, excitation, true};
  const RolloutResult local = Must(plant_->Rollout(request, NeverCancelled));
  ASSERT_THAT(local.endings,
              ::testing::IsSupersetOf({Ending::kHorizon, Ending::kTerminated}));
  for (const bool use_rollout : {true, false}) {
    const auto remote = Must(
        Connect({.address = server_->address(), .use_rollout = use_rollout}));
    const RolloutResult result = Must(remote->Rollout(request, NeverCancelled));
    EXPECT_EQ(result.costs, local.costs);
    EXPECT_EQ(result.endings, local.endings);
    EXPECT_EQ(result.steps, local.steps);
    EXPECT_EQ(result.states, local.states);
    EXPECT_EQ(result.actions, local.actions);
    EXPECT_EQ(result.step_costs, local.step_costs);
  }
}

TEST_F(Protocol, EndingsAreLeftOutOnlyOnRequestAndIfAllAreTheHorizon) {
  const auto listed = [&](bool brief, double gain) {
    v1::RolloutRequest request;
    request.mutable_start()->add_seeds(1);
    request.mutable_start()->set_horizon(30);
    request.add_gains(0);
    request.add_gains(gain);
    request.set_brief(brief);
    EXPECT_TRUE(Rollout(request).ok());
    EXPECT_EQ(rollout_.steps_size(), rollout_.endings_size());
    return rollout_.endings_size();
  };
  EXPECT_EQ(listed(false, 0.9), 1);
  EXPECT_EQ(listed(true, 0.9), 0);
  EXPECT_EQ(listed(true, -5), 1);  // It passes the state limit.
}

TEST_F(Protocol, AnEpisodeTooLongForOneMessageStillComesBack) {
  const std::vector<uint64_t> seeds = {1};
  // So many signals that a few hundred steps pass the limit.
  std::string states;
  for (int i = 0; i < 1000; ++i) states += "u0, ";
  const auto wide = testing::MakePlant(
      "{Q: 1, R: 1, initial_state: {box: 1}, next: [" + states + "]}");
  const auto server = Must(Server::Start(*wide, {.listen = "127.0.0.1:0"}));
  const std::vector<double> zeros(1000);
  const RolloutResult result =
      Must(Must(Connect({.address = server->address()}))
               ->Rollout({{seeds, 600}, {}, zeros, {}, true}, NeverCancelled));
  EXPECT_EQ(result.states.size(), 601'000);
  EXPECT_THAT(result.endings, ElementsAre(Ending::kHorizon));
}

TEST_F(Protocol, AnEndedEpisodeKeepsItsStateAndCostsNothing) {
  ASSERT_TRUE(Step({Start(2, 5), Actions({9, 0})}).ok());
  const double last = response_.states(1);
  ASSERT_TRUE(Step({Start(2, 5), Actions({9, 0}), Actions({9, 0})}).ok());
  EXPECT_EQ(response_.states(1), last);
  EXPECT_EQ(response_.costs(0), 0);
  EXPECT_THAT(response_.endings(),
              ElementsAre(v1::ENDING_TERMINATED, v1::ENDING_RUNNING));
  EXPECT_THAT(response_.steps(), ElementsAre(1, 2));
}

void ExpectInvalid(const grpc::Status& status, const std::string& message) {
  EXPECT_EQ(status.error_code(), grpc::StatusCode::INVALID_ARGUMENT) << message;
  EXPECT_THAT(status.error_message(), HasSubstr(message));
}

TEST_F(Protocol, AWrongRequestIsRefusedWithBothSizesAndTheServerGoesOn) {
  ExpectInvalid(Step({Start(2, 5), Actions({1, 2, 3})}),
                "actions: expected 2 values, got 3");
  ExpectInvalid(Step({Actions({1})}), "must hold a start");
  ExpectInvalid(Step({Start(0, 5)}), "seeds: expected at least 1, got 0");
  ExpectInvalid(Step({Start(1, 1), Actions({1}), Actions({1})}), "has ended");
  v1::StepRequest placed = Start(2, 5);
  placed.mutable_start()->add_starts(1);
  ExpectInvalid(Step({placed}), "starts: expected 4 values, got 1");

  v1::RolloutRequest request;
  *request.mutable_start() = Start(3, 5).start();
  request.add_gains(1);
  ExpectInvalid(Rollout(request), "expected 2 values for all episodes or 6");
  request.add_gains(1);
  request.add_excitation(1);
  ExpectInvalid(Rollout(request), "excitation: expected 15 values, got 1");
  request.clear_excitation();
  EXPECT_TRUE(Rollout(request).ok());
  request.add_gains(1);
  request.add_basis("secret*a");
  ExpectInvalid(Rollout(request), "unknown name 'secret'");
  EXPECT_TRUE(
      Step({Start(1, 5), Actions({1}), Start(2, 5), Actions({1, 2})}).ok());
}

// Requests for the fixture's plant, in which an array is now and then wrong.
class RandomRequests {
 public:
  explicit RandomRequests(int seed) : random_(seed) {}

  bool valid() const { return valid_; }
  int Pick(int count) { return static_cast<int>(random_() % count); }

  v1::Start Start() {
    v1::Start start;
    const int episodes = 2 + Pick(40);
    for (int e = 0; e < episodes; ++e) start.add_seeds(random_());
    start.set_horizon(Pick(6));
    if (Pick(2) == 0)
      Fill(2 * episodes, /*finite=*/true, *start.mutable_starts());
    return start;
  }

  v1::RolloutRequest Rollout() {
    v1::RolloutRequest request;
    const v1::Start& start = *request.mutable_start() = Start();
    for (int d = Pick(3); d > 0; --d)
      request.add_basis(d == 1 ? "log(a)" : "a/b");
    const int sets = Pick(2) == 0 ? 1 : start.seeds_size();
    Fill(sets * (2 + request.basis_size()), /*finite=*/false,
         *request.mutable_gains());
    if (Pick(2) == 0 && start.horizon() > 0) {
      Fill(start.seeds_size() * static_cast<int>(start.horizon()),
           /*finite=*/false, *request.mutable_excitation());
    }
    request.set_record(Pick(2) == 0);
    return request;
  }

  void Fill(int size, bool finite,
            google::protobuf::RepeatedField<double>& values) {
    constexpr double kOdd[] = {1e300, -1e-310, NAN, HUGE_VAL};
    if (Pick(8) == 0) {
      size += Pick(2) == 0 ? 1 : -1;
      valid_ = false;
    }
    for (int i = 0; i < size; ++i) {
      values.Add(Pick(30) == 0 ? kOdd[Pick(finite ? 2 : 4)]
                               : Pick(9) / 4.0 - 1);
    }
  }

 private:
  std::mt19937_64 random_;
  bool valid_ = true;
};

TEST_F(Protocol, ARandomRolloutIsRefusedIfWrongAndOtherwiseAnswered) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomRequests random(seed);
    const v1::RolloutRequest message = random.Rollout();
    ASSERT_EQ(Rollout(message).error_code(),
              random.valid() ? grpc::OK : grpc::INVALID_ARGUMENT);
    if (!random.valid()) continue;
    Policy structure;
    const RolloutRequest request = FromWire(message, structure);
    const RolloutResult result =
        Must(FromWire(rollout_, request, plant_->description()));
    // The last episode fares the same without the others.
    const RolloutResult alone = Must(plant_->Rollout(
        request.Slice(plant_->description(), result.episodes() - 1, 1),
        NeverCancelled));
    ASSERT_THAT(result.costs.back(),
                ::testing::NanSensitiveDoubleEq(alone.costs[0]));
    ASSERT_EQ(result.endings.back(), alone.endings[0]);
    for (int e = 0; e < result.episodes(); ++e) {
      if (result.endings[e] != Ending::kHorizon) continue;
      ASSERT_EQ(result.steps[e], request.start.horizon);
      ASSERT_TRUE(std::isfinite(result.costs[e]));
    }
  }
}

TEST_F(Protocol, ARandomStreamIsAnsweredUntilItIsWrongOrOver) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomRequests random(seed);
    std::vector<v1::StepRequest> requests(1);
    const v1::Start start = *requests[0].mutable_start() = random.Start();
    const auto running = [&] {
      return response_.endings().empty() ||
             std::ranges::contains(response_.endings(), v1::ENDING_RUNNING);
    };
    while (random.valid()) {
      ASSERT_TRUE(Step(requests).ok());
      ASSERT_EQ(response_.states_size(), 2 * start.seeds_size());
      ASSERT_TRUE(!running() || requests.size() <= start.horizon());
      random.Fill(start.seeds_size(), /*finite=*/false,
                  *requests.emplace_back().mutable_actions());
      if (!running()) break;
    }
    ASSERT_EQ(Step(requests).error_code(), grpc::INVALID_ARGUMENT);
  }
}

}  // namespace
}  // namespace nlq
