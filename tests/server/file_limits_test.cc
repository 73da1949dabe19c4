// Each limit that docs/limits.md states for a plant file, from both sides.
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "common/file/document.h"
#include "common/files.h"
#include "server/file/plant_file.h"
#include "tests/support/plants.h"

namespace nlq {
namespace {

using ::testing::HasSubstr;
using testing::Message;

std::string List(size_t count, const std::string& item) {
  return "[" + absl::StrJoin(std::vector(count, item), ",") + "]";
}

// `count` items, in which $0 counts from 0 and $1 from 1.
std::string Numbered(size_t count, const char* item) {
  std::vector<std::string> items(count);
  for (size_t i = 0; i < count; ++i)
    items[i] = absl::Substitute(item, i, i + 1);
  return absl::StrJoin(items, ", ");
}

std::string Nest(size_t depth, const std::string& core, char open, char close) {
  return std::string(depth, open) + core + std::string(depth, close);
}

// An expression of that many bytes.
std::string Padded(size_t bytes) {
  return "'1" + std::string(bytes - 1, ' ') + "'";
}

std::string DocumentError(const std::string& text) {
  return Message(ParseDocument(text).status());
}

TEST(FileLimits, APlantMayReachEachButNotPassIt) {
  struct Limit {
    size_t most;
    std::string (*keys)(size_t);
  };
  const Limit limits[] = {
      {1024, [](size_t n) { return "next: " + List(n, "u0"); }},
      {1024, [](size_t p) { return absl::StrCat("next: u", p - 1); }},
      {1024, [](size_t p) { return "A: 1\nB: " + List(p, "1"); }},
      {10'000'000,
       [](size_t steps) { return absl::StrCat("next: u0\nhorizon: ", steps); }},
      {4096, [](size_t d) { return "next: u0\nbasis: " + List(d, "x0"); }},
      {256 << 10,
       [](size_t bytes) {
         return "next: u0\nbasis: [1, " + Padded(bytes - 1) + "]";
       }},
      {256 << 10, [](size_t bytes) { return "next: " + Padded(bytes); }},
      {200,
       [](size_t depth) { return "next: " + Nest(depth, "u0", '(', ')'); }},
      {4 << 20,
       [](size_t bytes) {
         return "next:\n- &a " + Padded(bytes / 32) + "\n- " +
                absl::StrJoin(std::vector<std::string>(30, "*a"), "\n- ") +
                "\n- " + Padded(bytes / 32 + bytes % 32);
       }},
      {200,
       [](size_t bytes) {
         return "next: u0\nstates: " + std::string(bytes, 'x');
       }},
      {4096,
       [](size_t steps) { return absl::StrCat("next: u0\ndelay: ", steps); }},
      {16,
       [](size_t p) {
         return absl::StrCat("derivatives: u", p - 1, "\ndt: 100\ndelay: [",
                             Numbered(p, "$1"), "]");
       }},
      {1024,
       [](size_t m) {
         return "next: u0\noutputs: {" + Numbered(m, "y$0: x0") + "}";
       }},
      {1024,
       [](size_t count) {
         return "next: u0\nsignals: {" +
                Numbered(count, "w$0: {drift: 1, time: 1}") + "}";
       }},
      {200,
       [](size_t depth) {
         return absl::StrCat("next: u0\ndefinitions: {",
                             Numbered(depth, "a$0: a$1"), ", a", depth, ": 1}");
       }},
      {16'384,
       [](size_t count) {
         return absl::StrCat("derivatives: u0\ndt: 1\nsubsteps: ", count);
       }},
  };
  for (const auto& [most, keys] : limits) {
    const std::string rest = "\nQ: 1\nR: 1\ninitial_state: {box: 1}";
    SCOPED_TRACE(keys(most).substr(0, 40));
    EXPECT_EQ(Message(ParsePlant(keys(most) + rest, "a.yaml").status()), "");
    const absl::Status past =
        ParsePlant(keys(most + 1) + rest, "a.yaml").status();
    EXPECT_TRUE(absl::IsInvalidArgument(past));
    EXPECT_THAT(Message(past), HasSubstr(absl::StrCat(" ", most)));
  }
}

TEST(FileLimits, ATransferFunctionsOrderIsLimited) {
  const auto error = [](size_t order) {
    const std::string text = "cost: y\nnum: 1\nden: " + List(order + 1, "1");
    return Message(ParsePlant(text, "a.yaml").status());
  };
  EXPECT_EQ(error(32), "");
  EXPECT_THAT(error(33), HasSubstr("the limit is 32"));
}

TEST(FileLimits, NestingCountsWhatAnAliasBrings) {
  const std::string error = "nested deeper than the limit of 16";
  EXPECT_EQ(DocumentError(Nest(16, "", '[', ']')), "");
  EXPECT_THAT(DocumentError(Nest(17, "", '[', ']')), HasSubstr(error));
  EXPECT_THAT(DocumentError(std::string(1'000'000, '[')), HasSubstr(error));
  const std::string anchor = "- &a " + Nest(8, "", '[', ']') + "\n- ";
  EXPECT_EQ(DocumentError(anchor + Nest(7, "*a", '[', ']')), "");
  EXPECT_THAT(DocumentError(anchor + Nest(8, "*a", '[', ']')),
              HasSubstr(error));
}

TEST(FileLimits, TagDirectivesAreFew) {
  std::string directives;
  for (int i = 0; i < 100; ++i)
    absl::StrAppend(&directives, "%TAG !", i, "! a\n");
  EXPECT_EQ(DocumentError(directives + "--- 1"), "");
  EXPECT_EQ(DocumentError(directives + "%TAG !b! a\n--- 1"),
            "line 101: more %TAG directives than the limit of 100");
}

TEST(FileLimits, AliasesCountAsIfWrittenOut) {
  const std::string error = "with aliases written out";
  // Two outer lists, and 4999 of 1000 values each.
  const auto values = [](size_t more) {
    return "- &a " + List(999, "1") + "\n- " + List(4998, "*a") + "\n- " +
           List(more - 1, "1");
  };
  EXPECT_EQ(DocumentError(values(998)), "");
  EXPECT_THAT(DocumentError(values(999)), HasSubstr(error));
  const std::string mebibyte = "- &a " + Padded(1 << 20) + "\n- ";
  EXPECT_EQ(DocumentError(mebibyte + List(63, "*a")), "");
  EXPECT_THAT(DocumentError(mebibyte + List(64, "*a")), HasSubstr(error));

  std::string laughs = "- &a0 " + List(9, "1");
  for (int i = 1; i < 12; ++i) {
    absl::StrAppend(&laughs, "\n- &a", i, " ",
                    List(9, absl::StrCat("*a", i - 1)));
  }
  EXPECT_THAT(DocumentError(laughs), HasSubstr(error));
}

TEST(FileLimits, AFileIsRefusedByItsSizeAndAStreamOnceItHasRunOver) {
  const std::string path = absl::StrCat(::testing::TempDir(), "nlq-", getpid());
  std::ofstream(path) << "1234";
  EXPECT_EQ(testing::Must(ReadFile(path, 4)), "1234");
  std::filesystem::resize_file(path, (64 << 20) + 1);
  EXPECT_THAT(Message(LoadPlant(path).status()),
              HasSubstr("67108865 bytes, and the limit is 67108864"));
  std::filesystem::remove(path);
  EXPECT_THAT(Message(ReadFile("/dev/zero", 4).status()),
              HasSubstr("larger than the limit of 4 bytes"));
}

}  // namespace
}  // namespace nlq
