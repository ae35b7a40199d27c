// Captures the work for each token, and keeps one executable up to date, as llama.cpp does.
#include <graphlet/graphlet.hpp>
#include <iostream>
#include <string_view>

namespace gl = graphlet;

int main() try {
  constexpr std::string_view tokens = "graph";
  const gl::Device device;  // GPU 0.
  const gl::Stream stream{device};
  const gl::Buffer text{device, tokens.size()};

  gl::Executable exec;  // Empty, so its first update instantiates.
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const gl::Graph graph = gl::capture(stream, [&](gl::Capture& c) {
      c.add(gl::Memset{.dst = text.subspan(at, 1), .value = static_cast<unsigned>(tokens[at])});
    });
    std::cout << gl::name(exec.update(graph).method) << ' ';  // "rebuilt", then "updated".
    exec.launch(stream);
  }
  for (const char letter : stream.read<char>(text)) std::cout << letter;
} catch (const gl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
