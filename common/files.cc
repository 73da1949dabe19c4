#include "common/files.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace nlq {

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     size_t max_bytes) {
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(path, no_size);
      !no_size && size > max_bytes) {
    return BadInput(path.string(), ": it has ", size,
                    " bytes, and the limit is ", max_bytes);
  }
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  // In blocks, since a pipe has no size to ask for.
  std::array<char, 1 << 16> block;
  while (file && bytes.size() <= max_bytes) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), file.gcount());
  }
  if (bytes.size() > max_bytes) {
    return BadInput(path.string(), ": larger than the limit of ", max_bytes,
                    " bytes");
  }
  if (!file.eof()) {
    return BadInput(path.string(), ": can't be read: ",
                    std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace nlq
