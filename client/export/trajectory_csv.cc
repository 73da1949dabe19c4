#include "client/export/trajectory_csv.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "common/exact_text.h"

namespace nlq {
namespace {

std::vector<int> LimitedActions(const Description& plant) {
  std::vector<int> limited;
  for (int i = 0; i < plant.p(); ++i) {
    if (std::isfinite(plant.action_limit.min[i]) ||
        std::isfinite(plant.action_limit.max[i])) {
      limited.push_back(i);
    }
  }
  return limited;
}

void AddCell(double value, std::string& row) {
  absl::StrAppend(&row, ",", std::isnan(value) ? "nan" : ExactText(value));
}

}  // namespace

// A name needs no quoting, and can't start a spreadsheet's formula.
void WriteCsvHeader(const Description& plant, std::ostream& out) {
  const std::vector<std::string> names = plant.Names();
  const auto unused = [&](std::string name) {
    while (std::ranges::contains(names, name)) name += '_';
    return name;
  };
  std::vector<std::string> columns = {unused("episode"), unused("step")};
  if (plant.dt > 0) columns.push_back(unused("time"));
  columns.append_range(names);
  for (const int i : LimitedActions(plant)) {
    columns.push_back(plant.actions[i] + ".requested");
  }
  columns.insert(columns.end(), {unused("cost"), unused("ending")});
  const std::string header = absl::StrJoin(columns, ",");
  // Excel reads UTF-8 only after a byte order mark.
  if (!std::ranges::all_of(header, absl::ascii_isascii)) out << "\uFEFF";
  out << header << '\n';
}

void WriteCsvRows(const Description& plant, const RolloutResult& recorded,
                  int horizon, int64_t first, std::ostream& out) {
  const Bounds& limit = plant.action_limit;
  const std::vector<int> limited = LimitedActions(plant);
  for (int e = 0; e < recorded.episodes(); ++e) {
    for (int t = 0; t <= recorded.steps[e]; ++t) {
      const size_t step = static_cast<size_t>(e) * horizon + t;
      std::string row = absl::StrCat(first + e, ",", t);
      // Fewer digits, so that 3 steps of 0.1 make 0.3.
      if (plant.dt > 0) absl::StrAppendFormat(&row, ",%.14g", t * plant.dt);
      for (int i = 0; i < plant.n(); ++i) {
        AddCell(recorded.states[(step + e) * plant.n() + i], row);
      }
      if (t == recorded.steps[e]) {
        row.append(plant.p() + limited.size() + 2, ',');
        out << row << Name(recorded.endings[e]) << '\n';
        break;
      }
      const double* requested = &recorded.actions[step * plant.p()];
      for (int i = 0; i < plant.p(); ++i) {
        AddCell(std::clamp(requested[i], limit.min[i], limit.max[i]), row);
      }
      for (const int i : limited) AddCell(requested[i], row);
      AddCell(recorded.step_costs[step], row);
      out << row << ",\n";
    }
  }
}

}  // namespace nlq
