#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nlq {

// By FMI 3.0's names. FMI 2.0's Real is kFloat64, and its Integer kInt32.
enum class FmuType : uint8_t {
  kFloat64,
  kFloat32,
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kUInt32,
  kInt64,
  kUInt64,
  kBoolean,
  kString,
};
inline constexpr const char* kFmuTypeNames[] = {
    "Float64", "Float32", "Int8",  "UInt8",  "Int16",   "UInt16",
    "Int32",   "UInt32",  "Int64", "UInt64", "Boolean", "String"};

inline bool IsReal(FmuType type) { return type <= FmuType::kFloat32; }

// Calls `function` with a zero of the C++ type that holds a numeric `type`.
template <typename Function>
inline auto WithNumberType(FmuType type, Function function) {
  // By far the commonest, and a branch is quicker than the switch's jump.
  if (type == FmuType::kFloat64) return function(double{});
  switch (type) {
    case FmuType::kFloat32:
      return function(float{});
    case FmuType::kInt8:
      return function(int8_t{});
    case FmuType::kUInt8:
      return function(uint8_t{});
    case FmuType::kInt16:
      return function(int16_t{});
    case FmuType::kUInt16:
      return function(uint16_t{});
    case FmuType::kInt32:
      return function(int32_t{});
    case FmuType::kUInt32:
      return function(uint32_t{});
    case FmuType::kInt64:
      return function(int64_t{});
    case FmuType::kUInt64:
      return function(uint64_t{});
    default:
      return function(bool{});
  }
}

// A variable, and the value to give it. An array is read and set as a whole.
struct FmuValue {
  uint32_t reference = 0;
  FmuType type = FmuType::kFloat64;
  std::vector<double> numbers;  // One an element.
  std::string text;             // Of a string.
};

// Variables that are read or set together.
struct Selection {
  struct Place {
    size_t variable = 0;
    size_t element = 0;
  };
  std::vector<FmuValue> variables;
  // The numbers that the caller reads or supplies, in its order.
  std::vector<Place> places;
};

}  // namespace nlq
