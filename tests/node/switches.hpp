#pragma once

// What the preloaded libraries of this folder share. docs/testing.md lists their switches.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace rondo::node {

inline std::string text_switch(const std::string& name, const char* otherwise = "") {
  const char* const value = std::getenv(("RONDO_NODE_" + name).c_str());
  return value != nullptr ? value : otherwise;
}

inline int number_switch(const std::string& name, int otherwise) {
  const std::string value = text_switch(name);
  return value.empty() ? otherwise : std::stoi(value);
}

inline int world_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (const char* const value = std::getenv(name)) return std::stoi(value);
  }
  return 0;
}

/// Adds a line to this rank's log, if there is a folder for logs.
inline void note(const std::string& event) {
  const std::string folder = text_switch("LOG");
  if (folder.empty()) return;
  std::ofstream(folder + "/" + std::to_string(world_rank()) + ".log", std::ios::app)
      << event + "\n";
}

/// Of a rule in CUDA's or NCCL's manual. It ends the process, so that no caller can overlook it.
[[noreturn]] inline void violation(const std::string& what) {
  constexpr int kStatus = 70;
  std::fprintf(stderr, "violation: %s\n", what.c_str());
  _exit(kStatus);
}

}  // namespace rondo::node
