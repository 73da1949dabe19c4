#include "client/policy_file.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "client/synthesise/on_basis.h"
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
  auto& [plant, policy, verdict] = stored;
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
  if (Memory& memory = policy.memory; random() % 2 > 0) {
    memory.names = {names.end() - 1 - static_cast<int>(random() % 2),
                    names.end()};
    if (random() % 2 > 0)
      memory.terms = {names.back() + "*" + plant.actions[0]};
    if (random() % 2 > 0) policy.basis.push_back(names.back());
    std::generate_n(std::back_inserter(memory.update),
                    memory.size() * UpdateWidth(memory, plant), number);
    std::generate_n(std::back_inserter(memory.start),
                    memory.size() * (plant.n() + 1), number);
  } else {
    plant.basis = policy.basis;
  }
  std::generate_n(std::back_inserter(policy.gains),
                  plant.p() * (plant.n() + policy.basis.size()), number);
  EXPECT_EQ(Message(Complete(plant)), "");
  return stored;
}

TEST_F(PolicyFile, AnyPolicyReadsBackBitForBit) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const auto [plant, policy, verdict] = RandomPolicy(seed);
    const std::string text = FormatPolicyFile(plant, policy, 12);
    SCOPED_TRACE(text);
    ASSERT_THAT(text, HasSubstr(policy.memory.size() > 0 ? "\"format\": 2,"
                                                         : "\"format\": 1,"));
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
  EXPECT_THAT(Error(R"({"format": 3, "K3": 1})"),
              HasSubstr("reads formats 1 and 2, got 3"));
  for (const char* other : {R"("states": ["lower", "upper"])",
                            R"("setpoint": 0)", R"("trim": 0)", R"("dt": 2)"}) {
    EXPECT_THAT(Error(absl::StrCat("{\"K1\": [[1, 2]],\n", other, "}")),
                ::testing::ContainsRegex("line 2: .*another plant"));
  }
}

// An integrator on the first state.
Policy Integral() {
  return {{"z"}, {1, 2, 3}, {{"z"}, {}, {1, 0, 1, 0}, {0, 0, 5}}};
}

TEST_F(PolicyFile, AHistoryLineKeepsTheMemory) {
  nlohmann::ordered_json line = GainsToJson(tanks_, Integral());
  line["iteration"] = 3;
  line["basis"] = Integral().basis;
  EXPECT_EQ(Must(ReadPolicyFor(Save(line.dump()), tanks_)), Integral());
}

TEST_F(PolicyFile, AnotherBasisKeepsTheMemory) {
  EXPECT_EQ(OnBasis(Integral(), {"1", "z"}, 2),
            (Policy{{"1", "z"}, {1, 2, 0, 3}, Integral().memory}));
}

TEST_F(PolicyFile, AMemoryNeedsOnlyNamesAndAnUpdate) {
  Policy expected = Integral();
  expected.memory.start = {0, 0, 0};
  EXPECT_EQ(Must(ReadPolicyFor(Save("{K1: [1, 2], K2: 3, basis: z, memory: "
                                    "{names: z, update: [1, 0, 1, 0]}}"),
                               tanks_)),
            expected);
}

TEST_F(PolicyFile, AMemoryThatDoesNotFitIsRefused) {
  const std::string action = tanks_.actions[0];
  const std::pair<std::string, std::string> cases[] = {
      {"names: z, update: [[1, 0, 1]]", "update: expected a 1 x 4 matrix"},
      {"names: z, terms: z, update: [1, 0, 1, 0]", "a 1 x 5 matrix"},
      {"names: z, update: [1, 0, 1, 0], start: [1, 2]",
       "start: expected a 1 x 3 matrix"},
      {"names: z, update: [1, 0, 1, .inf]", "finite"},
      {"names: z, terms: w, update: 1", "unknown name 'w'"},
      {"names: [], update: []", "at least 1 name"},
      {"names: [z, z], update: 1", "duplicate name 'z'"},
      {"update: 1, names: " + action, "already one of the plant's"},
      {"names: z", "'update'"},
      {"names: z, updates: 1", "mean 'update'"}};
  for (const auto& [memory, message] : cases) {
    EXPECT_THAT(Error("{K1: [1, 2],\nmemory: {" + memory + "}}"),
                ::testing::AllOf(HasSubstr("line 2: "), HasSubstr(message)));
  }
  const std::string memory = "memory: {names: z, update: [1, 0, 1, 0]}}";
  EXPECT_THAT(Error("{format: 1, K1: [1, 2], " + memory),
              HasSubstr("with 'memory' is format 2"));
  EXPECT_THAT(Error("{format: 2, K1: [1, 2]}"),
              HasSubstr("without 'memory' is format 1"));
  // An action can't depend on itself.
  EXPECT_THAT(Error("{K1: [1, 2], K2: 1, basis: " + action + ", " + memory),
              HasSubstr("unknown name"));
}

TEST_F(PolicyFile, AVerdictReadsBackWithAnyReason) {
  const auto again = [&](const std::optional<Verdict>& verdict) {
    return Must(ParsePolicy(FormatPolicyFile(tanks_, Integral(), 0, verdict),
                            nullptr))
        .verdict;
  };
  EXPECT_FALSE(again({}).has_value());
  for (const Verdict& verdict :
       {Verdict{Verdict::kConverged, "", 0.004},
        Verdict{Verdict::kWorks, "null"},
        Verdict{Verdict::kUntried, "\"a\"\n\\ \x7F \u0085 \u2028 \uFFFF 𝜔", 0},
        Verdict{Verdict::kFails, "it fell"}}) {
    const Verdict read = again(verdict).value_or(Verdict{.reason = "absent"});
    EXPECT_EQ(read.status, verdict.status);
    EXPECT_EQ(read.reason, verdict.reason);
    EXPECT_EQ(read.gap_bound, verdict.gap_bound);
  }
  EXPECT_EQ(again(Verdict{.reason = "cut \xCE"}).value_or(Verdict()).reason,
            "cut \uFFFD");
  EXPECT_THAT(Error("{K1: [1, 2], verdict: {status: good}}"),
              HasSubstr("one of converged, works, untried, fails"));
}

}  // namespace
}  // namespace nlq
