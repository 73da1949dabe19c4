#include "server/file/plant_file.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::MakePlant;
using testing::Message;
using testing::Must;
using ::testing::StartsWith;

constexpr char kMotor[] = R"yaml(name: motor
states: [angle, speed]
actions: [volts]
basis: ["sin(angle)"]
horizon: 40
initial_state: {box: [1, 0.5]}
Q: [[2, 0.1], [0.1, 1]]
R: 0.001
A: [[1, 0.05], [0, 0.9]]
B: [[0], [0.2]]
C: [[0], [-0.3]]
)yaml";
constexpr char kMatrices[] =
    "A: [[1, 0.05], [0, 0.9]]\nB: [[0], [0.2]]\nC: [[0], [-0.3]]\n";

// The motor's file, with `from` replaced.
struct Edit {
  std::string from;
  std::string to;

  std::string Text() const {
    EXPECT_THAT(kMotor, HasSubstr(from));
    return absl::StrReplaceAll(kMotor, {{from, to}});
  }
};

double Cost(const std::string& text) {
  const auto plant = MakePlant(text);
  const std::vector<uint64_t> seeds = {5};
  const std::vector<double> gains = {3, 2, -1};
  const Description& description = plant->description();
  return Must(plant->Rollout(
                  {{seeds, description.horizon}, description.basis, gains},
                  NeverCancelled))
      .costs[0];
}

std::string Error(const std::string& text) {
  const absl::Status status = ParsePlant(text, "motor.yaml").status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status << "\n" << text;
  return Message(status);
}

TEST(PlantFile, OtherSpellingsGiveTheSamePlant) {
  const Edit edits[] = {
      {"name:", "\xEF\xBB\xBFname:"},
      {"\n", "\r\n"},
      {": ", ":\u00A0"},
      {"name:", "# A comment.\n---\nname:"},
      {"[-0.3]]\n", "[-0.3]]\n---\n"},
      {"R: 0.001", "R: 1e-3"},
      {"R: 0.001", "R: \"0.001\""},
      {"R: 0.001", "R: [[.001]]"},
      {"[[1, 0.05],", "[[+1., 5E-2],"},
      {"horizon: 40", "horizon: 040"},
      {"horizon: 40", "horizon: 4.0e1"},
      {"angle", "θ"},
      {"angle", "y"},
      {"volts", "on"},
      {"[volts]", "volts"},
      {"[[0], [0.2]]", "[0, 0.2]"},
      {"[1, 0.5]", "[[1], [0.5]]"},
      {"[1, 0.5]", "[[1, 0.5]]"},
      {"R:", "state_limit: [[99], [null]]\nR:"},
      {"[0.1, 1]]", "[0.10000000000000002, 1]]"},
      {"[[2, 0.1], [0.1, 1]]", "[[2, &c 0.1], [*c, 1]]"},
      {"R:", "action_limit: {min: null, max: .inf}\nR:"},
      {"R:", "dt: 0.1\ntime: discrete\nR:"},
      {"R: 0.001", "R: 1/k^3\nparameters: {k: 2*m, m: 5}"},
      {"horizon: 40", "horizon: 1.2/0.03"},
      {"0.9]]", "1 - drag]]\ndefinitions: {drag: 0.1}"},
      {"Q: [[2, 0.1], [0.1, 1]]\nR: 0.001",
       "cost: 2*angle^2 + 0.2*angle*speed + speed^2 + volts^2/1000"},
      {"R:", "outputs: [angle, speed]\nN: 0\ndelay: 0\nrate_limit: .inf\nR:"},
      {kMatrices,
       "definitions: {pull: 0.3*lever, lever: sin(angle)}\nnext: {speed: "
       "0.9*speed + 0.2*volts - pull, angle: angle + 0.05*speed}"},
      {kMatrices,
       "parameters: {k: 0.3}\nnext: [angle + 0.05*speed, "
       "0.9*speed + 0.2*volts - k*sin(angle) + -speed^2 + speed**2]"},
  };
  const double clean = Cost(kMotor);
  for (const Edit& edit : edits) {
    EXPECT_NEAR(Cost(edit.Text()), clean, 1e-12 * clean) << edit.to;
  }
}

