#include "client/neural/actor_critic.h"

#include <algorithm>
#include <cmath>

#include "client/neural/kernel_policy.h"
#include "client/neural/thresholds.h"
#include "common/compute/flush_denormals.h"
#include "common/random.h"

namespace nlq {
namespace {

// The value is fitted at every so many steps of a lookahead.
constexpr int kValueStride = 8;

float Foresight(int horizon) {
  return static_cast<float>(std::clamp(horizon, 2, kNeural.foresight));
}

float LossCharge(const Endings& endings, int horizon) {
  return static_cast<float>(endings.last_cost_of_loss +
                            endings.Forfeit() * Foresight(horizon));
}

Scaling ValueScaling(const NeuralModel& model, int horizon) {
  const Endings& endings = model.endings;
  const float centre = model.cost_scaling.centre[0] * Foresight(horizon);
  float size = model.cost_scaling.size[0] * Foresight(horizon) / 2;
  if (!endings.losses.empty())
    size = std::max(size, std::abs(LossCharge(endings, horizon) - centre) / 2);
  if (!endings.arrivals.empty()) {
    size = std::max<float>(size,
                           std::abs(endings.last_cost_of_arrival - centre) / 2);
  }
  return {PerColumn::Constant(1, centre), PerColumn::Constant(1, size)};
}

class Trainer {
 public:
  Trainer(const NeuralModel& model, int horizon, ActorCritic& learner)
      : model_(model),
        learner_(learner),
        discount_(1 - 1 / Foresight(horizon)),
        loss_charge_(LossCharge(model.endings, horizon)),
        arrival_charge_(static_cast<float>(model.endings.last_cost_of_arrival)),
        path_(std::min(horizon, kNeural.lookahead)),
        // An episode lasts about as long as the discount looks ahead.
        lookaheads_(std::max<int>(
            1, std::lround(Foresight(horizon) / 2 / kNeural.lookahead))) {}

  void Run(float rate, uint64_t seed) {
    Network& policy = learner_.policy;
    Network& value = learner_.value;
    Adam of_policy(policy.weights.size(), kNeural.policy_steps,
                   rate * kNeural.policy_rate);
    Adam of_value(value.weights.size(), 2 * kNeural.policy_steps,
                  kNeural.value_rate);
    states_ = model_.DrawVisited(seed);
    for (int step = 0; step < kNeural.policy_steps; ++step) {
      const int member = step % kNeural.members;
      Restart(step, DeriveSeed(seed, step, 1));
      LookAhead(member, DeriveSeed(seed, step, 2));
      const Weights gradient = PolicyGradient(member);
      of_policy.Step(gradient / (gradient.matrix().norm() + 1e-20F),
                     policy.weights);
      of_value.Step(ValueGradient(), value.weights);
    }
  }

 private:
  struct Moment {
    Samples states;
    PerSample running;  // The chance that the episode has got this far.
    Network::Trace of_policy;
    Samples excess;  // Of the actions over their limits.
    NeuralModel::Step step;
    PerSample to_go;  // The cost from here on.
  };

  // Most episodes go on from the last lookahead. The others begin again, at a
  // start or wherever the plant has been.
  void Restart(int step, uint64_t seed) {
    const Samples fresh[] = {model_.DrawStarts(seed), model_.DrawVisited(seed)};
    for (int e = 0; e < kSamples; ++e) {
      if (running_[e] < 0.5F || (e / 2 + step) % (lookaheads_ + 1) == 0)
        states_.row(e) = fresh[e % 2].row(e);
    }
    running_.setOnes();
  }

  void LookAhead(int member, uint64_t seed) {
    const PerColumn size = kNeural.action_noise * model_.action_scaling.size;
    const Samples noise = NormalSamples(size.size() * std::ssize(path_), seed);
    Index column = 0;
    for (Moment& now : path_) {
      now.states = states_;
      now.running = running_;
      const Samples requested =
          learner_.policy.Forward(states_, now.of_policy) +
          noise.middleCols(column, size.size()).rowwise() * size;
      column += size.size();
      const Samples applied = model_.Limit(requested);
      now.excess = requested - applied;
      model_.Forward(member, states_, applied, now.step);
      states_ = now.step.next;
      running_ *= 1 - now.step.loss - now.step.arrival;
    }
  }

