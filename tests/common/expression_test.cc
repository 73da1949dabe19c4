#include "common/expression.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "common/compute/tape.h"
#include "common/limits.h"
#include "common/text.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::HasSubstr;
using testing::Message;
using testing::Must;

double Evaluate(const std::string& text, double x = 3, double y = 2) {
  Graph graph;
  const Scope scope = {{"x", graph.Input(0, 0)},
                       {"y", graph.Input(0, 1)},
                       {"θ₁", graph.Input(0, 0)},
                       {"exp", graph.Input(0, 1)}};
  const Node node = Must(ParseExpression(text, scope, graph));
  Tiles in(2, 1);
  Tiles out(1, 1);
  in.Read(std::vector{x, y});
  Tape(graph, {{node}}).Run({in.tile(0)}, {out.tile(0)});
  return out.at(0, 0);
}

std::string Error(const std::string& text) {
  Graph graph;
  const Scope scope = {{"angle", graph.Input(0, 0)}};
  return Message(ParseExpression(text, scope, graph).status());
}

TEST(Expression, FollowsMathematicalPrecedence) {
  EXPECT_EQ(Evaluate("1 + x*y - 8/y/y"), 5);
  EXPECT_EQ(Evaluate("x - y - 1"), 0);
  EXPECT_EQ(Evaluate("-x^2"), -9);
  EXPECT_EQ(Evaluate("y^x^y"), 512);
  EXPECT_EQ(Evaluate("y**-1 * 4"), 2);
  EXPECT_EQ(Evaluate("x * -y + +x - -1"), -2);
  EXPECT_EQ(Evaluate("(-x)^3"), -27);
}

TEST(Expression, ReadsNumbersAsPeopleTypeThem) {
  EXPECT_EQ(Evaluate("1. + .5 + 5E-1 + 1e+1 + 010"), 22);
  EXPECT_EQ(Evaluate(" pi\n"), std::numbers::pi);
}

TEST(Expression, NamesMayBeGreekOrSpeltLikeAFunction) {
  EXPECT_EQ(Evaluate("θ₁ * exp + exp(0)"), 7);
}

TEST(Expression, MinMaxAndSignPassNanOn) {
  for (const char* text :
       {"min(x, y)", "min(y, x)", "max(x, y)", "max(y, x)", "sign(x)"}) {
    EXPECT_TRUE(std::isnan(Evaluate(text, NAN))) << text;
  }
  EXPECT_EQ(Evaluate("min(x, y) + 10*max(x, y)"), 32);
  EXPECT_EQ(Evaluate("sign(-x) + 10*sign(y) + sign(x - 3)"), 9);
}

TEST(Expression, ComparisonsBindLoosestAndGiveOneOrZero) {
  EXPECT_EQ(Evaluate("x - 2 < y"), 1);
  EXPECT_EQ(Evaluate("(x < 3) + 2*(x <= 3) + 4*(x > 3) + 8*(x >= 3)"), 10);
  EXPECT_EQ(Evaluate("(x < y) + 2*(x <= y) + 4*(x > y) + 8*(x >= y)"), 12);
  EXPECT_THAT(Error("0 < angle < 1"), HasSubstr("don't chain"));
}

TEST(Expression, AConditionIgnoresTheBranchThatItDoesNotTake) {
  EXPECT_EQ(Evaluate("if(x > 0, sqrt(x), y)", 9), 3);
  EXPECT_EQ(Evaluate("if(x > 0, sqrt(x), y)", -9), 2);
  EXPECT_EQ(Evaluate("if(x, y, 1/(x + 4))", -4), 2);
  EXPECT_TRUE(std::isnan(Evaluate("if(x > 0, 1, 2)", NAN)));
}

TEST(Expression, ATableIsStraightBetweenItsPointsAndFlatPastThem) {
  for (const auto& [x, value] : {std::pair(-5., 4.),
                                 {0., 4.},
                                 {0.5, 3.},
                                 {1., 2.},
                                 {2., 5.},
                                 {9., 8.}}) {
    EXPECT_EQ(Evaluate("interp(x, [0, 1, 3], [4, y, 8])", x), value);
  }
  EXPECT_THAT(Error("interp(1, [0, 0], [1, 2])"), HasSubstr("isn't sorted"));
  EXPECT_THAT(Error("interp(1, [0, 1], [1])"), HasSubstr("2 points and 1"));
  EXPECT_THAT(Error("interp(1, [angle], [1])"), HasSubstr("constant"));
}

TEST(Expression, ComposedFunctionsAgreeWithTheLibrary) {
  for (const double x : {-0.999999, -0.3, 1e-9, 0.7, 1.0}) {
    const std::pair<const char*, double> cases[] = {
        {"asin(x)", std::asin(x)},
        {"acos(x)", std::acos(x)},
        {"sinh(8*x)", std::sinh(8 * x)},
        {"cosh(8*x)", std::cosh(8 * x)},
        {"log10(abs(x))", std::log10(std::abs(x))},
        {"floor(8*x)", std::floor(8 * x)},
        {"mod(8*x, y)", std::fmod(8 * x, 2) + (x < 0 ? 2 : 0)},
        {"clip(x, -0.5, y/4)", std::clamp(x, -0.5, 0.5)}};
    for (const auto& [text, value] : cases) {
      EXPECT_NEAR(Evaluate(text, x), value, 1e-14 * std::abs(value)) << text;
    }
  }
}

