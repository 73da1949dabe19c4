#include "server/workers/frames.h"

#include <sys/socket.h>

#include <cerrno>

namespace nlq {
namespace {

// Far above any real frame: it keeps stray bytes from passing for a size.
constexpr uint32_t kMaxBodyBytes = 1 << 30;

// Repeats `transfer`, which is told how many bytes are done, up to `size`.
bool TransferAll(size_t size, absl::FunctionRef<ssize_t(size_t)> transfer,
                 KeepWaiting keep_waiting) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = transfer(done);
    if (count > 0) {
      done += count;
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR) ||
               !keep_waiting()) {
      return false;
    }
  }
  return true;
}

bool ReadAll(int socket, char* bytes, size_t size, KeepWaiting keep_waiting) {
  return TransferAll(
      size,
      [&](size_t done) { return recv(socket, bytes + done, size - done, 0); },
      keep_waiting);
}

}  // namespace

bool WriteFrame(int socket, const Frame& frame, KeepWaiting keep_waiting) {
  FrameHeader header = frame.header;
  header.body_bytes = static_cast<uint32_t>(frame.body.size());
  // In one piece, so that the peer is woken once.
  thread_local std::string bytes;
  bytes.assign(reinterpret_cast<const char*>(&header), sizeof header);
  bytes += frame.body;
  return TransferAll(
      bytes.size(),
      [&](size_t done) {
        return send(socket, bytes.data() + done, bytes.size() - done,
                    MSG_NOSIGNAL);
      },
      keep_waiting);
}

bool ReadFrame(int socket, Frame& frame, KeepWaiting keep_waiting) {
  if (!ReadAll(socket, reinterpret_cast<char*>(&frame.header),
               sizeof frame.header, keep_waiting) ||
      frame.header.body_bytes > kMaxBodyBytes) {
    return false;
  }
  frame.body.resize(frame.header.body_bytes);
  return ReadAll(socket, frame.body.data(), frame.body.size(), keep_waiting);
}

}  // namespace nlq
