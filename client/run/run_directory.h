#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "client/run/state.h"

namespace nlq {

inline constexpr char kCheckpointFile[] = "checkpoint";
inline constexpr char kHistoryFile[] = "history.jsonl";
inline constexpr char kModelFile[] = "model.yaml";
inline constexpr char kPolicyFile[] = "policy.json";
inline constexpr char kReportFile[] = "report.html";

// `path`, or the policy in it if it is the directory of a run.
std::filesystem::path PolicyPath(const std::filesystem::path& path);

// A reader, or a crash, finds either the old content or the new.
absl::Status ReplaceFile(const std::filesystem::path& path,
                         std::string_view content);

// Needs no lock, so it works on a run in progress.
absl::StatusOr<RunState> ReadCheckpoint(const std::filesystem::path& directory);

// The files of one run. A write that fails leaves every file as it was.
class RunDirectory {
 public:
  // Creates the directory if need be, and locks it against other runs until
  // the object or the process ends.
  static absl::StatusOr<std::unique_ptr<RunDirectory>> Open(
      const std::filesystem::path& path);

  RunDirectory(const RunDirectory&) = delete;
  RunDirectory& operator=(const RunDirectory&) = delete;
  ~RunDirectory();

  const std::filesystem::path& path() const { return path_; }
  bool Has(const char* name) const;

  // Makes the files those of `state`, dropping whatever came after it.
  absl::Status Rewind(RunState& state);

  absl::Status AppendHistory(const std::string& lines);
  absl::Status WriteCheckpoint(const RunState& state);
  absl::Status WritePolicy(const RunState& state);
  absl::Status Replace(const char* name, std::string_view content);

 private:
  explicit RunDirectory(std::filesystem::path path) : path_(std::move(path)) {}

  // Of the system call that has just failed.
  absl::Status CantWrite(const char* name) const;

  std::filesystem::path path_;
  int directory_ = -1;
  int history_ = -1;
};

}  // namespace nlq
