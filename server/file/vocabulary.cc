#include "server/file/vocabulary.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/file/signals.h"
#include "common/limits.h"
#include "common/text.h"

namespace nlq {
namespace {

using Entries = std::vector<Section::Entry>;

absl::StatusOr<std::vector<Field>> Pair(const Field& field, const char* form) {
  if (!field.IsList() || field.Count() != 2) return field.Expected(form);
  return field.Items();
}

void CollectNames(const Value& value, std::vector<std::string>& names) {
  std::ranges::move(NamesIn(value.text), std::back_inserter(names));
  const size_t stride = value.kind == Value::Kind::kMap ? 2 : 1;
  for (size_t i = stride - 1; i < value.items().size(); i += stride) {
    CollectNames(value.items()[i], names);
  }
}

// A depth-first search.
class Sorter {
 public:
  explicit Sorter(const Entries& entries) {
    for (const Section::Entry& entry : entries) left_[entry.name] = &entry;
  }

  absl::Status Visit(const std::string& name) {
    const auto found = left_.find(name);
    if (found == left_.end()) return absl::OkStatus();
    const Section::Entry& entry = *found->second;
    if (const auto first = std::ranges::find(path_, name);
        first != path_.end()) {
      return entry.field.Error(
          "there is a cycle: ", absl::StrJoin(first, path_.end(), " uses "),
          " uses ", name);
    }
    if (path_.size() > kMaxExpressionDepth) {
      return entry.field.Error(
          "names lead to later ones deeper than the limit "
          "of ",
          kMaxExpressionDepth);
    }
    std::vector<std::string> used;
    CollectNames(entry.field.value(), used);
    path_.push_back(name);
    for (const std::string& other : used) NLQ_RETURN_IF_ERROR(Visit(other));
    path_.pop_back();
    sorted.push_back(entry);
    left_.erase(name);
    return absl::OkStatus();
  }

  Entries sorted;

