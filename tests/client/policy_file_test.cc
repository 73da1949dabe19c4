#include "client/policy_file.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Message;
using testing::Must;

class PolicyFile : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  const std::filesystem::path& Save(const std::string& text) {
    std::ofstream(path_, std::ios::binary) << text;
    return path_;
  }

  std::string Error(const std::string& text) {
    return Message(ReadPolicyFor(Save(text), tanks_).status());
  }

  const Description tanks_ = testing::ExamplePlant("tanks")->description();
  const std::filesystem::path path_ =
      absl::StrCat(::testing::TempDir(), "policy-", getpid(), ".json");
};

TEST_F(PolicyFile, ReadsBackEveryBit) {
  const Policy policy{{"upper^2"}, {0.1, 1.0 / 3, -2e-300}};
  Save(FormatPolicyFile(tanks_, policy, 12));
  EXPECT_EQ(Must(ReadPolicyFor(path_, tanks_)), policy);
  const StoredPolicy stored = Must(ReadPolicyFile(path_));
  EXPECT_EQ(stored.policy, policy);
  EXPECT_EQ(stored.plant.Names(), tanks_.Names());
  EXPECT_EQ(stored.plant.setpoint, tanks_.setpoint);
  EXPECT_EQ(stored.plant.trim, tanks_.trim);
  EXPECT_EQ(stored.plant.action_limit, tanks_.action_limit);
  EXPECT_EQ(stored.plant.dt, tanks_.dt);
}

TEST_F(PolicyFile, FormatOneStillOpens) {
  const StoredPolicy stored = Must(ReadPolicyFile(Save(R"json({
    "format": 1, "K1": [[1.5, 2]], "K2": [[3]], "basis": ["sin(θ)"],
    "states": ["θ", "ω"], "actions": ["u"], "setpoint": [0.5, 0], "trim": [1],
    "action_limit": {"min": [null], "max": [4]}, "dt": null, "plant_steps": 9})json")));
  EXPECT_THAT(stored.policy.gains, ElementsAre(1.5, 2, 3));
  EXPECT_EQ(stored.plant.action_limit, (Bounds{{-INFINITY}, {4}}));
}

TEST_F(PolicyFile, GainsAloneTakeTheRestFromThePlant) {
  EXPECT_EQ(Must(ReadPolicyFor(
                Save("\xEF\xBB\xBF{\"K1\": [+1., 2e0],\r\n\"K2\": [[3, 4]]}"),
                tanks_)),
            (Policy{tanks_.basis, {1, 2, 3, 4}}));
  EXPECT_EQ(Must(ReadPolicyFor(Save(R"({"K1": [[1, 2]]})"), tanks_)),
            (Policy{{}, {1, 2}}));
}

TEST_F(PolicyFile, AHistoryLineNeedsItsPlant) {
  Save(R"({"iteration": 3, "cost": null, "K1": [[1, 2]], "K2": [[3, 4]]})");
  EXPECT_TRUE(ReadPolicyFor(path_, tanks_).ok());
  EXPECT_THAT(Message(ReadPolicyFile(path_).status()),
              HasSubstr("policy.json"));
}

TEST_F(PolicyFile, APolicyThatDoesNotFitIsRefused) {
  EXPECT_THAT(Error(R"({"K1": [[1, 2, 3]]})"), HasSubstr("a 1 x 2 matrix"));
  EXPECT_THAT(Error(R"({"K1": [[1, NaN]]})"), HasSubstr("finite"));
  EXPECT_THAT(Error(R"({"K1": [[1, 2]], "k2": 1})"), HasSubstr("mean 'K2'"));
  EXPECT_THAT(Error(R"({"K1": [[1, 2]], "basis": ["1"]})"), HasSubstr("'K2'"));
  EXPECT_THAT(Error(R"({"format": 2, "K3": 1})"), HasSubstr("reads format 1"));
  for (const char* other : {R"("states": ["lower", "upper"])",
                            R"("setpoint": 0)", R"("trim": 0)", R"("dt": 2)"}) {
    EXPECT_THAT(Error(absl::StrCat("{\"K1\": [[1, 2]],\n", other, "}")),
                ::testing::ContainsRegex("line 2: .*another plant"));
  }
}

}  // namespace
}  // namespace nlq
