#include <absl/strings/substitute.h>

#include "client/export/controller.h"
#include "client/export/listing.h"

namespace nlq {
namespace {

constexpr char kSign[] = R"(
static double nlq_sign(double a) { return a > 0.0 ? 1.0 : a < 0.0 ? -1.0 : a; }
)";

constexpr char kMin[] = R"(
// Unlike fmin, this passes NaN on.
static double nlq_min(double a, double b) { return a < b || isnan(a) ? a : b; }
)";

constexpr char kMax[] = R"(
// Unlike fmax, this passes NaN on.
static double nlq_max(double a, double b) { return a > b || isnan(a) ? a : b; }
)";

constexpr char kFile[] = R"($0
#include <math.h>

$1
void nlq_control(const double *x, double *u);

// [K1 K2], a row for each action.
static const double nlq_gains[NLQ_ACTIONS][NLQ_FEATURES] = $2;
$3
void nlq_control(const double *x, double *u) {
$4    const double psi[NLQ_FEATURES] =
        $5;
    double feedback[NLQ_ACTIONS];
    for (int i = 0; i < NLQ_ACTIONS; ++i) {
        feedback[i] = 0.0;
        for (int j = 0; j < NLQ_FEATURES; ++j) {
            feedback[i] += nlq_gains[i][j] * psi[j];
        }
    }
$6}
)";

Language C() {
  return {.comment = "//",
          .assignment = "    const double $0 = $1;\n",
          .open = "{",
          .close = "}",
          .infinity = "HUGE_VAL",
          .not_a_number = "(double)NAN",
          .operations = {{Op::kNeg, {"-$0"}},
                         {Op::kAbs, {"fabs($0)"}},
                         {Op::kSign, {"nlq_sign($0)", kSign}},
                         {Op::kSqrt, {"sqrt($0)"}},
                         {Op::kSin, {"sin($0)"}},
                         {Op::kCos, {"cos($0)"}},
                         {Op::kTan, {"tan($0)"}},
                         {Op::kTanh, {"tanh($0)"}},
                         {Op::kExp, {"exp($0)"}},
                         {Op::kLog, {"log($0)"}},
                         {Op::kAtan, {"atan($0)"}},
                         {Op::kAdd, {"$0 + $1"}},
                         {Op::kSub, {"$0 - $1"}},
                         {Op::kMul, {"$0 * $1"}},
                         {Op::kDiv, {"$0 / $1"}},
                         {Op::kPow, {"pow($0, $1)"}},
                         {Op::kAtan2, {"atan2($0, $1)"}},
                         {Op::kMin, {"nlq_min($0, $1)", kMin}},
                         {Op::kMax, {"nlq_max($0, $1)", kMax}}}};
}

}  // namespace

absl::StatusOr<std::string> ExportC(const StoredPolicy& stored) {
  const Description& plant = stored.plant;
  const Language language = C();
  NLQ_ASSIGN_OR_RETURN(const Listing listing, MakeListing(stored, language));
  std::string sizes = absl::Substitute(
      "#define NLQ_STATES $0\n"
      "#define NLQ_ACTIONS $1\n"
      "#define NLQ_FEATURES $2\n",
      plant.n(), plant.p(), plant.n() + stored.policy.basis.size());
  if (plant.dt > 0) {
    absl::StrAppend(&sizes, "#define NLQ_SAMPLE_TIME ",
                    Literal(plant.dt, language), "\n");
  }
  std::string actions;
  for (int i = 0; i < plant.p(); ++i) {
    absl::StrAppend(&actions, "    u[", i, "] = ", listing.actions[i], ";\n");
  }
  return absl::Substitute(kFile, listing.preface, sizes, listing.gains,
                          listing.helpers, listing.temporaries,
                          listing.features, actions);
}

}  // namespace nlq
