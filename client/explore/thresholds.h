// How the method for tasks far from the setpoint spends its steps.
#pragma once

namespace nlq {

struct ExploreOptions {
  int default_horizon = 200;  // If neither the plant nor the user gives one.

  // A quadratic that leaves less than this share of a cost's spread explains
  // it.
  double unexplained = 0.3;
  // A regulator has had its chance after so many rounds. An angle needs a
  // swing-up if it is then a quarter turn off for this share of the time.
  int regulator_rounds = 3;
  double far_share = 0.3;

  // The survey's episodes are short, and its first is gentle, so that a plant
  // which falls over shows how it does so near its start.
  int survey_steps = 120;
  int survey_length = 40;
  double first_amplitude = 0.05;  // Of half an action's range.

  // Most falls happen early, so balance is tried on many short episodes.
  // It is taken to work after so many rounds in a row that lose none.
  int balance_steps = 105;
  int balance_length = 20;
  int balance_rounds = 6;
  int steady_rounds = 4;

  // Each round of the search adds this share of the steps so far, and at least
  // so many. With a budget it also spends an even share of that.
  double growth = 0.35;
  int fewest_steps = 200;
  int rounds = 16;
  double excitation = 0.15;  // Of the actions' usual size.

  // The search stops when so many rounds in a row each gain less than this
  // share of the cost.
  double calm = 0.02;
  int calm_rounds = 3;
  // A policy that saves less than this share of what the cheapest step seen
  // would save has probably not found the way yet.
  double stuck = 0.2;
  // A model is borne out if it misses the plant's cost by less than this share
  // of what the policy saves.
  double forecast_error = 0.15;
  // A model misleads if the plant delivers less than this share of the saving
  // that it promised. Once so many more rounds mislead than not, it is given
  // up.
  double delivered = 0.4;
  int misled_rounds = 4;

  // Evolution takes the steps of between so few and so many whole episodes, of
  // which this share goes to random policies.
  int fewest_evolved = 10;
  int most_evolved = 50;
  double random_share = 0.3;
  int elite = 3;
  double first_mutation = 0.7;  // Of a random policy's weights.
  double last_mutation = 0.3;
  // The two lengths of its episodes, as shares of the horizon.
  double short_trial = 0.17;
  double long_trial = 0.6;
  int shortest_trial = 100;
  double promising = 0.1;  // Within this share of the best one's saving.

  // The plant's own gradient takes a pair of episodes for each direction. Its
  // perturbations are in normalised outputs and actions.
  int directions = 8;
  double radius = 0.05;
  // With no budget, it stops after the steps of so many whole episodes.
  int allowed_episodes = 200;
};

inline constexpr ExploreOptions kExplore;

}  // namespace nlq
