#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>

#include "client/export/controller.h"
#include "client/export/footprint.h"
#include "client/export/listing.h"
#include "client/export/preface.h"
#include "common/lists.h"

namespace nlq {
namespace {

// In these texts, Styled fills in the type for @real, and its suffix for @f.
constexpr char kSign[] = R"(
static @real nlq_sign(@real a) { return a > 0.0@f ? 1.0@f : a < 0.0@f ? -1.0@f : a; }
)";

constexpr char kMin[] = R"(
// Unlike fmin, this passes NaN on.
static @real nlq_min(@real a, @real b) { return a < b || isnan(a) ? a : b; }
)";

constexpr char kMax[] = R"(
// Unlike fmax, this passes NaN on.
static @real nlq_max(@real a, @real b) { return a > b || isnan(a) ? a : b; }
)";

constexpr char kProduct[] = R"(    const @real $2[$5] =
        $3;
    @real $0[$4];
    for (int i = 0; i < $4; ++i) {
        $0[i] = 0.0@f;
        for (int j = 0; j < $5; ++j) {
            $0[i] += $1[i][j] * $2[j];
        }
    }
)";

constexpr char kDeclarations[] = R"(#ifndef NLQ_CONTROLLER_H
#define NLQ_CONTROLLER_H

$0
#ifdef __cplusplus
extern "C" {
#endif

// One step: the actions u for the measurements x.
void nlq_control(const @real *x, @real *u);
// Makes the next nlq_control a first step.
void nlq_reset(void);
$1
// In the source from --to test: the number of test vectors that fail.
int nlq_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
)";

constexpr char kMemoryDeclarations[] = R"(
// The same two, for any number of loops that each have an nlq_memory.
typedef struct nlq_memory {
    @real z[$0
    int started;  // Whether a measurement has set z.
} nlq_memory;
void nlq_step(nlq_memory *memory, const @real *x, @real *u);
void nlq_start(nlq_memory *memory);
)";

constexpr char kFile[] = R"(#include <math.h>

$0
$1$2$3$4)";

constexpr char kStaticFunctions[] = R"(
void nlq_control(const @real *x, @real *u) {
$0}

// This controller has no memory to clear.
void nlq_reset(void) {}
)";

constexpr char kMemoryFunctions[] = R"(
static void nlq_first(const @real *x, @real *z) {
$1}

void nlq_step(nlq_memory *memory, const @real *x, @real *u) {
    @real *const z = memory->z;
    if (!memory->started) nlq_first(x, z);
    memory->started = 1;
$0}

void nlq_start(nlq_memory *memory) {
    for (int i = 0; i < $2; ++i) memory->z[i] = 0.0@f;
    memory->started = 0;
}

static nlq_memory nlq_own_memory;

void nlq_control(const @real *x, @real *u) { nlq_step(&nlq_own_memory, x, u); }

void nlq_reset(void) { nlq_start(&nlq_own_memory); }
)";

constexpr char kSelfTest[] =
    R"(// Test vectors for a controller from nlq export. The actions are those of the
// policy in full precision. Link this with the controller.

#include <math.h>

$0
static const @real nlq_tolerance[NLQ_ACTIONS] = $1;

static const struct {
    int reset;
    @real x[NLQ_STATES], u[NLQ_ACTIONS];
} nlq_vectors[$2] = {
$3};

int nlq_self_test(void) {
    int failures = 0;
    for (int k = 0; k < $2; ++k) {
        @real u[NLQ_ACTIONS];
        int passed = 1;
        if (nlq_vectors[k].reset) nlq_reset();
        nlq_control(nlq_vectors[k].x, u);
        for (int i = 0; i < NLQ_ACTIONS; ++i) {
            passed &= fabs@f(u[i] - nlq_vectors[k].u[i]) <= nlq_tolerance[i];
        }
        failures += !passed;
    }
    nlq_reset();
    return failures;
}
)";

Language C(Precision precision) {
  return {.comment = "//",
          .assignment = "    const @real $0 = $1;\n",
          .product = kProduct,
          .open = "{",
          .close = "}",
          .infinity = "HUGE_VAL@F",
          .not_a_number = "(@real)NAN",
          .table = "static const @real $0[$1][$2] = $3;\n",
          .tables = {{{"nlq_gains", "NLQ_ACTIONS", "NLQ_FEATURES"},
                      {"nlq_update", "NLQ_MEMORY", "NLQ_DRIVERS"},
                      {"nlq_initial", "NLQ_MEMORY", "NLQ_STATES + 1"}}},
          .operations = {{Op::kNeg, {"-$0"}},
                         {Op::kAbs, {"fabs@f($0)"}},
                         {Op::kSign, {"nlq_sign($0)", kSign}},
                         {Op::kSqrt, {"sqrt@f($0)"}},
                         {Op::kSin, {"sin@f($0)"}},
                         {Op::kCos, {"cos@f($0)"}},
                         {Op::kTan, {"tan@f($0)"}},
                         {Op::kTanh, {"tanh@f($0)"}},
                         {Op::kExp, {"exp@f($0)"}},
                         {Op::kLog, {"log@f($0)"}},
                         {Op::kAtan, {"atan@f($0)"}},
                         {Op::kFloor, {"floor@f($0)"}},
                         {Op::kGate, {"$0 == 0.0@f ? 0.0@f : $0 * $1"}},
                         {Op::kAdd, {"$0 + $1"}},
                         {Op::kSub, {"$0 - $1"}},
                         {Op::kMul, {"$0 * $1"}},
                         {Op::kDiv, {"$0 / $1"}},
                         {Op::kPow, {"pow@f($0, $1)"}},
                         {Op::kAtan2, {"atan2@f($0, $1)"}},
                         {Op::kMin, {"nlq_min($0, $1)", kMin}},
                         {Op::kMax, {"nlq_max($0, $1)", kMax}}},
          .precision = precision};
}