TEST(Expression, ErrorsNameTheColumnAndTheCause) {
  EXPECT_THAT(Error("2angle"), HasSubstr("column 2"));
  EXPECT_THAT(Error("2angle"), HasSubstr("needs a '*'"));
  EXPECT_THAT(Error("0,5*angle"), HasSubstr("decimal comma"));
  EXPECT_THAT(Error("1 + angl"), HasSubstr("did you mean 'angle'"));
  EXPECT_THAT(Error("Sin(angle)"), HasSubstr("did you mean 'sin'"));
  EXPECT_THAT(Error("sin(angle"), HasSubstr("expected ')', got the end"));
  EXPECT_THAT(Error("atan2(angle)"), HasSubstr("expected ','"));
  EXPECT_THAT(Error("angle − 1"), HasSubstr("plain ASCII"));
  EXPECT_THAT(Error("angle²"), HasSubstr("got '²'"));
  EXPECT_THAT(Error("1e999"), HasSubstr("out of range"));
  EXPECT_THAT(Error(""), HasSubstr("expected a number"));
}

TEST(Expression, LongSumsWorkButDeepNestingIsRefused) {
  std::string sum = "x";
  for (int i = 0; i < 20'000; ++i) sum += "+y";
  EXPECT_EQ(Evaluate(sum), 40'003);
  EXPECT_THAT(Error(std::string(100'000, '(')), HasSubstr("nested deeper"));
  EXPECT_THAT(Error(std::string(100'000, '-')), HasSubstr("nested deeper"));
  EXPECT_THAT(Error(std::string(kMaxExpressionBytes + 1, ' ')),
              HasSubstr("the limit is"));
}

// Builds expressions in a graph, and writes each with few parentheses.
class RandomExpressions {
 public:
  enum Tightness : uint8_t { kSum, kProduct, kSigned, kAtom };
  struct Term {
    std::string text;
    Node node;
    Tightness tightness = kAtom;
  };

  Graph graph;
  const Scope scope = {{"x", graph.Input(0, 0)}, {"e1", graph.Input(0, 1)}};

  size_t Pick(size_t count) { return random_() % count; }

  // The result binds at least as tightly as `least`.
  Term Make(int depth, Tightness least = kSum) {
    const Term term = depth == 0     ? Leaf()
                      : Pick(3) == 0 ? Unary(depth - 1)
                                     : Binary(depth - 1);
    if (term.tightness < least) return {"(" + term.text + ")", term.node};
    return {std::string(Pick(2), ' ') + term.text, term.node, term.tightness};
  }

 private:
  Term Leaf() {
    const Term leaves[] = {{"x", scope.at("x")},
                           {"e1", scope.at("e1")},
                           {"3.", graph.Constant(3)},
                           {"25e-1", graph.Constant(2.5)}};
    return leaves[Pick(std::size(leaves))];
  }

  Term Unary(int depth) {
    if (Pick(2) == 0) {
      const Term a = Make(depth, kSigned);
      return {"-" + a.text, graph.Apply(Op::kNeg, a.node), kSigned};
    }
    const Term a = Make(depth);
    if (Pick(2) == 0)
      return {"tanh(" + a.text + ")", graph.Apply(Op::kTanh, a.node)};
    const Term b = Make(static_cast<int>(Pick(depth + 1)));
    return {"atan2(" + a.text + "," + b.text + ")",
            graph.Apply(Op::kAtan2, a.node, b.node)};
  }

  Term Binary(int depth) {
    constexpr struct {
      const char* sign;
      Op op;
      Tightness left, right, whole;
    } kOperators[] = {{"+", Op::kAdd, kSum, kProduct, kSum},
                      {"-", Op::kSub, kSum, kProduct, kSum},
                      {"*", Op::kMul, kProduct, kSigned, kProduct},
                      {"/", Op::kDiv, kProduct, kSigned, kProduct},
                      {"^", Op::kPow, kAtom, kSigned, kSigned},
                      {" **", Op::kPow, kAtom, kSigned, kSigned}};
    const auto& [sign, op, left, right, whole] =
        kOperators[Pick(std::size(kOperators))];
    const Term a = Make(static_cast<int>(Pick(depth + 1)), left);
    const Term b = Make(static_cast<int>(Pick(depth + 1)), right);
    return {a.text + sign + b.text, graph.Apply(op, a.node, b.node), whole};
  }

  std::mt19937 random_{1};
};

TEST(Expression, RandomOnesParseToTheTreeThatTheyWereWrittenFrom) {
  RandomExpressions random;
  for (int trial = 0; trial < 3000; ++trial) {
    const auto [text, node, tightness] = random.Make(trial % 8);
    // Equal subexpressions are one node.
    ASSERT_EQ(Must(ParseExpression(text, random.scope, random.graph)), node)
        << text;
  }
}

TEST(Expression, AStrayCharacterIsRefusedNoLaterThanItsColumn) {
  RandomExpressions random;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = random.Make(trial % 8).text;
    const size_t place = random.Pick(text.size() + 1);
    text.insert(place, 1, "$;=[\"\0\xFF"[random.Pick(7)]);
    const std::string error =
        Message(ParseExpression(text, random.scope, random.graph).status());
    ASSERT_THAT(error, ::testing::StartsWith("column ")) << text;
    // It may have cut a name or a number short.
    const size_t column = std::stoul(error.substr(std::strlen("column ")));
    ASSERT_LE(column, place + 1) << text;
    ASSERT_GE(column + std::strlen("atan2"), place + 1) << text;
  }
}

TEST(Printable, KeepsLettersAndEscapesControls) {
  EXPECT_EQ(Printable("θ = 1"), "θ = 1");
  EXPECT_EQ(Printable("a\x1b[2Jb\n\xff"), "a\\x1b[2Jb\\x0a\\xff");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
}

}  // namespace
}  // namespace nlq
