#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "comm/peer/mailbox.hpp"

namespace rondo::detail {

/// CUDA wants every importer to close a mailbox before its owner frees it. A destructor cannot
/// count on a barrier, so importers leave word in the mailbox. A rank closes all its imports before
/// it waits for any such word; a mailbox that is still open then is freed with a later team's.
class RankMailboxes {
 public:
  RankMailboxes();
  ~RankMailboxes();
  RankMailboxes(const RankMailboxes&) = delete;
  RankMailboxes& operator=(const RankMailboxes&) = delete;

  // From a worker, with its device current. Workers are named by their places in the island.
  peer::Mailbox* allocate(Queue& queue, std::size_t bytes, std::vector<int> importers);
  peer::Mailbox* import(Device device, const cudaIpcMemHandle_t& handle, int importer);

 private:
  struct Owned {
    Device device;
    peer::Mailbox* box;
    std::vector<int> importers;
  };
  struct Imported {
    Device device;
    peer::Mailbox* box;
    int importer;
  };
  struct LeftOpen {
    std::mutex mutex;
    std::vector<Owned> boxes;
  };

  static bool free_if_closed(const Owned& owned);

  std::shared_ptr<LeftOpen> left_open_;  ///< The process's one list.
  std::mutex mutex_;
  std::vector<Owned> owned_;
  std::vector<Imported> imported_;
};

}  // namespace rondo::detail
