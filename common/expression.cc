#include "common/expression.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <numbers>
#include <set>
#include <string_view>

#include "common/functions.h"
#include "common/limits.h"
#include "common/text.h"

namespace nlq {
namespace {

template <typename Map>
std::string SuggestKey(const std::string& word, const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return Suggestion(word, keys);
}

//   whole   = sum [ ("<" | "<=" | ">" | ">=") sum ]
//   sum     = product { ("+" | "-") product }
//   product = signed { ("*" | "/") signed }
//   signed  = ("+" | "-") signed | atom [ ("^" | "**") signed ]
//   atom    = number | name | name "(" whole { "," whole } ")" | "(" whole ")"
//           | "interp" "(" whole "," list "," list ")"
//   list    = "[" whole { "," whole } "]"
class Parser {
 public:
  Parser(std::string_view text, const Scope& scope, Graph& graph)
      : text_(text), rest_(text), scope_(scope), graph_(graph) {}

  absl::StatusOr<Node> Parse() {
    NLQ_ASSIGN_OR_RETURN(const Node node, Whole());
    if (!rest_.empty()) return Unexpected("an operator");
    return node;
  }

 private:
  void SkipSpace() {
    while (!rest_.empty() && absl::ascii_isspace(rest_[0])) {
      rest_.remove_prefix(1);
    }
  }

  bool Take(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  static bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

  template <typename... Pieces>
  absl::Status Error(const Pieces&... pieces) const {
    const auto column = std::ranges::count_if(
        text_.substr(0, text_.size() - rest_.size()), StartsCharacter);
    return BadInput("column ", column + 1, ": ", pieces...);
  }

  absl::Status Unexpected(const char* expected) const {
    if (rest_.empty()) return Error("expected ", expected, ", got the end");
    const std::string found(
        rest_.begin(),
        std::find_if(rest_.begin() + 1, rest_.end(), StartsCharacter));
    const char* hint = "";
    if (NameLength(rest_) > 0 || found == "(") {
      hint = "; a product needs a '*', as in 2*x";
    } else if (found == "," && rest_.size() > 1 &&
               absl::ascii_isdigit(rest_[1])) {
      hint = "; write a decimal point, not a decimal comma";
    } else if (found.size() > 1) {
      hint = "; operators and spaces must be plain ASCII";
    }
    return Error("expected ", expected, ", got '", found, "'", hint);
  }

  using Rule = absl::StatusOr<Node> (Parser::*)();

  absl::StatusOr<Node> Chain(Rule operand, std::string_view first_token,
                             Op first, std::string_view second_token,
                             Op second) {
    NLQ_ASSIGN_OR_RETURN(Node left, (this->*operand)());
    while (true) {
      const bool is_first = Take(first_token);
      if (!is_first && !Take(second_token)) return left;
      NLQ_ASSIGN_OR_RETURN(const Node right, (this->*operand)());
      left = graph_.Apply(is_first ? first : second, left, right);
    }
  }

  absl::StatusOr<Node> Whole() {
    NLQ_ASSIGN_OR_RETURN(Node low, Sum());
    const bool less = Take("<");
    if (!less && !Take(">")) return low;
    const bool or_equal = rest_.starts_with('=') && Take("=");
    NLQ_ASSIGN_OR_RETURN(Node high, Sum());
    if (rest_.starts_with('<') || rest_.starts_with('>')) {
      return Error("comparisons don't chain; write (a < x)*(x < b)");
    }
    if (!less) std::swap(low, high);
    return or_equal ? graph_.Sub(graph_.Constant(1), Less(graph_, high, low))
                    : Less(graph_, low, high);
  }

  absl::StatusOr<Node> Sum() {
    return Chain(&Parser::Product, "+", Op::kAdd, "-", Op::kSub);
  }

  absl::StatusOr<Node> Product() {
    return Chain(&Parser::Nested, "*", Op::kMul, "/", Op::kDiv);
  }

  // Every recursion passes through here.
  absl::StatusOr<Node> Nested() {
    if (depth_ > kMaxExpressionDepth) {
      return Error("nested deeper than the limit of ", kMaxExpressionDepth);
    }
    ++depth_;
    absl::StatusOr<Node> node = Signed();
    --depth_;
    return node;
  }

  absl::StatusOr<Node> Signed() {
    if (Take("+")) return Nested();
    if (Take("-")) {
      NLQ_ASSIGN_OR_RETURN(const Node operand, Nested());
      return graph_.Apply(Op::kNeg, operand);
    }
    NLQ_ASSIGN_OR_RETURN(const Node base, Atom());
    if (!Take("^") && !Take("**")) return base;
    NLQ_ASSIGN_OR_RETURN(const Node exponent, Nested());
    return graph_.Apply(Op::kPow, base, exponent);
  }

  absl::StatusOr<Node> Atom() {
    if (Take("(")) return WholeBefore(")");
    if (!rest_.empty() && (absl::ascii_isdigit(rest_[0]) || rest_[0] == '.')) {
      return Number();
    }
    const std::string name(rest_.substr(0, NameLength(rest_)));
    if (name.empty()) return Unexpected("a number, a name or '('");
    const std::string_view at_name = rest_;
    rest_.remove_prefix(name.size());
    const auto function = Functions().find(name);
    if (function != Functions().end() && Take("(")) {
      return Call(function->second);
    }
    if (name == "interp" && Take("(")) return Table();
    if (name == "change" && Take("(")) return Change();
    if (const auto found = scope_.find(name); found != scope_.end()) {
      return found->second;
    }
    if (name == "pi") return graph_.Constant(std::numbers::pi);
    if (function != Functions().end()) return Unexpected("'('");
    const bool called = Take("(");
    rest_ = at_name;
    return called
               ? Error("unknown function '", name, "'",
                       SuggestKey(name, Functions()))
               : Error("unknown name '", name, "'", SuggestKey(name, scope_));
  }

  absl::Status Expect(const char* token) {
    if (Take(token)) return absl::OkStatus();
    return Unexpected(absl::StrCat("'", token, "'").c_str());
  }

  absl::StatusOr<Node> WholeBefore(const char* token) {
    NLQ_ASSIGN_OR_RETURN(const Node node, Whole());
    NLQ_RETURN_IF_ERROR(Expect(token));
    return node;
  }

  absl::StatusOr<Node> Call(const Function& function) {
    Nodes arguments;
    for (int left = function.arity; left > 0; --left) {
      NLQ_ASSIGN_OR_RETURN(arguments.emplace_back(),
                           WholeBefore(left == 1 ? ")" : ","));
    }
    return function.add(graph_, arguments);
  }

  absl::StatusOr<Nodes> ListBefore(const char* token) {
    NLQ_RETURN_IF_ERROR(Expect("["));
    Nodes items;
    do {
      NLQ_ASSIGN_OR_RETURN(items.emplace_back(), Whole());
    } while (Take(","));
    NLQ_RETURN_IF_ERROR(Expect("]"));
    NLQ_RETURN_IF_ERROR(Expect(token));
    return items;
  }

  absl::StatusOr<Node> Table() {
    NLQ_ASSIGN_OR_RETURN(const Node x, WholeBefore(","));
    const std::string_view at_table = rest_;
    NLQ_ASSIGN_OR_RETURN(const Nodes xs, ListBefore(","));
    NLQ_ASSIGN_OR_RETURN(const Nodes ys, ListBefore(")"));
    absl::StatusOr<Node> value = Interpolate(graph_, x, xs, ys);
    if (value.ok()) return value;
    rest_ = at_table;
    SkipSpace();
    return Error(value.status().message());
  }

  absl::StatusOr<Node> Change() {
    SkipSpace();
    const std::string name(rest_.substr(0, NameLength(rest_)));
    const auto found = scope_.find(ChangeOf(name));
    if (found == scope_.end()) {
      return Error("change() takes an action's name, and belongs in a cost");
    }
    rest_.remove_prefix(name.size());
    NLQ_RETURN_IF_ERROR(Expect(")"));
    return found->second;
  }

  absl::StatusOr<Node> Number() {
    double value = 0;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error == std::errc::result_out_of_range) {
      return Error("the number is out of range");
    }
    if (error != std::errc()) return Unexpected("a number");
    rest_.remove_prefix(end - rest_.data());
    return graph_.Constant(value);
  }

