#include "client/logs/fit_page.h"

#include <nlohmann/json.hpp>

#include "client/report/page.h"

namespace nlq {

std::string RenderFitPage(
    const Description& plant,
    const std::vector<std::pair<std::string, std::string>>& summary,
    const std::vector<DrawnRun>& runs) {
  using nlohmann::json;
  constexpr Index kMostPoints = 2000;
  json page = {{"name", plant.name}, {"summary", json::array()}};
  for (const auto& [label, text] : summary)
    page["summary"].push_back({label, text});
  for (const auto& [title, data, run] : runs) {
    const Index stride = 1 + std::ssize(run->rows) / kMostPoints;
    const auto drawn = [&](const Vector& values) {
      return ToRows(values(Eigen::seq(0, values.size() - 1, stride)));
    };
    json signals = json::array();
    for (int i = 0; i < plant.n(); ++i) {
      signals.push_back({{"name", plant.states[i]},
                         {"measured", drawn(run->measured.col(i))},
                         {"simulated", drawn(run->simulated.col(i))}});
    }
    for (int k = 0; k < plant.p(); ++k) {
      signals.push_back(
          {{"name", plant.actions[k]},
           {"measured", drawn(Pick(data->actions.col(k), run->rows))}});
    }
    page["parts"].push_back(
        {{"title", title},
         {"interval", static_cast<double>(stride) * plant.dt},
         {"signals", signals}});
  }
  return FillPage(kFitPage,
                  page.dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace nlq
