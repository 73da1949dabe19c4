#include "client/export/test_vectors.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/export/bench.h"
#include "common/exact_text.h"
#include "common/lists.h"

namespace nlq {
namespace {

// Without its plant a controller may be unstable, and errors then grow.
constexpr int kSteps = 16;
// Another compiler may fuse operations, and another libm round otherwise.
constexpr double kSlack = 8;
// Of an action's size, for double precision.
constexpr double kDoubleTolerance = 1e-9;

}  // namespace

absl::StatusOr<TestVectors> MakeTestVectors(const StoredPolicy& stored,
                                            const Realisation& realisation,
                                            const Bench& bench) {
  NLQ_ASSIGN_OR_RETURN(const Realisation exact,
                       Realise(stored, Precision::kDouble));
  const Precision precision = realisation.precision;
  const Eigen::ArrayXd trim = ToVector(stored.plant.trim);
  Eigen::ArrayXd range = Eigen::ArrayXd::Zero(trim.size());
  Eigen::ArrayXd error = range;
  TestVectors vectors;
  for (const BenchEpisode& episode : bench.Run(exact, kSteps)) {
    Interpreter reference(exact);
    Interpreter rounding(realisation);
    for (Index t = 0; t < episode.steps(); ++t) {
      std::vector<double> x = ToRows(episode.outputs.row(t));
      for (double& value : x) value = Rounded(value, precision);
      const std::vector<double> u = reference.Control(x);
      const Eigen::ArrayXd off = ToVector(rounding.Control(x)) - ToVector(u);
      if (!off.allFinite()) break;
      range = range.max((ToVector(u).array() - trim).abs());
      error = error.max(off.abs());
      vectors.steps.push_back({t == 0, x, u});
    }
  }
  if (vectors.steps.empty()) {
    return Failure("the actions aren't finite on any of the test measurements");
  }
  const double share = precision == Precision::kSingle
                           ? kSlack * std::numeric_limits<float>::epsilon()
                           : kDoubleTolerance;
  vectors.tolerance = ToRows(kSlack * error + share * (range + trim.abs()));
  vectors.error = (range > 0).select(error / range, 0).maxCoeff();
  return vectors;
}

std::string VectorsAsCsv(const TestVectors& vectors, const Description& plant) {
  std::vector<std::string> titles =
      Join({std::string("controller.reset")}, plant.Names());
  for (const std::string& action : plant.actions) {
    titles.push_back(action + ".tolerance");
  }
  std::string text = absl::StrJoin(titles, ",") + "\n";
  for (const auto& [reset, x, u] : vectors.steps) {
    text += reset ? '1' : '0';
    for (const double value : Join(x, u, vectors.tolerance)) {
      absl::StrAppend(&text, ",", ExactText(value));
    }
    text += '\n';
  }
  return text;
}

}  // namespace nlq
