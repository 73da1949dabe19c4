// Runs the guided method in process, under each instruction set.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "client/learn/method.h"
#include "client/learn/options.h"
#include "common/plant.h"

namespace nlq::testing {

// The share of the best cost that a run aims to come within, by default.
inline constexpr double kTolerance = 1e-3;
inline constexpr double kAimOnARig = 0.05;

struct Learned {
  absl::Status status;
  Progress progress;
  int64_t steps = 0;

  const Policy& policy() const { return progress.best.value(); }
  const Verdict& verdict() const { return progress.verdict.value(); }
  std::string notes() const;
};

// Whether it says that the plant showed the policy to hold.
bool Holds(const Verdict& verdict);

// Options that leave a run nothing to choose but K1.
LearnOptions StaticLinear();

// Each instruction set rounds in its own way and has its own seed. To try other
// seeds, pass --gtest_random_seed=N.
class EachInstructionSet : public ::testing::TestWithParam<int> {
 public:
  // The parameters that this processor can run, and their names.
  static std::vector<int> Supported();
  static std::string NameOf(const ::testing::TestParamInfo<int>& info);

 protected:
  void SetUp() override;
  void TearDown() override;

  static uint64_t Seed();

  // Tests that take seconds run on the widest instruction set alone, unless
  // --gtest_also_run_disabled_tests is given.
  static bool SkipsSlowTests();

  // The method and the closing assessment, on Seed(). With `reload`, each
  // iteration is made by a new method from the last one's saved state.
  static Learned Learn(Plant& plant, LearnOptions options = {},
                       bool reload = false);
  // The same, and expects the policy to hold.
  static Learned Succeeds(Plant& plant, const LearnOptions& options = {});
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type's name.
#define NLQ_ON_EACH_INSTRUCTION_SET(Suite)                             \
  using Suite = EachInstructionSet;                                    \
  INSTANTIATE_TEST_SUITE_P(                                            \
      On, Suite, ::testing::ValuesIn(EachInstructionSet::Supported()), \
      EachInstructionSet::NameOf)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace nlq::testing
