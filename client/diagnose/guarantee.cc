#include "client/diagnose/guarantee.h"

#include <cmath>

namespace nlq {

Finding CheckAdmissible(const Survey& survey, const PaperConstants& constants) {
  const Matrix linear = survey.LinearLoop(survey.Gains());
  const Matrix nonlinear = survey.NonlinearLoop(survey.Gains());
  const double radius = SpectralRadius(linear);
  const double tangent = survey.TangentRadius();
  const bool inside = constants.omega.Contains(linear, nonlinear);
  Finding finding{.key = "omega",
                  .title = "The policy is in Ω (equation 3)",
                  .values = {{"spectral_radius", radius},
                             {"tangent_spectral_radius", tangent},
                             {"in_smallest_omega", inside}}};
  if (radius < 1) {
    const Omega own = Omega::Around(linear, nonlinear);
    const bool decays = constants.l <= own.DecayLimit();
    finding.Say(
        "A − BK1 has spectral radius %.5g, and the policy has c1 = "
        "%.3g, ρ1 = %.5g and c2 = %.3g.",
        radius, own.c1, own.rho1, own.c2);
    finding.Say("The paper leaves Ω's constants free: the policy is in %s.",
                inside ? "the smallest Ω that Theorem 4.5 allows"
                       : "an Ω, but not the smallest that Theorem 4.5 allows");
    if (constants.l > 0) {
      finding.Say("Lemma A.4 proves decay for ℓ up to %.2g, so it %s.",
                  own.DecayLimit(),
                  decays ? "covers this ℓ" : "says nothing here");
    }
    finding.values.insert(finding.values.end(),
                          {{"c1", own.c1},
                           {"rho1", own.rho1},
                           {"c2", own.c2},
                           {"decay_limit_on_l", own.DecayLimit()}});
  } else {
    finding.AtBest(Judgement::kFails);
    finding.Say("A − BK1 has spectral radius %.5g, so the policy is in no Ω.",
                radius);
  }
  if (std::isfinite(tangent) && std::abs(tangent - radius) > 1e-4) {
    finding.Say(
        "With φ's slope at the setpoint counted, the loop's spectral "
        "radius is %.5g, which is %s.",
        tangent, tangent < 1 ? "stable" : "unstable");
  }
  return finding;
}

Finding CheckTheorem(const Survey& survey, const PaperConstants& constants,
                     Judgement assumptions) {
  Finding finding{.key = "theorem",
                  .title = "The plant is near enough to linear (Theorem 4.5)",
                  .verdict = assumptions,
                  .values = {{"mu", constants.mu()}}};
  if (!survey.lqr.ok() || constants.mu() == 0) {
    finding.AtBest(Judgement::kFails);
    finding.Say("The theorem is vacuous here, since %s.",
                survey.lqr.ok() ? "μ = σx σ is 0" : "there is no K^lin");
    return finding;
  }
  const Omega& omega = constants.omega;
  const TheoremBounds stated = StatedBounds(constants);
  const TheoremBounds proved = ProvedBounds(constants);
  const double distance =
      (survey.Gains() - LinearGains(survey.fit, *survey.lqr)).norm();
  finding.Say(
      "With c1 = %.3g, ρ1 = %.5g, c2 = %.3g and Γ = %.3g, its proof "
      "needs ℓ ≤ %.1e and ℓ′ ≤ %.1e.",
      omega.c1, omega.rho1, omega.c2, constants.gamma, proved.l,
      proved.l_prime);
  finding.Say(
      "Its statement leaves the constant factors unnamed; taken as 1, "
      "they give %.1e and %.1e.",
      stated.l, stated.l_prime);
  if (constants.l > proved.l || constants.l_prime > proved.l_prime) {
    finding.AtBest(Judgement::kFails);
    finding.Say(
        "This plant is past the proof's bounds, so the guarantee is "
        "vacuous. They are sufficient, not necessary: learning may "
        "well work.");
  } else {
    finding.Say("This plant is within the proof's bounds%s.",
                assumptions == Judgement::kHolds
                    ? ""
                    : ", but the theorem also needs the assumptions above");
  }
  finding.Say(
      "The promise is a curvature from μ = %.3g to h = %.2g within δ = "
      "%.1e of K^lin. The policy is %.2g from K^lin.",
      constants.mu(), proved.h, proved.delta, distance);
  finding.values.insert(finding.values.end(),
                        {{"h", proved.h},
                         {"delta", proved.delta},
                         {"l_limit", proved.l},
                         {"l_prime_limit", proved.l_prime},
                         {"stated_h", stated.h},
                         {"stated_delta", stated.delta},
                         {"stated_l_limit", stated.l},
                         {"stated_l_prime_limit", stated.l_prime},
                         {"c1", omega.c1},
                         {"rho1", omega.rho1},
                         {"c2", omega.c2},
                         {"Gamma", constants.gamma},
                         {"distance_from_K_lin", distance}});
  return finding;
}

}  // namespace nlq
