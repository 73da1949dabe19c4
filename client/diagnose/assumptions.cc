#include "client/diagnose/assumptions.h"

#include <algorithm>
#include <cmath>

namespace nlq {
namespace {

// Below this share of its scale a number is put down to rounding, which may be
// that of float32.
constexpr double kRounding = 1e-6;

double Least(const Matrix& symmetric) {
  return SymmetricSpectrum(symmetric).values[0];
}

// Of the policy's actions, those that the plant clipped.
double SaturatedShare(const Survey& survey) {
  double clipped = 0;
  double steps = 0;
  for (int e = 0; e < std::ssize(survey.seeds); ++e) {
    const Matrix asked = survey.episodes.Actions(e);
    const Matrix cut = (Applied(survey.plant, asked) - asked).cwiseAbs();
    clipped += (cut.rowwise().sum().array() > 0).count();
    steps += asked.rows();
  }
  return clipped / std::max(steps, 1.0);
}

// Judges a block of the cost's weights in the sizes that were seen, so that
// units don't matter. Returns its least eigenvalue, or 0 if that is in doubt.
double CheckDefinite(const char* name, const LinearFit& fit, Index first,
                     Index size, Finding& finding) {
  const Matrix block = fit.cost.weights.block(first, first, size, size);
  const auto scale = fit.scale.segment(first, size).asDiagonal();
  const Matrix scaled = scale * block * scale;
  const double largest = fit.cost.weights.diagonal()
                             .cwiseProduct(fit.scale.cwiseAbs2())
                             .maxCoeff();
  const double doubt =
      fit.cost.exact ? kRounding * largest : 0.1 * fit.cost.residual;
  const double least = Least(scaled);
  if (least > doubt) {
    finding.Say("%s is positive definite, and its least eigenvalue is %.3g.",
                name, Least(block));
    return Least(block);
  }
  const bool sure = fit.cost.exact || least < -doubt;
  finding.AtBest(sure ? Judgement::kFails : Judgement::kUnclear);
  finding.Say(
      "%s %s: its least eigenvalue is %s.", name,
      sure ? "is not positive definite" : "may be singular",
      least < -doubt ? absl::StrFormat("%.3g", Least(block)) : "about 0");
  return 0;
}

// A Gaussian's kurtosis is 3 and a box's 1.8. A sphere's nears 3 as states are
// added, but its starts are all equally far out.
bool LooksUnbounded(const Matrix& starts) {
  const Matrix squares =
      (starts.rowwise() - starts.colwise().mean()).cwiseAbs2();
  const Vector norms = starts.rowwise().norm();
  if (norms.minCoeff() > 0.99 * norms.maxCoeff()) return false;
  return (squares.cwiseAbs2().colwise().mean().array() >
          2.5 * squares.colwise().mean().array().square() +
              std::pow(kRounding * norms.maxCoeff(), 4))
      .any();
}

}  // namespace

Finding CheckForm(const Survey& survey) {
  const auto& [plant, fit, data] =
      std::tie(survey.plant, survey.fit, survey.data);
  const std::vector<int> rows = Arrange(data, data.rows()).rows;
  const Matrix states = Pick(data.outputs, rows);
  const Matrix next = Pick(data.next, rows);
  const Matrix errors =
      Deviations(next, plant.setpoint) -
      survey.Features(states) * Beside(fit.a, fit.c).transpose() -
      Deviations(Applied(plant, Pick(data.actions, rows)), plant.trim) *
          fit.b.transpose();
  const Vector error = ColumnRms(errors);
  const Vector shares =
      (error.array() > kRounding * fit.scale.head(plant.n()).array())
          .select(error.cwiseQuotient(ColumnRms(next - states)), 0);
  Index worst = 0;
  const double share = shares.maxCoeff(&worst);
  const double saturated = SaturatedShare(survey);
  Finding finding{.key = "form",
                  .title = "x′ = Ax + Cφ(x) + Bu (equation 1)",
                  .values = {{"unexplained", share},
                             {"saturated_share", saturated},
                             {"A", fit.a},
                             {"B", fit.b},
                             {"C", fit.c}}};
  if (share == 0) {
    finding.Say("It fits %d steps to rounding.", rows.size());
  } else {
    finding.AtBest(Judgement::kFails);
    finding.Say(
        "Over %d steps it leaves up to %.3g%% of a state's change unexplained, "
        "in %s.",
        rows.size(), 100 * share, plant.states[worst]);
    finding.Say("%s", fit.exact
                          ? "The form is right apart from noise or a constant "
                            "drift, of which the paper has none."
                          : "That is terms which the basis lacks, or noise, so "
                            "what follows describes the nearest such model.");
  }
  if (saturated > 0) {
    finding.AtBest(Judgement::kFails);
    finding.Say(
        "The paper has no action limits, and the policy meets them in "
        "%.3g%% of its steps.",
        100 * saturated);
  }
  return finding;
}

Finding CheckBasis(const Survey& survey, PaperConstants& constants) {
  const Smoothness& phi = survey.smoothness;
  constants.l = phi.l;
  constants.l_prime = phi.l_prime;
  Finding finding{.key = "basis",
                  .title = "φ(0) = 0, and φ is smooth (Assumption 4.1)",
                  .values = {{"phi_at_setpoint", ToRows(phi.at_setpoint)},
                             {"l", phi.l},
                             {"l_prime", phi.l_prime},
                             {"slope_bounded", phi.global}}};
  if (survey.policy.basis.empty()) {
    finding.Say("There is no basis, so ℓ = ℓ′ = 0.");
    return finding;
  }
  const Vector sizes =
      ColumnRms(survey.Features(survey.data.outputs)).tail(phi.tangent.rows());
  Index k = 0;
  while (k < sizes.size() && std::abs(phi.at_setpoint[k]) <= 1e-9 * sizes[k]) {
    ++k;
  }
  if (k == sizes.size()) {
    finding.Say("φ is 0 at the setpoint.");
  } else {
    finding.AtBest(Judgement::kFails);
    finding.Say("φ is not 0 at the setpoint: '%s' is %.3g there.",
                survey.policy.basis[k], phi.at_setpoint[k]);
  }
  if (std::isinf(phi.l)) {
    finding.Say(
        "Among the states seen, φ jumps or has no finite slope, so "
        "there is no ℓ or ℓ′.");
  } else if (std::isinf(phi.l_prime)) {
    finding.Say(
        "Among the states seen ℓ = %.3g, but φ has a kink, so there is "
        "no ℓ′.",
        phi.l);
  } else {
    finding.Say("Among the states seen, ℓ = %.3g and ℓ′ = %.3g.", phi.l,
                phi.l_prime);
  }
  if (!phi.global) {
    finding.Say(
        "Far from them its slope is unbounded or undefined, while the "
        "paper needs one ℓ for all states.");
  }
  if (!phi.global || std::isinf(phi.l_prime)) finding.AtBest(Judgement::kFails);
  return finding;
}

Finding CheckCost(const Survey& survey, PaperConstants& constants) {
  const LinearFit& fit = survey.fit;
  const QuadraticCost& cost = fit.cost;
  const Index n = survey.plant.n();
  const Index p = survey.plant.p();
  const Matrix q = cost.weights.topLeftCorner(n, n);
  const Matrix r = cost.weights.bottomRightCorner(p, p);
  Finding finding{.key = "cost",
                  .title = "Q and R are positive definite (Assumption 4.2)"};
  const double least_q = CheckDefinite("Q", fit, 0, n, finding);
  const double least_r = CheckDefinite("R", fit, n, p, finding);
  constants.sigma = std::max(0.0, Least(r + fit.b.transpose() * q * fit.b));
  constants.cost_unit = std::max(SpectralNorm(q), SpectralNorm(r));
  finding.Say("σ = %.3g.", constants.sigma);

  // What x'Qx + u'Ru leaves out, on a step of typical size.
  const double other =
      2 * fit.scale.head(n).dot(cost.weights.topRightCorner(n, p).cwiseAbs() *
                                fit.scale.tail(p)) +
      cost.slope.cwiseAbs().dot(fit.scale) + std::abs(cost.level);
  const double typical = ColumnRms(survey.data.costs)[0];
  if (!cost.exact) {
    finding.AtBest(Judgement::kUnclear);
    finding.Say(
        "But a quadratic in the reported states misses %.3g%% of a "
        "step's cost: the sensors are noisy, or the cost has another "
        "form.",
        100 * cost.residual / typical);
  } else if (other > 100 * kRounding * typical) {
    finding.AtBest(Judgement::kFails);
    finding.Say(
        "The cost also has a constant, linear or state-action term, "
        "which the paper's lacks.");
  }
  finding.values = {{"Q_least_eigenvalue", least_q},
                    {"R_least_eigenvalue", least_r},
                    {"sigma", constants.sigma},
                    {"unexplained", cost.exact ? 0 : cost.residual / typical},
                    {"Q", q},
                    {"R", r}};
  return finding;
}

Finding CheckStarts(const Survey& survey, PaperConstants& constants) {
  constexpr Index kEnoughForTails = 200;
  const Matrix psi = survey.Features(survey.data.starts);
  const Matrix starts = psi.leftCols(survey.plant.n());
  const Matrix moments = Gram(psi) / static_cast<double>(psi.rows());
  const bool diverse = moments.allFinite() &&
                       InverseRoot(moments, 1e-13).cols() == moments.cols();
  constants.d0 = starts.rowwise().norm().maxCoeff();
  constants.sigma_x = diverse ? std::max(0.0, Least(moments)) : 0;
  Finding finding{
      .key = "starts",
      .title = "Starts are bounded and diverse (Assumption 4.3)",
      .values = {{"D0", constants.d0}, {"sigma_x", constants.sigma_x}}};
  finding.Say("Over %d starts, D0 = %.3g and σx = %.3g.", psi.rows(),
              constants.d0, constants.sigma_x);
  if (psi.rows() < (diverse ? kEnoughForTails : 2 * psi.cols())) {
    finding.AtBest(Judgement::kUnclear);
    finding.Say("They are too few to be sure of either.");
  } else if (!moments.allFinite()) {
    finding.AtBest(Judgement::kFails);
    finding.Say("φ isn't finite at some of them.");
  } else if (!diverse) {
    finding.AtBest(Judgement::kFails);
    finding.Say(
        "Some combination of x and φ(x) is 0 at every start: a state "
        "doesn't vary, or the basis repeats itself or a state.");
  } else if (LooksUnbounded(starts)) {
    finding.AtBest(Judgement::kUnclear);
    finding.Say(
        "Their tails look Gaussian or heavier, and then no D0 bounds "
        "them all.");
  }
  return finding;
}

Finding CheckControllability(const Survey& survey, PaperConstants& constants) {
  const LinearFit& fit = survey.fit;
  const Index n = survey.plant.n();
  const auto x = fit.scale.head(n).asDiagonal();
  const auto u = fit.scale.tail(survey.plant.p()).asDiagonal();
  const Index rank = n - std::lround(Unreachable(x.inverse() * fit.a * x,
                                                 x.inverse() * fit.b * u)
                                         .trace());
  Finding finding{.key = "controllability",
                  .title = "(A, B) is controllable (Assumption 4.4)",
                  .verdict = rank == n ? Judgement::kHolds : Judgement::kFails,
                  .values = {{"rank", static_cast<double>(rank)},
                             {"stabilisable", survey.lqr.ok()}}};
  finding.Say("The actions reach %d of the state's %d dimensions.", rank, n);
  if (!survey.lqr.ok()) {
    finding.AtBest(Judgement::kFails);
    finding.Say("There is no K^lin, since on the fit %s.",
                survey.lqr.status().message());
    return finding;
  }
  if (rank < n) finding.Say("The others are stable, so K^lin still exists.");
  const Matrix k_lin = LinearGains(fit, *survey.lqr);
  const Omega own =
      Omega::Around(survey.LinearLoop(k_lin), survey.NonlinearLoop(k_lin));
  constants.omega = own.ForTheorem();
  constants.gamma = std::max({SpectralNorm(fit.a), SpectralNorm(fit.b),
                              SpectralNorm(fit.c), SpectralNorm(k_lin), 1.0});
  finding.Say("K^lin has c1 = %.3g, ρ1 = %.5g and c2 = %.3g.", own.c1, own.rho1,
              own.c2);
  finding.values.insert(
      finding.values.end(),
      {{"c1", own.c1}, {"rho1", own.rho1}, {"c2", own.c2}, {"K_lin", k_lin}});
  return finding;
}

}  // namespace nlq
