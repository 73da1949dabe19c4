#include "client/policy_file.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <random>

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

// Any sizes, any finite doubles, and names that YAML or JSON might mangle.
StoredPolicy RandomPolicy(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto number = [&] {
    const auto any = std::bit_cast<double>(random());
    return std::isfinite(any) && random() % 4 > 0
               ? any
               : static_cast<double>(random() % 3);
  };
  std::vector<std::string> names = {"x",  "θ₁",  "null", "true", "no",
                                    "e5", "NaN", "_",    "角度", "𝜔"};
  std::ranges::shuffle(names, random);
  const auto split = names.begin() + 1 + static_cast<int>(random() % 5);
  StoredPolicy stored{
      {.states = {names.begin(), split},
       .actions = {split, split + 1 + static_cast<int>(random() % 3)},
       .dt = std::abs(number())}};
  auto& [plant, policy] = stored;
  std::generate_n(std::back_inserter(plant.setpoint), plant.n(), number);
  std::generate_n(std::back_inserter(plant.trim), plant.p(), number);
  for (int i = 0; i < plant.p(); ++i) {
    plant.action_limit.min.push_back(random() % 2 > 0 ? -HUGE_VAL
                                                      : -std::abs(number()));
    plant.action_limit.max.push_back(random() % 2 > 0 ? HUGE_VAL
                                                      : std::abs(number()));
  }
  for (const std::string& term : {std::string("1"), "sin(" + names[0] + ")",
                                  "max(" + names[0] + ", 1e-3)"}) {
    if (random() % 2 > 0) policy.basis.push_back(term);
  }
  plant.basis = policy.basis;
  std::generate_n(std::back_inserter(policy.gains),
                  plant.p() * (plant.n() + policy.basis.size()), number);
  EXPECT_EQ(Message(Complete(plant)), "");
  return stored;
}

TEST_F(PolicyFile, AnyPolicyReadsBackBitForBit) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const auto [plant, policy] = RandomPolicy(seed);
    const std::string text = FormatPolicyFile(plant, policy, 12);
    SCOPED_TRACE(text);
    const std::string notepad =
        "\uFEFF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
    const StoredPolicy read =
        Must(ParsePolicy(seed % 2 > 0 ? text : notepad, nullptr));
    ASSERT_EQ(read.policy, policy);
    ASSERT_EQ(read.plant, plant);
    ASSERT_EQ(Must(ParsePolicy(text, &plant)).policy, policy);
  }
}

TEST_F(PolicyFile, WithNoPlantTheNamesGiveTheSizes) {
  const auto error = [](const char* text) {
    return Message(ParsePolicy(text, nullptr).status());
  };
  EXPECT_EQ(
      Must(ParsePolicy(R"({"K1": [1, 2], "states": "x"})", nullptr)).plant.p(),
      2);
  EXPECT_THAT(error(R"({"K1": [[1,5, 2]], "states": ["a", "b"]})"),
              HasSubstr("decimal comma"));
  EXPECT_THAT(error(R"({"K1": [[1, 2], [3]]})"), HasSubstr("ragged"));
  EXPECT_THAT(error(R"({"K1": [[1, 2]], "K2": [[3]]})"), HasSubstr("'basis'"));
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
