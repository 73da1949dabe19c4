#include "server/workers/process.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>
#include <utility>

#include "server/workers/frames.h"

namespace nlq {
namespace {

constexpr auto kTimeToHangUp = std::chrono::milliseconds(300);
constexpr auto kTimeToTerminate = std::chrono::seconds(3);

// The kernel's parent-death signal won't do: it is one signal to one process,
// and a rig needs a SIGTERM that it can act on, a hung worker a SIGKILL.
std::vector<std::string> GuardCommand() {
  return {"/bin/sh", "-c",
          absl::StrCat("exec 1>&- 2>&-; trap '' TERM HUP; read -r _ <&",
                       kWorkerSocket, "; kill -TERM 0; command -p sleep ",
                       kTimeToTerminate.count(), "; kill -KILL 0"),
          "nlq-guard"};
}

absl::Status SystemFailure(const std::string& what, int error) {
  return Failure(what, ": ", std::generic_category().message(error));
}

// Starts `command` in process group `group` (0 for its own), joined to us by a
// new `socket`.
absl::Status SpawnInGroup(std::vector<std::string> command, pid_t group,
                          int output, pid_t& pid, int& socket) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return SystemFailure("can't open a socket to a worker", errno);
  }
  socket = ends[0];
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup release = [&] {
    close(ends[1]);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, ends[1], kWorkerSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, kWorkerSocket + 1);
  // A group of its own also keeps a terminal's Ctrl-C from a draining worker.
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int error = posix_spawnp(&pid, arguments[0], &files, &attributes,
                                 arguments.data(), environ);
  if (error == 0) return absl::OkStatus();
  pid = 0;
  return SystemFailure("can't run " + command[0], error);
}

bool Exited(pid_t pid) {
  siginfo_t info = {};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

int Reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Process>> Process::Spawn(
    const std::vector<std::string>& command, int output) {
  std::unique_ptr<Process> process(new Process);
  NLQ_RETURN_IF_ERROR(SpawnInGroup(GuardCommand(), 0, output, process->guard_,
                                   process->lifeline_));
  NLQ_RETURN_IF_ERROR(SpawnInGroup(command, process->guard_, output,
                                   process->pid_, process->socket_));
  const timeval tick = {0, std::chrono::microseconds(kWorkerTick).count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(process->socket_, SOL_SOCKET, option, &tick, sizeof tick);
  }
  return process;
}

Process::~Process() {
  End();
  close(socket_);
  close(lifeline_);
}

bool Process::HasExited() const { return Exited(pid_) || Exited(guard_); }

size_t Process::ResidentBytes() const {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  std::ifstream(absl::StrCat("/proc/", pid_, "/statm")) >> mapped_pages >>
      resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

void Process::AwaitExit(std::chrono::milliseconds most) const {
  const auto deadline = std::chrono::steady_clock::now() + most;
  while (!Exited(pid_) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string Process::End() {
  if (guard_ == 0) return "had already ended";
  int status = 0;
  if (pid_ != 0) {
    // For writing only, so that a worker can finish the reply that it is on.
    shutdown(socket_, SHUT_WR);
    AwaitExit(kTimeToHangUp);
    killpg(guard_, SIGTERM);
    AwaitExit(kTimeToTerminate);
    // It may have left the group.
    kill(pid_, SIGKILL);
    status = Reap(pid_);
    shutdown(socket_, SHUT_RDWR);
  }
  killpg(guard_, SIGKILL);
  Reap(std::exchange(guard_, 0));
  if (WIFSIGNALED(status)) {
    return absl::StrCat("was killed by signal ", WTERMSIG(status), " (",
                        strsignal(WTERMSIG(status)), ")");
  }
  return absl::StrCat("exited with status ", WEXITSTATUS(status));
}

}  // namespace nlq
