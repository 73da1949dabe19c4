// The parts of an exported controller that differ between languages only in
// their spelling. No name of a plant's becomes an identifier: a state is x[i],
// and each operation has a numbered temporary.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "client/policy_file.h"
#include "common/compute/graph.h"
#include "common/status.h"

namespace nlq {

struct Spelling {
  const char* expression;   // With $0 and $1 for the operands.
  const char* helper = "";  // The definition of a function that it calls.
};

struct Language {
  const char* comment;     // What starts one that runs to the end of the line.
  const char* assignment;  // A line that gives the temporary $0 the value $1.
  const char* open;        // These two enclose a list.
  const char* close;
  const char* infinity;
  const char* not_a_number;
  // Each operation, with the IEEE 754 result for every operand.
  std::map<Op, Spelling> operations;
};

struct Listing {
  std::string preface;      // Comment lines that say how to use the controller.
  std::string helpers;      // Only those that are called.
  std::string gains;        // A list with a list for each action.
  std::string temporaries;  // Lines that lead up to `features`.
  std::string features;     // A list of psi(x).
  // An expression for each action, in feedback[i]: gains[i] times psi(x).
  std::vector<std::string> actions;
};

absl::StatusOr<Listing> MakeListing(const StoredPolicy& stored,
                                    const Language& language);

// A floating-point literal that holds exactly `number`.
std::string Literal(double number, const Language& language);

// The items as a list that starts at column `indent`, wrapped if it is long.
std::string List(std::span<const std::string> items, const Language& language,
                 int indent);

}  // namespace nlq
