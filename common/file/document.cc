#include "common/file/document.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

namespace nlq {
namespace {

std::string Text(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// Builds the tree from libyaml's events, so that a limit stops it at once.
class TreeBuilder {
 public:
  absl::Status Take(const yaml_event_t& event) {
    line_ = static_cast<int>(event.start_mark.line) + 1;
    switch (event.type) {
      case YAML_SCALAR_EVENT: {
        const auto& scalar = event.data.scalar;
        return Add({{.quoted = scalar.style != YAML_PLAIN_SCALAR_STYLE,
                     .line = line_,
                     .text = {scalar.value, scalar.value + scalar.length}},
                    {1, scalar.length}},
                   Text(scalar.anchor));
      }
      case YAML_SEQUENCE_START_EVENT:
        return Open(Value::Kind::kList, event.data.sequence_start.anchor);
      case YAML_MAPPING_START_EVENT:
        return Open(Value::Kind::kMap, event.data.mapping_start.anchor);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return Close();
      case YAML_ALIAS_EVENT:
        return Repeat(Text(event.data.alias.anchor));
      default:
        return absl::OkStatus();
    }
  }

  absl::StatusOr<Value> Finish() {
    if (!root_) return BadInput("line 1: the file is empty");
    return *std::move(root_);
  }

 private:
  struct Size {
    size_t values = 0;
    size_t bytes = 0;
    int depth = 0;
  };
  struct Subtree {
    Value value;
    Size size;
  };
  struct Collection {
    Subtree tree;
    std::string anchor;
    std::vector<Value> items;
  };

  template <typename... Pieces>
  absl::Status Error(const Pieces&... pieces) const {
    return BadInput("line ", line_, ": ", pieces...);
  }

  absl::Status ExpectRoomFor(int depth) const {
    if (open_.size() + depth <= kMaxNesting) return absl::OkStatus();
    return Error("nested deeper than the limit of ", kMaxNesting);
  }

  absl::Status Open(Value::Kind kind, const yaml_char_t* anchor) {
    NLQ_RETURN_IF_ERROR(ExpectRoomFor(1));
    open_.push_back({{{.kind = kind, .line = line_}, {1, 0, 1}}, Text(anchor)});
    return absl::OkStatus();
  }

  absl::Status Close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    closed.tree.value.children =
        std::make_shared<std::vector<Value>>(std::move(closed.items));
    return Add(std::move(closed.tree), closed.anchor);
  }

  absl::Status Repeat(const std::string& anchor) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      return Error("the alias *", anchor, " names nothing that ends before it");
    }
    NLQ_RETURN_IF_ERROR(ExpectRoomFor(found->second.size.depth));
    return Add(found->second, "");
  }

  absl::Status Add(Subtree tree, const std::string& anchor) {
    if (!anchor.empty()) anchors_[anchor] = tree;
    if (open_.empty()) {
      // A closing "---" opens an empty document, which hides nothing.
      if (tree.size.values == 1 && tree.size.bytes == 0)
        return absl::OkStatus();
      line_ = tree.value.line;
      if (root_) return Error("a second document starts; a file holds one");
      root_ = std::move(tree.value);
      return absl::OkStatus();
    }
    Size& size = open_.back().tree.size;
    size.values += tree.size.values;
    size.bytes += tree.size.bytes;
    size.depth = std::max(size.depth, tree.size.depth + 1);
    open_.back().items.push_back(std::move(tree.value));
    Size total;
    for (const Collection& collection : open_) {
      total.values += collection.tree.size.values;
      total.bytes += collection.tree.size.bytes;
    }
    if (total.values > kMaxDocumentValues || total.bytes > kMaxFileBytes) {
      return Error("with aliases written out, the file passes the limit of ",
                   kMaxDocumentValues, " values or ", kMaxFileBytes, " bytes");
    }
    return absl::OkStatus();
  }

  int line_ = 1;
  std::vector<Collection> open_;
  std::map<std::string, Subtree> anchors_;
  std::optional<Value> root_;
};

absl::Status SyntaxError(const yaml_parser_t& parser,
                         const std::string& bytes) {
  const char* problem =
      parser.problem == nullptr ? "out of memory" : parser.problem;
  if (parser.error == YAML_READER_ERROR) {
    const auto before =
        std::string_view(bytes).substr(0, parser.problem_offset);
    return BadInput("line ", std::ranges::count(before, '\n') + 1, ": ",
                    problem, "; save the file as UTF-8");
  }
  std::string message =
      absl::StrCat("line ", parser.problem_mark.line + 1, ": ", problem);
  if (parser.context != nullptr) {
    absl::StrAppend(&message, " ", parser.context, " from line ",
                    parser.context_mark.line + 1);
  }
  if (message.contains("cannot start any token")) {
    message +=
        bytes.contains("```")
            ? "; remove the ``` lines around the text"
            : "; indent with spaces, not tabs, and start comments with #";
  } else if (RE2::PartialMatch(bytes, R"((?:^|\s)/[/*])")) {
    message += "; start comments with #, not // or /*";
  }
  return BadInput(message);
}

// JSON escapes a character past U+FFFF, such as a mathematical italic, as two
// surrogates, and YAML as one number.
std::string JoinSurrogates(const std::string& json) {
  static const LazyRE2 kPair = {
      R"(\\u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w))"};
  std::string joined;
  size_t done = 0;
  re2::StringPiece rest(json);
  for (int high = 0, low = 0;
       RE2::FindAndConsume(&rest, *kPair, RE2::Hex(&high), RE2::Hex(&low));) {
    const size_t end = json.size() - rest.size();
    const int code = 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
    joined.append(json, done, end - std::strlen(R"(\uD800\uDC00)") - done);
    absl::StrAppend(&joined, "\\U", absl::Hex(code, absl::kZeroPad8));
    done = end;
  }
  return joined.append(json, done);
}

// libyaml compares each such directive with all before it.
absl::Status ExpectFewTagDirectives(std::string_view text) {
  size_t at = 0;
  for (int seen = 0; seen <= kMaxTagDirectives; ++seen, ++at) {
    at = text.find("%TAG", at);
    if (at == std::string_view::npos) return absl::OkStatus();
  }
  return BadInput("line ", std::ranges::count(text.substr(0, at), '\n') + 1,
                  ": more %TAG directives than the limit of ",
                  kMaxTagDirectives);
}

}  // namespace

absl::StatusOr<Value> ParseDocument(const std::string& text) {
  NLQ_RETURN_IF_ERROR(ExpectFewTagDirectives(text));
  // Text pasted from a page has no-break spaces, which look like any other.
  std::string bytes = absl::StrReplaceAll(text, {{"\u00A0", " "}});
  if (bytes.starts_with('{')) bytes = JoinSurrogates(bytes);
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return Failure("out of memory");
  const absl::Cleanup release = [&] { yaml_parser_delete(&parser); };
  yaml_parser_set_input_string(
      &parser, reinterpret_cast<const unsigned char*>(bytes.data()),
      bytes.size());
  TreeBuilder builder;
  while (true) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      return SyntaxError(parser, bytes);
    }
    const absl::Cleanup drop = [&] { yaml_event_delete(&event); };
    if (event.type == YAML_STREAM_END_EVENT) return builder.Finish();
    NLQ_RETURN_IF_ERROR(builder.Take(event));
  }
}

}  // namespace nlq
