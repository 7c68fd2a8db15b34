#pragma once

// How a group of threads forms one row of RAP. Include this from kernel files only.

#include <bit>
#include <cstdint>

#include "sparse/column_table.hpp"
#include "sparse/row_multiples.hpp"

namespace rondo::detail {

struct RowOutput {
  /// Of the rows in `columns` and `values`. `RowPlacement` writes them, as -1 where it is full.
  Offset* starts;
  Index* columns;
  double* values;
};

/// Where rows go while their lengths are not yet known: one after another, as they are finished.
struct RowPlacement {
  Offset room = 0;
  std::int64_t* used = nullptr;  ///< Counts on past `room`.
  std::int64_t* overflow_count = nullptr;
  Index* overflowed = nullptr;  ///< The rows that did not fit the tables.
  Offset* lengths = nullptr;
};

/// That of C, once it has been formed.
struct KnownPattern {
  CsrView c;
  GhostsView ghosts_of_p;  ///< With those of its ghost rows. C has some of them.

  /// The column of C's k-th entry, as P numbers it.
  [[nodiscard]] RONDO_HD Index column_of_p(Offset k) const {
    const Index column = c.columns[k];
    if (column < c.own_columns) return column;
    return c.own_columns + ghosts_of_p.place(ghosts_of_p.count_below(c.global(column)));
  }
};

/// For an exponent from -1022 to 1023.
RONDO_HD inline double power_of_two(int exponent) {
  return std::bit_cast<double>(std::int64_t{exponent + 1023} << 52);
}

/// Exponents that make whole numbers of a row's terms: 2^ra brings its 1-norm in RA below 2^62, and
/// 2^p keeps its entries in RAP there.
struct RowScales {
  int ra, p;

  [[nodiscard]] RONDO_HD double unit() const { return power_of_two(-p) / power_of_two(ra); }
};

/// Forms rows of C = RAP.
template <class Transfer>
struct RowAccumulator {
  BasicCsrView<Transfer> r;
  GhostedRows<double> a;
  GhostedRows<Transfer> p;
  const RowScales* scales;
  RowOutput out;
  RowPlacement placement;
  /// If given, only the rows that have -1 here are formed.
  const Offset* placed;
  KnownPattern known;

  /// A row of C is shorter than that of RA, and the more so the longer that is.
  RONDO_HD static constexpr Offset slots_of_c(Offset slots) {
    return slots / (slots <= 512 ? 2 : 4);
  }
  RONDO_HD static constexpr Offset words(Offset slots) {
    return ColumnTable::words(slots) + ColumnTable::words(slots_of_c(slots));
  }

  /// Does every `stride`-th of `count` rows from `first`: those of `list`, if there is one. `kLong`
  /// is for rows of many thousand entries. With `kKnown`, it writes only the values of `known`.
  template <bool kLong, bool kKnown>
  RONDO_HD void form(unsigned* memory, Offset slots, const Index* list, Offset first, Offset stride,
                     Offset count) const {
    const ColumnTable ra(memory, slots);
    const ColumnTable rap(memory + ColumnTable::words(slots), slots_of_c(slots));
    for (Offset k = first; k < count; k += stride) {
      const Index row = list != nullptr ? list[k] : static_cast<Index>(k);
      if (kKnown ? known.c.length(row) > rap.room() : placed != nullptr && placed[row] >= 0)
        continue;
      RowThreads::sync();
      if (kKnown) {
        rap.expect(static_cast<unsigned>(known.c.length(row)),
                   [&](unsigned e) { return known.column_of_p(known.c.offsets[row] + e); });
      }
      add_up<kLong, kKnown>(row, ra, rap);
      const bool fits = !ra.overflowed() && !rap.overflowed();
      ra.vacate_slots();
      if (kKnown) {
        if (fits) deliver_values(row, rap);
      } else {
        if (placement.used != nullptr && RowThreads::rank() == 0) place_row(row, rap.count(), fits);
        RowThreads::sync();
        if (fits) deliver<kLong>(out.starts[row], rap, scales[row]);
        RowThreads::sync();
      }
      rap.vacate_slots();
      RowThreads::sync();
      ra.reset_count();
      rap.reset_count();
    }
  }

 private:
  /// Fills the tables, and syncs. One entry more than a table's room shows that a row overflows it.
  template <bool kLong, bool kKnown>
  RONDO_HD void add_up(Index row, const ColumnTable& ra, const ColumnTable& rap) const {
    const Offset start = r.offsets[row];
    const RowScales scale = scales[row];
    for_each_term<kLong>(
        a, static_cast<unsigned>(r.length(row)), ra.room() + 1,
        [&](unsigned e) {
          return RowMultiple{r.columns[start + e], r.values[start + e] * power_of_two(scale.ra)};
        },
        [&](Index column, double term) { ra.add(column, term); });
    RowThreads::sync();
    for_each_term<false>(
        p, ra.overflowed() ? 0 : ra.count(), rap.room() + 1,
        [&](unsigned e) {
          return RowMultiple{ra.column(e), ra.sum(e) * power_of_two(scale.p)};
        },
        [&](Index column, double term) {
          kKnown ? rap.add_expected(column, term) : rap.add(column, term);
        });
    RowThreads::sync();
  }

  /// A thread reads the slots that it will vacate, so no sync need follow.
  RONDO_HD void deliver_values(Index row, const ColumnTable& rap) const {
    const double unit = scales[row].unit();
    for (unsigned k = RowThreads::rank(); k < rap.count(); k += RowThreads::size())
      out.values[known.c.offsets[row] + k] = rap.sum(k) * unit;
  }

  RONDO_HD void place_row(Index row, Offset length, bool fits) const {
    if (!fits) {
      placement.overflowed[atomic_add(placement.overflow_count, 1)] = row;
      return;
    }
    const Offset start = atomic_add(placement.used, length);
    out.starts[row] = start + length <= placement.room ? start : -1;
    placement.lengths[row] = length;
  }

  template <bool kLong>
  RONDO_HD void deliver(Offset start, const ColumnTable& rap, RowScales scale) const {
    if (start < 0) return;
    const double unit = scale.unit();
    rap.for_each_in_order<kLong>(p.ghosts.global, [&](unsigned k, unsigned place) {
      out.columns[start + place] = rap.column(k);
      out.values[start + place] = rap.sum(k) * unit;
    });
  }
};

}  // namespace rondo::detail
