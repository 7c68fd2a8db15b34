#include "amg/numbering.hpp"

#include "sparse/transpose.hpp"

namespace rondo::detail {

Pattern members_of(const Pattern& a, const Numbering& numbering) {
  return Transposition(pattern_of_map(a.worker(), a.row_partition(), numbering.partition,
                                      numbering.of_row.data()))
      .pattern();
}

}  // namespace rondo::detail
