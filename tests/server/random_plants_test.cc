#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <random>

#include "tests/support/plants.h"

namespace nlq {
namespace {

using testing::MakePlant;
using testing::Must;
using Numbers = std::vector<double>;

// A linear plant that writes itself in a random one of the ways that people do.
class RandomPlant {
 public:
  explicit RandomPlant(int seed) : random_(seed) {}

  Numbers Draw(size_t count) {
    Numbers numbers(count);
    for (double& number : numbers) number = (Pick(33) - 16) / 8.0;
    return numbers;
  }

  std::string Text() {
    std::vector<std::string> keys = {
        "Q: 1", "R: 1", "initial_state: {box: 1}",
        "setpoint: " + Matrix(setpoint_, Pick(2) == 0 ? 1 : n_),
        "trim: " + Matrix(trim_, Pick(2) == 0 ? 1 : p_)};
    if (Pick(3) == 0) {
      keys.push_back("next: " + Equations());
    } else {
      keys.push_back("A: " + Matrix(a_, n_));
      keys.push_back("B: " + Matrix(b_, p_));
    }
    std::ranges::shuffle(keys, random_);
    if (Pick(2) == 0) return "{" + absl::StrJoin(keys, ", ") + "}";
    return absl::StrJoin(keys, Pick(2) == 0 ? "\n" : "  # note\r\n");
  }

  // One step from `x`, with the action at trim + `du`.
  Numbers Step(const Numbers& x, const Numbers& du) const {
    Numbers next = setpoint_;
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) {
        next[i] += a_[i * n_ + j] * (x[j] - setpoint_[j]);
      }
      for (int j = 0; j < p_; ++j) next[i] += b_[i * p_ + j] * du[j];
    }
    return next;
  }

 private:
  int Pick(int count) { return static_cast<int>(random_() % count); }

  std::string Spell(double number) {
    if (Pick(2) == 0) return absl::StrCat(number);
    return Pick(2) == 0 ? absl::StrFormat("%+.3f", number)
                        : absl::StrFormat("%E", number);
  }

  std::string Matrix(const Numbers& numbers, size_t columns) {
    const bool flat =
        (columns == 1 || columns == numbers.size()) && Pick(2) == 0;
    if (flat && numbers.size() == 1) return Spell(numbers[0]);
    std::string text = Spell(numbers[0]);
    for (size_t i = 1; i < numbers.size(); ++i) {
      text += (!flat && i % columns == 0 ? "], [" : ", ") + Spell(numbers[i]);
    }
    return flat ? "[" + text + "]" : "[[" + text + "]]";
  }

  std::string Equations() {
    std::vector<std::string> rows(n_);
    for (int i = 0; i < n_; ++i) {
      rows[i] = Spell(setpoint_[i]);
      for (int j = 0; j < n_; ++j) {
        absl::StrAppend(&rows[i], " + ", Spell(a_[i * n_ + j]), "*(x", j, " - ",
                        Spell(setpoint_[j]), ")");
      }
      for (int j = 0; j < p_; ++j) {
        absl::StrAppend(&rows[i], " + ", Spell(b_[i * p_ + j]), "*(u", j, " - ",
                        Spell(trim_[j]), ")");
      }
    }
    return "[" + absl::StrJoin(rows, ", ") + "]";
  }

  std::mt19937 random_;
  const int n_ = 1 + Pick(4);
  const int p_ = 1 + Pick(3);
  const Numbers setpoint_ = Draw(n_);
  const Numbers trim_ = Draw(p_);
  const Numbers a_ = Draw(setpoint_.size() * n_);
  const Numbers b_ = Draw(setpoint_.size() * p_);
};

TEST(PlantFile, RandomPlantsStepAsTheyWereWritten) {
  const uint64_t seeds[] = {1};
  for (int seed = 0; seed < 500; ++seed) {
    RandomPlant written(seed);
    const std::string text = written.Text();
    SCOPED_TRACE(text);
    const auto plant = MakePlant(text);
    const Numbers x = written.Draw(plant->description().n());
    const Numbers du = written.Draw(plant->description().p());
    const Numbers gains(x.size() * du.size());
    const Numbers states =
        Must(plant->Rollout({{seeds, 1, x}, {}, gains, du, true},
                            NeverCancelled))
            .states;
    // Eighths multiply and add exactly.
    ASSERT_EQ(Numbers(states.begin() + std::ssize(x), states.end()),
              written.Step(x, du));
  }
}

}  // namespace
}  // namespace nlq
