#include <algorithm>
#include <cmath>

#include "client/check/experiments.h"

namespace nlq {
namespace {

// Whether two runs of a seed can be compared. If not, the rule is skipped.
bool Replays(const Subject& subject, Rule rule) {
  if (!subject.plant.replayable) {
    subject.findings.Skip(rule, "the plant isn't replayable");
  }
  return subject.plant.replayable && !subject.findings.Failed(Rule::kReplay);
}

// Runs episodes that have run before, and expects the same of them.
void Repeat(const Subject& subject, Rule rule, const char* how,
            const Transcripts& episodes) {
  const std::optional<Transcripts> again = subject.Run(episodes);
  for (size_t e = 0; again && e < episodes.size(); ++e) {
    subject.findings.Expect(
        rule, Within(how, ExpectSameEpisode(episodes[e], (*again)[e],
                                            subject.plant.n())));
  }
}

bool Alike(const Transcript& a, const Transcript& b) {
  return a.states == b.states && a.costs == b.costs;
}

size_t CountDistinct(const Transcripts& episodes) {
  size_t count = 0;
  for (auto episode = episodes.begin(); episode != episodes.end(); ++episode) {
    count += std::none_of(episodes.begin(), episode, [&](const auto& other) {
      return Alike(*episode, other);
    });
  }
  return count;
}

// A seed cut to 32 bits loses its top, and one kept in a double its bottom.
void CheckSeedBits(const Subject& subject, const Transcripts& episodes) {
  for (const int bit : {0, 62}) {
    Transcripts twins = episodes;
    for (Transcript& twin : twins) twin.seed ^= uint64_t{1} << bit;
    const std::optional<Transcripts> answers = subject.Run(twins);
    if (answers && std::ranges::equal(episodes, *answers, Alike)) {
      subject.findings.Fail(Rule::kSeeds, "seeds that differ only in bit ", bit,
                            " give the same episode");
    }
  }
}

}  // namespace

void CheckReplay(const Subject& subject) {
  if (!Replays(subject, Rule::kReplay)) return;
  Repeat(subject, Rule::kReplay, "with the same seed and actions",
         subject.first);
}

void CheckNeighbours(const Subject& subject) {
  if (subject.plant.max_episodes == 1) {
    subject.findings.Skip(Rule::kNeighbours, "one episode runs at a time");
    return;
  }
  if (!Replays(subject, Rule::kNeighbours)) return;
  const Transcripts& first = subject.first;
  Repeat(subject, Rule::kNeighbours, "with the batch in reverse order",
         {first.rbegin(), first.rend()});
  Repeat(subject, Rule::kNeighbours, "alone in its batch", {first.back()});
}

void CheckSeeds(const Subject& subject) {
  Transcripts episodes = subject.first;
  if (episodes.size() == 1) episodes.push_back({.seed = ~episodes[0].seed});
  for (Transcript& episode : episodes) {
    episode.actions = subject.first[0].actions;
  }
  const std::optional<Transcripts> answers = subject.Run(episodes);
  if (!answers) return;
  const size_t distinct = CountDistinct(*answers);
  if (distinct > 1) {
    subject.findings.Pass(Rule::kSeeds);
    if (subject.plant.replayable && distinct == answers->size() &&
        !subject.findings.Failed(Rule::kNeighbours)) {
      CheckSeedBits(subject, *answers);
    }
  } else if (answers->size() > 2 && !Alike(answers->at(0), subject.first[0])) {
    subject.findings.Fail(Rule::kSeeds,
                          "the plant is random, but different seeds in one "
                          "batch give the same episode");
  } else {
    subject.findings.Pass(Rule::kSeeds,
                          "every seed gave the same episode, which is right "
                          "only for a plant with one start and no noise");
  }
}

void CheckStarts(const Subject& subject) {
  const Description& plant = subject.plant;
  if (!plant.accepts_starts) {
    subject.findings.Skip(Rule::kStarts, "the plant accepts no chosen starts");
    return;
  }
  if (!Replays(subject, Rule::kStarts)) return;
  // Two starts on one seed, whose sensor noise cancels in their difference.
  constexpr double kShift = 0.01;
  Transcripts pair(2, {.seed = subject.first[0].seed});
  for (int i = 0; i < plant.n(); ++i) {
    const double x = subject.first[0].states[i];
    const double shift = kShift * std::max(std::abs(x), kShift);
    for (const int e : {0, 1}) {
      pair[e].start.push_back(std::clamp(e == 0 ? x - shift : x + shift,
                                         plant.state_limit.min[i],
                                         plant.state_limit.max[i]));
    }
  }
  const std::optional<Transcripts> seen = subject.caller.Run(plant, pair, 0);
  if (!seen || subject.findings.Failed(Rule::kNeighbours)) return;
  subject.findings.Pass(Rule::kStarts);
  for (int i = 0; i < plant.n(); ++i) {
    const double asked = pair[1].start[i] - pair[0].start[i];
    const double moved = (*seen)[1].states[i] - (*seen)[0].states[i];
    if (std::abs(moved - asked) <= asked / 2) continue;
    subject.findings.Fail(Rule::kStarts, "moving the start of '",
                          plant.states[i], "' by ", asked, " moved it by ",
                          moved);
  }
}

}  // namespace nlq
