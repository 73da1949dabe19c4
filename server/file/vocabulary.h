#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/expression.h"
#include "common/file/section.h"
#include "server/plant_spec.h"

namespace nlq {

inline constexpr size_t kMaxEquationBytes = 4 << 20;
inline constexpr int kMaxExogenousRows = 1024;

// The names that a plant file's expressions may use, in the one graph that
// holds them all. That graph's inputs are an Instant's.
class Vocabulary {
 public:
  // An action's name stands for what acts, but in a cost for what is requested.
  enum class Use : uint8_t { kPhysics, kCost };

  // The spec must outlive it, and gains the exogenous rows that come up.
  explicit Vocabulary(PlantSpec& spec) : spec_(spec) {}

  Graph& graph() { return *graph_; }
  Nodes States() { return Inputs(Instant::kStates, spec_.description.n()); }
  Nodes Applied() { return Inputs(Instant::kApplied, spec_.description.p()); }
  Formula Compile(Nodes results) const { return {graph_, std::move(results)}; }
  // The same, unless they depend on change(), which only a cost may.
  absl::StatusOr<Formula> CompilePhysics(const Field& field,
                                         Nodes results) const;
  // The same, unless they depend on any state or action.
  absl::StatusOr<Formula> CompileExogenous(const Field& field,
                                           Nodes results) const;

  // A name that the file gives at `field`, and may give only once.
  absl::Status Define(const std::string& name, Node node, const Field& field);
  // One that it is given, unless it has a use of its own for it.
  void Offer(const std::string& name, Node node);
  void Redefine(const std::string& name, Node node, Use use);
  std::optional<Node> Find(const std::string& name) const;

  absl::Status NameStates(const Field& field);
  // From here on `t` is the time, unless it has another meaning.
  absl::Status NameActions(const Field& field);
  absl::Status AddDefinition(const std::string& name, const Field& field);

  absl::StatusOr<Node> Parse(const Field& field, Use use = Use::kPhysics);
  // An expression, or a distribution that each episode draws from.
  absl::StatusOr<Node> ParseQuantity(const Field& field);
  // Of [low, high], for an exogenous row that is uniform on (-1, 1).
  absl::StatusOr<Node> ParseRange(const Field& field, int row);
  // Of a standard deviation, for one that is standard normal.
  absl::StatusOr<Node> ParseDeviation(const Field& field, int row);
  absl::StatusOr<Node> ExogenousRow(const Field& field, int row);

  // The parameters, for the file's numbers.
  Constants& constants() { return constants_; }

 private:
  Nodes Inputs(Instant::Bank bank, int rows) {
    return graph_->Inputs(bank, rows);
  }
  Scope& ScopeFor(Use use) { return use == Use::kCost ? cost_ : physics_; }
  absl::Status Claim(const std::string& name, const Field& field);

  PlantSpec& spec_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Scope physics_;
  Scope cost_;
  std::map<std::string, Field> origins_;
  Constants constants_;
  bool has_time_ = false;
  size_t bytes_ = 0;
};

// The section's entries, each after those that its expressions name. An error
// names a cycle.
absl::StatusOr<std::vector<Section::Entry>> InOrderOfUse(
    const Section& section);

// The keys and values under `key`, if there are any.
absl::StatusOr<std::optional<Section>> FindSection(const Section& file,
                                                   const char* key);

}  // namespace nlq
