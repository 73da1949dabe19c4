#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "server/portable_tape.h"

namespace nlq {

// Parses expressions in a simulator's outputs, whose names may be any text, and
// notes which are used.
class OutputScope {
 public:
  // The outputs must outlive it.
  explicit OutputScope(const std::vector<std::string>& outputs)
      : all_(outputs), known_(all_.begin(), all_.end()) {}

  bool Has(const std::string& name) const { return known_.contains(name); }
  Node Use(const std::string& name);
  absl::StatusOr<Node> Parse(const std::string& text);

  // In the order of their first use, which is that of the tape's inputs.
  const std::vector<std::string>& used() const { return used_; }
  PortableTape Compile(const Nodes& states) const { return {graph_, states}; }

 private:
  // Of the longest output that `text` starts with, as whole words; or 0.
  size_t OutputLength(std::string_view text) const;
  // A number, a function's name, pi or a sign.
  absl::StatusOr<std::string> OtherToken(std::string_view text) const;

  const std::vector<std::string>& all_;
  const std::set<std::string, std::less<>> known_;
  std::vector<std::string> used_;
  std::map<std::string, int> rows_;
  Graph graph_;
};

}  // namespace nlq
