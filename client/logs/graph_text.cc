#include "client/logs/graph_text.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/substitute.h>

#include <cmath>
#include <map>

#include "common/exact_text.h"

namespace nlq {
namespace {

// A longer part gets a name, which also bounds how deeply any is nested.
constexpr size_t kLongestPart = 200;

enum Binding : uint8_t { kSum, kProduct, kAtom };

struct Phrase {
  std::string text;
  Binding binding = kAtom;

  std::string At(Binding least) const {
    return binding < least ? absl::StrCat("(", text, ")") : text;
  }
};

struct Form {
  const char* pattern;
  Binding result = kAtom;
  Binding left = kSum, right = kSum;  // What needs no brackets.
};

Phrase Apply(Op op, const Phrase& a, const Phrase& b) {
  static const auto* const forms = new std::map<Op, Form>{
      {Op::kNeg, {"-$0", kSum, kAtom}},
      {Op::kAbs, {"abs($0)"}},
      {Op::kSign, {"sign($0)"}},
      {Op::kSqrt, {"sqrt($0)"}},
      {Op::kSin, {"sin($0)"}},
      {Op::kCos, {"cos($0)"}},
      {Op::kTan, {"tan($0)"}},
      {Op::kTanh, {"tanh($0)"}},
      {Op::kExp, {"exp($0)"}},
      {Op::kLog, {"log($0)"}},
      {Op::kAtan, {"atan($0)"}},
      {Op::kFloor, {"floor($0)"}},
      {Op::kAdd, {"$0 + $1", kSum, kSum, kProduct}},
      {Op::kSub, {"$0 - $1", kSum, kSum, kProduct}},
      {Op::kMul, {"$0*$1", kProduct, kProduct, kAtom}},
      {Op::kDiv, {"$0/$1", kProduct, kProduct, kAtom}},
      {Op::kPow, {"$0^$1", kProduct, kAtom, kAtom}},
      {Op::kAtan2, {"atan2($0, $1)"}},
      {Op::kMin, {"min($0, $1)"}},
      {Op::kMax, {"max($0, $1)"}},
      {Op::kGate, {"if($0, $0*$1, 0)", kAtom, kAtom, kAtom}}};
  const Form& form = forms->at(op);
  return {absl::Substitute(form.pattern, a.At(form.left), b.At(form.right)),
          form.result};
}

Phrase ProductRow(const Graph::Product& product, size_t row,
                  const std::vector<Phrase>& phrases) {
  std::string text;
  for (size_t k = 0; k < product.operand.size(); ++k) {
    const double entry = product.matrix[row * product.operand.size() + k];
    if (entry == 0) continue;
    const char* const plus = text.empty() ? "" : " + ";
    const char* const minus = text.empty() ? "-" : " - ";
    absl::StrAppend(&text, entry < 0 ? minus : plus, ExactText(std::abs(entry)),
                    "*", phrases[product.operand[k]].At(kAtom));
  }
  return {text.empty() ? "0" : text, kSum};
}

std::vector<int> CountUses(const Graph& graph, const Nodes& outputs) {
  std::vector<int> uses(graph.size());
  for (const Node node : outputs) ++uses[node];
  for (Node node = graph.size() - 1; node >= 0; --node) {
    if (uses[node] == 0) continue;
    const Graph::Definition& definition = graph[node];
    if (definition.op == Op::kProductRow) {
      for (const Node operand : graph.product(definition.a).operand) {
        ++uses[operand];
      }
    } else {
      if (Arity(definition.op) > 0) ++uses[definition.a];
      if (Arity(definition.op) > 1) ++uses[definition.b];
    }
  }
  return uses;
}

}  // namespace

GraphText SpellGraph(const Graph& graph, const Nodes& outputs,
                     const std::vector<std::string>& inputs,
                     const std::string& stem) {
  const std::vector<int> uses = CountUses(graph, outputs);
  std::vector<Phrase> phrases(graph.size());
  GraphText text;
  for (Node node = 0; node < graph.size(); ++node) {
    if (uses[node] == 0) continue;
    const auto& [op, a, b, constant] = graph[node];
    Phrase& phrase = phrases[node];
    if (op == Op::kConstant) {
      phrase = {ExactText(constant), std::signbit(constant) ? kSum : kAtom};
    } else if (op == Op::kInput) {
      phrase = {inputs[b]};
    } else {
      phrase = op == Op::kProductRow ? ProductRow(graph.product(a), b, phrases)
                                     : Apply(op, phrases[a], phrases[b]);
      if (uses[node] > 1 || phrase.text.size() > kLongestPart) {
        std::string name = absl::StrCat(stem, text.definitions.size());
        text.definitions.emplace_back(name, std::move(phrase.text));
        phrase = {std::move(name)};
      }
    }
  }
  for (const Node node : outputs) text.outputs.push_back(phrases[node].text);
  return text;
}

}  // namespace nlq
