#include "common/file/csv.h"

#include <algorithm>
#include <cmath>

#include "tests/fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  const auto table = nlq::CsvTable::Parse(text, "w");
  if (!table.ok()) return 0;
  const auto numbers = table->Numbers(table->TimeColumn().value_or("w"));
  if (!numbers.ok()) return 0;
  nlq::Require(!numbers->empty() && table->Line(numbers->size() - 1) > 1);
  nlq::Require(
      std::ranges::all_of(*numbers, [](double x) { return std::isfinite(x); }));
  return 0;
}
