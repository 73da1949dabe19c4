#include "common/rpc/discovery.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/clock.h"
#include "common/rpc/address.h"
#include "common/rpc/call.h"
#include "common/rpc/channel.h"
#include "nlq/v1/plant.grpc.pb.h"

namespace nlq {
namespace {

using std::chrono::milliseconds;

// A name with addresses of both kinds most likely has both for each server.
void PreferIpv4(std::set<std::string>& peers) {
  const auto is_ipv6 = [](const std::string& peer) {
    return peer.starts_with("ipv6:");
  };
  if (!std::ranges::all_of(peers, is_ipv6)) std::erase_if(peers, is_ipv6);
}

}  // namespace

absl::StatusOr<std::set<std::string>> FindReplicas(
    const ConnectOptions& options, const Cancelled& cancelled) {
  NLQ_ASSIGN_OR_RETURN(const auto channel,
                       OpenChannel(options, LoadBalancing::kRoundRobin));
  const auto stub = v1::Plant::NewStub(channel);
  const std::optional<int> listed = CountListed(options.address);
  // Round robin begins as soon as one replica is connected, so give the others
  // a moment: a longer one if they are known to exist.
  const milliseconds grace(listed ? 1000 : 200);
  std::set<std::string> peers;
  for (auto end = Clock::time_point::max();
       Clock::now() < end && std::ssize(peers) != listed;) {
    if (cancelled()) return absl::CancelledError("cancelled");
    Call call(cancelled);
    call.SetTimeout(options.wait_seconds);
    v1::DescribeResponse response;
    NLQ_RETURN_IF_ERROR(
        call.Run(stub->PrepareAsyncDescribe(&call.context(), {}, &call.queue()),
                 response));
    const auto [peer, is_new] = peers.insert(call.context().peer());
    if (is_new) {
      end = Clock::now() + grace;
    } else if (peer == peers.begin()) {
      std::this_thread::sleep_for(milliseconds(20));
    }
  }
  PreferIpv4(peers);
  return peers;
}

}  // namespace nlq