 private:
  std::map<std::string, const Section::Entry*> left_;
  std::vector<std::string> path_;
};

}  // namespace

absl::StatusOr<Formula> Vocabulary::CompilePhysics(const Field& field,
                                                   Nodes results) const {
  Formula formula = Compile(std::move(results));
  if (formula.RowsRead(Instant::kPrevious).empty()) return formula;
  return field.Error("this depends on change(), which belongs in a cost");
}

absl::StatusOr<Formula> Vocabulary::CompileExogenous(const Field& field,
                                                     Nodes results) const {
  NLQ_ASSIGN_OR_RETURN(Formula formula,
                       CompilePhysics(field, std::move(results)));
  if (formula.RowsRead(Instant::kStates).empty() &&
      formula.RowsRead(Instant::kApplied).empty()) {
    return formula;
  }
  return field.Error(
      "this may use parameters, signals and t, but no state or action");
}

absl::Status Vocabulary::Claim(const std::string& name, const Field& field) {
  if (field.IsNull() && NameLength(name) == 0) {
    return field.Error("this is not a name; is there a decimal comma?");
  }
  NLQ_RETURN_IF_ERROR(field.Blame(ValidateNames({&name, 1})));
  const auto [first, is_new] = origins_.emplace(name, field);
  if (is_new) return absl::OkStatus();
  const Field& later =
      first->second.line() > field.line() ? first->second : field;
  return later.Error("duplicate name '", name, "'");
}

absl::Status Vocabulary::Define(const std::string& name, Node node,
                                const Field& field) {
  physics_[name] = cost_[name] = node;
  return Claim(name, field);
}

void Vocabulary::Offer(const std::string& name, Node node) {
  physics_.emplace(name, node);
  cost_.emplace(name, node);
}

void Vocabulary::Redefine(const std::string& name, Node node, Use use) {
  ScopeFor(use)[name] = node;
}

std::optional<Node> Vocabulary::Find(const std::string& name) const {
  const auto found = physics_.find(name);
  if (found == physics_.end()) return std::nullopt;
  return found->second;
}

absl::Status Vocabulary::NameStates(const Field& field) {
  const Nodes states = States();
  for (size_t i = 0; i < states.size(); ++i) {
    NLQ_RETURN_IF_ERROR(Define(spec_.description.states[i], states[i], field));
  }
  return absl::OkStatus();
}

absl::Status Vocabulary::NameActions(const Field& field) {
  for (int i = 0; i < spec_.description.p(); ++i) {
    const std::string& name = spec_.description.actions[i];
    NLQ_RETURN_IF_ERROR(
        Define(name, graph_->Input(Instant::kApplied, i), field));
    cost_[name] = graph_->Input(Instant::kRequested, i);
    Offer(ChangeOf(name),
          graph_->Sub(cost_[name], graph_->Input(Instant::kPrevious, i)));
  }
  has_time_ = true;
  return absl::OkStatus();
}

absl::Status Vocabulary::AddDefinition(const std::string& name,
                                       const Field& field) {
  NLQ_RETURN_IF_ERROR(Claim(name, field));
  NLQ_ASSIGN_OR_RETURN(const Node physical, Parse(field));
  NLQ_ASSIGN_OR_RETURN(const Node costed,
                       ParseExpression(field.value().text, cost_, *graph_));
  physics_[name] = physical;
  cost_[name] = costed;
  return absl::OkStatus();
}

absl::StatusOr<Node> Vocabulary::Parse(const Field& field, Use use) {
  NLQ_ASSIGN_OR_RETURN(const std::string text, field.Text());
  bytes_ += text.size();
  if (bytes_ > kMaxEquationBytes) {
    return field.Error("the equations pass the limit of ", kMaxEquationBytes,
                       " bytes");
  }
  if (has_time_ && !ScopeFor(use).contains("t") &&
      std::ranges::contains(NamesIn(text), "t")) {
    Offer("t", graph_->Input(Instant::kExogenous,
                             spec_.exogenous.AddClock(spec_.StepTime())));
  }
  absl::StatusOr<Node> node = ParseExpression(text, ScopeFor(use), *graph_);
  if (node.ok()) return node;
  NLQ_RETURN_IF_ERROR(ExpectWholeExpression(field));
  return field.Blame(node.status());
}

absl::StatusOr<Node> Vocabulary::ParseQuantity(const Field& field) {
  if (!field.IsMap()) {
    const absl::StatusOr<double> number = field.Number();
    if (number.ok()) return graph_->Constant(*number);
    // What names only constant parameters is a number, and gets such an error.
    const bool is_formula =
        std::ranges::any_of(NamesIn(field.value().text), [&](const auto& name) {
          const auto constant = constants_.find(name);
          if (constant != constants_.end()) return !constant->second;
          return Find(name) || (has_time_ && name == "t");
        });
    if (is_formula) return Parse(field);
    return number.status();
  }
  NLQ_ASSIGN_OR_RETURN(const Section section,
                       Section::Open(field, {"uniform", "gaussian"}));
  if (section.entries().size() != 1) {
    return field.Expected("{uniform: [low, high]} or {gaussian: [mean, sd]}");
  }
  const auto& [shape, value, line] = section.entries()[0];
  if (shape == "uniform") return ParseRange(value, spec_.exogenous.AddSteps(0));
  NLQ_ASSIGN_OR_RETURN(const auto pair, Pair(value, "[mean, sd]"));
  NLQ_ASSIGN_OR_RETURN(const Node mean, ParseQuantity(pair[0]));
  NLQ_ASSIGN_OR_RETURN(const Node deviation,
                       ParseDeviation(pair[1], spec_.exogenous.AddDrift(1)));
  return graph_->Add(mean, deviation);
}

absl::StatusOr<Node> Vocabulary::ParseRange(const Field& field, int row) {
  NLQ_ASSIGN_OR_RETURN(const auto pair, Pair(field, "[low, high]"));
  NLQ_ASSIGN_OR_RETURN(const Node low, ParseQuantity(pair[0]));
  NLQ_ASSIGN_OR_RETURN(const Node high, ParseQuantity(pair[1]));
  const Node half = graph_->Constant(0.5);
  const Node radius = graph_->Mul(half, graph_->Sub(high, low));
  if (graph_->ConstantValue(radius).value_or(0) < 0) {
    return field.Error("expected [low, high], but the first is the larger");
  }
  NLQ_ASSIGN_OR_RETURN(const Node unit, ExogenousRow(field, row));
  return graph_->Add(graph_->Mul(half, graph_->Add(low, high)),
                     graph_->Mul(radius, unit));
}

absl::StatusOr<Node> Vocabulary::ParseDeviation(const Field& field, int row) {
  NLQ_ASSIGN_OR_RETURN(const Node deviation, ParseQuantity(field));
  if (graph_->ConstantValue(deviation).value_or(0) < 0) {
    return field.Expected("a standard deviation that is 0 or more");
  }
  NLQ_ASSIGN_OR_RETURN(const Node unit, ExogenousRow(field, row));
  return graph_->Mul(deviation, unit);
}

absl::StatusOr<Node> Vocabulary::ExogenousRow(const Field& field, int row) {
  if (row < kMaxExogenousRows) return graph_->Input(Instant::kExogenous, row);
  return field.Error(
      "there are more signals and distributions than the limit "
      "of ",
      kMaxExogenousRows);
}

absl::StatusOr<Entries> InOrderOfUse(const Section& section) {
  // Distributions go by name, so that the order of keys doesn't change a draw.
  std::set<std::string> drawn;
  for (const auto& [name, value, line] : section.entries()) {
    if (value.IsMap()) drawn.insert(name);
  }
  Sorter sorter(section.entries());
  for (const std::string& name : drawn) NLQ_RETURN_IF_ERROR(sorter.Visit(name));
  for (const Section::Entry& entry : section.entries()) {
    NLQ_RETURN_IF_ERROR(sorter.Visit(entry.name));
  }
  return std::move(sorter.sorted);
}

absl::StatusOr<std::optional<Section>> FindSection(const Section& file,
                                                   const char* key) {
  const std::optional<Field> field = file.Find(key);
  if (!field || field->Count() == 0) return std::nullopt;
  return Section::Open(*field);
}

}  // namespace nlq
