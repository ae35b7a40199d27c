// Batches of waits on, and writes to, words of memory.
#include <atomic>

#include "reference/device.hpp"
#include "reference/memory.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

using WordOperation = CUstreamBatchMemOpParams;

bool is_wait(const WordOperation& op) {
  return op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
         op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

bool is_wide(const WordOperation& op) {
  return op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 ||
         op.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}

void check_word_operation(const WordOperation& op) {
  constexpr const char* no_flush = "the device cannot flush remote writes";
  switch (op.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      require((op.waitValue.flags & CU_STREAM_WAIT_VALUE_FLUSH) == 0, CUDA_ERROR_NOT_SUPPORTED,
              no_flush);
      require(op.waitValue.flags <= CU_STREAM_WAIT_VALUE_NOR, "there is no such comparison");
      break;
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      require(op.writeValue.flags == 0, "a write in a batch takes no flags");
      break;
    case CU_STREAM_MEM_OP_BARRIER:
      return require(op.memoryBarrier.flags <= CU_STREAM_MEMORY_BARRIER_TYPE_GPU,
                     "there is no such barrier");
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
      refuse(CUDA_ERROR_NOT_SUPPORTED, no_flush);
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "there is no such operation");
  }
  const CUdeviceptr address = is_wait(op) ? op.waitValue.address : op.writeValue.address;
  require(address != 0 && address % (is_wide(op) ? 8 : 4) == 0,
          "the address is not that of a word");
}

// The host may use the word at the same time: that is what these operations are for.
template <class Word>
std::atomic_ref<Word> word_at(CUdeviceptr address) {
  return std::atomic_ref{*reinterpret_cast<Word*>(reach(address, sizeof(Word)))};
}

template <class Word>
bool is_met(CUdeviceptr address, unsigned comparison, Word value) {
  const Word word = word_at<Word>(address);
  switch (comparison) {
    case CU_STREAM_WAIT_VALUE_GEQ:
      return static_cast<std::make_signed_t<Word>>(word - value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
      return word == value;
    case CU_STREAM_WAIT_VALUE_AND:
      return (word & value) != 0;
    default:
      return ~(word | value) != 0;
  }
}

/// False for a wait that is not met yet.
bool attempt(const WordOperation& op) {
  const auto& wait = op.waitValue;
  const auto& write = op.writeValue;
  if (is_wait(op)) {
    return is_wide(op) ? is_met(wait.address, wait.flags, wait.value64)
                       : is_met(wait.address, wait.flags, wait.value);
  }
  if (op.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
    word_at<cuuint32_t>(write.address) = write.value;
  if (op.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
    word_at<cuuint64_t>(write.address) = write.value64;
  return true;
}

struct Batch : Operation {
  Batch(const WordOperation* first, unsigned count, unsigned flags)
      : Operation{CU_GRAPH_NODE_TYPE_BATCH_MEM_OP} {
    require(flags == 0, "the flags must be 0");
    require(count <= 256, "a batch has at most 256 operations");
    require(count == 0 || first != nullptr, "the operations are null");
    operations.assign(first, first + count);
    for (const WordOperation& op : operations) check_word_operation(op);
  }

  void read(CUgraphNodeParams& params) const override {
    params.memOp = {the_context(), static_cast<unsigned>(operations.size()),
                    const_cast<WordOperation*>(operations.data()), 0};
  }

  void check_update(const Operation& operation) const override {
    const auto& next = static_cast<const Batch&>(operation).operations;
    require_match(next.size() == operations.size(), "the count of operations cannot change");
    for (std::size_t i = 0; i < next.size(); ++i) {
      require_match(next[i].operation == operations[i].operation,
                    "the type of an operation cannot change");
      require_match(next[i].operation != CU_STREAM_MEM_OP_BARRIER ||
                        next[i].memoryBarrier.flags == operations[i].memoryBarrier.flags,
                    "a barrier cannot change");
    }
  }

  void rehearse(Rehearsal& /*launch*/) const override { check_words(); }

  /// Not before the work is queued: a node and an executable take any address.
  void check_words() const {
    for (const WordOperation& op : operations) {
      if (op.operation == CU_STREAM_MEM_OP_BARRIER) continue;
      const Block* block = Block::holding(op.writeValue.address);
      require(block == nullptr || (block->memory != Memory::managed &&
                                   block->memory != Memory::pool && block->memory != Memory::graph),
              "a memory operation cannot use managed, pool or graph memory");
    }
  }

  [[nodiscard]] TaskPtr enqueue(const Tasks& after) const override {
    check_words();
    TaskPtr last = schedule(after);
    for (const WordOperation& op : operations) {
      last = schedule({last},
                      [op](const TaskPtr&) { return attempt(op) ? Turn::done : Turn::blocked; });
    }
    return last;
  }

  std::vector<WordOperation> operations;
};

}  // namespace

OperationPtr make_memory_operations(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2& params) {
  require(params.ctx != nullptr, "the context is null");
  check_context(params.ctx);
  return std::make_shared<Batch>(params.paramArray, params.count, params.flags);
}

ENTRY_POINT(StreamBatchMemOp, 11070, CUstream stream, unsigned count, WordOperation* operations,
            unsigned flags) {
  Stream::use(stream).submit(std::make_shared<Batch>(operations, count, flags));
}

}  // namespace reference
