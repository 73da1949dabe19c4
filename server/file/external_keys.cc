#include "server/file/external_keys.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/expression.h"
#include "common/file/signals.h"
#include "common/limits.h"
#include "common/text.h"
#include "server/plant_id.h"

namespace nlq {
namespace {

using Names = std::vector<std::string>;

// One state or action, and what the file says that it is.
struct Link {
  std::string name;
  std::string source;
  Field field;
};

std::vector<Link> Zip(const Names& names, const Names& sources,
                      const Field& field) {
  std::vector<Link> links;
  for (size_t i = 0; i < names.size(); ++i) {
    links.push_back({names[i], sources[i], field});
  }
  return links;
}

absl::StatusOr<std::vector<Link>> ReadList(const Field& field,
                                           const Names& variables,
                                           bool unnamed) {
  NLQ_ASSIGN_OR_RETURN(const Names names, field.Texts());
  if (unnamed) {
    if (names.size() == variables.size()) return Zip(names, variables, field);
    if (std::ranges::find_first_of(names, variables) == names.end()) {
      return field.Error("expected ", variables.size(),
                         " names, one for each of the simulator's, got ",
                         names.size());
    }
  }
  if (const absl::Status fit = ValidateNames(names); !fit.ok()) {
    return field.Error(fit.message(),
                       "; a map gives a variable another name, as in {T: "
                       "zone.TAir}");
  }
  return Zip(names, names, field);
}

absl::StatusOr<std::vector<Link>> ReadLinks(const Section& file,
                                            const char* key, const char* prefix,
                                            const Names& variables,
                                            bool vectors) {
  const std::optional<Field> field = file.Find(key);
  const Names numbered =
      DefaultNames(prefix, static_cast<int>(variables.size()));
  if (!field) {
    return Zip(ValidateNames(variables).ok() ? variables : numbered, variables,
               file.field());
  }
  if (!field->IsMap()) {
    return ReadList(*field, variables, vectors && variables == numbered);
  }
  NLQ_ASSIGN_OR_RETURN(const Section section, Section::Open(*field));
  std::vector<Link> links;
  for (const auto& [name, value, line] : section.entries()) {
    NLQ_ASSIGN_OR_RETURN(const std::string source, value.Text());
    links.push_back({name, source, value});
  }
  return links;
}

// Parses expressions in a simulator's outputs, and notes which are used.
class OutputScope {
 public:
  explicit OutputScope(const Variables& variables)
      : all_(variables.outputs), known_(all_.begin(), all_.end()) {
    if (!variables.vectors) return;
    for (const std::string& name : all_) Use(name);
  }

  bool Has(const std::string& name) const { return known_.contains(name); }
  const Names& used() const { return used_; }
  Tape Compile(const Nodes& states) const { return {graph_, {states}}; }

  absl::StatusOr<Node> Parse(const std::string& text) {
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

 private:
  Node Use(const std::string& name) {
    const auto [row, added] = rows_.emplace(name, used_.size());
    if (added) used_.push_back(name);
    return graph_.Input(0, row->second);
  }

  // Of a name with any dotted parts and subscripts.
  static size_t WordLength(std::string_view text) {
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

  // Of the longest output that `text` starts with, as whole words; or 0.
  size_t OutputLength(std::string_view text) const {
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

  // A number, a function's name, pi or a sign.
  absl::StatusOr<std::string> OtherToken(std::string_view text) const {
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

  const Names& all_;
  const std::set<std::string, std::less<>> known_;
  Names used_;
  std::map<std::string, int> rows_;
  Graph graph_;
};

absl::Status WireStates(const std::vector<Link>& links,
                        const Variables& variables, Wiring& wiring) {
  OutputScope scope(variables);
  Nodes states;
  for (const auto& [name, source, field] : links) {
    const absl::StatusOr<Node> state = scope.Parse(source);
    NLQ_RETURN_IF_ERROR(field.Blame(state.status()));
    states.push_back(*state);
    wiring.state_outputs.push_back(scope.Has(source) ? source : "");
  }
  wiring.outputs = scope.used();
  if (wiring.outputs.size() > kMaxStates) {
    return links[0].field.Error(
        "the simulator would report ", wiring.outputs.size(),
        " numbers a step, and the limit is ", kMaxStates);
  }
  wiring.states = scope.Compile(states);
  return absl::OkStatus();
}

absl::Status WireActions(const std::vector<Link>& links,
                         const Variables& variables, Wiring& wiring) {
  Names driven;
  for (const auto& [name, source, field] : links) {
    if (std::ranges::count(variables.inputs, source) == 0) {
      return field.Error("the simulator has no input '", source, "'",
                         Suggestion(source, variables.inputs));
    }
    if (std::ranges::count(driven, source) > 0) {
      return field.Error("two actions drive the input '", source, "'");
    }
    driven.push_back(source);
  }
  wiring.inputs = variables.vectors ? variables.inputs : driven;
  for (const std::string& input : wiring.inputs) {
    const auto action = std::ranges::find(driven, input);
    if (action == driven.end()) {
      return links[0].field.Error("no action drives the input '", input, "'");
    }
    wiring.input_actions.push_back(static_cast<int>(action - driven.begin()));
  }
  return absl::OkStatus();
}

absl::Status TakeNames(const Section& file, const char* key,
                       const std::vector<Link>& links, size_t most,
                       Names& names) {
  const Field field = file.Find(key).value_or(file.field());
  if (links.empty() || links.size() > most) {
    return field.Error("expected 1 to ", most, " ", key, ", got ",
                       links.size());
  }
  names.clear();
  for (const Link& link : links) names.push_back(link.name);
  return field.Blame(ValidateNames(names));
}

}  // namespace

absl::StatusOr<Wiring> ReadWiring(const Section& file,
                                  const Variables& variables,
                                  Description& plant) {
  NLQ_ASSIGN_OR_RETURN(
      const std::vector<Link> states,
      ReadLinks(file, "states", "x", variables.outputs, variables.vectors));
  NLQ_ASSIGN_OR_RETURN(
      const std::vector<Link> actions,
      ReadLinks(file, "actions", "u", variables.inputs, variables.vectors));
  NLQ_RETURN_IF_ERROR(
      TakeNames(file, "states", states, kMaxStates, plant.states));
  NLQ_RETURN_IF_ERROR(
      TakeNames(file, "actions", actions, kMaxActions, plant.actions));
  NLQ_RETURN_IF_ERROR(actions[0].field.Blame(ValidateNames(plant.Names())));
  Wiring wiring;
  NLQ_RETURN_IF_ERROR(WireStates(states, variables, wiring));
  NLQ_RETURN_IF_ERROR(WireActions(actions, variables, wiring));
  return wiring;
}

void ExtendPlantId(const std::string& code, Description& plant) {
  plant.plant_id = PlantId(plant.plant_id + PlantId(code));
}

}  // namespace nlq
