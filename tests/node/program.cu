// A user's program, for the simulated node. Its argument names what it does.

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <rondo/runtime.hpp>
#include <rondo/solver.hpp>

#include "switches.hpp"

using namespace rondo;

namespace {

struct Idle {
  RONDO_HD void operator()(std::int64_t) const {}
};

struct Never {
  RONDO_HD bool operator()() const { return false; }
};

/// No kernel runs here, so the block is one that a solver refuses as soon as it has its team.
void make_solver(const int* offsets, const TeamOptions& team = {}) {
  try {
    Solver(MPI_COMM_WORLD, Rows(-1, offsets, offsets, nullptr), {.team = team});
  } catch (const Error& error) {
    node::note(std::string("error ") + error.what());
  }
}

void note_choices(const Team& team) {
  node::note(std::string("team ") + to_string(team.info().transport) + " " +
             to_string(team.info().loop));
  for (const std::string& warning : team.info().warnings) node::note("warning " + warning);
}

int own_gpu() { return (node::world_rank() + 1) % gpu_count(); }

const int kOffsets[1]{};

const std::map<std::string, void (*)()> kScenes{
    {"host-arrays", [] { make_solver(kOffsets); }},
    {"named-devices", [] { make_solver(kOffsets, {.devices = 1}); }},
    {"own-context",
     [] {
       cudaSetDevice(own_gpu());
       make_solver(kOffsets);
     }},
    {"device-arrays",
     [] {
       void* offsets = nullptr;
       cudaSetDevice(own_gpu());
       cudaMalloc(&offsets, sizeof kOffsets);
       make_solver(static_cast<int*>(offsets));
     }},
    {"keeps-device",
     [] {
       cudaSetDevice(1);
       make_solver(kOffsets, {.gpus = {0}});
       int device = 0;
       cudaGetDevice(&device);
       node::note("current " + std::to_string(device));
     }},
    {"bare-team", [] { note_choices(Team()); }},
    {"bare-nccl", [] { Team({.transport = TransportKind::nccl}); }},
    {"grids",
     [] {
       Team team({.set_variable = setenv});
       for (int id = 0; id < team.local_workers(); ++id) {
         for_each(team.worker(id).queue(), std::int64_t{1} << 30, Idle{});
       }
     }},
    {"frees",
     [] {
       Team({.set_variable = setenv}).run([](Worker& worker) {
         GraphExec(capture(worker.queue(), [](Queue& queue) {
           for_each(queue, 1, Idle{});
         })).launch(worker.queue());
         node::note("still running");
       });
     }},
    {"empty-body",
     [] {
       Queue queue(Device::cuda());
       const auto asks_for_the_stream = [](Queue& trip) { (void)trip.native(); };
       Loop loop(queue, Never{}, asks_for_the_stream, {LoopMode::replay});
       loop.prepare(queue);
       node::note(std::string("loop ") + to_string(loop.mode()));
     }},
    {"wrong-device",
     [] {
       Queue first(Device::cuda(0));
       Queue second(Device::cuda(1));
       Buffer<int> of_first(first, 1);
       second.zero(of_first);
     }},
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    kScenes.at(argv[1])();
  } catch (const std::exception& error) {
    node::note(std::string("error ") + error.what());
  }
  MPI_Finalize();
}
