#include "common/rpc/replicas.h"

#include <algorithm>
#include <thread>

#include "common/rpc/address.h"
#include "common/rpc/channel.h"
#include "common/rpc/discovery.h"

namespace nlq {
namespace {

using std::chrono::milliseconds;

bool IsUnanswered(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
}

}  // namespace

absl::Status Replicas::Open() {
  const Clock::time_point start = Clock::now();
  absl::Status status = Survey();
  for (milliseconds pause(5); IsUnanswered(status) && replicas_.empty();
       pause = std::min(2 * pause, milliseconds(200))) {
    if (const auto fault = CertificateFault(status)) {
      return Within(options_.address, absl::UnavailableError(*fault));
    }
    if (SecondsSince(start) >= options_.wait_seconds) {
      return absl::UnavailableError(absl::StrCat(
          "no plant server answered at ", options_.address, " within ",
          options_.wait_seconds, " s: ", ExplainUnreachable(options_, status)));
    }
    std::this_thread::sleep_for(pause);
    status = Survey();
  }
  if (absl::IsInvalidArgument(status)) return status;
  if (!IsUnanswered(status)) {
    NLQ_RETURN_IF_ERROR(Within(options_.address, status));
  }
  if (options_.retry_seconds > 0 || options_.frozen_seconds > 0) {
    tending_.emplace(caretaker_, [this] { Tend(); });
  }
  return absl::OkStatus();
}

int Replicas::count() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(replicas_.size());
}

absl::StatusOr<Replicas::Lease> Replicas::Take(bool alone,
                                               const Cancelled& cancelled) {
  std::unique_lock lock(mutex_);
  for (; !cancelled(); changed_.wait_for(lock, milliseconds(50))) {
    DropLost();
    NLQ_RETURN_IF_ERROR(failure_);
    if (replicas_.empty()) continue;
    const auto replica = std::ranges::min(replicas_, {}, &Replica::calls);
    if (alone && replica->calls > 0) continue;
    ++replica->calls;
    lock.unlock();
    return Lease(replica->connection.get(), [this, replica](Connection*) {
      const std::scoped_lock relock(mutex_);
      --replica->calls;
      changed_.notify_one();
    });
  }
  return absl::CancelledError("cancelled");
}

absl::Status Replicas::Review() {
  const std::scoped_lock lock(mutex_);
  DropLost();
  return failure_;
}

// Needs the lock.
void Replicas::DropLost() {
  if (!failure_.ok()) return;
  std::erase_if(replicas_, [this](const std::shared_ptr<Replica>& replica) {
    const absl::Status condition = replica->connection->Condition();
    if (condition.ok()) return false;
    lost_at_ = Clock::now();
    latest_loss_ =
        absl::StrCat("lost the server at ", replica->connection->peer(), ": ",
                     condition.message());
    if (MayRetry()) {
      options_.notify(latest_loss_ + "; its work will be run again");
    } else {
      failure_.Update(absl::UnavailableError(absl::StrCat(
          latest_loss_, description_->replayable
                            ? ""
                            : "; this plant can't replay and may be hardware, "
                              "so it is not driven again unattended")));
    }
    return true;
  });
  if (replicas_.empty() && SecondsSince(lost_at_) > options_.retry_seconds) {
    failure_.Update(absl::UnavailableError(
        absl::StrCat(latest_loss_, "; none was back within ",
                     options_.retry_seconds, " s", obstacle_)));
  }
}

std::vector<std::shared_ptr<Connection>> Replicas::Connections() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Connection>> connections;
  for (const auto& replica : replicas_) {
    connections.push_back(replica->connection);
  }
  return connections;
}

// Connects to the servers that are new.
absl::Status Replicas::Survey() {
  const std::optional<int> listed = CountListed(options_.address);
  if (count() == listed) return absl::OkStatus();
  std::set<std::string> peers;
  if (listed != 1) {
    NLQ_ASSIGN_OR_RETURN(peers, FindReplicas(options_, is_closing_));
  }
  // A name's only peer may be a proxy, so keep to the name.
  if (listed <= 1 && peers.size() <= 1) {
    return count() == 0 ? Adopt(options_) : absl::OkStatus();
  }
  for (const auto& connection : Connections()) peers.erase(connection->peer());
  ConnectOptions direct = options_;
  if (direct.tls_name.empty()) direct.tls_name = FirstHost(options_.address);
  for (const std::string& peer : peers) {
    direct.address = peer;
    const absl::Status status = Adopt(direct);
    if (!IsUnanswered(status) || count() == 0) NLQ_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::Status Replicas::Adopt(const ConnectOptions& options) {
  NLQ_ASSIGN_OR_RETURN(auto connection, Connection::Open(options, is_closing_));
  const std::scoped_lock lock(mutex_);
  if (!description_) description_ = connection->description();
  if (!IsSamePlant(connection->description(), *description_)) {
    failure_.Update(absl::AbortedError(
        replicas_.empty()
            ? absl::StrCat("the plant has changed: ", connection->peer(),
                           " now serves a different plant")
            : absl::StrCat("the replicas at ", replicas_[0]->connection->peer(),
                           " and ", connection->peer(),
                           " describe different plants")));
  }
  NLQ_RETURN_IF_ERROR(failure_);
  if (rounds_ > 0) options_.notify("connected to " + connection->peer());
  replicas_.push_back(std::make_shared<Replica>(std::move(connection)));
  changed_.notify_all();
  return absl::OkStatus();
}

void Replicas::Tend() {
  constexpr int kRoundsPerProbe = 3;
  constexpr int kRoundsPerSurvey = 15;
  if (++rounds_ % kRoundsPerProbe == 0) {
    for (const auto& connection : Connections()) connection->Probe(is_closing_);
  }
  if (!Review().ok()) return;
  if (count() > 0 && rounds_ % kRoundsPerSurvey != 0) return;
  const absl::Status status = Survey();
  const std::scoped_lock lock(mutex_);
  obstacle_ = status.ok() ? "" : ": " + ExplainUnreachable(options_, status);
}

}  // namespace nlq