// `code` must hold no text of the plant's, which could look like a placeholder.
std::string Styled(const std::string& code, const CStyle& style) {
  const bool single = style.precision == Precision::kSingle;
  return absl::StrReplaceAll(
      code, {{"@real", single ? "float" : "double"},
             {"@f", single ? "f" : ""},
             {"@F", single ? "F" : ""},
             {"nlq_", style.prefix + "_"},
             {"NLQ_", absl::AsciiStrToUpper(style.prefix) + "_"}});
}

std::string Macro(const char* name, const absl::AlphaNum& value) {
  return absl::StrCat("#define NLQ_", name, " ", value, "\n");
}

std::string Declarations(const StoredPolicy& stored, Precision precision) {
  const Description& plant = stored.plant;
  std::string macros = Macro("STATES", plant.n()) + Macro("ACTIONS", plant.p());
  std::string memory;
  if (const int size = stored.policy.memory.size(); size > 0) {
    macros += Macro("MEMORY", size);
    memory = absl::Substitute(
        kMemoryDeclarations,
        precision == Precision::kSingle
            ? "2 * NLQ_MEMORY];  // The second half carries rounding errors."
            : "NLQ_MEMORY];");
  }
  if (plant.dt > 0)
    macros += Macro("SAMPLE_TIME", Literal(plant.dt, C(precision)));
  return absl::Substitute(kDeclarations, macros, memory);
}

std::string TableWidths(const Realisation& realisation) {
  std::string macros;
  for (int k = 0; k < std::ssize(realisation.blocks); ++k) {
    const Block block = realisation.blocks[k];
    if (block == Block::kStart) continue;
    macros += Macro(block == Block::kGains ? "FEATURES" : "DRIVERS",
                    realisation.graph.product(k).operand.size());
  }
  return macros;
}

std::string Assignments(const char* list,
                        const std::vector<std::string>& values) {
  std::string lines;
  for (size_t i = 0; i < values.size(); ++i) {
    absl::StrAppend(&lines, "    ", list, "[", i, "] = ", values[i], ";\n");
  }
  return lines;
}

std::string Numbers(const std::vector<double>& numbers,
                    const Language& language) {
  constexpr int kIndent = 5;
  std::vector<std::string> literals;
  for (const double number : numbers)
    literals.push_back(Literal(number, language));
  return List(literals, language, kIndent);
}

}  // namespace

std::string ExportC(const StoredPolicy& stored, const Realisation& realisation,
                    const CStyle& style,
                    const std::vector<std::string>& notes) {
  const Language language = C(style.precision);
  const Listing listing = MakeListing(realisation, language);
  const std::string step = listing.step + Assignments("u", listing.actions) +
                           Assignments("z", listing.next);
  const std::string functions =
      listing.next.empty()
          ? absl::Substitute(kStaticFunctions, step)
          : absl::Substitute(kMemoryFunctions, step,
                             listing.start + Assignments("z", listing.first),
                             listing.next.size());
  std::vector<std::string> facts = {DescribeStorage(realisation),
                                    DescribeOperations(realisation)};
  if (realisation.own_coordinates) {
    facts.emplace_back(
        "This source stores z along its principal axes, where it rounds less.");
  }
  return Preface(stored, language.comment, Join(facts, notes)) + "\n" +
         Styled(absl::Substitute(kFile, Declarations(stored, style.precision),
                                 TableWidths(realisation), listing.tables,
                                 listing.helpers, functions),
                style);
}

std::string ExportHeader(const StoredPolicy& stored, const CStyle& style) {
  return Preface(stored, C(style.precision).comment) + "\n" +
         Styled(Declarations(stored, style.precision), style);
}

std::string ExportSelfTest(const StoredPolicy& stored,
                           const TestVectors& vectors, const CStyle& style) {
  const Language language = C(style.precision);
  std::string rows;
  for (const auto& [reset, x, u] : vectors.steps) {
    absl::StrAppend(&rows, "    {", reset ? 1 : 0, ",\n     ",
                    Numbers(x, language), ",\n     ", Numbers(u, language),
                    "},\n");
  }
  return Styled(
      absl::Substitute(kSelfTest, Declarations(stored, style.precision),
                       Numbers(vectors.tolerance, language),
                       vectors.steps.size(), rows),
      style);
}

}  // namespace nlq
