#include "common/expression.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <numbers>
#include <set>
#include <string_view>

#include "common/limits.h"
#include "common/text.h"

namespace nlq {
namespace {

const std::map<std::string, Op>& Functions() {
  static const std::map<std::string, Op> kFunctions = {
      {"sin", Op::kSin},   {"cos", Op::kCos},     {"tan", Op::kTan},
      {"tanh", Op::kTanh}, {"exp", Op::kExp},     {"log", Op::kLog},
      {"sqrt", Op::kSqrt}, {"abs", Op::kAbs},     {"atan", Op::kAtan},
      {"sign", Op::kSign}, {"atan2", Op::kAtan2}, {"min", Op::kMin},
      {"max", Op::kMax}};
  return kFunctions;
}

template <typename Map>
std::string SuggestKey(const std::string& word, const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return Suggestion(word, keys);
}

//   sum     = product { ("+" | "-") product }
//   product = signed { ("*" | "/") signed }
//   signed  = ("+" | "-") signed | atom [ ("^" | "**") signed ]
//   atom    = number | name | name "(" sum [ "," sum ] ")" | "(" sum ")"
class Parser {
 public:
  Parser(std::string_view text, const Scope& scope, Graph& graph)
      : text_(text), rest_(text), scope_(scope), graph_(graph) {}

  absl::StatusOr<Node> Parse() {
    NLQ_ASSIGN_OR_RETURN(const Node node, Sum());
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
    if (Take("(")) return SumBefore(")");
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

  absl::StatusOr<Node> SumBefore(const char* token) {
    NLQ_ASSIGN_OR_RETURN(const Node node, Sum());
    if (Take(token)) return node;
    return Unexpected(absl::StrCat("'", token, "'").c_str());
  }

  absl::StatusOr<Node> Call(Op op) {
    NLQ_ASSIGN_OR_RETURN(const Node a, SumBefore(Arity(op) == 1 ? ")" : ","));
    if (Arity(op) == 1) return graph_.Apply(op, a);
    NLQ_ASSIGN_OR_RETURN(const Node b, SumBefore(")"));
    return graph_.Apply(op, a, b);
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