  std::string_view text_;
  std::string_view rest_;
  const Scope& scope_;
  Graph& graph_;
  int depth_ = 0;
};

}  // namespace

void Bind(Scope& scope, std::span<const std::string> names,
          const Nodes& nodes) {
  for (size_t i = 0; i < names.size(); ++i) scope[names[i]] = nodes[i];
}

absl::StatusOr<Node> ParseExpression(const std::string& text,
                                     const Scope& scope, Graph& graph) {
  if (text.size() > kMaxExpressionBytes) {
    return PastLimit("the expression has ", text.size(),
                     " bytes, and the limit is ", kMaxExpressionBytes);
  }
  return Parser(text, scope, graph).Parse();
}

std::vector<std::string> NamesIn(std::string_view text) {
  std::vector<std::string> names;
  while (!text.empty()) {
    size_t length = NameLength(text);
    if (length > 0) {
      const std::string_view rest = text.substr(length);
      const size_t next = rest.find_first_not_of(" \t\r\n");
      if (next == rest.npos || rest[next] != '(') {
        names.emplace_back(text.substr(0, length));
      }
    } else if (absl::ascii_isdigit(text[0])) {
      double ignored = 0;  // Its exponent isn't a name.
      length =
          std::from_chars(text.data(), text.data() + text.size(), ignored).ptr -
          text.data();
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return names;
}

std::string ChangeOf(const std::string& name) {
  return absl::StrCat("change(", name, ")");
}

absl::Status ValidateBasisSize(std::span<const std::string> basis) {
  size_t bytes = 0;
  for (const std::string& term : basis) bytes += term.size();
  if (basis.size() <= kMaxBasisTerms && bytes <= kMaxBasisBytes) {
    return absl::OkStatus();
  }
  return PastLimit("the basis has ", basis.size(), " terms in ", bytes,
                   " bytes, and the limits are ", kMaxBasisTerms, " and ",
                   kMaxBasisBytes);
}

absl::StatusOr<Nodes> ParseBasis(std::span<const std::string> basis,
                                 std::span<const std::string> states,
                                 const Nodes& x, Graph& graph) {
  NLQ_RETURN_IF_ERROR(ValidateBasisSize(basis));
  Scope scope;
  Bind(scope, states, x);
  Nodes phi;
  for (const std::string& term : basis) {
    const absl::StatusOr<Node> node = ParseExpression(term, scope, graph);
    if (!node.ok()) {
      return Within(absl::StrCat("basis term ", phi.size() + 1), node.status());
    }
    phi.push_back(*node);
  }
  return phi;
}

absl::Status ValidateNames(std::span<const std::string> names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.size() > kMaxNameBytes) {
      return BadInput("a name has ", name.size(), " bytes, and the limit is ",
                      kMaxNameBytes);
    }
    if (name.empty() || NameLength(name) != name.size()) {
      return BadInput("'", name,
                      "' is not a name: use letters, digits and underscores, "
                      "with no digit first");
    }
    if (!seen.insert(name).second) {
      return BadInput("duplicate name '", name, "'");
    }
  }
  return absl::OkStatus();
}

}  // namespace nlq