TEST(PlantFile, ReadsWhatMatlabAndPythonWrite) {
  // jsonencode flattens vectors, and writes Inf as null.
  const std::string matlab =
      R"json({"A":[[1,0.05],[0,0.9]],"B":[0,0.2],"C":[0,-0.3],"Q":[[2,0.1],[0.1,1]],)json"
      R"json("R":0.001,"basis":"sin(x0)","horizon":40,"action_limit":null,)json"
      R"json("initial_state":{"box":[1,0.5]}})json";
  const std::string python = absl::StrReplaceAll(
      matlab,
      {{"null", "[Infinity]"},
       {"\"basis\":\"sin(x0)\"",
        "\n\t\"basis\": [\"sin(\\u03b8)\"],\n\t\"states\": [\"\\u03b8\", "
        "\"w\"]"}});
  EXPECT_EQ(Cost(matlab), Cost(kMotor));
  EXPECT_EQ(Cost(python), Cost(kMotor));
  const std::string italic =
      absl::StrReplaceAll(python, {{"\\u03b8", "\\ud835\\udf03"}});
  EXPECT_EQ(MakePlant(italic)->description().states[0], "𝜃");
  EXPECT_EQ(Cost(italic), Cost(kMotor));
}

TEST(PlantFile, ErrorsNameTheFileTheLineAndTheCause) {
  const std::tuple<Edit, int, const char*> cases[] = {
      {{"R:", "noise_sd: 1\nR:"}, 8, "did you mean 'noise_std'"},
      {{"box", "bx"}, 6, "did you mean 'box'"},
      {{"R:", "R: 1\nR:"}, 9, "duplicate key 'R', first given on line 8"},
      {{"speed]", "angle]"}, 2, "duplicate name 'angle'"},
      {{"[volts]", "[speed]"}, 3, "duplicate name 'speed'"},
      {{"speed]", "shaft speed]"}, 2, "'shaft speed' is not a name"},
      {{"speed]", "speed, load]"}, 2, "expected 2 names, got 3"},
      {{"0.001", "0,001"}, 8, "decimal comma"},
      {{"0.001", ".nan"}, 8, "expected a number"},
      {{"0.001", "NaN"}, 8, "expected a finite number"},
      {{"0.001", "-1"}, 8, "0 or more"},
      {{"0.001", ""}, 8, "got nothing"},
      {{"R: 0.001\n", ""}, 1, "the key 'R' is missing"},
      {{"-0.3", "−0.3"}, 11, "minus sign"},
      {{"[1, 0.5]", "[1, 0,5]"}, 6, "decimal comma"},
      {{"[0, 0.9]]", "[0.9]]"}, 9, "row 2 has 1 entry"},
      {{"[[0], [0.2]]", "[0; 0.2]"}, 10, "separate numbers with commas"},
      {{"[[2, 0.1], [0.1, 1]]", "[[1, 3], [3, 1]]"}, 7, "indefinite"},
      {{"[[2, 0.1], [0.1, 1]]", "[[0, 1], [1, 1]]"}, 7, "indefinite"},
      {{"[0.1, 1]]", "[0.2, 1]]"}, 7, "symmetric"},
      {{"sin(angle)", "2angle"}, 4, "needs a '*'"},
      {{"\"sin(angle)\"", "min(angle, 1)"}, 4, "needs quotes"},
      {{"sin(angle)", "sin(volts)"}, 4, "no action or parameter"},
      {{"[[0], [-0.3]]", "[[1, 0]]"}, 11, "C is not an output matrix"},
      {{"40", "40.5"}, 5, "whole number"},
      {{"R:", "dt: 0.1\nR:"}, 8, "'time: continuous'"},
      {{"R:", "substeps: 2\nR:"}, 8, "only in continuous time"},
      {{"R:", "den: [1, 1]\nR:"}, 8, "doesn't apply"},
      {{"R:", "next: [angle, speed]\nR:"}, 8, "two kinds of dynamics"},
      {{"R:", "action_limit: [-1, 2]\nR:"}, 8, "{min: -1, max: 2}"},
      {{"R:", "action_limit: {min: 2, max: 1}\nR:"}, 8, "min <= max"},
      {{"R:", "state_limit: 1\nsetpoint: 5\nR:"}, 8, "physical values"},
      {{"R:", "\tR:"}, 8, "spaces, not tabs"},
      {{"name:", "// A motor.\nname:"}, 2, "start comments with #"},
      {{"name:", "```yaml\nname:"}, 1, "remove the ```"},
      {{"motor", "m\xF6tor"}, 1, "UTF-8"},
      {{"R:", "---\nR:"}, 9, "a second document"},
      {{"0.001", "&r [*r]"}, 8, "alias"},
      {{kMatrices, "next: [angle]"}, 9, "each of the 2 states, got 1"},
      {{kMatrices, "next:\n- angle\n- sped"}, 11, "did you mean 'speed'"},
      {{kMatrices, "next: [angle, min(speed, 1)]"}, 9, "needs quotes"},
      {{kMatrices, "next: [1, 1]\nparameters: {speed: 1}"},
       10,
       "duplicate name"},
      {{kMatrices, "derivatives: [speed, volts]"}, 1, "'dt'"},
      {{"[1, 0.5]", "[1 -0.5]"}, 6, "separate numbers with commas"},
      {{"0.001", "1/mas\nparameters: {mass: 1}"}, 8, "did you mean 'mass'"},
      {{"0.001", "k\nparameters: {k: {uniform: [1, 2]}}"},
       8,
       "differs between episodes"},
      {{"R:", "parameters: {k: {uniform: [2, 1]}}\nR:"}, 8, "[low, high]"},
      {{"R:", "parameters: {k: {gaussian: [2, -1]}}\nR:"}, 8, "0 or more"},
      {{"R:", "parameters: {k: 2*k}\nR:"}, 8, "cycle: k uses k"},
      {{"R:", "definitions:\n a: 1\n b: c\n c: a + b\nR:"},
       10,
       "cycle: b uses c uses b"},
      {{"R:", "definitions: {speed: 1}\nR:"}, 8, "duplicate name 'speed'"},
      {{"R:", "definitions:\n a: interp(angle, [0, 2, 1], [0, 1, 2])\nR:"},
       9,
       "isn't sorted"},
      {{"R:", "definitions: {a: min(angle, 1)}\nR:"}, 8, "needs quotes"},
      {{"Q: [[2, 0.1], [0.1, 1]]\nR: 0.001", "cost: angel^2"},
       7,
       "unknown name 'angel'; did you mean 'angle'"},
      {{"Q: [[2, 0.1], [0.1, 1]]\nR: 0.001", "cost: change(angle)"},
       7,
       "an action's name"},
      {{"R:", "cost: angle^2\nR:"}, 7, "in place of Q"},
      {{"[[2, 0.1], [0.1, 1]]\nR: 0.001", "0\nR: 0"}, 8, "singular"},
      {{"R:", "N: [1, 0]\nR:"}, 8, "indefinite"},
      {{"R:", "outputs:\n angle: angle\n power: volts*speed\nR:"},
       10,
       "algebraic loop"},
      {{"R:", "outputs: {angle: change(volts)}\nR:"}, 8, "belongs in a cost"},
      {{"R:", "outputs: {angle: 1/speed}\nR:"}, 8, "isn't finite"},
      {{"R:", "outputs: [speed]\nR:"}, 4, "unknown name 'angle'"},
      {{"R:", "outputs: [2*angle]\nR:"}, 8, "an expression needs one"},
      {{"R:", "D: 0\nR:"}, 8, "no basis"},
      {{"R:", "angles: [angel]\nR:"}, 8, "did you mean 'angle'"},
      {{"R:", "delay: 1.5\nR:"}, 8, "whole number of steps"},
      {{"R:", "rate_limit: 0\nR:"}, 8, "above 0"},
      {{"R:", "signals: {w: 3}\nR:"}, 8, "{drift: sd, time: T}"},
      {{"R:", "signals: {w: {steps: [0, 1]}}\nR:"}, 8, "'every' is missing"},
      {{"R:", "signals: {w: {file: none.csv, column: w}}\nR:"}, 8, "none.csv"},
      {{"{box: [1, 0.5]}", "{angle: speed}"}, 6, "no state or action"},
      {{kMatrices, "next: {angle: speed}"}, 9, "'speed' is missing"},
      {{kMatrices, "next: {angle: 1, sped: 1}"}, 9, "did you mean 'speed'"},
      {{kMotor, "cost: y^2\nden: [0, 1, 1]\nnum: [1, 0, 0]"}, 3, "improper"},
      {{kMotor, "cost: y^2\nden: [1, 1]\nnum: [1, 0]"}, 3, "algebraic loop"},
      {{kMotor, "cost: y^2\nnum: 1\nden: [0]"}, 3, "isn't 0"},
      {{kMatrices, "derivatives: [speed, -1e9*speed]\ndt: 1"},
       10,
       "shorten dt"},
      {{kMatrices, ""}, 1, "the dynamics are missing"},
  };
  for (const auto& [edit, line, cause] : cases) {
    EXPECT_THAT(Error(edit.Text()),
                AllOf(StartsWith(absl::StrCat("motor.yaml: line ", line, ":")),
                      HasSubstr(cause)));
  }
}

