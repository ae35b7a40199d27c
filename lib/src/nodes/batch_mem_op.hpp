#pragma once

#include <bit>

#include "nodes/ops.hpp"
#include "nodes/spans.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<BatchMemOp> {
  static constexpr KindInfo info{"batch memory operation", CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                                 editable | copyable};

  /// An atomic reduction as cuda.h 13.1 has it, so that a build with older headers keeps it too.
  struct Reduction {
    static constexpr unsigned code = 8, type_of_64_bits = 16;
    unsigned operation, flags, reduction, type;
    CUdeviceptr address;
    std::uint64_t value;
  };
  /// As a number, since older headers cannot name every operation.
  static unsigned code(const MemOp& op) { return std::bit_cast<unsigned>(op.operation); }
  /// The bytes that an operation reads or writes; 0 for a barrier or a flush.
  static std::size_t word_size(const MemOp& op) {
    switch (code(op)) {
      case CU_STREAM_MEM_OP_WAIT_VALUE_32:
      case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return 4;
      case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return 8;
      case Reduction::code:
        return (op.reduction_type & Reduction::type_of_64_bits) != 0 ? 8 : 4;
      default:
        return 0;
    }
  }

  static void prepare(BatchMemOp& batch, const BatchMemOp* /*previous*/, const Site& site) {
    if (batch.ops.empty()) site.action.fail("it has no operations");
    for (const MemOp& op : batch.ops) {
      if (code(op) > Reduction::code) {
        site.action.fail("its operation ", code(op), " is not known to this library");
      }
      if (word_size(op) == 0) continue;
      check_fits_on_gpu(op.word, word_size(op), "word", site.action);
      if (word_size(op) == 4 && op.value >> 32 != 0) {
        site.action.fail("its value ", Hex{op.value}, " does not fit in 4 bytes");
      }
    }
  }

  static void encode(const BatchMemOp& batch, Encoded& out) {
    out.raw.memOp.ctx = out.context(batch.context);
    out.raw.memOp.count = static_cast<unsigned>(batch.ops.size());
    auto* raw = out.raw.memOp.paramArray = out.zeroed<CUstreamBatchMemOpParams>(batch.ops.size());
    for (const MemOp& op : batch.ops) {
      std::memcpy(raw, &op.operation, sizeof op.operation);
      if (code(op) == Reduction::code) {
        const Reduction reduction{code(op),          op.flags,          op.reduction,
                                  op.reduction_type, op.word.address(), op.value};
        std::memcpy(raw, &reduction, sizeof reduction);
      } else if (word_size(op) == 0) {
        raw->memoryBarrier.flags = op.flags;
      } else {  // Waits and writes have one layout.
        raw->writeValue.address = op.word.address();
        raw->writeValue.value64 = op.value;
        raw->writeValue.flags = op.flags;
      }
      ++raw;
    }
  }

  static BatchMemOp decode(const Reader& reader, const BatchMemOp& before) {
    const auto all = reader.get(driver().GraphBatchMemOpNodeGetParams);
    BatchMemOp batch{.context = reader.context(all.ctx)};
    for (const CUstreamBatchMemOpParams& raw : std::span{all.paramArray, all.count}) {
      const MemOp* const old = element(before.ops, batch.ops.size());
      MemOp& op = batch.ops.emplace_back();
      std::memcpy(&op.operation, &raw, sizeof op.operation);
      Reduction fields{.flags = raw.writeValue.flags,
                       .address = raw.writeValue.address,
                       .value = raw.writeValue.value64};
      if (code(op) == Reduction::code) std::memcpy(&fields, &raw, sizeof fields);
      op.reduction = fields.reduction;
      op.reduction_type = fields.type;
      op.flags = word_size(op) == 0 ? raw.memoryBarrier.flags : fields.flags;
      if (word_size(op) == 0) continue;
      op.word =
          reader.gpu_memory(fields.address, word_size(op), old != nullptr ? &old->word : nullptr);
      op.value = word_size(op) == 8 ? fields.value : static_cast<std::uint32_t>(fields.value);
    }
    return batch;
  }

  static CUresult enqueue(BatchMemOp& batch, CUstream stream, const Device& device) {
    const Encoded out = encoded(batch, device);
    return driver().StreamBatchMemOp(stream, out.raw.memOp.count, out.raw.memOp.paramArray, 0);
  }

  static void for_each_owner(const BatchMemOp& batch, auto use) {
    for (const MemOp& op : batch.ops) use(op.word.owner());
  }

  static std::string describe(const BatchMemOp& batch) {
    return joined(batch.ops, [](const MemOp& op) -> std::string {
      if (word_size(op) == 0) return code(op) == CU_STREAM_MEM_OP_BARRIER ? "barrier" : "flush";
      const bool waits =
          code(op) == CU_STREAM_MEM_OP_WAIT_VALUE_32 || code(op) == CU_STREAM_MEM_OP_WAIT_VALUE_64;
      const char* const verb = code(op) == Reduction::code ? "reduce" : waits ? "wait" : "write";
      return cat(verb, 8 * word_size(op), " ", Hex{op.value}, " at ", place(op.word));
    });
  }

  static Refusal explain(const BatchMemOp& batch, const Device& /*device*/) {
    for (const MemOp& op : batch.ops) {
      if (word_size(op) == 0 || op.word.address() % word_size(op) == 0) continue;
      return {cat("its word is not aligned to ", word_size(op), " bytes")};
    }
    return {};
  }
  static Refusal explain_change(const Change<BatchMemOp>& change) {
    if (std::ranges::equal(change.from.ops, change.to.ops, {}, code, code)) return {};
    return {"the number or type of its operations changes", allow_rebuild};
  }
  static constexpr std::nullptr_t unsafe_change{};
};

}  // namespace graphlet::detail
