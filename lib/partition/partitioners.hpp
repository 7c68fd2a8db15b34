#pragma once

// Each returns the part of every node that it was given, such that parts weigh about the same and
// few edges are cut.

#include <mpi.h>

#include "partition/node_graph.hpp"

namespace rondo::partition {

/// Of a whole graph.
std::vector<int> divide_by_metis(NodeGraph graph, int parts);
/// Whether METIS can count that many nodes and neighbours, in this node's memory.
bool metis_can_hold(std::int64_t size);

/// Collective over `ranks`, which give their nodes in order. Only with `MPI_THREAD_MULTIPLE` can
/// it be stopped, and show signs of life to other ranks.
std::vector<int> divide_by_scotch(MPI_Comm ranks, NodeGraph graph, int parts);
/// After a stop: a thread is then inside MPI for good, and the program may not finalise it.
inline bool scotch_was_left_running = false;
/// Whether this build has PT-Scotch, and it can count that many nodes and neighbours.
bool scotch_can_hold(std::int64_t size);

/// A graph in a library's own integers.
template <class Integer>
struct Adjacency {
  explicit Adjacency(NodeGraph graph)
      : weights(graph.weights.begin(), graph.weights.end()),
        neighbours(graph.neighbours.begin(), graph.neighbours.end()),
        parts(weights.size()) {
    for (const std::int64_t degree : graph.degrees) offsets.push_back(offsets.back() + degree);
    // A null array means "none given".
    for (auto* array : {&weights, &neighbours, &parts}) array->reserve(1);
  }

  std::vector<Integer> weights;
  std::vector<Integer> offsets{0};
  std::vector<Integer> neighbours;
  std::vector<Integer> parts;
};

}  // namespace rondo::partition