TEST(PlantFile, WithoutANameItTakesTheFilesAsValidText) {
  const std::string text = Edit{"motor", "null"}.Text();
  EXPECT_EQ(Must(ParsePlant(text, "a/mötor.yaml"))->description().name,
            "mötor");
  EXPECT_EQ(Must(ParsePlant(text, "m\xF6tor.yaml"))->description().name,
            "m\\xf6tor");
}

TEST(PlantFile, TheIdFollowsValuesButNotLayout) {
  const auto id = [](const std::string& text) {
    return MakePlant(text)->description().plant_id;
  };
  EXPECT_EQ(id(Edit{"\n", "  # note\r\n"}.Text()), id(kMotor));
  EXPECT_EQ(id(Edit{"name: motor\n", ""}.Text() + "name: motor"), id(kMotor));
  EXPECT_NE(id(Edit{"R:", "outputs: {angle: angle, v: speed}\nR:"}.Text()),
            id(Edit{"R:", "outputs: {v: speed, angle: angle}\nR:"}.Text()));
  EXPECT_NE(id(Edit{"0.9", "0.91"}.Text()), id(kMotor));
}

TEST(PlantFile, ADamagedFileLoadsOrNamesALine) {
  std::mt19937 random(1);
  const std::string alphabet = "[]{},:-.\"'&*#\n 019eAx";
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = kMotor;
    for (int edit = 0; edit <= trial % 3; ++edit) {
      text.replace(random() % text.size(), random() % 3, random() % 2,
                   alphabet[random() % alphabet.size()]);
    }
    if (ParsePlant(text, "motor.yaml").ok()) continue;
    ++refused;
    ASSERT_THAT(Error(text), StartsWith("motor.yaml: line ")) << text;
  }
  EXPECT_GT(refused, 1000);
}

TEST(PlantFile, EveryExampleLoads) {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           testing::SourcePath("examples/plants"))) {
    if (entry.path().extension() != ".yaml") continue;
    EXPECT_EQ(Message(LoadPlant(entry.path()).status()), "");
    ++count;
  }
  EXPECT_GE(count, 9);
}

}  // namespace
}  // namespace nlq
