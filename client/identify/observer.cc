#include "client/identify/observer.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>

#include "common/exact_text.h"
#include "common/text.h"

namespace nlq {
namespace {

std::string Substitute(const std::string& text,
                       const std::map<std::string, std::string>& values) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    // A number's exponent, and a function's name, are no variables.
    const bool in_number =
        at > 0 && std::isdigit(static_cast<unsigned char>(text[at - 1])) != 0;
    const std::string word =
        text.substr(at, std::max<size_t>(1, NameLength(text.substr(at))));
    at += word.size();
    const auto value = values.find(word);
    result += in_number || text[at] == '(' || value == values.end()
                  ? word
                  : value->second;
  }
  return result;
}

std::string Clip(const std::string& value, const std::string& low,
                 const std::string& high) {
  return absl::StrFormat("min(max(%s, %s), %s)", value, low, high);
}

std::string Within(const std::string& value, const std::string& centre,
                   double width) {
  return Clip(value, centre + " - " + ExactText(width),
              centre + " + " + ExactText(width));
}

}  // namespace

std::vector<std::string> MemoryNames(const Description& plant, Index count) {
  std::string stem = "z";
  while (std::ranges::any_of(plant.Names(), [&](const std::string& name) {
    return name.starts_with(stem);
  })) {
    stem += "z";
  }
  std::vector<std::string> names;
  for (Index i = 0; i < count; ++i) names.push_back(absl::StrCat(stem, i));
  return names;
}

Memory ObserverOf(const Description& plant, const Predictor& predictor) {
  const Actuator& actuator = predictor.actuator;
  const Index n = plant.n();
  const Index p = plant.p();
  const Index order = predictor.order();
  const Index drives = std::ssize(actuator.drives);
  const Index m = order + actuator.remembered() * p + drives;
  Memory observer{.names = MemoryNames(plant, m)};
  Matrix update =
      Matrix::Zero(m, n + m + p + drives + std::ssize(predictor.terms));
  update.topLeftCorner(order, n + order) =
      Beside(predictor.b.leftCols(n), predictor.a);
  update.topRightCorner(order, std::ssize(predictor.terms)) =
      predictor.b.rightCols(std::ssize(predictor.terms));

  const std::vector<std::string> deviations = DeviationExpressions(plant);
  std::vector<std::string> effective = plant.Names();
  for (Index k = 0; k < p; ++k) {
    // The column and the expression of the action, as it passes along.
    Index column = n + m + k;
    std::string action = deviations[n + k];
    for (Index lag = 0; lag < actuator.remembered(); ++lag) {
      const Index state = order + lag * p + k;
      update(state, column) = 1;
      if (lag == actuator.delay) break;
      column = n + state;
      action = observer.names[state];
    }
    if (drives > 0) {
      const auto [backlash, rate] = actuator.drives[k];
      const std::string& position = observer.names[m - p + k];
      if (backlash > 0) action = Within(position, action, backlash);
      if (rate < INFINITY) action = Within(action, position, rate);
      observer.terms.push_back(action);
      column = n + m + p + k;
      update(m - p + k, column) = 1;
    }
    update.col(column).head(order) = predictor.b.col(n + k);
    if (column != n + m + k)
      effective[n + k] = action + " + " + ExactText(plant.trim[k]);
  }
  std::map<std::string, std::string> held;
  for (Index i = 0; i < n + p; ++i) {
    held[plant.Names()[i]] =
        Clip(effective[i], ExactText(predictor.range.low[i]),
             ExactText(predictor.range.high[i]));
  }
  for (const Term& term : predictor.terms) {
    observer.terms.push_back(Substitute(ToExpression(term), held));
  }
  observer.update = ToRows(update);
  return observer;
}

}  // namespace nlq
