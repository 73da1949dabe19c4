#include "server/file/output_scope.h"

#include <algorithm>

#include "common/expression.h"
#include "common/text.h"

namespace nlq {
namespace {

// Of a name with any dotted parts and subscripts.
size_t WordLength(std::string_view text) {
  size_t length = NameLength(text);
  while (length > 0 && length < text.size()) {
    const std::string_view rest = text.substr(length);
    const size_t more = rest[0] == '.'   ? 1 + NameLength(rest.substr(1))
                        : rest[0] == '[' ? rest.find(']') + 1
                                         : 0;
    if (more == 0) break;
    length += more;
  }
  return length;
}

}  // namespace

Node OutputScope::Use(const std::string& name) {
  const auto [row, added] = rows_.emplace(name, used_.size());
  if (added) used_.push_back(name);
  return graph_.Input(0, row->second);
}

absl::StatusOr<Node> OutputScope::Parse(const std::string& text) {
  // Outputs needn't be names of the expression language, so each gives way to
  // one that is, of the same length if it can be, to keep columns in errors.
  Scope scope;
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    std::string piece(rest.substr(0, OutputLength(rest)));
    if (piece.empty()) {
      NLQ_ASSIGN_OR_RETURN(piece, OtherToken(rest));
      rest.remove_prefix(piece.size());
    } else {
      rest.remove_prefix(piece.size());
      const Node node = Use(piece);
      if (const size_t length = piece.size(); NameLength(piece) != length) {
        piece = absl::StrCat("_", node, "_");
        piece.resize(std::max(length, piece.size()), '_');
      }
      scope[piece] = node;
    }
    plain += piece;
  }
  return ParseExpression(plain, scope, graph_);
}

size_t OutputScope::OutputLength(std::string_view text) const {
  const size_t least = std::max<size_t>(WordLength(text), 1);
  size_t longest = 0;
  for (size_t length = least; length <= text.size(); ++length) {
    const std::string_view head = text.substr(0, length);
    const auto next = known_.lower_bound(head);
    if (next == known_.end() || !next->starts_with(head)) break;
    if (*next == head) longest = length;
  }
  return longest;
}

absl::StatusOr<std::string> OutputScope::OtherToken(
    std::string_view text) const {
  std::string word(text.substr(0, WordLength(text)));
  if (word.empty()) {
    const size_t number = text.find_first_not_of("0123456789.eE");
    return std::string(text.substr(0, std::max<size_t>(number, 1)));
  }
  const size_t next = text.find_first_not_of(' ', word.size());
  if (word == "pi" || (next != text.npos && text[next] == '(')) return word;
  return BadInput("the simulator has no output '", word, "'",
                  Suggestion(word, all_));
}

}  // namespace nlq
