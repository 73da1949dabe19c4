#include "server/service/admission.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "common/limits.h"
#include "common/rpc/busy.h"
#include "server/service/client_log.h"

namespace nlq {
namespace {

using google::protobuf::Message;

// A field of two bytes may take eighty once it is parsed, so they are counted
// first. Numbers that were sent one by one are cheap, and don't count.
bool HasFewFields(google::protobuf::io::CodedInputStream& input, int& allowed,
                  bool is_request = true) {
  using Format = google::protobuf::internal::WireFormatLite;
  // The only nested messages: any request's start, and a Rollout's memory.
  constexpr uint32_t kStart =
      Format::MakeTag(1, Format::WIRETYPE_LENGTH_DELIMITED);
  constexpr uint32_t kMemory =
      Format::MakeTag(6, Format::WIRETYPE_LENGTH_DELIMITED);
  while (const uint32_t tag = input.ReadTag()) {
    const Format::WireType type = Format::GetTagWireType(tag);
    if (type == Format::WIRETYPE_START_GROUP) return false;
    if (type != Format::WIRETYPE_FIXED64 && --allowed < 0) return false;
    if (is_request && (tag == kStart || tag == kMemory)) {
      const auto outer = input.ReadLengthAndPushLimit();
      if (!HasFewFields(input, allowed, /*is_request=*/false)) return false;
      // In a Step request field 6 is unknown, so it need not be a message.
      input.Skip(input.BytesUntilLimit());
      input.PopLimit(outer);
    } else if (!Format::SkipField(&input, tag)) {
      break;  // The parser stops here too.
    }
  }
  return true;
}

absl::Status ExpectModest(grpc::ByteBuffer& bytes) {
  if (bytes.Length() > kMaxMessageBytes) {
    return PastLimit("message: the limit is ", kMaxMessageBytes, " bytes, got ",
                     bytes.Length());
  }
  grpc::ProtoBufferReader reader(&bytes);
  google::protobuf::io::CodedInputStream input(&reader);
  int allowed = 3 * kMaxBasisTerms + kMaxMemory;
  if (HasFewFields(input, allowed)) return absl::OkStatus();
  return PastLimit("message: too many fields; a basis may have ",
                   kMaxBasisTerms, " terms, and a memory ", kMaxMemory,
                   " names");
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
  if (admission_.bytes_.fetch_add(more) + more <= admission_.max_bytes_) {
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
  // The bytes, and arrays that double as they grow.
  constexpr size_t kGrowth = 4;
  if (bytes.Length() > kSmallBytes) {
    NLQ_RETURN_IF_ERROR(ExpectModest(bytes));
    NLQ_RETURN_IF_ERROR(Reserve(kGrowth * bytes.Length()));
  }
  return grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok()
             ? absl::OkStatus()
             : BadInput("the message is cut short, or not a ",
                        message.GetTypeName());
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
