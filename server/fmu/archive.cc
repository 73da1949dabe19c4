#include "server/fmu/archive.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "server/workers/frames.h"
#include "server/workers/process.h"

namespace nlq {
namespace {

namespace fs = std::filesystem;
using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

struct Entry {
  fs::path path;
  uint64_t bytes;
};

absl::StatusOr<Zip> OpenZip(const std::string& archive) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source =
      zip_source_buffer_create(archive.data(), archive.size(), 0, &error);
  Zip zip(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (zip) return zip;
  zip_source_free(source);
  return BadInput("expected a ZIP archive, as every FMU is: ", cause);
}

absl::StatusOr<std::vector<Entry>> List(zip_t* zip) {
  const zip_int64_t count = zip_get_num_entries(zip, 0);
  if (count > kMaxArchiveEntries) {
    return BadInput("it has ", count, " entries, and the limit is ",
                    kMaxArchiveEntries);
  }
  std::vector<Entry> entries;
  uint64_t room = kMaxUnpackedBytes;
  for (zip_int64_t index = 0; index < count; ++index) {
    zip_stat_t entry;
    if (zip_stat_index(zip, index, 0, &entry) != 0) {
      return BadInput(zip_strerror(zip));
    }
    // Some exporters on Windows write its separator.
    std::string name = entry.name;
    std::ranges::replace(name, '\\', '/');
    const fs::path path(name);
    if (path.is_absolute() || std::count(path.begin(), path.end(), "..") > 0) {
      return BadInput("the archive's entry '", entry.name,
                      "' escapes its folder");
    }
    if (entry.size > room) {
      return BadInput("it unpacks to more than the limit of ",
                      kMaxUnpackedBytes, " bytes");
    }
    room -= entry.size;
    entries.push_back({path, entry.size});
  }
  return entries;
}

// Removes the folder once we hang up, which a server that is killed does too.
absl::StatusOr<std::shared_ptr<Process>> SpawnSweeper(
    const std::string& folder) {
  return Process::Spawn(
      {"/bin/sh", "-c",
       absl::StrCat("trap '' TERM HUP; read -r _ <&", kWorkerSocket,
                    R"(; command -p rm -rf -- "$1")"),
       "nlq-sweeper", folder});
}

absl::StatusOr<SharedFolder> MakeFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) return Failure("there is no temporary folder: ", error.message());
  std::string name = fs::absolute(parent / "nlq-fmu-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    return Failure("can't unpack it in ", parent.string(), ": ",
                   std::generic_category().message(errno),
                   "; TMPDIR names another folder");
  }
  const auto sweeper = SpawnSweeper(name);
  // The sweeper may be gone, or be given too little time for a large folder.
  SharedFolder folder(new fs::path(name), [sweeper](const fs::path* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
    delete path;
  });
  NLQ_RETURN_IF_ERROR(sweeper.status());
  return folder;
}

// A link comes out as a plain file, so no later entry can be led astray by it.
absl::Status Extract(zip_t* zip, size_t index, const Entry& entry,
                     const fs::path& folder) {
  const fs::path path = folder / entry.path;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (!path.has_filename()) return absl::OkStatus();
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> from(
      zip_fopen_index(zip, index, 0), zip_fclose);
  if (!from) return BadInput(zip_strerror(zip));
  std::ofstream to(path, std::ios::binary);
  std::array<char, 1 << 16> block;
  for (uint64_t room = entry.bytes; to;) {
    const zip_int64_t bytes = zip_fread(from.get(), block.data(), block.size());
    if (bytes == 0) break;
    if (bytes < 0) return BadInput(zip_file_strerror(from.get()));
    if (static_cast<uint64_t>(bytes) > room) {
      return BadInput("it is larger than the archive says");
    }
    room -= bytes;
    to.write(block.data(), bytes);
  }
  if (!to.flush()) {
    return Failure("can't be written in ", folder.string(), ": ",
                   std::generic_category().message(errno));
  }
  // Resources may be programs, and archives seldom record that.
  fs::permissions(path, fs::perms::owner_all, error);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SharedFolder> Unpack(const std::string& archive) {
  NLQ_ASSIGN_OR_RETURN(const Zip zip, OpenZip(archive));
  NLQ_ASSIGN_OR_RETURN(const std::vector<Entry> entries, List(zip.get()));
  NLQ_ASSIGN_OR_RETURN(SharedFolder folder, MakeFolder());
  for (size_t i = 0; i < entries.size(); ++i) {
    NLQ_RETURN_IF_ERROR(Within(entries[i].path.string(),
                               Extract(zip.get(), i, entries[i], *folder)));
  }
  return folder;
}

}  // namespace nlq
