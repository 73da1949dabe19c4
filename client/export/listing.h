// The parts of an exported controller that differ between languages only in
// their spelling. No name of a plant's becomes an identifier: a state is x[i],
// and each operation has a numbered temporary.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "client/export/realisation.h"

namespace nlq {

struct Spelling {
  const char* expression;   // With $0 and $1 for the operands.
  const char* helper = "";  // The definition of a function that it calls.
};

// What a language calls one of a policy's matrices, and its sizes.
struct TableNames {
  const char* table;
  const char* rows = "";
  const char* columns = "";
};

struct Language {
  const char* comment;     // What starts one that runs to the end of the line.
  const char* assignment;  // A line that gives the temporary $0 the value $1.
  // Lines that set the list $0 to the table $1 times the list $2, whose items
  // are $3. The table has $4 rows and $5 columns.
  const char* product;
  const char* open;  // These two enclose a list.
  const char* close;
  const char* infinity;
  const char* not_a_number;
  // Lines that define the table $0, of $1 rows and $2 columns, as the list $3.
  const char* table;
  std::array<TableNames, std::size(kBlocks)> tables;  // By Block.
  // Each operation, with the IEEE 754 result for every operand.
  std::map<Op, Spelling> operations;
  Precision precision = Precision::kDouble;  // Of its literals.
};

struct Listing {
  std::string tables;   // The policy's matrices.
  std::string helpers;  // Only those that are called.
  // Lines that lead from x to the `first` z.
  std::string start;
  std::vector<std::string> first;
  // Lines that lead from x and z to the `actions` and the `next` z.
  std::string step;
  std::vector<std::string> actions, next;
};

Listing MakeListing(const Realisation& realisation, const Language& language);

// A floating-point literal for `number`, in the language's precision.
std::string Literal(double number, const Language& language);

// The items as a list that starts at column `indent`, wrapped if it is long.
std::string List(std::span<const std::string> items, const Language& language,
                 int indent);

}  // namespace nlq
