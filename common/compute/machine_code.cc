#include "common/compute/machine_code.h"

#include <asmjit/x86.h>

#include <map>
#include <mutex>
#include <string>

#include "common/compute/kernels.h"
#include "common/compute/routine_writer.h"

namespace nlq {
namespace {

namespace memory = asmjit::VirtMem;

// A loop this short stays decoded in the processor, and its rows in cache.
constexpr size_t kLongestRoutine = 128;
constexpr size_t kCacheBytes = 8 << 20;

}  // namespace

std::shared_ptr<const MachineCode> MachineCode::For(
    std::span<const Instruction> instructions) {
  const int width = VectorWidth();
  if (!CanWriteFor(width)) return nullptr;
  struct Cache {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const MachineCode>> entries;
    size_t bytes = 0;
  };
  static Cache& cache = *new Cache;  // Threads may outlive main.
  static_assert(std::has_unique_object_representations_v<Instruction>);
  std::string key(reinterpret_cast<const char*>(instructions.data()),
                  instructions.size_bytes());
  key += static_cast<char>(width);
  std::unique_lock lock(cache.mutex);
  if (const auto found = cache.entries.find(key);
      found != cache.entries.end()) {
    return found->second;
  }
  lock.unlock();
  std::shared_ptr<const MachineCode> code = Generate(instructions, width);
  if (!code) return nullptr;
  lock.lock();
  cache.bytes += key.size() + code->bytes_;
  cache.entries.emplace(std::move(key), code);
  if (cache.bytes > kCacheBytes) {
    cache.entries.clear();
    cache.bytes = 0;
  }
  return code;
}

std::shared_ptr<const MachineCode> MachineCode::Generate(
    std::span<const Instruction> instructions, int width) {
  asmjit::CodeHolder holder;
  if (holder.init(asmjit::Environment::host()) != asmjit::kErrorOk) {
    return nullptr;
  }
  struct : asmjit::ErrorHandler {
    void handleError(asmjit::Error /*error*/, const char* /*message*/,
                     asmjit::BaseEmitter* /*origin*/) override {
      failed = true;
    }
    bool failed = false;
  } errors;
  holder.setErrorHandler(&errors);
  asmjit::x86::Assembler assembler(&holder);

  std::shared_ptr<MachineCode> code(new MachineCode);
  std::vector<size_t> offsets;
  for (size_t begin = 0; begin < instructions.size();) {
    const auto rest = instructions.subspan(begin);
    const auto most = rest.first(std::min(rest.size(), kLongestRoutine));
    const size_t count =
        std::ranges::find_if_not(most, CanWrite) - most.begin();
    if (count > 0) {
      assembler.int3();  // Clang's sanitizer reads what precedes a function.
      assembler.align(asmjit::AlignMode::kCode, 32);
      offsets.push_back(assembler.offset());
      code->routines_.push_back({begin, begin + count});
      WriteRoutine(rest.first(count), width, assembler);
    }
    begin += std::max<size_t>(count, 1);
  }
  if (errors.failed || offsets.empty()) return nullptr;

  // The pages are never writable and executable at once.
  const size_t bytes =
      asmjit::Support::alignUp(holder.codeSize(), memory::info().pageSize);
  if (memory::alloc(&code->pages_, bytes, memory::MemoryFlags::kAccessRW) !=
      asmjit::kErrorOk) {
    return nullptr;
  }
  code->bytes_ = bytes;
  if (holder.copyFlattenedData(code->pages_, bytes) != asmjit::kErrorOk ||
      memory::protect(code->pages_, bytes, memory::MemoryFlags::kAccessRX) !=
          asmjit::kErrorOk) {
    return nullptr;
  }
  for (size_t k = 0; k < offsets.size(); ++k) {
    code->routines_[k].run = reinterpret_cast<decltype(Routine::run)>(
        static_cast<char*>(code->pages_) + offsets[k]);
  }
  return code;
}

MachineCode::~MachineCode() {
  if (bytes_ > 0) memory::release(pages_, bytes_);
}

}  // namespace nlq
