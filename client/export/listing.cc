#include "client/export/listing.h"

#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>

#include <cmath>
#include <cstring>
#include <set>

#include "common/exact_text.h"
#include "common/lists.h"

namespace nlq {
namespace {

constexpr size_t kLineWidth = 79;
constexpr int kIndent = 4;

// The lists that a function is given, by their bank in the graph.
constexpr const char* kInputs[] = {"x", "z"};

struct BlockText {
  const char* meaning;
  const char* operand;
  const char* result;
};
constexpr BlockText kBlockTexts[] = {
    {"[K1 K2], a row for each action.", "psi", "feedback"},
    {"The next z from (x - setpoint, z, u - trim, terms).", "drivers",
     "update"},
    {"The first z from (x - setpoint, 1).", "measured", "first_z"}};

std::string Meaning(const Realisation& realisation, Block block) {
  const bool moved = realisation.own_coordinates;
  if (block == Block::kGains && moved) {
    return "A row for each action: on x - setpoint, the rest of phi, and z.";
  }
  if (block == Block::kUpdate && realisation.precision == Precision::kSingle) {
    return absl::StrCat(
        "The change in z from (x - setpoint, ",
        moved ? "u - trim, terms, z)." : "z, u - trim, terms).");
  }
  return kBlockTexts[static_cast<size_t>(block)].meaning;
}

// Of the graph's product number `k`.
std::string Table(const Realisation& realisation, int k,
                  const Language& language) {
  const Graph::Product& product = realisation.graph.product(k);
  const Block block = realisation.blocks[k];
  std::string list = absl::StrCat(language.open, "\n");
  std::vector<std::string> row;
  for (const double entry : product.matrix) {
    row.push_back(Literal(entry, language));
    if (row.size() < product.operand.size()) continue;
    absl::StrAppend(&list, std::string(kIndent, ' '),
                    List(row, language, kIndent), ",\n");
    row.clear();
  }
  const TableNames& names = language.tables[static_cast<size_t>(block)];
  return absl::StrCat("\n", language.comment, " ", Meaning(realisation, block),
                      "\n",
                      absl::Substitute(language.table, names.table, names.rows,
                                       names.columns, list + language.close));
}

// Spells a graph as lines of source, and remembers which operations it has.
class Speller {
 public:
  // `blocks` has the block of each of the graph's products.
  Speller(const Graph& graph, const std::vector<Block>& blocks,
          const Language& language)
      : graph_(graph),
        blocks_(blocks),
        language_(language),
        values_(graph.size()) {}

  // The lines of one function that computes `outputs`.
  std::string Lines(const Nodes& outputs) {
    const std::vector<bool> needed = graph_.Needed(outputs);
    std::string lines;
    int temporaries = 0;
    for (Node node = 0; node < graph_.size(); ++node) {
      if (!needed[node]) continue;
      const auto& [op, a, b, constant] = graph_[node];
      if (op == Op::kConstant) {
        values_[node] = Literal(constant, language_);
      } else if (op == Op::kInput) {
        values_[node] = absl::StrCat(kInputs[a], "[", b, "]");
      } else if (op == Op::kProductRow) {
        const auto block = static_cast<size_t>(blocks_[a]);
        values_[node] = absl::StrCat(kBlockTexts[block].result, "[", b, "]");
        if (b == 0) lines += Product(block, graph_.product(a).operand);
      } else {
        used_.insert(op);
        values_[node] = absl::StrCat("t", temporaries++);
        absl::SubstituteAndAppend(
            &lines, language_.assignment, values_[node],
            absl::Substitute(language_.operations.at(op).expression, values_[a],
                             values_[b]));
      }
    }
    return lines;
  }

  // What the latest lines call these nodes.
  std::vector<std::string> Values(const Nodes& nodes) const {
    std::vector<std::string> values;
    for (const Node node : nodes) values.push_back(values_[node]);
    return values;
  }

  std::string Helpers() const {
    std::string text;
    for (const Op op : used_) text += language_.operations.at(op).helper;
    return text;
  }

 private:
  std::string Product(size_t block, const Nodes& operand) const {
    const TableNames& names = language_.tables[block];
    return absl::Substitute(language_.product, kBlockTexts[block].result,
                            names.table, kBlockTexts[block].operand,
                            List(Values(operand), language_, 2 * kIndent),
                            names.rows, names.columns);
  }

  const Graph& graph_;
  const std::vector<Block>& blocks_;
  const Language& language_;
  std::vector<std::string> values_;
  std::set<Op> used_;
};

}  // namespace

std::string Literal(double number, const Language& language) {
  const bool single = language.precision == Precision::kSingle;
  number = Rounded(number, language.precision);
  if (std::isnan(number)) return language.not_a_number;
  if (std::isinf(number)) {
    return absl::StrCat(number < 0 ? "-" : "", language.infinity);
  }
  const std::string text =
      single ? ExactText(static_cast<float>(number)) : ExactText(number);
  return absl::StrCat(text,
                      text.find_first_of(".e") == std::string::npos ? ".0" : "",
                      single ? "f" : "");
}

std::string List(std::span<const std::string> items, const Language& language,
                 int indent) {
  std::vector<std::string> lines(1);
  for (const std::string& item : items) {
    if (!lines.back().empty()) {
      const size_t width = indent + lines.back().size() + item.size();
      const bool fits = width + std::strlen("[, ],") <= kLineWidth;
      lines.back() += fits ? ", " : ",";
      if (!fits) lines.emplace_back();
    }
    lines.back() += item;
  }
  return absl::StrCat(language.open,
                      absl::StrJoin(lines, "\n" + std::string(indent + 1, ' ')),
                      language.close);
}

Listing MakeListing(const Realisation& realisation, const Language& language) {
  Listing listing;
  for (int k = 0; k < std::ssize(realisation.blocks); ++k) {
    listing.tables += Table(realisation, k, language);
  }
  Speller speller(realisation.graph, realisation.blocks, language);
  listing.start = speller.Lines(realisation.first);
  listing.first = speller.Values(realisation.first);
  listing.step = speller.Lines(Join(realisation.actions, realisation.next));
  listing.actions = speller.Values(realisation.actions);
  listing.next = speller.Values(realisation.next);
  listing.helpers = speller.Helpers();
  return listing;
}

}  // namespace nlq
