#include <absl/strings/substitute.h>

#include "client/export/controller.h"
#include "client/export/listing.h"
#include "common/episodes.h"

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

constexpr char kProduct[] = R"(    const double $2[$5] =
        $3;
    double $0[$4];
    for (int i = 0; i < $4; ++i) {
        $0[i] = 0.0;
        for (int j = 0; j < $5; ++j) {
            $0[i] += $1[i][j] * $2[j];
        }
    }
)";

constexpr char kFile[] = R"($0
#include <math.h>

$1
// One step: the actions u for the measurements x.
void nlq_control(const double *x, double *u);
// Makes the next nlq_control a first step.
void nlq_reset(void);
$2$3$4$5)";

constexpr char kStaticFunctions[] = R"(
void nlq_control(const double *x, double *u) {
$0}

// This controller has no memory to clear.
void nlq_reset(void) {}
)";

constexpr char kMemoryDeclarations[] = R"(
// The same two, for any number of loops that each have an nlq_memory.
typedef struct nlq_memory {
    double z[NLQ_MEMORY];
    int started;  // Whether a measurement has set z.
} nlq_memory;
void nlq_step(nlq_memory *memory, const double *x, double *u);
void nlq_start(nlq_memory *memory);
)";

constexpr char kMemoryFunctions[] = R"(
static void nlq_first(const double *x, double *z) {
$1    for (int i = 0; i < NLQ_MEMORY; ++i) z[i] = first_z[i];
}

void nlq_step(nlq_memory *memory, const double *x, double *u) {
    double *const z = memory->z;
    if (!memory->started) nlq_first(x, z);
    memory->started = 1;
$0    for (int i = 0; i < NLQ_MEMORY; ++i) z[i] = next_z[i];
}

void nlq_start(nlq_memory *memory) {
    for (int i = 0; i < NLQ_MEMORY; ++i) memory->z[i] = 0.0;
    memory->started = 0;
}

static nlq_memory nlq_own_memory;

void nlq_control(const double *x, double *u) { nlq_step(&nlq_own_memory, x, u); }

void nlq_reset(void) { nlq_start(&nlq_own_memory); }
)";

Language C() {
  return {.comment = "//",
          .assignment = "    const double $0 = $1;\n",
          .product = kProduct,
          .open = "{",
          .close = "}",
          .infinity = "HUGE_VAL",
          .not_a_number = "(double)NAN",
          .table = "static const double $0[$1][$2] = $3;\n",
          .tables = {{{"nlq_gains", "NLQ_ACTIONS", "NLQ_FEATURES"},
                      {"nlq_update", "NLQ_MEMORY", "NLQ_DRIVERS"},
                      {"nlq_initial", "NLQ_MEMORY", "NLQ_STATES + 1"}}},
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
                         {Op::kFloor, {"floor($0)"}},
                         {Op::kGate, {"$0 == 0.0 ? 0.0 : $0 * $1"}},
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
  const Memory& memory = stored.policy.memory;
  const bool has_memory = memory.size() > 0;
  if (has_memory) {
    absl::SubstituteAndAppend(&sizes,
                              "#define NLQ_MEMORY $0\n"
                              "#define NLQ_DRIVERS $1\n",
                              memory.size(), UpdateWidth(memory, plant));
  }
  if (plant.dt > 0) {
    absl::StrAppend(&sizes, "#define NLQ_SAMPLE_TIME ",
                    Literal(plant.dt, language), "\n");
  }
  std::string step = listing.step;
  for (int i = 0; i < plant.p(); ++i) {
    absl::StrAppend(&step, "    u[", i, "] = ", listing.actions[i], ";\n");
  }
  return absl::Substitute(
      kFile, listing.preface, sizes, has_memory ? kMemoryDeclarations : "",
      listing.tables, listing.helpers,
      has_memory ? absl::Substitute(kMemoryFunctions, step, listing.start)
                 : absl::Substitute(kStaticFunctions, step));
}

}  // namespace nlq
