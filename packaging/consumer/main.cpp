// A program of someone else's that uses Graphlet.

#include <graphlet/graphlet.hpp>
#include <iostream>

int main() {
  const graphlet::Device device;
  const graphlet::Stream stream{device};
  const graphlet::Buffer buffer{device, 4};

  const graphlet::Graph graph{device};
  graph.add(graphlet::Memset{.dst = buffer, .value = 42, .element_size = 4});
  graph.instantiate().launch(stream);
  std::cout << stream.read<int>(buffer).front() << '\n';
}
