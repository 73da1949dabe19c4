#include "client/cli/private_server.h"

#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "common/lists.h"

namespace nlq {
namespace {

using Strings = std::vector<std::string>;

// Well over what a server takes to drain its calls and stop its workers.
constexpr int kMillisecondsToStop = 15'000;

std::string RandomWord() {
  std::random_device device;
  return absl::StrFormat("%08x%08x%08x%08x", device(), device(), device(),
                         device());
}

absl::Status CantStart(const std::string& program) {
  return Failure("a plant file needs ", program, ": ",
                 std::generic_category().message(errno));
}

// Arguments can be read by other users, so the token goes in here.
Strings EnvironmentWith(const std::string& token) {
  Strings variables = {"NLQ_TOKEN=" + token};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!absl::StartsWith(*entry, "NLQ_TOKEN=")) variables.emplace_back(*entry);
  }
  return variables;
}

std::vector<char*> Pointers(Strings& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Whatever comes next, or nothing at the end.
std::string ReadSome(int descriptor) {
  char buffer[4096];
  const ssize_t size =
      TEMP_FAILURE_RETRY(read(descriptor, buffer, sizeof buffer));
  return size > 0 ? std::string(buffer, size) : "";
}

}  // namespace

// An abstract socket leaves no file behind. It has no permissions either, so
// the token keeps other users out.
PrivateServer::PrivateServer()
    : address_("unix-abstract:nlq-" + RandomWord()), token_(RandomWord()) {}

absl::StatusOr<std::unique_ptr<PrivateServer>> PrivateServer::Start(
    const std::string& plant_file, const Strings& flags) {
  std::unique_ptr<PrivateServer> server(new PrivateServer);
  std::error_code unknown;
  const std::filesystem::path program =
      std::filesystem::read_symlink("/proc/self/exe", unknown)
          .replace_filename("nlq-server");
  NLQ_RETURN_IF_ERROR(
      server->Spawn(Join(Strings{program, "--private", "--listen",
                                 server->address_, "--health-listen", ""},
                         flags, Strings{"--", plant_file})));
  NLQ_RETURN_IF_ERROR(server->AwaitListening());
  return server;
}

PrivateServer::~PrivateServer() {
  if (pid_ != 0) {
    kill(pid_, SIGTERM);
    pollfd hang_up{.fd = output_};
    if (TEMP_FAILURE_RETRY(poll(&hang_up, 1, kMillisecondsToStop)) <= 0) {
      kill(pid_, SIGKILL);
    }
    Reap();
  }
  close(output_);
}

absl::Status PrivateServer::Spawn(Strings command) {
  Strings environment = EnvironmentWith(token_);
  const std::vector<char*> arguments = Pointers(command);
  const std::vector<char*> variables = Pointers(environment);
  int ends[2];
  if (access(arguments[0], X_OK) != 0 || pipe2(ends, O_CLOEXEC) != 0) {
    return CantStart(command[0]);
  }
  output_ = ends[0];
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    // Ctrl-C is for the command, which may need the plant a moment longer.
    setpgid(0, 0);
    // It must get to tidy up when nobody reads its output any more.
    (void)std::signal(SIGPIPE, SIG_IGN);
    (void)std::signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == parent && dup2(ends[1], STDOUT_FILENO) >= 0) {
      execve(arguments[0], arguments.data(), variables.data());
    }
    _exit(EXIT_FAILURE);
  }
  const absl::Status status =
      child < 0 ? CantStart(command[0]) : absl::OkStatus();
  close(ends[1]);
  if (status.ok()) pid_ = child;
  return status;
}

absl::Status PrivateServer::AwaitListening() {
  std::string said;
  for (std::string more; !(more = ReadSome(output_)).empty();) {
    said += more;
    if (said == absl::StrCat("listening on ", address_, "\n")) {
      return absl::OkStatus();
    }
  }
  const int status = Reap();
  absl::string_view cause = absl::StripTrailingAsciiWhitespace(said);
  if (!absl::ConsumePrefix(&cause, "error: ")) {
    return Failure("nlq-server ended as it loaded the plant, ",
                   WIFSIGNALED(status)
                       ? absl::StrCat("on signal ", WTERMSIG(status))
                       : absl::StrCat("with status ", WEXITSTATUS(status)));
  }
  return WEXITSTATUS(status) == 2 ? BadInput(cause) : Failure(cause);
}

int PrivateServer::Reap() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return status;
}

}  // namespace nlq
