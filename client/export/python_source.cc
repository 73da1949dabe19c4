#include <absl/strings/substitute.h>

#include "client/export/controller.h"
#include "client/export/listing.h"

namespace nlq {
namespace {

// Python raises an exception where IEEE 754, and so the learner, gives an
// infinity or NaN. These give that result instead.
constexpr char kExp[] = R"(

def _exp(a: float) -> float:
    try:
        return math.exp(a)
    except OverflowError:
        return math.inf
)";

constexpr char kLog[] = R"(

def _log(a: float) -> float:
    return math.log(a) if a > 0 else -math.inf if a == 0 else math.nan
)";

constexpr char kDivide[] = R"(

def _divide(a: float, b: float) -> float:
    return a / b if b != 0 else a * math.copysign(math.inf, b)
)";

constexpr char kPower[] = R"(

def _power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1 != 0:
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf
)";

constexpr char kMin[] = R"(

def _min(a: float, b: float) -> float:
    return a if a < b or math.isnan(a) else b
)";

constexpr char kMax[] = R"(

def _max(a: float, b: float) -> float:
    return a if a > b or math.isnan(a) else b
)";

constexpr char kFile[] = R"($0
import math
from typing import List, Sequence

$1
# [K1 K2], a row for each action.
GAINS = $2
$3

def control(x: Sequence[float]) -> List[float]:
    """The actions for the states x."""
    x = [float(value) for value in x]
    if len(x) != len(STATES):
        raise ValueError(f"expected {len(STATES)} states, got {len(x)}")
$4    psi = (
        $5
    )
    feedback = [sum(k * value for k, value in zip(row, psi)) for row in GAINS]
    return [
$6    ]
)";

Language Python() {
  return {.comment = "#",
          .assignment = "    $0 = $1\n",
          .open = "[",
          .close = "]",
          .infinity = "math.inf",
          .not_a_number = "math.nan",
          .operations = {
              {Op::kNeg, {"-$0"}},
              {Op::kAbs, {"abs($0)"}},
              {Op::kSign, {"1.0 if $0 > 0 else -1.0 if $0 < 0 else $0"}},
              {Op::kSqrt, {"math.sqrt($0) if $0 >= 0 else math.nan"}},
              {Op::kSin, {"math.nan if math.isinf($0) else math.sin($0)"}},
              {Op::kCos, {"math.nan if math.isinf($0) else math.cos($0)"}},
              {Op::kTan, {"math.nan if math.isinf($0) else math.tan($0)"}},
              {Op::kTanh, {"math.tanh($0)"}},
              {Op::kExp, {"_exp($0)", kExp}},
              {Op::kLog, {"_log($0)", kLog}},
              {Op::kAtan, {"math.atan($0)"}},
              {Op::kAdd, {"$0 + $1"}},
              {Op::kSub, {"$0 - $1"}},
              {Op::kMul, {"$0 * $1"}},
              {Op::kDiv, {"_divide($0, $1)", kDivide}},
              {Op::kPow, {"_power($0, $1)", kPower}},
              {Op::kAtan2, {"math.atan2($0, $1)"}},
              {Op::kMin, {"_min($0, $1)", kMin}},
              {Op::kMax, {"_max($0, $1)", kMax}}}};
}

// A valid name holds no quote, backslash or line break.
std::string NameList(std::vector<std::string> names, const Language& language) {
  for (std::string& name : names) name = absl::StrCat("\"", name, "\"");
  return List(names, language, sizeof("ACTIONS ="));
}

}  // namespace

absl::StatusOr<std::string> ExportPython(const StoredPolicy& stored) {
  const Description& plant = stored.plant;
  const Language language = Python();
  NLQ_ASSIGN_OR_RETURN(const Listing listing, MakeListing(stored, language));
  const std::string signals = absl::Substitute(
      "STATES = $0\n"
      "ACTIONS = $1\n"
      "SAMPLE_TIME = $2\n",
      NameList(plant.states, language), NameList(plant.actions, language),
      plant.dt > 0 ? Literal(plant.dt, language) : "None");
  std::string actions;
  for (const std::string& action : listing.actions) {
    absl::StrAppend(&actions, "        ", action, ",\n");
  }
  return absl::Substitute(kFile, listing.preface, signals, listing.gains,
                          listing.helpers, listing.temporaries,
                          listing.features, actions);
}

}  // namespace nlq
