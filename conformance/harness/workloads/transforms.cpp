#include "harness/workloads/transforms.hpp"

#include "kernels/kernels.hpp"

namespace cts {
namespace {

/// What the kernel adds on top of its argument: see kernels.cu.
std::uint32_t seen_of(const Launch& launch) {
  const std::string_view function = launch.function;
  const gl::Dim3& cluster = launch.attributes.cluster;
  if (function == "transform_shared") return launch.shared_memory / 64;
  if (function == "transform_cooperative") return launch.attributes.cooperative ? 128 : 0;
  if (function == "transform_cluster" && cluster != gl::no_cluster) {
    return 16 * (cluster.x - 1) + 64 * (cluster.y - 1);
  }
  return 0;
}

class HostWork : public Workload {
 public:
  using Workload::Workload;

  op::Params params(Version version) override {
    if (subcase() == 0) {
      return gl::HostCall{[version, from = src(version).span(), to = dst(version).span()] {
        Transform::of(version).apply(from.data<std::uint8_t>(), to.data<std::uint8_t>());
      }};
    }
    Job& job = jobs_.at(static_cast<std::size_t>(version));
    job = {Transform::of(version), bytes_of(src(version)), bytes_of(dst(version))};
    return gl::HostCall{{run_job, &job}};
  }

 private:
  struct Job {
    Transform transform;
    const std::uint8_t* from = nullptr;
    std::uint8_t* to = nullptr;
  };
  static std::uint8_t* bytes_of(const Region& region) {
    return reinterpret_cast<std::uint8_t*>(region.storage().address);
  }
  static void CUDA_CB run_job(void* data) {
    const Job& job = *static_cast<Job*>(data);
    job.transform.apply(job.from, job.to);
  }

  void model(Version version, Images& memory) const override {
    Transform::of(version).apply(memory[&src(version)].data(), memory[&dst(version)].data());
  }

  std::array<Job, 2> jobs_;
};

}  // namespace

void Transform::apply(const std::uint8_t* source, std::uint8_t* destination, bool inverted) const {
  for (std::size_t i = 0; i < size; ++i) {
    destination[to + i] =
        static_cast<std::uint8_t>((inverted ? ~source[from + i] : source[from + i]) + add);
  }
}

op::Kernel KernelWork::kernel_node(Version version) {
  const Transform transform = Transform::of(version);
  const Launch& launch = launches_.at(static_cast<std::size_t>(version));
  const gl::Span from = src(version).span(transform.from);
  const gl::Span to = dst(version).span(transform.to);
  op::Kernel node{launch.function,      {to, from, transform.size, transform.add},
                  launch.grid,          launch.block,
                  launch.shared_memory, launch.attributes,
                  launch.packed};
  if (node.function == "transform_struct") {
    const TransformArgs whole{to.data<std::uint8_t>(), from.data<std::uint8_t>(), transform.size,
                              transform.add};
    node.args = {gl::Argument{whole}.keeping(to, from)};
  }
  return node;
}

void KernelWork::model(Version version, Images& memory) const {
  const Launch& launch = launches_.at(static_cast<std::size_t>(version));
  Transform transform = Transform::of(version);
  transform.add += seen_of(launch);
  transform.apply(memory[&src(version)].data(), memory[&dst(version)].data(),
                  launch.function == std::string_view{"transform_inverted"});
}

std::unique_ptr<Workload> make_host_call(const Setup& setup) {
  Setup on_host = setup;
  on_host.src = on_host.dst = &memory_type(gl::Memory::pageable);
  return std::make_unique<HostWork>(on_host);
}

}  // namespace cts
