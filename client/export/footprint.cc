#include "client/export/footprint.h"

#include <absl/strings/str_join.h>

#include <map>

#include "common/lists.h"

namespace nlq {
namespace {

const char* KindOf(Op op) {
  switch (op) {
    case Op::kAdd:
    case Op::kSub:
      return "additions";
    case Op::kMul:
    case Op::kGate:
      return "multiplications";
    case Op::kDiv:
      return "divisions";
    case Op::kNeg:
    case Op::kAbs:
    case Op::kSign:
    case Op::kMin:
    case Op::kMax:
      return "comparisons and changes of sign";
    default:
      return "calls of math.h";
  }
}

}  // namespace

std::string DescribeStorage(const Realisation& realisation) {
  const size_t size = realisation.precision == Precision::kSingle ? 4 : 8;
  size_t entries = 0;
  for (int k = 0; k < std::ssize(realisation.blocks); ++k) {
    entries += realisation.graph.product(k).matrix.size();
  }
  // A flag follows the numbers, and is padded to their size.
  const size_t stored = realisation.next.size();
  return absl::StrCat("Memory: ", stored == 0 ? 0 : size * (stored + 1),
                      " bytes of state and ", size * entries,
                      " bytes of constant tables. Nothing is allocated.");
}

std::string DescribeOperations(const Realisation& realisation) {
  const Graph& graph = realisation.graph;
  const std::vector<bool> needed =
      graph.Needed(Join(realisation.actions, realisation.next));
  std::map<std::string, size_t> counts;
  for (Node node = 0; node < graph.size(); ++node) {
    const Graph::Definition& definition = graph[node];
    if (!needed[node]) continue;
    if (Arity(definition.op) > 0) {
      ++counts[KindOf(definition.op)];
    } else if (definition.op == Op::kProductRow && definition.b == 0) {
      for (const Op op : {Op::kMul, Op::kAdd}) {
        counts[KindOf(op)] += graph.product(definition.a).matrix.size();
      }
    }
  }
  return absl::StrCat("Operations in a step: ",
                      absl::StrJoin(counts, ", ", absl::PairFormatter(" ")),
                      ".");
}

}  // namespace nlq
