#pragma once

#include <stdexcept>
#include <string>

#include "rondo/runtime/api.hpp"

namespace rondo {

enum class ErrorKind {
  invalid_input,  ///< A file, a matrix, an option or a call is wrong.
  unavailable,    ///< What was asked for cannot be had on this machine.
  out_of_memory,
  failure,  ///< A device, the network, a file system or another rank failed.
};

/// The one exception that Rondo throws. The message names the cause and, if there is one, the cure.
class RONDO_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace rondo
