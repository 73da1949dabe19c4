#include <absl/strings/substitute.h>

#include "client/export/controller.h"
#include "client/export/listing.h"
#include "client/export/preface.h"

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

constexpr char kPythonMin[] = R"(

def _min(a: float, b: float) -> float:
    return a if a < b or math.isnan(a) else b
)";

constexpr char kPythonMax[] = R"(

def _max(a: float, b: float) -> float:
    return a if a > b or math.isnan(a) else b
)";

constexpr char kPythonProduct[] = R"(    $2 = (
        $3
    )
    $0 = _multiply($1, $2)
)";

constexpr char kPythonFile[] = R"($0
import math
from typing import List, Optional, Sequence, Tuple

$1$2$3

def _multiply(table: List[List[float]], values: List[float]) -> List[float]:
    return [sum(k * value for k, value in zip(row, values)) for row in table]


def _first(x: List[float]) -> List[float]:
    """The memory that the first measurements set."""
$4    return $5


def _step(x: List[float], z: List[float]) -> Tuple[List[float], List[float]]:
    """The actions, and the memory for the next step."""
$6    u = $7
    return u, $8


class Controller:
    """One loop's controller, with a memory of its own."""

    def __init__(self) -> None:
        self.memory: Optional[List[float]] = None

    def reset(self) -> None:
        """Makes the next call of control a first step."""
        self.memory = None

    def control(self, x: Sequence[float]) -> List[float]:
        """One step: the actions for the measurements x."""
        values = [float(value) for value in x]
        if len(values) != len(STATES):
            raise ValueError(f"expected {len(STATES)} states, got {len(values)}")
        z = _first(values) if self.memory is None else self.memory
        u, self.memory = _step(values, z)
        return u


_own = Controller()
control = _own.control
reset = _own.reset
)";

Language Python() {
  return {.comment = "#",
          .assignment = "    $0 = $1\n",
          .product = kPythonProduct,
          .open = "[",
          .close = "]",
          .infinity = "math.inf",
          .not_a_number = "math.nan",
          .table = "$0 = $3\n",
          .tables = {{{"GAINS"}, {"UPDATE"}, {"START"}}},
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
              {Op::kFloor, {"$0 // 1.0 if math.isfinite($0) else $0"}},
              {Op::kGate, {"0.0 if $0 == 0 else $0 * $1"}},
              {Op::kAdd, {"$0 + $1"}},
              {Op::kSub, {"$0 - $1"}},
              {Op::kMul, {"$0 * $1"}},
              {Op::kDiv, {"_divide($0, $1)", kDivide}},
              {Op::kPow, {"_power($0, $1)", kPower}},
              {Op::kAtan2, {"math.atan2($0, $1)"}},
              {Op::kMin, {"_min($0, $1)", kPythonMin}},
              {Op::kMax, {"_max($0, $1)", kPythonMax}}}};
}

// A valid name holds no quote, backslash or line break.
std::string NameList(std::vector<std::string> names, const Language& language) {
  for (std::string& name : names) name = absl::StrCat("\"", name, "\"");
  return List(names, language, sizeof("ACTIONS ="));
}

}  // namespace

std::string ExportPython(const StoredPolicy& stored,
                         const Realisation& realisation) {
  const Description& plant = stored.plant;
  const Language language = Python();
  const Listing listing = MakeListing(realisation, language);
  const std::string signals = absl::Substitute(
      "STATES = $0\n"
      "ACTIONS = $1\n"
      "MEMORY: List[str] = $2\n"
      "SAMPLE_TIME = $3\n",
      NameList(plant.states, language), NameList(plant.actions, language),
      NameList(stored.policy.memory.names, language),
      plant.dt > 0 ? Literal(plant.dt, language) : "None");
  const bool has_memory = stored.policy.memory.size() > 0;
  return absl::Substitute(
      kPythonFile, Preface(stored, language.comment), signals, listing.tables,
      listing.helpers, listing.start, has_memory ? "first_z" : "[]",
      listing.step, List(listing.actions, language, sizeof("    u =")),
      has_memory ? "update" : "[]");
}

}  // namespace nlq
