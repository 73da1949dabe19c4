#include "server/service/admission.h"

#include <google/protobuf/message.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "common/limits.h"
#include "common/rpc/busy.h"
#include "server/service/client_log.h"

namespace nlq {
namespace {

using google::protobuf::Message;

absl::Status Deserialize(grpc::ByteBuffer& bytes, Message& message) {
  return grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok()
             ? absl::OkStatus()
             : BadInput("the message is not a ", message.GetTypeName());
}

}  // namespace

Admission::Admission(Access access, const ServerOptions& options)
    : access_(std::move(access)),
      max_streams_(options.max_streams),
      max_bytes_((static_cast<size_t>(options.max_memory_mib) << 20) / 2),
      idle_seconds_(options.idle_seconds) {}

Admission::Ticket::~Ticket() {
  admission_.bytes_ -= reserved_;
  if (entered_) --admission_.streams_;
}

absl::Status Admission::Ticket::Enter(const grpc::ServerContextBase& context) {
  NLQ_RETURN_IF_ERROR(admission_.access_.CheckToken(context));
  if (++admission_.streams_ > admission_.max_streams_) {
    --admission_.streams_;
    return Busy("streams: the limit is ", admission_.max_streams_, " at once");
  }
  entered_ = true;
  return absl::OkStatus();
}

absl::Status Admission::Ticket::Reserve(size_t bytes) {
  if (bytes <= reserved_) return absl::OkStatus();
  const size_t more = bytes - reserved_;
  if ((admission_.bytes_ += more) <= admission_.max_bytes_) {
    reserved_ = bytes;
    return absl::OkStatus();
  }
  admission_.bytes_ -= more;
  const std::string cause =
      absl::StrCat("memory: this call needs ", (bytes >> 20) + 1,
                   " MiB, and all calls share ", admission_.max_bytes_ >> 20);
  return bytes > admission_.max_bytes_ ? PastLimit(cause) : Busy(cause);
}

absl::Status Admission::Ticket::Parse(grpc::ByteBuffer& bytes,
                                      Message& message) {
  constexpr size_t kSmallBytes = 8 << 10;
  const size_t size = bytes.Length();
  if (size <= kSmallBytes) return Deserialize(bytes, message);
  if (size > kMaxMessageBytes) {
    return PastLimit("message: the limit is ", kMaxMessageBytes, " bytes, got ",
                     size);
  }
  auto& parsers = admission_.parsers_;
  const std::scoped_lock lock(
      parsers[admission_.next_parser_++ % parsers.size()]);
  absl::Status status = Deserialize(bytes, message);
  if (status.ok()) status = Reserve(message.SpaceUsedLong());
  if (!status.ok()) {
    // Clearing it would keep the memory.
    const std::unique_ptr<Message> empty(message.New());
    message.GetReflection()->Swap(&message, empty.get());
  }
  return status;
}

Admission::IdleWatch::IdleWatch(Admission& admission,
                                grpc::ServerContextBase& context)
    : watch_(admission.watchdog_, [this, &context, &admission] {
        Check(context, admission.idle_seconds_);
      }) {}

void Admission::IdleWatch::Check(grpc::ServerContextBase& context,
                                 double limit) {
  const uint64_t wait = waits_.load(std::memory_order_relaxed);
  const Clock::time_point now = Clock::now();
  if (wait == 0 || wait != seen_) {
    seen_ = wait;
    seen_at_ = now;
  } else if (now - seen_at_ > std::chrono::duration<double>(limit)) {
    seen_ = 0;
    Abort(context, absl::DeadlineExceededError(
                       absl::StrCat("the stream was idle for ", limit, " s")));
  }
}

}  // namespace nlq
