// The buffers and events that programs use. They are made once for a process, because pinning
// memory costs more than a whole program.
#pragma once

#include <graphlet/driver.hpp>
#include <map>
#include <memory>
#include <vector>

#include "harness/memory.hpp"
#include "harness/subject.hpp"
#include "random/effects.hpp"

namespace cts::random {

[[nodiscard]] std::shared_ptr<Subject> new_subject(Through through);

/// That of the kernel, which is also the enumerator's.
[[nodiscard]] const char* name_of(Function function);

class Arena {
 public:
  /// The first call also makes the subject's streams and loads its kernels, so that a program
  /// leaves no new object behind.
  [[nodiscard]] static const Arena& get(Through through);

  /// From the place to the end of its buffer. `owner` stands in for the buffer's own.
  [[nodiscard]] gl::Span span(const Place& place, const gl::Owner& owner) const;
  /// For work that is one node, and no child or conditional.
  [[nodiscard]] op::Params params(const Work& work, const gl::Owner& owner) const;

  [[nodiscard]] std::pair<op::Kernel, op::Kernel> relay(const Work& work,
                                                        const gl::Owner& owner) const;
  /// Makes what only some programs need for this work. No capture may be in progress.
  void prepare(const Work& work) const;

  /// Queues the copies on the stream. Nothing may be in flight, and `contents` must outlast them.
  void write(const Contents& contents, CUstream stream) const;
  /// Waits for the stream, and replaces the bytes of each buffer in `contents`.
  void read(Contents& contents, CUstream stream) const;

 private:
  explicit Arena(Through through);
  [[nodiscard]] gl::Operand operand(const Work& work, const Place& place,
                                    const gl::Owner& owner) const;
  [[nodiscard]] op::Kernel kernel_call(const Work& work, const gl::Owner& owner) const;

  [[nodiscard]] gl::BatchMemOp batch(const Work& work, const gl::Owner& owner) const;
  void load(const char* kernel_name) const;

  Through through_;
  mutable std::map<CUdeviceptr, CUtexObject> textures_;
  std::map<BufferName, Region> regions_;
  std::vector<gl::Event> events_;  ///< Two to record, then two to wait for.
};

/// What a device must have to do the work.
[[nodiscard]] std::vector<Capability> needs(const Work& work);

}  // namespace cts::random