  // Also sets each moment's cost to go.
  Weights PolicyGradient(int member) {
    const Network& policy = learner_.policy;
    Weights gradient = Weights::Zero(policy.weights.size());
    Network::Trace trace;
    PerSample to_go = learner_.value.Forward(states_, trace);
    Samples costate =
        learner_.value.Backward(trace, Samples::Ones(kSamples, 1));
    for (auto now = path_.rbegin(); now != path_.rend(); ++now) {
      const NeuralModel::Step& step = now->step;
      const PerSample goes_on = 1 - step.loss - step.arrival;
      const PerSample if_on = step.cost + discount_ * to_go;
      now->to_go = to_go = goes_on * if_on + step.loss * loss_charge_ +
                           step.arrival * arrival_charge_;
      // All adjoints carry the chance of having got this far.
      if (now == path_.rbegin()) costate.colwise() *= running_;
      Samples adjoint =
          model_.Backward(member, step,
                          {discount_ * costate, now->running * goes_on,
                           now->running * (loss_charge_ - if_on),
                           now->running * (arrival_charge_ - if_on)});
      // An action at its limit can still be drawn back in.
      Samples of_actions = adjoint.rightCols(now->excess.cols());
      of_actions *= (of_actions * now->excess >= 0).cast<float>();
      const Samples free = of_actions * (now->excess == 0).cast<float>();
      costate = adjoint.leftCols(states_.cols());
      if ((free == of_actions).all()) {
        costate += policy.Backward(now->of_policy, free, &gradient);
      } else {
        policy.Backward(now->of_policy,
                        kInward * of_actions + (1 - kInward) * free, &gradient);
        costate += policy.Backward(now->of_policy, free);
      }
      Temper(costate);
    }
    return gradient;
  }

  // An episode that passes near a tipping point has a huge gradient, which says
  // nothing of its neighbours.
  void Temper(Samples& costate) const {
    constexpr float kMostOverMean = 4;
    const PerSample norms = (costate.rowwise() * model_.state_scaling.size)
                                .square()
                                .rowwise()
                                .sum()
                                .sqrt();
    costate.colwise() *=
        (kMostOverMean * norms.mean() / (norms + 1e-20F)).min(1);
  }

  Weights ValueGradient() const {
    const Network& value = learner_.value;
    Weights gradient = Weights::Zero(value.weights.size());
    const float gain = value.output.Gain()[0];
    Network::Trace trace;
    for (size_t t = 0; t < path_.size(); t += kValueStride) {
      const Moment& now = path_[t];
      const PerSample error =
          value.Forward(now.states, trace).col(0) - now.to_go;
      value.Backward(trace, now.running * error * gain * gain, &gradient);
    }
    return gradient;
  }

  static constexpr float kInward = 0.1F;

  const NeuralModel& model_;
  ActorCritic& learner_;
  float discount_;
  float loss_charge_;
  float arrival_charge_;
  std::vector<Moment> path_;
  int lookaheads_;
  Samples states_;
  PerSample running_ = PerSample::Ones();
};

}  // namespace

ActorCritic NewActorCritic(const NeuralModel& model, int features, int horizon,
                           uint64_t seed) {
  return {NewPolicy(model, features, seed),
          Network::Random(model.state_scaling,
                          {kNeural.model_width, kNeural.model_width},
                          ValueScaling(model, horizon), Activation::kSilu,
                          DeriveSeed(seed, 1, 1))};
}

void Improve(const NeuralModel& model, int horizon, float rate, uint64_t seed,
             ActorCritic& learner) {
  const FlushDenormals flush;
  learner.policy.Rescale(model.state_scaling, model.action_scaling);
  learner.value.Rescale(model.state_scaling, ValueScaling(model, horizon));
  Trainer(model, horizon, learner).Run(rate, seed);
}

}  // namespace nlq
