#include "client/logs/identification.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/analyse/structure.h"
#include "client/logs/fit_page.h"
#include "client/logs/free_run.h"
#include "client/logs/model_file.h"
#include "client/logs/thresholds.h"

namespace nlq {
namespace {

constexpr int kSettlingSteps = 10'000;

Vector Spread(const Matrix& signals) {
  return ColumnRms(signals.rowwise() - signals.colwise().mean());
}

// Where the outputs come to rest under these actions, if they do.
std::optional<Vector> SteadyOutputs(const Model& model, const Dataset& data,
                                    const Vector& actions) {
  Vector outputs = OutputsAfter(model, actions, kSettlingSteps);
  const Vector moved =
      OutputsAfter(model, actions, kSettlingSteps / 2 + 1) - outputs;
  if ((moved.array().abs() < 1e-2 * Spread(data.next).array()).all())
    return outputs;
  return std::nullopt;
}

// In the middle of the log, for a first controller that can push both ways.
Description Served(const Model& model, const Experience& experience) {
  const Dataset& data = experience.data;
  Description served = model.plant;
  if (experience.step_test) {
    const Vector trim = (data.actions.colwise().minCoeff() +
                         data.actions.colwise().maxCoeff()) /
                        2;
    served.trim = ToRows(trim);
  }
  const std::optional<Vector> steady =
      SteadyOutputs(model, data, ToVector(served.trim));
  const Vector mean = data.next.colwise().mean();
  // A plant that integrates may rest anywhere.
  const bool near =
      steady &&
      (steady->transpose().array() >= data.next.colwise().minCoeff().array() &&
       steady->transpose().array() <= data.next.colwise().maxCoeff().array())
          .all();
  served.setpoint = ToRows(near ? *steady : mean);
  return served;
}

std::string Gains(const Model& model, const Dataset& data, const Vector& trim) {
  const Description& plant = model.plant;
  std::vector<std::string> gains;
  for (int k = 0; k < plant.p(); ++k) {
    const Vector push =
        Vector::Unit(plant.p(), k) * Spread(data.actions)[k] / 2;
    const std::optional<Vector> high = SteadyOutputs(model, data, trim + push);
    const std::optional<Vector> low = SteadyOutputs(model, data, trim - push);
    if (!high || !low) return "none, since the model doesn't come to rest";
    for (int i = 0; i < plant.n(); ++i) {
      gains.push_back(absl::StrFormat("%s to %s %.4g", plant.actions[k],
                                      plant.states[i],
                                      (*high - *low)[i] / (2 * push[k])));
    }
  }
  return absl::StrJoin(gains, "; ");
}

std::string Fits(const Description& plant, const FreeRun& run,
                 const Vector& spread) {
  std::vector<std::string> fits;
  for (int i = 0; i < plant.n(); ++i) {
    const double error = run.Error()[i];
    fits.push_back(error < 10 * spread[i]
                       ? absl::StrFormat("%s fits %.1f%%, RMS error %.4g",
                                         plant.states[i],
                                         100 * (1 - error / spread[i]), error)
                       : plant.states[i] +
                             " runs away, as it must if the plant is unstable");
  }
  return absl::StrJoin(fits, "; ");
}

std::string Whiteness(const Description& plant, const FreeRun& run) {
  std::vector<std::string> findings;
  for (int i = 0; i < plant.n(); ++i) {
    findings.push_back(absl::StrFormat("%s %s, RMS %.4g", plant.states[i],
                                       run.IsWhite(i) ? "white" : "not white",
                                       ColumnRms(run.residuals)[i]));
  }
  return absl::StrJoin(findings, "; ");
}

}  // namespace

Identification IdentifyFromLog(const Experience& experience,
                               const std::optional<Log>& validation,
                               Index rows_read) {
  const Description& plant = experience.plant;
  const Dataset& data = experience.data;
  const Model model = FitLog(experience, data);
  const FreeRun fitted(model, data, experience.assumed_rows);
  const auto [early, late] = Split(
      data,
      std::llround((1 - kLogs.kept_aside) * static_cast<double>(data.rows())));
  const Dataset aside =
      validation ? ToDataset(validation->stretches, plant.n()) : late;
  const FreeRun checked(validation ? model : FitLog(experience, early), aside);
  const Description served = Served(model, experience);

  Identification found;
  const auto say = [&](const char* label, const auto&... pieces) {
    found.summary.emplace_back(label, absl::StrCat(pieces...));
  };
  const std::optional<Predictor>& hidden = model.equations.hidden;
  const int delay = hidden ? hidden->actuator.delay : 0;
  const Index stretches = std::ssize(data.Episodes());
  say("data", data.rows() + stretches - experience.assumed_rows, " samples in ",
      stretches, stretches == 1 ? " stretch" : " stretches", ", from ",
      rows_read, " rows; dt ", plant.dt,
      experience.closed_loop ? "; closed loop" : "");
  say("order", hidden ? hidden->order() : plant.n());
  say("dead time", delay * plant.dt, " s (", Count(delay, "step"), ")");
  Terms terms = model.terms();
  std::erase(terms, Term());
  if (!terms.empty()) {
    say("nonlinear terms",
        absl::StrJoin(terms, "; ", [](std::string* out, const Term& term) {
          *out += ToExpression(term);
        }));
  }
  say("steady gain", Gains(model, data, ToVector(served.trim)));
  say("free run, fitted", Fits(plant, fitted, Spread(fitted.measured)));
  // The end of a step test has next to no spread of its own.
  say("free run, kept aside",
      Fits(plant, checked, Spread(validation ? aside.next : fitted.measured)));
  say("residuals", Whiteness(plant, fitted));
  if (experience.step_test) {
    say("note",
        "a step test has too little excitation to show more than a linear "
        "model");
  }
  if (experience.assumed_rows > 0)
    say("note", "the plant is taken to have been at rest before the log began");

  const Vector weights =
      Spread(Beside(data.outputs, data.actions)).cwiseAbs2().cwiseInverse();
  found.plant_file = FormatDynamicsFile(
      model, served, Pick(model.Explain(data).states, fitted.rows), weights);
  found.page = RenderFitPage(
      plant, found.summary,
      {{"Kept aside", &aside, &checked}, {"Fitted", &data, &fitted}});
  return found;
}

}  // namespace nlq
