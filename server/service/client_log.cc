#include "server/service/client_log.h"

#include <grpc/grpc.h>
#include <spdlog/spdlog.h>

#include "common/rpc/wire.h"
#include "common/text.h"

namespace nlq {

grpc::Status Conclude(const grpc::ServerContextBase& context,
                      const absl::Status& status) {
  constexpr size_t kMaxCauseBytes = 500;
  if (absl::IsCancelled(status)) {
    spdlog::info("{}: a call was cancelled, or expired", context.peer());
  } else if (!status.ok()) {
    spdlog::warn(
        "{}: refused with {}: {}", context.peer(),
        absl::StatusCodeToString(status.code()),
        Printable(std::string(status.message().substr(0, kMaxCauseBytes))));
  }
  return ToWire(status);
}

void Abort(grpc::ServerContextBase& context, const absl::Status& error) {
  const grpc::Status reply = Conclude(context, error);
  // Unlike TryCancel, this tells the client why.
  grpc_call_cancel_with_status(
      context.c_call(), static_cast<grpc_status_code>(reply.error_code()),
      reply.error_message().c_str(), nullptr);
}

WorkLog::~WorkLog() { Write(/*all=*/true); }

void WorkLog::Add(const grpc::ServerContextBase& context, const Work& work) {
  if (work.episodes == 0) return;
  const std::string peer = context.peer();
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_[peer];
  account.work.episodes += work.episodes;
  account.work.plant_steps += work.plant_steps;
  ++account.calls;
  account.active = true;
}

void WorkLog::Write(bool all) {
  constexpr int kLongestSeconds = 60;
  const std::scoped_lock lock(mutex_);
  for (auto entry = accounts_.begin(); entry != accounts_.end();) {
    auto& [peer, account] = *entry;
    if (!all && std::exchange(account.active, false) &&
        ++account.seconds < kLongestSeconds) {
      ++entry;
      continue;
    }
    spdlog::info("{}: {} plant steps in {} episodes and {} calls", peer,
                 account.work.plant_steps, account.work.episodes,
                 account.calls);
    entry = accounts_.erase(entry);
  }
}

}  // namespace nlq
