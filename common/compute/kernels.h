// The code that is compiled for several instruction sets, and chosen at run
// time.
#pragma once

#include <cstdint>
#include <span>

#include "common/compute/tiles.h"

namespace nlq {

struct Program;

// Writes through the scratch and output banks.
void Execute(const Program& program, const void* const* banks);

// The key of each lane's random stream.
struct LaneKeys {
  uint64_t seed[kLanes] = {};
  uint64_t stream[kLanes] = {};
};

enum class Variate : uint8_t { kNormal, kUniform };  // Uniform on (-1, 1).

// A lane's values depend on its key, on `counter` and on the row alone.
void Draw(Variate variate, const LaneKeys& keys, uint64_t counter,
          std::span<Row> rows);

// Gives each lane a point at `radius` from `centre`, in a uniform direction
// that depends on its key alone. docs/protocol.md has the recipe.
void DrawOnSphere(const LaneKeys& keys, std::span<const double> centre,
                  double radius, Row* rows);

// These two are for rows that a tape reads or writes. A processor stalls when
// it loads a wider vector than it has just stored, as a plain loop would make
// it.
void CopyRows(const Row* from, int count, Row* to);
void AddScaled(double scale, const Row& term, Row& sum);

// Bit l is set if lane l of some row i is NaN, or not in [min[i], max[i]].
uint32_t LanesOutside(const Row* rows, std::span<const double> min,
                      std::span<const double> max);

// Such as "AVX2". $NLQ_NO_AVX512, if it isn't empty, rules that set out.
const char* InstructionSet();
// How many numbers its vectors hold.
int VectorWidth();

}  // namespace nlq
