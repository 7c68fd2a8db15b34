#include "sparse/deep_halo.hpp"

#include <algorithm>

#include "rondo/runtime/launch.hpp"

namespace rondo::detail {
namespace {

void link_layers(Queue& queue, GhostsView of_r, GhostsView near, GhostsView far,
                 Index* a_row_of_r_ghost, Index* r_ghost_of_a_row, Index* p_row_of_far_ghost) {
  for_each(queue, std::max(near.count, far.count), [=] RONDO_HD(Index k) {
    if (k < far.count) p_row_of_far_ghost[far.place(k)] = k;
    if (k >= near.count) return;
    const Index ghost = of_r.count_below(near.in_order(k));
    const bool is_of_r = ghost < of_r.count && of_r.list[ghost] == near.in_order(k);
    r_ghost_of_a_row[k] = is_of_r ? ghost : -1;
    if (is_of_r) a_row_of_r_ghost[ghost] = k;
  });
}

}  // namespace

DeepHalo::DeepHalo(const Pattern& r, const Pattern& a, const Pattern& p, bool covers_a)
    : near_ghosts_(merge_ghosts(a.queue(), a.rows(),
                                covers_a ? ascending(a.ghosts()) : GhostsView{},
                                ascending(r.ghosts()))),
      near_(a.worker(), a.row_partition(), near_ghosts()),
      a_rows_(a, near_, covers_a ? near_ghosts() : ascending(a.ghosts())),
      far_(a.worker(), a.column_partition(), far_ghosts()),
      p_rows_(p, far_, ascending(p.ghosts())),
      a_row_of_r_ghost_(a.queue(), r.ghosts().size()),
      r_ghost_of_a_row_(a.queue(), a_rows_.rows()),
      p_row_of_far_ghost_(a.queue(), p_rows_.rows()) {
  link_layers(a.queue(), ascending(r.ghosts()), near_ghosts(), far_ghosts(),
              a_row_of_r_ghost_.data(), r_ghost_of_a_row_.data(), p_row_of_far_ghost_.data());
}

}  // namespace rondo::detail
