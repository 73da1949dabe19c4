#include "server/file/parameter_keys.h"

namespace nlq {

absl::Status ReadParameters(const Section& file, ParameterOwner owner,
                            Vocabulary& words) {
  NLQ_ASSIGN_OR_RETURN(const auto section, FindSection(file, "parameters"));
  if (!section) return absl::OkStatus();
  // A simulator's text may look like anything, even like a cycle.
  auto entries = InOrderOfUse(*section);
  if (!entries.ok() && owner != ParameterOwner::kFile) {
    entries = section->entries();
  }
  NLQ_RETURN_IF_ERROR(entries.status());
  for (const auto& [name, value, line] : *entries) {
    if (owner == ParameterOwner::kPython &&
        !Field(value.value(), "").AsNumber()) {
      continue;
    }
    const absl::StatusOr<Node> node = words.ParseQuantity(value);
    if (owner == ParameterOwner::kFile) {
      NLQ_RETURN_IF_ERROR(words.Define(name, node.value_or(0), value));
    } else if (node.ok()) {
      words.Offer(name, *node);
    } else if (!value.IsMap()) {
      continue;
    }
    NLQ_RETURN_IF_ERROR(node.status());
    words.constants()[name] = words.graph().ConstantValue(*node);
  }
  return absl::OkStatus();
}

}  // namespace nlq
