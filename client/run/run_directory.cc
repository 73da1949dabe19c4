#include "client/run/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "client/policy_file.h"
#include "common/files.h"

namespace nlq {
namespace {

constexpr size_t kMaxCheckpointBytes = size_t{2} << 30;
constexpr mode_t kFileMode = 0666;

// Syncs too, since some file systems only then find that they are full.
bool WriteDurably(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return fdatasync(file) == 0;
}

absl::Status WriteFailure(const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return Failure("can't write ", path.string(), ": ", cause);
}

}  // namespace

std::filesystem::path PolicyPath(const std::filesystem::path& path) {
  std::error_code unknown;
  return std::filesystem::is_directory(path, unknown) ? path / kPolicyFile
                                                      : path;
}

absl::Status ReplaceFile(const std::filesystem::path& path,
                         std::string_view content) {
  const std::filesystem::path draft =
      path.parent_path() / ("." + path.filename().string() + ".part");
  const int file =
      open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kFileMode);
  if (file < 0) return WriteFailure(path);
  absl::Status status;
  if (!WriteDurably(file, content) ||
      rename(draft.c_str(), path.c_str()) != 0) {
    status = WriteFailure(path);
    unlink(draft.c_str());
  }
  close(file);
  return status;
}

absl::StatusOr<RunState> ReadCheckpoint(
    const std::filesystem::path& directory) {
  const std::filesystem::path path = directory / kCheckpointFile;
  NLQ_ASSIGN_OR_RETURN(const std::string bytes,
                       ReadFile(path, kMaxCheckpointBytes));
  absl::StatusOr<RunState> state = DecodeCheckpoint(bytes);
  NLQ_RETURN_IF_ERROR(Within(path.string(), state.status()));
  return state;
}

absl::StatusOr<std::unique_ptr<RunDirectory>> RunDirectory::Open(
    const std::filesystem::path& path) {
  // Past a limit on file size, fail as on a full disk instead of being killed.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) {
    return Failure("can't create the directory ", path.string(), ": ",
                   error.message());
  }
  std::unique_ptr<RunDirectory> run(new RunDirectory(path));
  run->directory_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (run->directory_ < 0) return run->CantWrite("");
  if (flock(run->directory_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return run->CantWrite("");
    return BadInput("another run is using ", path.string());
  }
  return run;
}

RunDirectory::~RunDirectory() {
  if (history_ >= 0) close(history_);
  if (directory_ >= 0) close(directory_);
}

bool RunDirectory::Has(const char* name) const {
  return faccessat(directory_, name, F_OK, 0) == 0;
}

absl::Status RunDirectory::Rewind(RunState& state) {
  // First, so that nothing is dropped where nothing can be written.
  NLQ_RETURN_IF_ERROR(WriteCheckpoint(state));
  history_ = openat(directory_, kHistoryFile,
                    O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kFileMode);
  if (history_ < 0) return CantWrite(kHistoryFile);
  state.history_bytes =
      std::min<int64_t>(state.history_bytes, lseek(history_, 0, SEEK_END));
  if (ftruncate(history_, state.history_bytes) != 0) {
    return CantWrite(kHistoryFile);
  }
  if (state.progress.best) return WritePolicy(state);
  // A run that went back to a bookmark keeps its result until it has another.
  if (state.cut_steps > 0) return absl::OkStatus();
  const auto remove = [&](const char* name) {
    return Has(name) && unlinkat(directory_, name, 0) != 0 ? CantWrite(name)
                                                           : absl::OkStatus();
  };
  NLQ_RETURN_IF_ERROR(remove(kReportFile));
  NLQ_RETURN_IF_ERROR(remove(kModelFile));
  if (!state.options.start) return remove(kPolicyFile);
  // The start may have been read from this very file, so it must not be lost.
  return Replace(
      kPolicyFile,
      FormatPolicyFile(state.plant, *state.options.start, state.plant_steps()));
}

absl::Status RunDirectory::AppendHistory(const std::string& lines) {
  const off_t size = lseek(history_, 0, SEEK_END);
  if (lines.empty() || WriteDurably(history_, lines)) return absl::OkStatus();
  const absl::Status status = CantWrite(kHistoryFile);
  return ftruncate(history_, size) == 0 ? status : CantWrite(kHistoryFile);
}

absl::Status RunDirectory::WriteCheckpoint(const RunState& state) {
  const std::vector<uint8_t> bytes = EncodeCheckpoint(state);
  return Replace(kCheckpointFile,
                 {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

absl::Status RunDirectory::WritePolicy(const RunState& state) {
  if (!state.progress.best) return absl::OkStatus();
  return Replace(kPolicyFile,
                 FormatPolicyFile(state.plant, *state.progress.best,
                                  state.plant_steps(), state.verdict()));
}

absl::Status RunDirectory::Replace(const char* name, std::string_view content) {
  return ReplaceFile(path_ / name, content);
}

absl::Status RunDirectory::CantWrite(const char* name) const {
  return WriteFailure(path_ / name);
}

}  // namespace nlq
