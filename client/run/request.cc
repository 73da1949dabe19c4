#include "client/run/request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <utility>

#include "client/analyse/thresholds.h"
#include "client/explore/takeover.h"
#include "client/learn/budget.h"
#include "client/learn/methods.h"
#include "client/policy_file.h"
#include "client/synthesise/on_basis.h"
#include "common/exact_text.h"
#include "common/features.h"
#include "common/limits.h"
#include "common/lists.h"
#include "common/text.h"

namespace nlq {
namespace {

constexpr char kAuto[] = "auto";
constexpr char kNone[] = "none";
constexpr char kPid[] = "pid";

absl::StatusOr<std::optional<int>> ParseMemory(const std::string& text) {
  if (text == kAuto) return std::nullopt;
  int size = 0;
  if (text == kNone || (absl::SimpleAtoi(text, &size) && size >= 0))
    return size;
  return BadInput("--memory: expected auto, none or a number of states, got '",
                  text, "'");
}

std::vector<std::string> SplitList(const std::string& text) {
  std::vector<std::string> terms;
  for (const absl::string_view term :
       absl::StrSplit(text, ';', absl::SkipWhitespace())) {
    terms.emplace_back(absl::StripAsciiWhitespace(term));
  }
  return terms;
}

absl::StatusOr<std::vector<std::array<int, 2>>> ParseLoops(
    const std::string& text, const Description& plant) {
  std::vector<std::array<int, 2>> loops;
  for (const std::string& pair :
       SplitList(absl::StrReplaceAll(text, {{",", ";"}}))) {
    const std::vector<std::string> names =
        SplitList(absl::StrReplaceAll(pair, {{":", ";"}}));
    if (names.size() != 2)
      return BadInput("--loops: expected output:action, got '", pair, "'");
    std::array<int, 2>& loop = loops.emplace_back();
    for (const int side : {0, 1}) {
      const std::vector<std::string>& known =
          side == 0 ? plant.states : plant.actions;
      loop[side] = static_cast<int>(std::ranges::find(known, names[side]) -
                                    known.begin());
      if (loop[side] == std::ssize(known)) {
        return BadInput("--loops: the plant has no ",
                        side == 0 ? "output" : "action", " called '",
                        names[side], "'", Suggestion(names[side], known));
      }
    }
    if (std::ranges::count(loops, loop[1],
                           [](const auto& each) { return each[1]; }) > 1) {
      return BadInput("--loops: '", names[1], "' is in two loops");
    }
  }
  return loops;
}

absl::Status ExpectNoTermDropped(const Policy& start,
                                 const std::vector<std::string>& basis, int n) {
  const size_t features = n + start.basis.size();
  for (size_t i = 0; i < start.gains.size(); ++i) {
    if (start.gains[i] == 0 || std::cmp_less(i % features, n)) continue;
    const std::string& term = start.basis[i % features - n];
    if (!std::ranges::contains(OnBasis({{term}, {1}}, basis, 0).gains, 1.0)) {
      return BadInput("the policy of --start uses '", term,
                      "', which --basis lacks");
    }
  }
  return absl::OkStatus();
}

// A run holds a few episodes in full, in memory and in its checkpoint.
absl::Status ExpectRecordable(const Description& plant, int horizon) {
  constexpr int kMaxEpisodeNumbers = 10'000'000;
  const int longest = kMaxEpisodeNumbers / (plant.n() + plant.p());
  if (horizon <= longest) return absl::OkStatus();
  return BadInput("episodes of ", horizon,
                  " steps are too long to record on this plant; give a "
                  "--horizon of at most ",
                  longest);
}

absl::Status CheckMargins(const LearnRequest& request,
                          const std::string& method) {
  const auto check = [&](const char* flag, std::optional<double> value,
                         double most, const char* unit) {
    if (!value) return absl::OkStatus();
    if (method != AllMethods()[0].name) {
      return BadInput(flag, " has no meaning for --method ", method,
                      "; it is for ", AllMethods()[0].name);
    }
    if (*value >= 0 && *value < most) return absl::OkStatus();
    return BadInput(flag, ": expected ", unit, " from 0 to under ", most,
                    ", got ", *value);
  };
  NLQ_RETURN_IF_ERROR(check("--gain-margin", request.gain_margin,
                            kAnalyse.unlimited_gain_db, "dB"));
  return check("--phase-margin", request.phase_margin, 180, "degrees");
}

}  // namespace

void LearnRequest::Declare(Flags flags) {
  Flags::Rules methods;
  for (const MethodEntry& entry : AllMethods()) {
    methods.choices.push_back(entry.name);
  }
  const Flags::Rules positive{.positive = true};
  flags.Add("--method", &method,
            "How to learn (default: " + AllMethods()[0].name + ")", methods);
  flags.Add("--seed", &seed,
            "The same seed gives the same policy (default: 1)");
  flags.Add("--max-steps", &max_steps, "Never use more plant steps", positive);
  flags.Add("--max-time", &max_time,
            "Never use more plant time, such as 45min or 2h");
  flags.Add("--max-episodes", &max_episodes, "Never start more episodes",
            positive);
  flags.Add("--data", &data,
            "guided: begin with these logs, or these runs' episodes");
  flags.Add("--start", &start, "A policy file to start from");
  flags.Add("--basis", &basis,
            "Replace the plant's basis with \"expr; expr\", or have guided "
            "pick one with auto");
  flags.Add("--memory", &memory,
            "guided: the most states that the controller may keep: auto "
            "(default), none or a number");
  flags.Add("--structure", &structure,
            "guided: the kind of controller (default: free)",
            {.choices = {"free", kPid}});
  flags.Add(
      "--loops", &loops,
      "The pairs for --structure pid, as \"output:action; output:action\"");
  flags.Add("--horizon", &horizon, "Steps in an episode (default: the plant's)",
            positive);
  flags.Add("--tolerance", &tolerance,
            "guided: stop this near the best cost, as a share of it (default: "
            "0.001)",
            positive);
  flags.Add("--gain-margin", &gain_margin,
            "guided: require this many dB, up and down, at each actuator "
            "(default: 6 if it is cheap)");
  flags.Add("--phase-margin", &phase_margin,
            "guided: require this many degrees at each actuator (default: 30 "
            "if it is cheap)");
  flags.Add("--rollouts", &rollouts,
            "paper, two-point: J, the directions tried in an iteration",
            positive);
  flags.Add("--radius", &radius,
            "paper, two-point: r, the norm of each perturbation", positive);
  flags.Add("--step-size", &step_size,
            "paper, two-point: eta, the gradient's factor", positive);
  flags.Add("--iterations", &iterations,
            "paper, two-point: M, the number of updates (default: 200)",
            positive);
}

absl::Status LearnRequest::Check(const std::string& method_name) const {
  NLQ_ASSIGN_OR_RETURN(const MethodEntry* entry, FindMethod(method_name));
  const std::pair<const char*, bool> given[] = {
      {"--tolerance", tolerance.has_value()},
      {"--data", !data.empty()},
      {"--basis auto", basis == kAuto},
      {"--memory", memory.has_value() && memory != kAuto && memory != kNone},
      {"--structure", structure == kPid},
      {"--rollouts", rollouts.has_value()},
      {"--radius", radius.has_value()},
      {"--step-size", step_size.has_value()},
      {"--iterations", iterations.has_value()}};
  for (const auto& [flag, is_given] : given) {
    if (!is_given || std::ranges::contains(entry->flags, flag)) continue;
    std::vector<std::string> takers;
    for (const MethodEntry& other : AllMethods()) {
      if (!std::ranges::contains(other.flags, flag)) continue;
      takers.push_back(other.name);
    }
    return BadInput(flag, " has no meaning for --method ", method_name,
                    "; it is for ", absl::StrJoin(takers, " and "));
  }
  NLQ_RETURN_IF_ERROR(CheckMargins(*this, method_name));
  if (memory) NLQ_RETURN_IF_ERROR(ParseMemory(*memory).status());
  if (max_time) NLQ_RETURN_IF_ERROR(ParsePlantTime(*max_time).status());
  if (loops && structure != kPid)
    return BadInput("--loops needs --structure pid");
  if (structure == kPid && memory && memory != kAuto) {
    return BadInput(
        "--structure pid has two states of memory for each loop, so leave "
        "--memory out");
  }
  if (horizon > kMaxHorizon) {
    return BadInput("--horizon: expected at most ", kMaxHorizon, ", got ",
                    *horizon);
  }
  if (tolerance >= 1) {
    return BadInput(
        "--tolerance is a share of the cost, such as 0.01 for 1%; "
        "got ",
        *tolerance);
  }
  return absl::OkStatus();
}

absl::StatusOr<LearnOptions> LearnRequest::Apply(
    LearnOptions options, const Description& plant) const {
  const auto lay = [](const auto& given, auto& option) {
    if (given) option = given;
  };
  options.method = method.value_or(options.method);
  options.seed = seed.value_or(options.seed);
  options.tolerance = tolerance.value_or(options.tolerance);
  lay(max_steps, options.max_steps);
  lay(max_episodes, options.max_episodes);
  if (!data.empty()) options.data = data;
  lay(horizon, options.horizon);
  lay(gain_margin, options.gain_margin);
  lay(phase_margin, options.phase_margin);
  lay(rollouts, options.rollouts);
  lay(radius, options.radius);
  lay(step_size, options.step_size);
  lay(iterations, options.iterations);
  NLQ_RETURN_IF_ERROR(Check(options.method));
  // The default method cuts a long horizon short by itself.
  if (options.method != AllMethods()[0].name) {
    NLQ_RETURN_IF_ERROR(
        ExpectRecordable(plant, options.horizon.value_or(plant.horizon)));
  }
  if (options.method == "explore" && !HasActionLimits(plant)) {
    return BadInput(
        "--method explore searches the whole range of the actions, so the "
        "plant needs an action_limit for each");
  }
  if (max_time && plant.dt == 0) {
    return BadInput(
        "--max-time needs the plant's sample time, and it has no dt; give "
        "--max-steps");
  }
  if (max_time) options.max_time = *ParsePlantTime(*max_time);
  if (memory) options.memory = *ParseMemory(*memory);
  if (structure) options.pid_loops.reset();
  if (structure == kPid) {
    NLQ_ASSIGN_OR_RETURN(options.pid_loops,
                         ParseLoops(loops.value_or(""), plant));
  }
  if (basis) options.auto_basis = basis == kAuto;
  if (basis && !options.auto_basis) {
    options.basis = SplitList(*basis);
    NLQ_RETURN_IF_ERROR(Within(
        "--basis",
        EvaluateFeatures(plant, *options.basis, plant.setpoint).status()));
  }
  if (start) {
    NLQ_ASSIGN_OR_RETURN(options.start, ReadPolicyFor(*start, plant));
    const int has = options.start->memory.size();
    if (has > options.memory.value_or(has)) {
      return BadInput("the policy of --start has ", has,
                      " states of memory, which --memory forbids");
    }
    const std::vector<std::string> own = OutputTerms(plant, *options.start);
    if (options.basis && options.basis != own) {
      std::vector<std::string> terms = options.start->basis;
      std::erase_if(terms, [&](const std::string& term) {
        return std::ranges::contains(own, term);
      });
      terms = Join(terms, *options.basis);
      NLQ_RETURN_IF_ERROR(
          ExpectNoTermDropped(*options.start, terms, plant.n()));
      options.start = OnBasis(*options.start, terms, plant.n());
    } else if (own != plant.basis) {
      options.basis = own;
    }
  }
  return options;
}

std::vector<std::string> LearnRequest::Words(
    const LearnOptions& options) const {
  std::vector<std::string> words = {"--method", options.method, "--seed",
                                    std::to_string(options.seed)};
  const auto add = [&]<typename Value>(const char* flag,
                                       const std::optional<Value>& value) {
    if (!value) return;
    words.emplace_back(flag);
    if constexpr (std::is_arithmetic_v<Value>) {
      words.push_back(ExactText(*value));
    } else {
      words.push_back(*value);
    }
  };
  add("--max-steps", max_steps);
  add("--max-time", max_time);
  add("--max-episodes", max_episodes);
  for (const std::string& source : data) add("--data", std::optional(source));
  add("--start", start);
  add("--basis", basis);
  add("--memory", memory);
  add("--structure", structure);
  add("--loops", loops);
  add("--horizon", horizon);
  add("--tolerance", tolerance);
  add("--gain-margin", gain_margin);
  add("--phase-margin", phase_margin);
  add("--rollouts", rollouts);
  add("--radius", radius);
  add("--step-size", step_size);
  add("--iterations", iterations);
  return words;
}

std::string ShellLine(const std::vector<std::string>& words) {
  return absl::StrJoin(
      words, " ", [](std::string* line, const std::string& word) {
        const bool plain =
            !word.empty() && std::ranges::all_of(word, [](char c) {
              return absl::ascii_isalnum(c) ||
                     std::string_view("-_./:,+@").find(c) !=
                         std::string_view::npos;
            });
        *line += plain
                     ? word
                     : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
      });
}

}  // namespace nlq
