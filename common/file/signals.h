// The keys that plant files and policy files share.
#pragma once

#include <string>
#include <vector>

#include "common/description.h"
#include "common/file/section.h"

namespace nlq {

// prefix0, prefix1 and so on.
std::vector<std::string> DefaultNames(const char* prefix, int count);

// Fails if YAML has cut the expression at a comma.
absl::Status ExpectWholeExpression(const Field& item);

// The texts of a list of such.
absl::StatusOr<std::vector<std::string>> ReadExpressions(const Field& field);

// L for -L to L, or {min, max}. Null or an infinity leaves a side open.
absl::StatusOr<Bounds> ReadLimits(const Field& field, int size);

// Reads `states` and `actions` where they are given, over the names that
// `plant` has, whose numbers they must match.
absl::Status ReadNames(const Section& file, Description& plant);

// For a plant that has its names.
absl::Status ReadBasis(const Field& field, Description& plant);

// Reads `dt`, `setpoint`, `trim` and `action_limit` where they are given.
absl::Status ReadOperatingPoint(const Section& file, Description& plant);

// Reads `basis` where it is given, and the operating point.
absl::Status ReadSignals(const Section& file, Description& plant);

}  // namespace nlq
