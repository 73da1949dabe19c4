#include "server/file/signal_keys.h"

#include <algorithm>
#include <cmath>

#include "common/file/csv.h"
#include "common/files.h"
#include "server/file/actuator_keys.h"
#include "server/plant_id.h"

namespace nlq {
namespace {

using Sign = Field::Sign;

// Of all recordings together.
constexpr size_t kMaxRecordedBytes = 64 << 20;

class SignalReader {
 public:
  SignalReader(const FileContext& context, PlantSpec& spec)
      : folder_(context.folder), words_(context.words), spec_(spec) {}

  absl::StatusOr<Node> Read(const Field& field) {
    if (field.IsMap()) {
      NLQ_ASSIGN_OR_RETURN(const Section signal,
                           Section::Open(field, {"steps", "every", "drift",
                                                 "time", "file", "column"}));
      if (signal.Find("steps")) return Steps(field);
      if (signal.Find("drift")) return Drift(field);
      if (signal.Find("file")) return Recorded(field);
    }
    return field.Expected(
        "{steps: [low, high], every: T}, {drift: sd, time: T} or {file: CSV, "
        "column: NAME}; an expression in t belongs under definitions");
  }

 private:
  // In steps.
  absl::StatusOr<double> Duration(const Section& signal, const char* key,
                                  Sign sign) const {
    NLQ_ASSIGN_OR_RETURN(const Field field, signal.Require(key));
    NLQ_ASSIGN_OR_RETURN(const double time, field.Number(sign));
    return std::abs(time) / spec_.StepTime();
  }

  absl::StatusOr<Node> Steps(const Field& field) {
    NLQ_ASSIGN_OR_RETURN(const Section signal,
                         Section::Open(field, {"steps", "every"}));
    NLQ_ASSIGN_OR_RETURN(const double every,
                         Duration(signal, "every", Sign::kPositive));
    return words_.ParseRange(*signal.Find("steps"),
                             spec_.exogenous.AddSteps(1 / every));
  }

  absl::StatusOr<Node> Drift(const Field& field) {
    NLQ_ASSIGN_OR_RETURN(const Section signal,
                         Section::Open(field, {"drift", "time"}));
    NLQ_ASSIGN_OR_RETURN(const double time,
                         Duration(signal, "time", Sign::kNonNegative));
    return words_.ParseDeviation(*signal.Find("drift"),
                                 spec_.exogenous.AddDrift(std::exp(-1 / time)));
  }

  absl::StatusOr<Node> Recorded(const Field& field) {
    NLQ_ASSIGN_OR_RETURN(const Section signal,
                         Section::Open(field, {"file", "column", "every"}));
    const Field file = *signal.Find("file");
    NLQ_ASSIGN_OR_RETURN(const std::string path, file.Text());
    NLQ_ASSIGN_OR_RETURN(const Field column, signal.Require("column"));
    NLQ_ASSIGN_OR_RETURN(const std::string name, column.Text());
    std::optional<double> every;
    if (signal.Find("every")) {
      NLQ_ASSIGN_OR_RETURN(every, Duration(signal, "every", Sign::kPositive));
    }
    const auto text = ReadFile(folder_ / path, kMaxRecordedBytes);
    NLQ_RETURN_IF_ERROR(file.Blame(text.status()));
    bytes_ += text->size();
    if (bytes_ > kMaxRecordedBytes) {
      return file.Error("the recordings pass the limit of ", kMaxRecordedBytes,
                        " bytes");
    }
    absl::StatusOr<SignalRecord> recording = ParseRecording(*text, name, every);
    NLQ_RETURN_IF_ERROR(file.Blame(Within(path, recording.status())));
    ExtendPlantId(*text, spec_.description);
    return words_.ExogenousRow(
        field, spec_.exogenous.AddRecording(*std::move(recording)));
  }

  absl::StatusOr<SignalRecord> ParseRecording(
      const std::string& text, const std::string& column,
      std::optional<double> every) const {
    NLQ_ASSIGN_OR_RETURN(const CsvTable table, CsvTable::Parse(text, column));
    SignalRecord recording;
    NLQ_ASSIGN_OR_RETURN(recording.values, table.Numbers(column));
    const std::optional<std::string> clock = table.TimeColumn();
    if (every || !clock) {
      for (size_t row = 0; row < recording.values.size(); ++row) {
        recording.times.push_back(static_cast<double>(row) * every.value_or(1));
      }
      return recording;
    }
    constexpr const char* kHint =
        "; or give the time between rows as 'every', to ignore this column";
    const auto times = table.Numbers(*clock);
    if (!times.ok()) return BadInput(times.status().message(), kHint);
    for (size_t row = 0; row < times->size(); ++row) {
      if (row > 0 && (*times)[row] < (*times)[row - 1]) {
        return BadInput("line ", table.Line(row), ": expected '", *clock,
                        "' to increase", kHint);
      }
      recording.times.push_back(
          SnapToWhole(((*times)[row] - times->front()) / spec_.StepTime()));
    }
    return recording;
  }

  const std::filesystem::path& folder_;
  Vocabulary& words_;
  PlantSpec& spec_;
  size_t bytes_ = 0;
};

}  // namespace

absl::Status ReadSignalKeys(const Section& file, const FileContext& context,
                            PlantSpec& spec) {
  NLQ_ASSIGN_OR_RETURN(const auto section, FindSection(file, "signals"));
  if (!section) return absl::OkStatus();
  // By name, so that the order of keys doesn't change a draw.
  std::vector<Section::Entry> entries = section->entries();
  std::ranges::sort(entries, {}, &Section::Entry::name);
  SignalReader reader(context, spec);
  for (const auto& [name, value, line] : entries) {
    NLQ_ASSIGN_OR_RETURN(const Node node, reader.Read(value));
    NLQ_RETURN_IF_ERROR(context.words.Define(name, node, value));
  }
  return absl::OkStatus();
}

}  // namespace nlq
