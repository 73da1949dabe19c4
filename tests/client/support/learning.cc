#include "tests/client/support/learning.h"

#include <absl/strings/str_join.h>
#include <hwy/targets.h>

#include <nlohmann/json.hpp>

#include "client/learn/assessment.h"
#include "client/learn/guided.h"
#include "common/lists.h"
#include "tests/support/plants.h"

namespace nlq::testing {
namespace {

constexpr int64_t kTargets[] = {HWY_STATIC_TARGET, HWY_AVX2, HWY_AVX3};

}  // namespace

std::string Learned::notes() const {
  return absl::StrJoin(Join(progress.policy_notes, progress.notes), "\n");
}

bool Holds(const Verdict& verdict) {
  return verdict.status == Verdict::kConverged ||
         verdict.status == Verdict::kWorks;
}

LearnOptions StaticLinear() {
  return {.basis = std::vector<std::string>(), .memory = 0};
}

std::vector<int> EachInstructionSet::Supported() {
  // The first call comes before any test has narrowed the choice.
  static const int64_t available = hwy::SupportedTargets();
  std::vector<int> supported = {0};
  for (int i = 1; i < std::ssize(kTargets); ++i) {
    if (kTargets[i] != kTargets[0] && (available & kTargets[i]) != 0) {
      supported.push_back(i);
    }
  }
  return supported;
}

std::string EachInstructionSet::NameOf(
    const ::testing::TestParamInfo<int>& info) {
  return hwy::TargetName(kTargets[info.param]);
}

void EachInstructionSet::SetUp() {
  hwy::SetSupportedTargetsForTest(kTargets[GetParam()]);
}

void EachInstructionSet::TearDown() { hwy::SetSupportedTargetsForTest(0); }

uint64_t EachInstructionSet::Seed() {
  return 1 + GetParam() + std::size(kTargets) * GTEST_FLAG_GET(random_seed);
}

bool EachInstructionSet::SkipsSlowTests() {
#ifdef __SANITIZE_ADDRESS__
  const bool skips = true;  // Each would take minutes.
#else
  const bool skips = GetParam() != Supported().back();
#endif
  return skips && !GTEST_FLAG_GET(also_run_disabled_tests);
}

Learned EachInstructionSet::Learn(Plant& plant, LearnOptions options,
                                  bool reload) {
  options.seed = Seed();
  EpisodeRunner runner(plant,
                       options.max_steps.value_or(EpisodeRunner::kNoBudget));
  std::unique_ptr<Method> method = MakeGuidedMethod(options);
  Learned learned;
  Progress& progress = learned.progress;
  for (; !progress.stop && learned.status.ok(); ++progress.iteration) {
    learned.status = method->Advance(runner, progress);
    if (!reload) continue;
    const std::vector<uint8_t> saved = nlohmann::json::to_cbor(method->Save());
    method = MakeGuidedMethod(options);
    method->Load(nlohmann::json::from_cbor(saved));
  }
  if (learned.status.ok()) Must(method->Assess(runner, options, progress));
  learned.steps = runner.steps();
  return learned;
}

Learned EachInstructionSet::Succeeds(Plant& plant,
                                     const LearnOptions& options) {
  Learned learned = Learn(plant, options);
  EXPECT_EQ(Message(learned.status), "");
  EXPECT_TRUE(Holds(learned.verdict())) << learned.verdict().reason;
  return learned;
}

}  // namespace nlq::testing
