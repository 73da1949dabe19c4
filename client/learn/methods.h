#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/learn/method.h"
#include "client/learn/options.h"

namespace nlq {

struct MethodEntry {
  std::string name;
  std::unique_ptr<Method> (*make)(const LearnOptions&);
  // Those that it takes, of the flags that not every method does.
  std::vector<std::string> flags;
};

// The first is the default.
std::span<const MethodEntry> AllMethods();

absl::StatusOr<const MethodEntry*> FindMethod(const std::string& name);

}  // namespace nlq
